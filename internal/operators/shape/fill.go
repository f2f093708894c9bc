package shape

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{
			Name: "fill_constant", Attach: attachFillConstant,
			Limits: "A whole str_value is exact in int64, where Paddle rounds it to 53 bits.",
		},
		op.Definition{Name: "empty", Attach: attachFillConstant, Limits: "Gives zeros, where Paddle leaves the elements undefined."},
		op.Definition{Name: "fill_any_like", Attach: attachFillLike},
		op.Definition{Name: "fill_zeros_like", Attach: attachFillLike},
		op.Definition{Name: "assign_value", Attach: attachAssignValue},
	)
}

// encode stores the numbers in dst as elements of dtype, and returns dst.
func encode(dst []byte, dtype tensor.DType, numbers ...op.Number) []byte {
	t := op.Tensor{DType: dtype, Data: dst}
	for i, n := range numbers {
		t.Store(i, n)
	}
	return dst
}

// scratchElements returns the numbers as elements of dtype, in scratch memory.
func scratchElements(c *compute.Context, dtype tensor.DType, numbers ...op.Number) []byte {
	return encode(compute.Scratch[byte](c, len(numbers)*dtype.Size()), dtype, numbers...)
}

// filler is the part of an operator that gives every element of its output one value.
type filler struct{ value op.NumberParam }

func (f *filler) Run(c *compute.Context, in, out []*op.Tensor) error {
	value, err := f.value.Get(in)
	if err == nil {
		core.Fill(c, out[0], value)
	}
	return err
}

type fillConstant struct {
	filler
	shape op.IntsParam
	dtype tensor.DType
}

func attachFillConstant(a *op.Attacher) op.Operator {
	a.Output("Out")
	f := &fillConstant{shape: a.IntsParam("shape", "ShapeTensor", "ShapeTensorList"), dtype: a.DType("dtype", tensor.Float32)}
	f.value = a.NumberParam("value", op.Number{}, "ValueTensor")
	if value, fixed := f.value.Fixed(); fixed {
		f.value = op.FixedNumber(core.FillValue(a, value))
	}
	return f
}

func (f *fillConstant) Infer(in, out []*op.Tensor) error {
	var buffer perAxis
	shape, err := f.shape.Get(in, buffer[:0])
	out[0].Set(f.dtype, shape...)
	return err
}

type fillLike struct {
	filler
	shapeOnly
	// dtype is zero to keep the input's.
	dtype tensor.DType
}

var _ op.ShapeReader = (*fillLike)(nil)

func attachFillLike(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &fillLike{filler: filler{a.NumberParam("value", op.Number{})}, dtype: a.DType("dtype", 0)}
}

func (f *fillLike) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	if f.dtype != 0 {
		out[0].DType = f.dtype
	}
	return nil
}

// valueAttributes are those that may hold a list of values. Before Paddle 2.5, each type had its own.
var valueAttributes = []string{
	"values", "bool_values", "int32_values", "int64_values", "fp16_values", "fp32_values", "fp64_values",
}

// attachValues reads a constant tensor from attributes. Without a shape, it is a vector.
func attachValues(a *op.Attacher) (values []op.Number, shape tensor.Shape) {
	for _, name := range valueAttributes {
		if len(values) == 0 {
			values, _ = a.Numbers(name)
		}
	}
	shape = a.Ints("shape", len(values))
	if n, err := shape.ByteLen(tensor.Uint8); err != nil || n != len(values) {
		a.Failf("%d values do not fit the shape %s", len(values), shape)
	}
	return values, shape
}

type assignValue struct{ constant op.Tensor }

func attachAssignValue(a *op.Attacher) op.Operator {
	a.Output("Out")
	values, shape := attachValues(a)
	dtype := a.DType("dtype", tensor.Float32)
	data := encode(memory.New(len(values)*dtype.Size()), dtype, values...)
	return &assignValue{op.Tensor{DType: dtype, Shape: shape, Data: data}}
}

func (p *assignValue) Infer(_, out []*op.Tensor) error {
	out[0].SetLike(&p.constant)
	return nil
}

func (p *assignValue) Run(c *compute.Context, _, out []*op.Tensor) error {
	copyDense(c, out[0], &p.constant)
	return nil
}
