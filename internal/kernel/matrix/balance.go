package matrix

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// scales undo the balancing of a matrix: its element (k, j) was rows[k] * factors[j] times what it is now.
// offsets are those of kernel.PairedGemm.
type scales struct {
	rows, factors, offsets []float32
	// spread is that of kernel.Balance.
	spread float32
}

const (
	// A row or a column whose mean magnitude is under faint is dead, and is scaled up no further.
	faint = 0x1p-100

	// A paired sum's error goes with |a|*|b|, the roots of the sums of the squares of its row and column, and not with
	// its own terms. So those must not be much smaller. Let a column have m weights under smallWeight times its root
	// mean square, each counted by how far under. By Cauchy's inequality, the magnitudes of the terms add up to at least
	// smallWeight * margin * |a|*|b| if those of the row's elements add up to (sqrt(m) + margin*sqrt(depth)) * |a|.
	smallWeight = 0.05
	margin      = 0.05
	// Too few real rows are spread further than mostSpread * sqrt(depth).
	mostSpread = 0.4
)

// balancing is the work of balance.
type balancing struct {
	Packed
	scales
	// inverses are those of rows, and sums has each panel's share of them.
	inverses, sums []float32
	// small counts the small weights of each column.
	small []float32
}

// weighRows gives each row the scale that near makes of its mean magnitude, and returns how many are not dead.
func weighRows(c *compute.Context, p Packed, near func(float32) float32) (b balancing, live int) {
	panels, width := c.Kernels.Panels(p.Cols), c.Kernels.PackedCols(p.Cols)
	b = balancing{
		Packed: p, scales: scales{rows: make([]float32, p.Depth), factors: make([]float32, width)},
		inverses: compute.Scratch[float32](c, p.Depth), sums: compute.Scratch[float32](c, panels*p.Depth),
	}
	compute.Parallel(c, panels, p.panelCost(c), b, measureRows)
	c.Kernels.Reduce(kernel.Reduce{Dst: b.rows, Src: b.sums, Scale: 1 / float32(p.Cols), Lines: columns(p.Depth, panels, p.Depth)})
	for i, mean := range b.rows {
		b.rows[i] = near(max(mean, faint))
		b.inverses[i] = 1 / b.rows[i]
		if mean >= faint {
			live++
		}
	}
	return b, live
}

// panelCost is that of a few passes over a panel.
func (p Packed) panelCost(c *compute.Context) int {
	return compute.Cost(p.Depth, c.Kernels.PanelWidth(), 3*compute.CostStream)
}

// moderate reports whether the scales were all found, and are neither huge nor NaN.
func (b *balancing) moderate(c *compute.Context) bool {
	return c.Err() == nil && slices.Max(b.rows) < 1/faint && slices.Max(b.factors) < 1/faint
}

// balance scales the rows and the columns of a matrix by powers of two, until the weights in each are about 1.
// If the matrix does not suit the paired product, it is left as it is and gets no scales.
func balance(c *compute.Context, p Packed) scales {
	defer c.Release(c.Mark())
	b, live := weighRows(c, p, nearPowerOfTwo)
	b.offsets, b.small = make([]float32, len(b.factors)), compute.Scratch[float32](c, p.Cols)
	panels, cost := c.Kernels.Panels(p.Cols), p.panelCost(c)
	compute.Parallel(c, panels, cost, b, measureColumns)
	// Dead rows have small weights, and meet only elements that have been scaled to nothing.
	small, root := max(float64(slices.Max(b.small))-float64(p.Depth-live), 0), math.Sqrt(float64(p.Depth))
	spread := math.Sqrt(small) + margin*root
	if b.spread = float32(spread); !b.moderate(c) || !(spread <= mostSpread*root) {
		return scales{}
	}
	compute.Parallel(c, panels, cost, b, scalePanels)
	return b.scales
}

// nearPowerOfTwo is within a ratio of 1.5 of x, or else is faint. It keeps a NaN.
func nearPowerOfTwo(x float32) float32 {
	if !(x < math.MaxFloat32/2) {
		return x
	}
	const mantissa = 1<<23 - 1
	return math.Float32frombits((math.Float32bits(max(x, faint)) + mantissa/2) &^ mantissa)
}

func columns(count, length, stride int) kernel.Lines {
	return kernel.Lines{Count: count, Len: length, Stride: stride, Columns: true}
}

// panel is the columns [first, first+cols) of a packed matrix, or as much scratch memory.
type panel struct {
	data                      []float32
	depth, first, cols, width int
	k                         *kernel.Table
}

func (p Packed) panel(c *compute.Context, index int) panel {
	first := c.Kernels.PanelStart(index, p.Cols)
	cols := c.Kernels.PanelStart(index+1, p.Cols) - first
	width := c.Kernels.PackedCols(cols)
	return panel{p.Data[first*p.Depth:][:p.Depth*width], p.Depth, first, cols, width, c.Kernels}
}

func (p panel) magnitudes(c *compute.Context) panel {
	weights := p.data
	p.data = compute.Scratch[float32](c, len(weights))
	p.k.Activate(p.data, weights, kernel.Activation{Kind: kernel.Abs})
	return p
}

// sumColumns sets dst[j] to scale times the sum of the panel's column j.
func (p panel) sumColumns(dst []float32, scale float32) {
	p.k.Reduce(kernel.Reduce{Dst: dst, Src: p.data, Scale: scale, Lines: columns(p.cols, p.depth, p.width)})
}

// combine sets each element (k, j) to op(element, operands[k*row + j*col]).
func (p panel) combine(op kernel.BinaryOp, operands []float32, row, col int) {
	p.k.Binary(kernel.Binary{
		Op: op, Dst: p.data, A: p.data, B: operands, Rows: p.depth, Cols: p.cols,
		DstRow: p.width, ARow: p.width, ACol: 1, BRow: row, BCol: col,
	})
}

func (p panel) divideColumns(c *compute.Context, divisors []float32) {
	inverses := compute.Scratch[float32](c, p.cols)
	for j := range inverses {
		inverses[j] = 1 / max(divisors[j], faint)
	}
	p.combine(kernel.Mul, inverses, 0, 1)
}

// measureRows first brings the columns to one size, so that no large one decides the scale of a row.
func measureRows(c *compute.Context, b *balancing, lo, hi int) {
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := b.panel(c, index).magnitudes(c)
		p.sumColumns(b.factors[p.first:], 1/float32(p.depth))
		p.divideColumns(c, b.factors[p.first:])
		p.k.Reduce(kernel.Reduce{Dst: b.sums[index*p.depth:], Src: p.data, Scale: 1, Lines: kernel.Lines{Count: p.depth, Len: p.cols, Stride: p.width}})
		c.Release(mark)
	}
}

// measureColumns replaces each column's mean magnitude with its factor, which is 0 for a column of zeros.
func measureColumns(c *compute.Context, b *balancing, lo, hi int) {
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := b.panel(c, index).magnitudes(c)
		means, small, bounds := b.factors[p.first:][:p.cols], b.small[p.first:], compute.Scratch[float32](c, p.cols)
		p.divideColumns(c, means)
		p.combine(kernel.Mul, b.inverses, 1, 0)
		squares := p
		squares.data = compute.Scratch[float32](c, len(p.data))
		p.k.Combine(kernel.Mul, squares.data, p.data, p.data)
		squares.sumColumns(bounds, 1/float32(p.depth))
		for j, square := range bounds {
			rms := float32(math.Sqrt(float64(square)))
			if bounds[j] = smallWeight * rms; means[j] != 0 {
				means[j] = nearPowerOfTwo(max(means[j], faint) * rms)
			}
		}
		p.combine(kernel.Min, bounds, 0, 1)
		p.sumColumns(small, 1)
		for j, bound := range bounds {
			switch means[j] {
			case 0:
				small[j] = 0
			case faint: // It cannot be brought to size.
				small[j] = float32(p.depth)
			default:
				small[j] = float32(p.depth) - small[j]/bound
			}
		}
		c.Release(mark)
	}
}

func scalePanels(c *compute.Context, b *balancing, lo, hi int) {
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := b.panel(c, index)
		p.combine(kernel.Mul, b.inverses, 1, 0)
		p.divideColumns(c, b.factors[p.first:])
		pairs := p
		pairs.depth /= 3
		pairs.data = compute.Scratch[float32](c, pairs.depth*p.width)
		p.k.Binary(kernel.Binary{
			Op: kernel.Mul, Dst: pairs.data, A: p.data, B: p.data[p.width:], Rows: pairs.depth, Cols: p.width,
			DstRow: p.width, ARow: 3 * p.width, ACol: 1, BRow: 3 * p.width, BCol: 1,
		})
		pairs.sumColumns(b.offsets[p.first:], -1)
		c.Release(mark)
	}
}
