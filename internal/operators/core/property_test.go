package core

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

// largeShapes are cut into several pieces of work, which end inside rows, groups and matrices.
var largeShapes = []tensor.Shape{{701, 333}, {7, 90, 517}, {3, 2*argPart + 77}, {9001, 3, 5}}

// random returns few distinct values, so that there are ties.
func random(dtype tensor.DType, shape tensor.Shape) *tensor.Tensor {
	source := rand.New(rand.NewPCG(1, 2))
	x := must(tensor.Zeros(dtype, shape...))
	header := op.Of(x)
	for i := range x.Len() {
		header.Store(i, op.ComplexNumber(complex(float64(source.IntN(4000))/40, float64(i))))
	}
	return x
}

// eachLine calls visit with the indices of the elements of each line along the axis.
func eachLine(x *op.Tensor, axis int, visit func(indices []int)) {
	outer, length, inner := x.Around(axis)
	indices := make([]int, length)
	for line := range outer * inner {
		for k := range indices {
			indices[k] = (line/inner*length+k)*inner + line%inner
		}
		visit(indices)
	}
}

func naive(x *tensor.Tensor, axis int) (argMax []int64, softmax *tensor.Tensor) {
	softmax = x.Clone()
	in, out := op.Of(x), op.Of(softmax)
	eachLine(&in, axis, func(indices []int) {
		values := make([]float64, len(indices))
		for k, i := range indices {
			values[k] = in.At(i).Float
		}
		largest, sum := slices.Max(values), 0.0
		argMax = append(argMax, int64(slices.Index(values, largest)))
		for k := range values {
			values[k] = math.Exp(values[k] - largest)
			sum += values[k]
		}
		for k, i := range indices {
			out.Store(i, op.FloatNumber(values[k]/sum))
		}
	})
	return argMax, softmax
}

// runAtAnyThreadCount also checks that one thread and several give the same bits.
func (r runner) runAtAnyThreadCount(name string, attrs graph.Attrs, x *tensor.Tensor) *op.Tensor {
	r.Helper()
	r.threads = 1
	serial := r.run(name, attrs, x)
	r.threads = 0
	require.True(r, slices.Equal(serial.Data, r.run(name, attrs, x).Data), "%s of %v depends on the threads", name, x)
	return serial
}

func useThreads(t *testing.T) {
	before := runtime.GOMAXPROCS(3)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestLargeReductionsAgreeWithANaiveLoop(t *testing.T) {
	useThreads(t)
	for _, shape := range largeShapes {
		for _, dtype := range op.Floats {
			x := random(dtype, shape)
			for along := range shape {
				argMax, softmax := naive(x, along)
				onEveryBackend(t, func(r runner) {
					assert.Equal(r, argMax, op.Data[int64](r.runAtAnyThreadCount("arg_max", axis(along), x)))
					got := must(r.runAtAnyThreadCount("softmax", axis(along), x).Export())
					assert.NoError(r, fixture.Compare(fixture.Softmax, softmax, got), "axis %d", along)
				})
			}
		}
	}
}

func TestArgOfTypesThatPaddleLacks(t *testing.T) {
	r := runner{T: t}
	assert.Equal(t, []int64{1}, op.Data[int64](r.run("arg_min", axis(0), vector[int8](5, -128, -128))))
	assert.Equal(t, []int64{2}, op.Data[int64](r.run("arg_max", axis(0), vector[uint16](5, 0, 40000))))
}

func TestLargeConjAndFillReachEveryElement(t *testing.T) {
	useThreads(t)
	const n = 300_007
	onEveryBackend(t, func(r runner) {
		for _, dtype := range []tensor.DType{tensor.Complex64, tensor.Complex128} {
			x := op.Of(random(dtype, tensor.Shape{n}))
			y := r.runAtAnyThreadCount("conj", nil, must(x.Export()))
			for i := range n {
				if want, got := x.At(i), y.At(i); got.Float != want.Float || got.Imag != -want.Imag {
					r.Fatalf("element %d of %v is %v, want the conjugate of %v", i, dtype, got, want)
				}
			}
		}
		for dtype := tensor.Bool; dtype <= tensor.Complex128; dtype++ {
			y := r.runAtAnyThreadCount(fillLike, graph.Attrs{"shape": []int64{1, n}, "dtype": dtype, "value": 1.0}, zeros(1))
			assert.Equal(r, op.IntNumber(1), y.At(0))
			assert.True(r, slices.Equal(slices.Repeat(y.Data[:dtype.Size()], n), y.Data), dtype)
		}
	})
}
