package core

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// columnsPerItem keeps each piece of work on an inner axis several whole vectors wide.
const columnsPerItem = 64

// lineGrid divides the lines along one axis of a tensor into items for compute.Parallel. On the last
// axis an item is a row. On another it is a group of columns of one length-by-inner matrix.
type lineGrid struct{ outer, length, inner int }

func gridAlong(t *op.Tensor, axis int) lineGrid {
	outer, length, inner := t.Around(axis)
	return lineGrid{outer, length, inner}
}

func (g lineGrid) groups() int { return (g.inner + columnsPerItem - 1) / columnsPerItem }

func (g lineGrid) items() int { return g.outer * g.groups() }

func (g lineGrid) itemLen() int { return g.length * min(g.inner, columnsPerItem) }

// lineBatch is lines that one kernel call can take.
type lineBatch struct {
	kernel.Lines
	// start is the index of the first line's first element, and first counts the lines before it.
	start, first int
}

// batches yields the lines of the items [lo, hi).
func (g lineGrid) batches(lo, hi int) func(yield func(lineBatch) bool) {
	return func(yield func(lineBatch) bool) {
		if g.inner == 1 {
			yield(lineBatch{kernel.Lines{Count: hi - lo, Len: g.length, Stride: g.length}, lo * g.length, lo})
			return
		}
		groups := g.groups()
		for matrix := lo / groups; matrix*groups < hi; matrix++ {
			left := max(lo-matrix*groups, 0) * columnsPerItem
			right := min(min(hi-matrix*groups, groups)*columnsPerItem, g.inner)
			lines := kernel.Lines{Count: right - left, Len: g.length, Stride: g.inner, Columns: true}
			if !yield(lineBatch{lines, matrix*g.length*g.inner + left, matrix*g.inner + left}) {
				return
			}
		}
	}
}

// line returns where line i starts and ends in the tensor, and the step between its elements.
func (b lineBatch) line(i int) (start, end, step int) {
	if b.Columns {
		return b.start + i, b.start + i + (b.Len-1)*b.Stride + 1, b.Stride
	}
	return b.start + i*b.Stride, b.start + i*b.Stride + b.Len, 1
}

// onlyFirstInput is the answer to SplitInputs of an operator that works along an axis other than 0.
var onlyFirstInput = []int{0}
