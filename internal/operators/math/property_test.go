package math_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func requireNear(t *testing.T, want, got, bound float64, about ...any) {
	if want != got && !(math.Abs(want-got) <= bound) {
		require.Failf(t, "wrong element", "got %v, want %v within %v: %v", got, want, bound, about)
	}
}

func elementwiseBound(want float64) float64 { return 1e-6 + 1e-5*math.Abs(want) }

// randomShape has some long axes, so that work is cut into blocks and spread over threads.
func randomShape(random *rand.Rand, most int) tensor.Shape {
	shape := make(tensor.Shape, random.IntN(6))
	for _, axis := range random.Perm(len(shape)) {
		shape[axis] = min([]int{1, 2, 3, 7, 33, 300, 1100}[random.IntN(7)], most)
		most /= shape[axis]
	}
	return shape
}

func TestBroadcastingAgreesWithIndexing(t *testing.T) {
	references := []struct {
		name string
		f    func(x, y float64) float64
	}{
		{"elementwise_sub", func(x, y float64) float64 { return x - y }},
		{"elementwise_mul", func(x, y float64) float64 { return x * y }},
		{"elementwise_max", math.Max},
		{"less_than", func(x, y float64) float64 { return op.BoolNumber(x < y).Float }},
	}
	onBackends(t, func(t *testing.T, c *compute.Context) {
		random := rand.New(rand.NewPCG(1, 1))
		for trial := range 120 {
			reference, dtype := references[trial%4], []tensor.DType{tensor.Float32, tensor.Float32, tensor.Int64}[trial%3]
			full, in := randomShape(random, 20_000), make([]*op.Tensor, 2)
			for i := range in {
				shape := slices.Clone(full[random.IntN(len(full)/2+1):])
				for axis, dim := range shape {
					shape[axis] = []int{1, dim, dim}[random.IntN(3)]
				}
				in[i] = noise(dtype, shape...)
			}
			got := on(reference.name, nil, in...).run(t, c)
			eachIndex(got.Shape, func(i int, index []int) {
				want := reference.f(in[0].At(offset(in[0].Shape, index)).Float, in[1].At(offset(in[1].Shape, index)).Float)
				requireNear(t, want, got.At(i).Float, elementwiseBound(want), trial)
			})
		}
	})
}

func TestReductionsAgreeWithIndexing(t *testing.T) {
	onBackends(t, func(t *testing.T, c *compute.Context) {
		random := rand.New(rand.NewPCG(2, 2))
		for trial := range 60 {
			x := noise([]tensor.DType{tensor.Float32, tensor.Float32, tensor.Int64}[trial%3], randomShape(random, 80_000)...)
			var dims []int64
			for _, axis := range random.Perm(x.Rank())[:random.IntN(x.Rank()+1)] {
				dims = append(dims, int64(axis))
			}
			given := attrs{"dim": dims, "keep_dim": true}
			total, least := on("reduce_sum", given, x).run(t, c), on("reduce_min", given, x).run(t, c)
			sums, magnitudes := make([]float64, total.Len()), make([]float64, total.Len())
			minima := slices.Repeat([]float64{math.Inf(1)}, total.Len())
			eachIndex(x.Shape, func(i int, index []int) {
				at, v := offset(total.Shape, index), x.At(i).Float
				sums[at], magnitudes[at], minima[at] = sums[at]+v, magnitudes[at]+math.Abs(v), min(minima[at], v)
			})
			for i := range sums {
				requireNear(t, sums[i], total.At(i).Float, 1e-5*magnitudes[i], trial)
				requireNear(t, minima[i], least.At(i).Float, 0, trial)
			}
		}
	})
}

func TestLongSumsDoNotDrift(t *testing.T) {
	const n = 1 << 21
	x := filled(tensor.Float32, []int{n}, func(int) float64 { return 0.1 })
	onBackends(t, func(t *testing.T, c *compute.Context) {
		require.InEpsilon(t, 0.1, on("mean", nil, x).run(t, c).At(0).Float, 1e-5)
		require.InEpsilon(t, 0.1*n, on("cumsum", nil, x).run(t, c).At(n-1).Float, 1e-5)
	})
}

// The fixtures hold float64, which is computed from the definitions, to Paddle's results.
func TestFloat32AgreesWithFloat64(t *testing.T) {
	sweep := filled(tensor.Float32, []int{3, 70, 41}, func(i int) float64 { return math.Sinh(float64(i-4305)/800) / 2 })
	wide := filled(tensor.Float64, sweep.Shape, func(i int) float64 { return sweep.At(i).Float })
	uses := []use{
		on("softplus", attrs{"beta": 0.1}), on("softplus", attrs{"beta": 3.0, "threshold": 15.0}),
		on("elu", attrs{"alpha": 4.0}), on("gelu", attrs{"approximate": true}), on("pow", attrs{"factor": 3.0}),
		on("scale", attrs{"scale": 0.125, "bias": 31.0, "bias_after_scale": false}),
		on("log_softmax", attrs{"axis": 0}), on("log_softmax", attrs{"axis": 1}),
	}
	for name := range strings.FieldsSeq(`mish softplus logsigmoid elu celu selu softsign tanh_shrink stanh softshrink
		hard_swish hard_sigmoid swish gelu reciprocal floor ceil log_softmax norm logsumexp p_norm`) {
		uses = append(uses, on(name, nil))
	}
	onBackends(t, func(t *testing.T, c *compute.Context) {
		for _, u := range uses {
			want, got := on(u.name, u.attrs, wide).run(t, c), on(u.name, u.attrs, sweep).run(t, c)
			for i, v := range op.Data[float64](want) {
				requireNear(t, v, got.At(i).Float, elementwiseBound(v), u.name, i)
			}
		}
	})
}

func TestEinsumAgreesWithIndexing(t *testing.T) {
	const letters = "abcde"
	onBackends(t, func(t *testing.T, c *compute.Context) {
		random := rand.New(rand.NewPCG(3, 3))
		for trial := range 300 {
			sizes := []int{2, 3, 1 + random.IntN(2), 5, 1 + random.IntN(9)}
			labels, terms, in := make([][]int, 1+min(trial%5, 1)), []string{}, []*op.Tensor{}
			pick := func(axes, from []int) (picked []int, term string) {
				for _, label := range axes {
					picked, term = append(picked, from[label]), term+letters[label:label+1]
				}
				return picked, term
			}
			for k := range labels {
				for range random.IntN(5) {
					labels[k] = append(labels[k], random.IntN(len(letters)))
				}
				shape, term := pick(labels[k], sizes)
				terms, in = append(terms, term), append(in, noise(op.Floats[trial%2], shape...))
			}
			used := slices.Concat(labels...)
			kept := slices.DeleteFunc(random.Perm(len(letters)), func(label int) bool {
				if !slices.Contains(used, label) {
					sizes[label] = 1
					return true
				}
				return random.IntN(3) == 0
			})
			shape, term := pick(kept, sizes)
			equation := strings.Join(terms, ",") + "->" + term
			got := on("einsum", attrs{"equation": equation}, in...).run(t, c)
			require.True(t, got.Shape.Equal(shape), equation)

			sums, magnitudes := make([]float64, got.Len()), make([]float64, got.Len())
			eachIndex(sizes, func(_ int, index []int) {
				product := 1.0
				for k, x := range in {
					at, _ := pick(labels[k], index)
					product *= x.At(offset(x.Shape, at)).Float
				}
				at, _ := pick(kept, index)
				sums[offset(shape, at)] += product
				magnitudes[offset(shape, at)] += math.Abs(product)
			})
			for i, want := range sums {
				requireNear(t, want, got.At(i).Float, 1e-5*magnitudes[i], equation)
			}
		}
	})
}
