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
	width := len(b.factors)
	q := quantizing{b, integers{compute.Make[int8](c, kernel.IntegerDepth(p.Depth)*width), make([]int32, width)}}
	compute.Parallel(c, c.Kernels.Panels(p.Cols), p.panelCost(c), q, quantizePanels)
	return Weights{packed: Packed{Depth: p.Depth, Cols: p.Cols}, scales: b.scales, integers: q.integers}, true
}

func quantizePanels(c *compute.Context, q *quantizing, lo, hi int) {
	const greatest = 127
	k, group := c.Kernels, c.Kernels.Dot.Group()
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := q.panel(c, index)
		p.combine(kernel.Mul, q.inverses, 1, 0)
		steps := q.factors[p.first:][:p.cols]
		k.Reduce(kernel.Reduce{Op: kernel.Max, Dst: steps, Src: p.magnitudes(c).data, Lines: columns(p.cols, p.depth, p.width)})
		for j, most := range steps {
			steps[j] = max(most/greatest, faint)
		}
		p.divideColumns(c, steps)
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
		c.Release(mark)
	}
}

// multiplyIntegers computes some rows and whole panels of the product.
func (j *banded) multiplyIntegers(c *compute.Context, top, rows, first, end int) {
	k, depth := c.Kernels, kernel.IntegerDepth(j.Depth)
	stride := memory.RoundUp(depth+kernel.QuantizedExtra, kernel.IntegerUnit)
	a, offset := compute.Scratch[byte](c, rows*stride), top*j.CRow+first
	k.Quantize(kernel.Quantize{
		Dst: a, Src: j.A.Data[top*j.A.Row:], Weights: j.rows, Rows: rows, Depth: j.Depth, DstRow: stride, SrcRow: j.A.Row, Lowest: k.Dot.Lowest(),
	})
	k.IntegerGemm(kernel.IntegerGemm{
		A: a, B: j.bytes[first*depth:], C: j.C[offset:], Sums: j.sums[first:], Steps: j.factors[first:], Dot: k.Dot,
		Rows: rows, Cols: end - first, Depth: depth, ARow: stride, CRow: j.CRow, Epilogue: j.Epilogue.From(first, offset),
	})
}
