// Package strided broadcasts shapes and walks tensors of different layouts in step, a matrix at a
// time. Nothing in it allocates.
package strided

import (
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// MaxOperands is the most tensors that are read in step.
const MaxOperands = 3

// Trailing is the axis that asks for NumPy's rule: shapes line up at their last dimensions.
const Trailing = -1

// Strides has the step, in elements, along each axis. A step of 0 repeats.
type Strides [op.MaxRank]int

// Dense returns the strides of a row-major tensor whose first axis lies on the given axis of a
// frame. Dimensions of 1, and the axes that the tensor does not reach, repeat.
func Dense(shape []int, axis int) Strides {
	var strides Strides
	for i, step := len(shape)-1, 1; i >= 0; i-- {
		if shape[i] != 1 {
			strides[axis+i] = step
		}
		step *= shape[i]
	}
	return strides
}

// Frame is the shape of a dense result, and where each operand has the element for each position.
type Frame struct {
	Rank     int
	Dims     [op.MaxRank]int
	Operands [MaxOperands]Strides
}

// FrameOf returns the frame of the given shape whose first operand is laid out like the result.
func FrameOf(shape []int) Frame {
	f := Frame{Rank: len(shape)}
	copy(f.Dims[:], shape)
	f.Operands[0] = Dense(shape, 0)
	return f
}

// Shape returns the dimensions of the result. They share memory with f.
func (f *Frame) Shape() tensor.Shape { return f.Dims[:f.Rank] }

// Broadcast returns the frame of the given operands. Unless axis is Trailing it is Paddle's
// attribute: an operand of lower rank, or a later one of equal rank and another shape, starts at
// that axis, and may reach past the last axis with dimensions of 1.
func Broadcast(axis int, shapes ...tensor.Shape) (Frame, error) {
	widest := shapes[0]
	for _, shape := range shapes {
		if len(shape) > len(widest) {
			widest = shape
		}
	}
	f := FrameOf(widest)
	for operand, shape := range shapes {
		start := f.Rank - len(shape)
		if axis != Trailing && len(shape) > 0 && !shape.Equal(widest) {
			start = axis
			if start < 0 || start > f.Rank || shape[min(f.Rank-start, len(shape)):].Len() != 1 {
				return f, op.ShapeErrorf("%s does not fit into %s from axis %d", shape.String(), widest.String(), axis)
			}
			shape = shape[:min(f.Rank-start, len(shape))]
		}
		for i, dim := range shape {
			if size := &f.Dims[start+i]; *size == 1 {
				*size = dim
			} else if dim != 1 && dim != *size {
				return f, op.ShapeErrorf("sizes %d and %d do not broadcast on axis %d", *size, dim, start+i)
			}
		}
		f.Operands[operand] = Dense(shape, start)
	}
	return f, nil
}
