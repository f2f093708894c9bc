package index

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// nonzeroPositions lists in scratch memory where values are not zero.
func nonzeroPositions[T op.Real](c *compute.Context, values []T) []int {
	positions, count := compute.Scratch[int](c, len(values)), 0
	for i, value := range values {
		c.PollAt(i)
		// Storing first leaves no branch to mispredict.
		positions[count] = i
		if value != 0 {
			count++
		}
	}
	return positions[:count]
}

// maskedSelect lists the elements at which a mask is true. The two broadcast together.
type maskedSelect struct{}

func attachMaskedSelect(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("Mask")
	a.Output("Y")
	return maskedSelect{}
}

func (maskedSelect) Infer(in, out []*op.Tensor) error {
	if in[1].DType != tensor.Bool {
		return op.TypeErrorf("the mask is %v, want bool", in[1].DType)
	}
	frame, err := strided.Broadcast(strided.Trailing, in[0].Shape, in[1].Shape)
	if err == nil {
		_, err = frame.Shape().ByteLen(in[0].DType)
	}
	out[0].DType = in[0].DType
	return cmp.Or(err, op.ErrValueDependent)
}

func (maskedSelect) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, size := in[0], in[0].DType.Size()
	frame, err := strided.Broadcast(strided.Trailing, x.Shape, in[1].Shape)
	if err != nil {
		return err
	}
	positions := nonzeroPositions(c, elementsOf(c, &frame, 1, in[1].Data, 1))
	if err = out[0].Allocate(c, x.DType, len(positions)); err == nil {
		moveRuns(pick, out[0].Data, elementsOf(c, &frame, 0, x.Data, size), positions, size)
	}
	return err
}

// whereIndex lists the coordinates of the elements that are not zero.
type whereIndex struct{}

func attachWhereIndex(a *op.Attacher) op.Operator {
	a.Input("Condition")
	a.Output("Out")
	return whereIndex{}
}

func (whereIndex) Infer(in, out []*op.Tensor) error {
	_, err := axisOf(in[0], 0)
	out[0].DType = tensor.Int64
	return cmp.Or(err, op.ErrValueDependent)
}

func (whereIndex) Run(c *compute.Context, in, out []*op.Tensor) error {
	x := in[0]
	var positions []int
	switch x.DType {
	case tensor.Float32:
		positions = nonzeroPositions(c, op.Data[float32](x))
	case tensor.Float64:
		positions = nonzeroPositions(c, op.Data[float64](x))
	case tensor.Int16:
		positions = nonzeroPositions(c, op.Data[int16](x))
	case tensor.Int32:
		positions = nonzeroPositions(c, op.Data[int32](x))
	case tensor.Int64:
		positions = nonzeroPositions(c, op.Data[int64](x))
	default:
		positions = nonzeroPositions(c, x.Data)
	}
	rank := x.Rank()
	if err := out[0].Allocate(c, tensor.Int64, len(positions), rank); err != nil {
		return err
	}
	// The positions ascend, so each tuple is the last one plus a step, which seldom carries.
	var tuple [op.MaxRank]int
	coordinates, last := op.Data[int64](out[0]), 0
	for i, position := range positions {
		c.PollAt(i)
		tuple[rank-1], last = tuple[rank-1]+position-last, position
		for axis := rank - 1; axis > 0 && tuple[axis] >= x.Shape[axis]; axis-- {
			tuple[axis-1], tuple[axis] = tuple[axis-1]+tuple[axis]/x.Shape[axis], tuple[axis]%x.Shape[axis]
		}
		for axis, coordinate := range tuple[:rank] {
			coordinates[i*rank+axis] = int64(coordinate)
		}
	}
	return nil
}
