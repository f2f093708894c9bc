package index

import (
	"fmt"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// id lists the types of indices.
type id interface{ int32 | int64 }

func checkIndexType(index *op.Tensor) error {
	if index.DType != tensor.Int32 && index.DType != tensor.Int64 {
		return op.TypeErrorf("the indices are %v, want int32 or int64", index.DType)
	}
	return nil
}

// checkIndexList accepts one index, a vector of them, or a column.
func checkIndexList(index *op.Tensor) error {
	if index.Rank() > 2 || index.Rank() == 2 && index.Shape[1] != 1 {
		return op.ShapeErrorf("the indices are %v, want a vector or a column", index.Shape)
	}
	return checkIndexType(index)
}

func outOfRange(index int64, size int) error {
	return fmt.Errorf("index %d is out of range for size %d", index, size)
}

// checkRange fails unless every index lies in [lowest, size).
func checkRange(index *op.Tensor, lowest, size int) error {
	if index.DType == tensor.Int32 {
		return checkRangeOf(op.Data[int32](index), lowest, size)
	}
	return checkRangeOf(op.Data[int64](index), lowest, size)
}

func checkRangeOf[I id](indices []I, lowest, size int) error {
	for _, index := range indices {
		if int64(index) < int64(lowest) || int64(index) >= int64(size) {
			return outOfRange(int64(index), size)
		}
	}
	return nil
}

// wrap turns an index that is known to be in range into a position.
func wrap[I id](index I, size int) int {
	if index < 0 {
		return int(index) + size
	}
	return int(index)
}

// positionsOf reads index as count tuples of coordinates in a row-major array of the given
// dimensions, and returns their positions in scratch memory.
func positionsOf(c *compute.Context, index *op.Tensor, count int, dims []int) ([]int, error) {
	positions := compute.Scratch[int](c, count)
	if index.DType == tensor.Int32 {
		return positions, locate(positions, op.Data[int32](index), dims)
	}
	return positions, locate(positions, op.Data[int64](index), dims)
}

func locate[I id](positions []int, tuples []I, dims []int) error {
	for i := range positions {
		position := 0
		for axis, size := range dims {
			index := tuples[i*len(dims)+axis]
			if int64(index) < -int64(size) || int64(index) >= int64(size) {
				return outOfRange(int64(index), size)
			}
			position = position*size + wrap(index, size)
		}
		positions[i] = position
	}
	return nil
}

// selection picks the same runs from each of outer blocks of an array that is [outer, length, run].
// The picked runs make an array that is [outer, len(positions), run].
type selection struct {
	positions          []int
	outer, length, run int
}

// alongAxis returns the selection of the slices of x at the given positions along axis.
func alongAxis(x *op.Tensor, axis int, positions []int) selection {
	outer, length, run := x.Around(axis)
	return selection{positions, outer, length, run}
}

// byList returns the selection that a list of indices makes along an axis of x.
func byList(c *compute.Context, x, index *op.Tensor, axis int) (selection, error) {
	positions, err := positionsOf(c, index, index.Len(), x.Shape[axis:axis+1])
	return alongAxis(x, axis, positions), err
}

// leading returns the selection of positions in the first depth axes of x.
func leading(x *op.Tensor, depth int, positions []int) selection {
	return selection{positions, 1, x.Shape[:depth].Len(), x.Shape[depth:].Len()}
}

// splitTuples returns the shape of the list of tuples in index, and the length of one.
func splitTuples(index *op.Tensor) (list tensor.Shape, depth int) {
	last := index.Rank() - 1
	return index.Shape[:last], index.Shape[last]
}

// byTuples returns the selection that the tuples along the last axis of index make in x.
func byTuples(c *compute.Context, x, index *op.Tensor) (selection, error) {
	list, depth := splitTuples(index)
	positions, err := positionsOf(c, index, list.Len(), x.Shape[:depth])
	return leading(x, depth, positions), err
}

// tupleShape appends to dst the shape of what byTuples picks.
func tupleShape(dst []int, x, index *op.Tensor) (tensor.Shape, error) {
	if index.Rank() == 0 || index.Shape[index.Rank()-1] > x.Rank() {
		return nil, op.ShapeErrorf("the indices are %v, want a last dimension of at most %d", index.Shape, x.Rank())
	}
	list, depth := splitTuples(index)
	return append(append(dst, list...), x.Shape[depth:]...), checkIndexType(index)
}
