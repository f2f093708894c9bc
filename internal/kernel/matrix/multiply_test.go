package matrix_test

import (
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // registers the backends
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
)

const mostThreads = 5

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(mostThreads)
	os.Exit(m.Run())
}

type size struct {
	rows, depth, cols int
	lines, taps       int
}

var sizes = map[string]size{
	"tiny":                    {rows: 3, depth: 5, cols: 7},
	"no depth":                {rows: 5, cols: 37},
	"one wide row":            {rows: 1, depth: 70, cols: 613},
	"one deep row":            {rows: 1, depth: 2100, cols: 256},
	"deep":                    {rows: 29, depth: 2051, cols: 45},
	"cut by rows":             {rows: 1013, depth: 64, cols: 51},
	"cut by panels":           {rows: 71, depth: 300, cols: 203},
	"large A":                 {rows: 263, depth: 1030, cols: 101},
	"cut by lines":            {rows: 13, depth: 36, cols: 41, lines: 150},
	"taps cut between depths": {rows: 25, depth: 9 * 130, cols: 70, lines: 3, taps: 9},
}

// A variant is a set of these.
const (
	packed = 1 << iota
	accumulates
	finishes // with every part of an epilogue
	costly
	transposes
)

// problem is a product whose buffers end at unmapped pages.
type problem struct {
	matrix.Product
	before []float32
}

func newProblem(s size, variant int, guard *memory.Guard) *problem {
	random := rand.New(rand.NewPCG(1, uint64(variant)))
	draw := func(n int) []float32 {
		data := memory.As[float32](guard.New(n * memory.SizeOf[float32]()))
		for i := range data {
			data[i] = 2*random.Float32() - 1
		}
		return data
	}
	p := matrix.Product{
		Rows: s.rows, Depth: s.depth, Cols: s.cols, CRow: s.cols + 3, Accumulate: variant&accumulates != 0,
		Lines: s.lines, ALine: s.rows * s.depth, CLine: s.rows * (s.cols + 3),
	}
	lines := max(s.lines, 1)
	p.A, p.B = matrix.RowMajor(draw(lines*p.ALine), s.depth), matrix.RowMajor(draw(s.depth*s.cols), s.cols)
	if variant&transposes != 0 {
		p.B = matrix.RowMajor(p.B.Data, s.depth).T()
		if lines == 1 {
			p.A = matrix.RowMajor(p.A.Data, s.rows).T()
		}
	}
	for _, tap := range random.Perm(s.taps) {
		p.Taps = append(p.Taps, int32(tap*s.depth/s.taps))
	}
	p.C = draw(lines*p.CLine - 3)
	if variant&finishes != 0 {
		p.Epilogue = kernel.Epilogue{
			Bias: draw(s.cols), Residual: draw(len(p.C)), Activation: kernel.ReLU(), Scale: draw(s.cols), Shift: draw(s.cols),
		}
	}
	if variant&costly != 0 {
		p.Epilogue.Activation = kernel.Activation{Kind: kernel.Tanh}
	}
	return &problem{p, slices.Clone(p.C)}
}

// exact returns C in float64, and the error that each element is allowed.
func (p *problem) exact() (want, slack []float64) {
	want, slack = make([]float64, len(p.C)), make([]float64, len(p.C))
	for offset, before := range p.before {
		row, col := offset/p.CRow, offset%p.CRow
		if col >= p.Cols {
			want[offset] = float64(before)
			continue
		}
		sum, magnitude := p.sum(row, col)
		if p.Accumulate {
			sum += float64(before)
		}
		want[offset], slack[offset] = p.finish(sum, col, offset), 1e-6*(magnitude+10)
	}
	return want, slack
}

func (p *problem) sum(row, col int) (sum, magnitude float64) {
	for k := range p.Depth {
		at := k
		if p.Taps != nil {
			run := p.Depth / len(p.Taps)
			at = int(p.Taps[k/run]) + k%run
		}
		term := float64(p.A.Data[row*p.A.Row+at*p.A.Col]) * float64(p.B.Data[k*p.B.Row+col*p.B.Col])
		sum, magnitude = sum+term, magnitude+math.Abs(term)
	}
	return sum, magnitude
}

func (p *problem) finish(sum float64, col, offset int) float64 {
	e := &p.Epilogue
	if e.Bias == nil {
		return sum
	}
	sum += float64(e.Bias[col]) + float64(e.Residual[offset])
	if e.Activation.Kind == kernel.Tanh {
		sum = math.Tanh(sum)
	} else {
		sum = max(sum, 0)
	}
	return sum*float64(e.Scale[col]) + float64(e.Shift[col])
}

func (p *problem) multiply(t *testing.T, kernels *kernel.Table, threads int, pack bool) []float32 {
	c, err := compute.Borrow(t.Context(), kernels, threads)
	require.NoError(t, err)
	defer c.Return()
	c.Guard()
	product := p.Product
	copy(product.C, p.before)
	if pack {
		product.Packed, product.B = matrix.PackScratch(c, p.B, p.Depth, p.Cols).Data, matrix.Strided{}
	}
	matrix.Multiply(c, product)
	return slices.Clone(product.C)
}

func TestProductsAreRightAndTheSameAtAnyThreadCount(t *testing.T) {
	variants := []int{packed | accumulates | finishes, transposes | finishes | costly, packed, accumulates}
	if testing.Short() {
		variants = variants[:1]
	}
	for name, s := range sizes {
		t.Run(name, func(t *testing.T) {
			var guard memory.Guard
			defer guard.Free()
			for _, variant := range variants {
				p := newProblem(s, variant, &guard)
				want, slack := p.exact()
				for _, kernels := range kernel.Usable() {
					got := p.multiply(t, kernels, 1, variant&packed != 0)
					for i, value := range got {
						if !(math.Abs(float64(value)-want[i]) <= slack[i]) {
							t.Fatalf("%s, variant %05b: element %d is %v, want %v", kernels.Name, variant, i, value, want[i])
						}
					}
					for _, threads := range []int{2, mostThreads} {
						again := p.multiply(t, kernels, threads, variant&packed != 0)
						require.True(t, slices.Equal(memory.Bytes(got), memory.Bytes(again)),
							"%s, variant %05b: %d threads give other bits", kernels.Name, variant, threads)
					}
				}
			}
		})
	}
}

func TestADeepProductFetchesWhatItReadsSoon(t *testing.T) {
	const soon = 256 << 10 // elements of B, which is a megabyte
	// Places are counted from the end of B, so they are negative inside it.
	type part struct{ start, fetched, size int }
	for _, kernels := range kernel.Usable() {
		var guard memory.Guard
		var parts []part
		width, spy := kernels.PanelWidth(), *kernels
		spy.Funcs.Gemm = func(g kernel.Gemm) {
			for col := 0; col < g.Cols; col += width {
				start := col*g.BDepth + g.BFirst*width - len(g.B)
				parts = append(parts, part{start, start + g.BAhead*width, g.Run * width})
			}
		}
		newProblem(size{rows: 8, depth: 20_000, cols: 384}, packed, &guard).multiply(t, &spy, 1, true)
		guard.Free()

		require.NotEmpty(t, parts)
		for i, p := range parts {
			wait := slices.IndexFunc(parts[i:], func(later part) bool { return later.start == p.fetched })
			if wait < 0 {
				require.GreaterOrEqual(t, p.fetched, 0, "%s: part %d fetches what is never read", kernels.Name, i)
			}
			require.Less(t, wait*p.size, soon, "%s: part %d", kernels.Name, i)
		}
	}
}

func TestPackingInPlaceEqualsPacking(t *testing.T) {
	const depth = 19
	for _, kernels := range kernel.Usable() {
		c := compute.NewContext(kernels)
		for _, cols := range []int{kernels.Lanes + 1, 5 * kernels.PanelWidth()} {
			for _, variant := range []int{0, transposes} {
				var guard memory.Guard
				b := newProblem(size{rows: 1, depth: depth, cols: cols}, variant, &guard).B
				want := matrix.Pack(c, b, depth, cols)
				got := matrix.PackOver(c, b, depth, cols)
				require.Equal(t, want, got)
				require.Equal(t, cols%kernels.Lanes == 0, memory.Overlap(memory.Bytes(got.Data), memory.Bytes(b.Data)))
				guard.Free()
			}
		}
	}
}
