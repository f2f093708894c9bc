package matrix

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// suitsIntegers reports whether a product saves more than the quantising of A's rows costs. The sums of shallower
// or narrower ones, such as a network's first and last, also have too few terms to average the rounding out.
func suitsIntegers(depth, cols int) bool {
	return depth >= 48 && depth <= kernel.MostIntegerDepth && cols >= 48
}

// integers is a matrix in the form of kernel.IntegerGemm.
type integers struct {
	bytes []int8
	sums  []int32
	dot   kernel.Dot
	// step is 0 if each row of A gets its own. Otherwise the rows have the levels [lowest, highest].
	step            float32
	lowest, highest int
}

// greatest is the highest level of a weight.
const greatest = 127

func newIntegers(c *compute.Context, p Packed, dot kernel.Dot) integers {
	width := c.Kernels.PackedCols(p.Cols)
	return integers{bytes: compute.Make[int8](c, kernel.IntegerDepth(p.Depth)*width), sums: make([]int32, width), dot: dot}
}

type quantizing struct {
	balancing
	integers
}

// quantize rounds the matrix to int8, with a step for each column. Its rows are first brought to one size, and their
// scales move to the elements of A. So each element is rounded in proportion to what it adds to the result, whatever
// units the features have. A matrix with a NaN or an infinity is refused.
func quantize(c *compute.Context, p Packed) (w Weights, ok bool) {
	defer c.Release(c.Mark())
	b, _ := weighRows(c, p, func(mean float32) float32 { return mean })
	if !b.moderate(c) {
		return w, false
	}
	q := quantizing{b, newIntegers(c, p, c.Kernels.Dot)}
	compute.Parallel(c, c.Kernels.Panels(p.Cols), p.panelCost(c), q, quantizePanels)
	return Weights{packed: Packed{Depth: p.Depth, Cols: p.Cols}, scales: b.scales, integers: q.integers}, true
}

func quantizePanels(c *compute.Context, q *quantizing, lo, hi int) {
	k := c.Kernels
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := q.panel(c, index)
		p.combine(kernel.Mul, q.inverses, 1, 0)
		steps := q.factors[p.first:][:p.cols]
		k.Reduce(kernel.Reduce{Op: kernel.Max, Dst: steps, Src: p.magnitudes(c).data, Lines: columns(p.cols, p.depth, p.width)})
		for j, most := range steps {
			steps[j] = max(most/greatest, faint)
		}
		q.store(c, p)
		c.Release(mark)
	}
}

// store rounds a panel to the steps of its columns, and writes its bytes.
func (q *quantizing) store(c *compute.Context, p panel) {
	defer c.Release(c.Mark())
	k, group := c.Kernels, q.dot.Group()
	p.divideColumns(c, q.factors[p.first:][:p.cols])
	k.Activate(p.data, p.data, kernel.Activation{Kind: kernel.RoundEven})
	// The sums are whole numbers under 2^24, and so are exact.
	sums := compute.Scratch[float32](c, p.cols)
	p.sumColumns(sums, 1)
	for j, sum := range sums {
		q.integers.sums[p.first+j] = int32(sum)
	}
	dst := q.bytes[p.first*kernel.IntegerDepth(p.depth):][:p.width*kernel.IntegerDepth(p.depth)]
	clear(dst)
	for row := range p.depth {
		bytes := dst[row/group*group*p.width+row%group:]
		for j, weight := range p.data[row*p.width:][:p.cols] {
			bytes[j*group] = int8(weight)
		}
	}
}

// multiplyIntegers computes some rows and whole panels of the product.
func (j *banded) multiplyIntegers(c *compute.Context, top, rows, first, end int) {
	k, depth := c.Kernels, kernel.IntegerDepth(j.Depth)
	stride := memory.RoundUp(depth+kernel.QuantizedExtra, kernel.IntegerUnit)
	a, offset := compute.Scratch[byte](c, rows*stride), top*j.CRow+first
	zero := j.dot.Lowest() - j.lowest
	k.Quantize(kernel.Quantize{
		Dst: a, Src: j.A.Data[top*j.A.Row:], Weights: j.rows, Rows: rows, Depth: j.Depth, DstRow: stride, SrcRow: j.A.Row,
		Step: j.step, Zero: zero, Lowest: zero + j.lowest, Highest: zero + j.highest,
	})
	k.IntegerGemm(kernel.IntegerGemm{
		A: a, B: j.bytes[first*depth:], C: j.C[offset:], Sums: j.sums[first:], Steps: j.factors[first:], Dot: j.dot,
		Rows: rows, Cols: end - first, Depth: depth, ARow: stride, CRow: j.CRow, Epilogue: j.Epilogue.From(first, offset),
	})
}
