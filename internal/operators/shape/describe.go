package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		describer("shape", "Input", dimensions{dtype: tensor.Int32}),
		describer("shape64", "Input", dimensions{dtype: tensor.Int64}),
		describer("size", "Input", elementCount{}),
		describer("is_empty", "X", isEmpty{}),
	)
}

func describer(name, slot string, operator op.Operator) op.Definition {
	return op.Definition{Name: name, Attach: func(a *op.Attacher) op.Operator {
		a.Input(slot)
		a.Output("Out")
		return operator
	}}
}

// shapeOnly is the part of an operator that needs no elements of its first input.
type shapeOnly struct{}

func (shapeOnly) ReadsOnlyShape(input int) bool { return input == 0 }

type dimensions struct {
	shapeOnly
	dtype tensor.DType
}

var _ op.ShapeReader = dimensions{}

func (d dimensions) Infer(in, out []*op.Tensor) error {
	out[0].Set(d.dtype, in[0].Rank())
	return nil
}

func (dimensions) Run(_ *compute.Context, in, out []*op.Tensor) error {
	for i, dim := range in[0].Shape {
		out[0].Store(i, op.IntNumber(int64(dim)))
	}
	return nil
}

type elementCount struct{ shapeOnly }

var _ op.ShapeReader = elementCount{}

func (elementCount) Infer(_, out []*op.Tensor) error {
	out[0].Set(tensor.Int64)
	return nil
}

func (elementCount) Run(_ *compute.Context, in, out []*op.Tensor) error {
	op.Data[int64](out[0])[0] = int64(in[0].Len())
	return nil
}

type isEmpty struct{ shapeOnly }

var _ op.ShapeReader = isEmpty{}

func (isEmpty) Infer(_, out []*op.Tensor) error {
	out[0].Set(tensor.Bool)
	return nil
}

func (isEmpty) Run(_ *compute.Context, in, out []*op.Tensor) error {
	op.Data[bool](out[0])[0] = in[0].Len() == 0
	return nil
}
