package core

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "fill_constant_batch_size_like",
		Limits: "A whole str_value is exact in int64, where Paddle rounds it to 53 bits. " +
			"A str_value that is not a number is an error, where Paddle fills with 0.",
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("Input")
			a.Output("Out")
			fill := &FillBatchSizeLike{
				Shape:     a.Ints("shape"),
				InputDim:  a.Int("input_dim_idx", 0),
				OutputDim: a.Int("output_dim_idx", 0),
				DType:     a.DType("dtype", tensor.Float32),
				Value:     FillValue(a, a.Number("value", op.Number{})),
			}
			if err := fill.Check(); err != nil {
				a.Failf("%v", err)
			}
			return fill
		},
	})
}

// FillValue returns the number that the attribute str_value spells, or value if that is empty.
func FillValue(a *op.Attacher, value op.Number) op.Number {
	text := strings.TrimSpace(a.String("str_value", ""))
	switch text {
	case "":
		return value
	case "True", "False":
		return op.BoolNumber(text == "True")
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return op.IntNumber(whole)
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		a.Failf("str_value %q is not a number", text)
	}
	return op.FloatNumber(number)
}

// FillBatchSizeLike fills a tensor of the given Shape, but for dimension OutputDim, which is the
// input's dimension InputDim. If that is 0 and the input has a LoD, it is the number of sequences.
type FillBatchSizeLike struct {
	Shape               []int
	InputDim, OutputDim int
	DType               tensor.DType
	Value               op.Number
}

var _ op.ShapeReader = (*FillBatchSizeLike)(nil)

// Check makes the checks that do not depend on the input.
func (f *FillBatchSizeLike) Check() error {
	switch {
	case len(f.Shape) == 0:
		return errors.New("shape is empty")
	case f.InputDim < 0:
		return fmt.Errorf("input_dim_idx %d is negative", f.InputDim)
	case f.OutputDim < 0 || f.OutputDim >= len(f.Shape):
		return fmt.Errorf("output_dim_idx %d is out of range for a shape of rank %d", f.OutputDim, len(f.Shape))
	}
	return CheckValue(f.Value, f.DType)
}

// CheckValue fails if dtype cannot hold value, other than by rounding or truncating it.
func CheckValue(value op.Number, dtype tensor.DType) error {
	if value.Imag != 0 && dtype != tensor.Complex64 && dtype != tensor.Complex128 {
		return fmt.Errorf("%v cannot hold the imaginary part of %v", dtype, complex(value.Float, value.Imag))
	}
	var lowest, highest int64
	switch dtype {
	case tensor.Uint8, tensor.Uint16:
		highest = 1<<(8*dtype.Size()) - 1
	case tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64:
		lowest = -1 << (8*dtype.Size() - 1)
		highest = ^lowest
	default:
		return nil
	}
	// Int saturates, and MaxInt64 as a Float is 2^63, so only what lies beyond that shows.
	outside := math.Abs(value.Float) > 1<<63
	if value.Int < lowest || value.Int > highest || math.IsNaN(value.Float) || outside {
		return fmt.Errorf("the value %v is out of range for %v", value.Float, dtype)
	}
	return nil
}

func (f *FillBatchSizeLike) Infer(in, out []*op.Tensor) error {
	like := in[0]
	if f.InputDim >= like.Rank() {
		return op.ShapeErrorf("input_dim_idx %d is out of range for rank %d", f.InputDim, like.Rank())
	}
	size := like.Shape[f.InputDim]
	if levels := len(like.LoD); levels > 0 && f.InputDim == 0 {
		size = len(like.LoD[levels-1]) - 1
	}
	out[0].Set(f.DType, f.Shape...)
	out[0].Shape[f.OutputDim] = size
	return nil
}

func (f *FillBatchSizeLike) Run(c *compute.Context, in, out []*op.Tensor) error {
	Fill(c, out[0], f.Value)
	return nil
}

func (f *FillBatchSizeLike) ReadsOnlyShape(input int) bool { return true }
