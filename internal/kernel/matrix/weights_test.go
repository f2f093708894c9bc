package matrix_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
)

// operands draws element (i, k) of A and element (k, j) of B.
type operands struct {
	a, b func(r *rand.Rand, row, col int) float64
	// unpaired is set if the weights must keep the ordinary product.
	unpaired bool
}

func normal(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() }

func decades(index int) float64 { return math.Pow(10, float64(index*7%13-6)) }

func only(keep bool, x float64) float64 {
	if keep {
		return x
	}
	return 0
}

// hard has what would defeat Winograd's inner product if it were used as it stands.
var hard = map[string]operands{
	"normal":    {a: normal, b: normal},
	"positive":  {a: func(r *rand.Rand, _, _ int) float64 { return 5 + r.Float64() }, b: normal},
	"rectified": {a: func(r *rand.Rand, _, _ int) float64 { return max(r.NormFloat64()-1, 0) }, b: normal},
	"rows and columns of many sizes": {
		a: func(r *rand.Rand, i, _ int) float64 { return r.NormFloat64() * decades(i) },
		b: func(r *rand.Rand, _, j int) float64 { return r.NormFloat64() * decades(j) },
	},
	"features of many sizes": {
		a: func(r *rand.Rand, _, k int) float64 { return r.NormFloat64() * decades(k) },
		b: func(r *rand.Rand, k, _ int) float64 { return r.NormFloat64() / decades(k) },
	},
	"one huge feature":      {a: func(r *rand.Rand, i, k int) float64 { return r.NormFloat64() + only(k == i, 1e6) }, b: normal},
	"one-hot and zero rows": {a: func(_ *rand.Rand, i, k int) float64 { return only(k == i && i%3 > 0, 1) }, b: normal},
	"dead rows and columns": {
		a: normal,
		b: func(r *rand.Rand, k, j int) float64 { return only(k%2 == 0 && j%3 == 0, r.NormFloat64()) },
	},
	"extreme rows": {
		a: func(r *rand.Rand, i, k int) float64 {
			return r.NormFloat64() * []float64{1, 1e-25, 1e25, 1 + only(k == 5, math.Inf(1)), 1 + only(k == 70, math.NaN())}[i%5]
		},
		b: normal,
	},
	"blocks": {
		a:        func(r *rand.Rand, _, k int) float64 { return r.NormFloat64() * (1 + only(k < 50, 1e6)) },
		b:        func(r *rand.Rand, k, j int) float64 { return only(k < 50 == (j < 50), r.NormFloat64()) },
		unpaired: true,
	},
	"blocks that leak": {
		a:        func(r *rand.Rand, _, k int) float64 { return only(k < 50, r.NormFloat64()) },
		b:        func(r *rand.Rand, k, j int) float64 { return r.NormFloat64() * (1e-2 + only(k < 50 == (j < 50), 1)) },
		unpaired: true,
	},
	"nearly the identity": {
		a:        func(r *rand.Rand, _, _ int) float64 { return max(r.NormFloat64(), 0) },
		b:        func(_ *rand.Rand, k, j int) float64 { return 1e-5 + only(k == j, 1) },
		unpaired: true,
	},
	"a few features that some columns all but ignore": {
		a: func(r *rand.Rand, _, k int) float64 { return only(k < 11, 1+r.Float64()/10) },
		b: func(r *rand.Rand, k, j int) float64 { return r.NormFloat64() * (1 - only(k < 11 && j < 50, 0.998)) },
	},
	"an infinite weight": {
		a:        normal,
		b:        func(r *rand.Rand, k, j int) float64 { return r.NormFloat64() + only(k == 3 && j == 2, math.Inf(1)) },
		unpaired: true,
	},
}

func draw(rows, cols int, at func(*rand.Rand, int, int) float64) []float32 {
	random, data := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), make([]float32, rows*cols)
	for i := range data {
		data[i] = float32(at(random, i/cols, i%cols))
	}
	return data
}

// byWeights returns A times B, with each row of B multiplied by its gate, and whether B was paired.
func byWeights(t *testing.T, table kernel.Table, threads int, a, b, gates []float32) (product []float32, paired bool) {
	table.Pairs = true
	c, err := compute.Borrow(t.Context(), &table, threads)
	require.NoError(t, err)
	defer c.Return()
	c.Guard()
	depth := len(gates)
	rows, cols := len(a)/depth, len(b)/depth
	packed := matrix.PackScratch(c, matrix.RowMajor(b, cols), depth, cols)
	weights := packed.Weights(c, depth, true).ScaleRows(c, gates)
	product = make([]float32, rows*cols)
	weights.Multiply(c, matrix.Product{C: product, CRow: cols, A: matrix.RowMajor(a, depth), Rows: rows})
	return product, weights.Paired()
}

func requireProduct(t *testing.T, got, a, b, gates []float32) {
	depth := len(gates)
	cols := len(b) / depth
	for at, x := range got {
		var sum, magnitude float64
		for k, gate := range gates {
			term := float64(a[at/cols*depth+k]) * float64(gate) * float64(b[k*cols+at%cols])
			sum, magnitude = sum+term, magnitude+math.Abs(term)
		}
		same := float64(x) == sum || math.IsNaN(sum) && x != x
		if !same && !(math.Abs(float64(x)-sum) <= 1e-5*magnitude && magnitude < math.MaxFloat32) {
			t.Fatalf("element (%d, %d) is %v, want %v within %.3g", at/cols, at%cols, x, sum, 1e-5*magnitude)
		}
	}
}

func TestPairedProductsKeepTheToleranceOfOrdinaryOnes(t *testing.T) {
	const rows, depth, cols = 43, 131, 101
	gates := draw(1, depth, func(r *rand.Rand, _, _ int) float64 { return 0.5 + r.Float64() })
	for name, o := range hard {
		t.Run(name, func(t *testing.T) {
			a, b := draw(rows, depth, o.a), draw(depth, cols, o.b)
			for _, table := range kernel.Usable() {
				got, paired := byWeights(t, *table, 1, a, b, gates)
				assert.Equal(t, !o.unpaired, paired)
				requireProduct(t, got, a, b, gates)
			}
		})
	}
}

func TestWeightsOfEveryFormGiveEachRowOneResult(t *testing.T) {
	sizes := [][3]int{{700, 96, 100}, {9, 1601, 70}, {700, 32, 24}, {500, 20, 12}, {300, 16, 4}, {300, 64, 3}, {50, 18, 5}}
	for _, size := range sizes {
		rows, depth, cols := size[0], size[1], size[2]
		a, b, gates := draw(rows, depth, normal), draw(depth, cols, normal), draw(1, depth, normal)
		for _, table := range kernel.Usable() {
			whole, _ := byWeights(t, *table, 1, a, b, gates)
			requireProduct(t, whole, a, b, gates)
			shared, _ := byWeights(t, *table, mostThreads, a, b, gates)
			require.Equal(t, whole, shared)
			last, _ := byWeights(t, *table, mostThreads, a[(rows-1)*depth:], b, gates)
			require.Equal(t, whole[(rows-1)*cols:], last)
		}
	}
}

func TestPairedProductsOfSmallIntegersAreExact(t *testing.T) {
	const rows, depth, cols = 7, 200, 80
	small := func(r *rand.Rand, _, _ int) float64 { return float64(2*r.IntN(12) - 11) }
	a, b, ones := draw(rows, depth, small), draw(depth, cols, small), slices.Repeat([]float32{1}, depth)
	want := make([]float32, rows*cols)
	for at := range want {
		for k := range depth {
			want[at] += a[at/cols*depth+k] * b[k*cols+at%cols]
		}
	}
	for _, table := range kernel.Usable() {
		got, paired := byWeights(t, *table, 1, a, b, ones)
		assert.True(t, paired)
		assert.Equal(t, want, got)
	}
}

// Rounding both operands to 8 bits leaves about 1% of the root of the sum of the terms' squares.
func TestIntegerProductsAreCloseAndTheSameByEveryInstruction(t *testing.T) {
	const rows, depth, cols = 43, 131, 101
	gates := draw(1, depth, func(r *rand.Rand, _, _ int) float64 { return 0.5 + r.Float64() })
	for _, name := range []string{"normal", "rows and columns of many sizes", "features of many sizes", "dead rows and columns"} {
		a, b := draw(rows, depth, hard[name].a), draw(depth, cols, hard[name].b)
		for _, table := range kernel.Usable() {
			var first []float32
			for threads, dot := range table.Dots {
				integers := *table
				integers.Dot = dot
				got, _ := byWeights(t, integers, 1+threads, a, b, gates)
				if first == nil {
					first = got
				}
				require.Equal(t, first, got, "%s on %s", name, table.Name)
			}
			rounded := 0
			for at, x := range first {
				var sum, squares float64
				for k, gate := range gates {
					term := float64(a[at/cols*depth+k]) * float64(gate) * float64(b[k*cols+at%cols])
					sum, squares = sum+term, squares+term*term
				}
				require.InDelta(t, sum, x, 0.06*math.Sqrt(squares)+1e-25, "%s on %s", name, table.Name)
				if math.Abs(sum-float64(x)) > 1e-4*math.Sqrt(squares) {
					rounded++
				}
			}
			assert.GreaterOrEqual(t, rounded, len(first)/4, "%s on %s was not multiplied in int8", name, table.Name)
		}
	}
}
