package sequence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// member is one sequence of a batch.
type member struct {
	// index is its place in the batch, and first the row of its first element.
	index, first, length int
}

// batch holds sequences longest first, so that those still running at any step are a prefix.
type batch struct {
	members []member
	// stride is the distance in rows from one element of a sequence to the next.
	stride int
	// full is set if the rows of each step lie together and in order.
	full bool
}

// raggedBatch returns the sequences between the offsets of a LoD level.
func raggedBatch(c *compute.Context, offsets []int) batch {
	b := batch{members: compute.Scratch[member](c, len(offsets)-1), stride: 1}
	for i := range b.members {
		b.members[i] = member{i, offsets[i], offsets[i+1] - offsets[i]}
	}
	b.sort()
	return b
}

// paddedBatch returns the sequences of a time-major tensor. lengths may be nil.
func paddedBatch(c *compute.Context, steps, count int, lengths *op.Tensor) (batch, error) {
	b := batch{members: compute.Scratch[member](c, count), stride: count, full: true}
	for i := range b.members {
		length := steps
		if lengths != nil {
			// As in Paddle, a sequence that claims more steps than there are has them all.
			length = min(lengths.At(i).Index(), steps)
		}
		if length < 0 {
			return b, op.ShapeErrorf("sequence %d has length %d", i, length)
		}
		b.members[i] = member{i, i, length}
		b.full = b.full && length == steps
	}
	b.sort()
	return b, nil
}

func (b *batch) sort() {
	slices.SortFunc(b.members, func(x, y member) int {
		return cmp.Or(cmp.Compare(y.length, x.length), cmp.Compare(x.index, y.index))
	})
}

// offsetsOf returns the last level of t's LoD, which may have up to the given number of levels.
func offsetsOf(name string, t *op.Tensor, levels int) ([]int, error) {
	switch {
	case len(t.LoD) == 0:
		return nil, fmt.Errorf("%w: %s has no LoD to divide it into sequences", tensor.ErrLoD, name)
	case len(t.LoD) > levels:
		return nil, fmt.Errorf("%w: %s has %d levels, and at most %d can be used", tensor.ErrLoD, name, len(t.LoD), levels)
	}
	offsets := t.LoD[len(t.LoD)-1]
	if t.Rank() == 0 || offsets[len(offsets)-1] != t.Shape[0] {
		return nil, fmt.Errorf("%w: the sequences of %s hold %d rows, but its shape is %s",
			tensor.ErrLoD, name, offsets[len(offsets)-1], t.Shape.String())
	}
	return offsets, nil
}

// needShape fails if t is present and has another shape.
func needShape(name string, t *op.Tensor, shape ...int) error {
	if t != nil && !t.Shape.Equal(shape) {
		return op.ShapeErrorf("%s must have shape %s, got %s", name, tensor.Shape(shape).String(), t.Shape.String())
	}
	return nil
}

// needLengths fails if t is present and is not one integer for each of count sequences.
func needLengths(name string, t *op.Tensor, count int) error {
	switch {
	case t == nil:
	case t.DType != tensor.Int32 && t.DType != tensor.Int64:
		return op.TypeErrorf("%s must be int32 or int64, got %v", name, t.DType)
	case t.Len() != count:
		return op.ShapeErrorf("%s must have a length for each of %d sequences, got %s", name, count, t.Shape.String())
	}
	return nil
}
