package matrix

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Levels returns the matrix in integers, times gain, if that is faster and loses nothing: each column must be whole
// multiples of one step, up to 127 either way. The result needs OnGrid.
func (p Packed) Levels(c *compute.Context, gain float32) (w Weights, ok bool) {
	if c.Kernels.FastDot == kernel.NoDot || !suitsIntegers(p.Depth, p.Cols) {
		return w, false
	}
	defer c.Release(c.Mark())
	steps := make([]float32, c.Kernels.PackedCols(p.Cols))
	b := balancing{Packed: p, scales: scales{factors: steps}}
	compute.Parallel(c, c.Kernels.Panels(p.Cols), 4*p.panelCost(c), b, findSteps)
	if slices.Contains(steps[:p.Cols], 0) {
		return w, false
	}
	q := quantizing{b, newIntegers(c, p, c.Kernels.FastDot)}
	compute.Parallel(c, c.Kernels.Panels(p.Cols), p.panelCost(c), q, func(c *compute.Context, q *quantizing, lo, hi int) {
		for index := lo; index < hi; index++ {
			q.store(c, q.panel(c, index))
		}
	})
	for j := range steps {
		steps[j] *= gain
	}
	return Weights{packed: Packed{Depth: p.Depth, Cols: p.Cols}, scales: b.scales, integers: q.integers}, true
}

// findSteps stops at the first column that has no step.
func findSteps(c *compute.Context, b *balancing, lo, hi int) {
	for index := lo; index < hi; index++ {
		mark := c.Mark()
		p := b.panel(c, index)
		columns := compute.Scratch[float32](c, p.cols*p.depth)
		c.Kernels.Transpose(kernel.Transpose{Dst: columns, Src: p.data, Rows: p.depth, Cols: p.cols, DstRow: p.depth, SrcRow: p.width})
		for j := range p.cols {
			if b.factors[p.first+j] = stepOf(c, columns[j*p.depth:][:p.depth]); b.factors[p.first+j] == 0 {
				c.Release(mark)
				return
			}
		}
		c.Release(mark)
	}
}

// stepOf returns a step of which the weights are multiples, but for the rounding of a few float32 products, or 0.
// With one step for a whole matrix, a column's largest weight may be at any level.
func stepOf(c *compute.Context, weights []float32) float32 {
	const slack = 1e-6
	lines := kernel.Lines{Count: 1, Len: len(weights), Stride: len(weights)}
	extremes := compute.Scratch[float32](c, 2)
	c.Kernels.Reduce(kernel.Reduce{Op: kernel.Max, Dst: extremes, Src: weights, Lines: lines})
	c.Kernels.Reduce(kernel.Reduce{Op: kernel.Min, Dst: extremes[1:], Src: weights, Lines: lines})
	most := max(extremes[0], -extremes[1])
	if most == 0 {
		return 1
	}
	for top := greatest; top > 0 && most > faint && most < 1/faint; top-- {
		inverse := float64(top) / float64(most)
		between := func(weight float32) bool {
			level := math.Abs(float64(weight) * inverse)
			return !(math.Abs(level-float64(int(level+0.5))) <= slack*level)
		}
		if !slices.ContainsFunc(weights, between) {
			return most / float32(top)
		}
	}
	return 0
}

// HasLevels reports whether the weights come from Levels.
func (w *Weights) HasLevels() bool { return w.bytes != nil && w.rows == nil }

// OnGrid returns the weights that first round A to multiples of step. The multiples are clamped to [lowest, highest],
// which holds 0 and at most 255 others.
func (w Weights) OnGrid(step float32, lowest, highest int) Weights {
	w.step, w.lowest, w.highest = step, lowest, highest
	return w
}
