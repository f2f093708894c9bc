package shape

import (
	"cmp"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{Name: "range", Attach: attachRange, Types: op.Numbers},
		op.Definition{Name: "linspace", Attach: attachLinspace, Types: op.Numbers},
	)
}

// progression is the part of an operator that makes a vector from three single numbers.
type progression struct {
	// dtype is zero to keep that of the first input.
	dtype tensor.DType
	// spreads is set if the second number is the last element, and unset if the third is the step.
	spreads bool
}

func attachProgression(a *op.Attacher, spreads bool, slots ...string) progression {
	for _, slot := range slots {
		a.Input(slot)
	}
	a.Output("Out")
	dtype := a.DType("dtype", 0)
	if dtype != 0 && !slices.Contains(op.Numbers, dtype) {
		a.Failf("dtype is %v, want one of %v", dtype, op.Numbers)
	}
	return progression{dtype, spreads}
}

func (p progression) operands(in []*op.Tensor) (numbers [3]op.Number, dtype tensor.DType, err error) {
	for i := 0; i < len(numbers) && err == nil; i++ {
		numbers[i], err = in[i].Scalar()
	}
	return numbers, cmp.Or(p.dtype, in[0].DType), err
}

func (p progression) Run(c *compute.Context, in, out []*op.Tensor) error {
	n, dtype, err := p.operands(in)
	switch dtype {
	case tensor.Float32:
		progress(c, out[0], p.spreads, float32(n[0].Float), float32(n[1].Float), float32(n[2].Float))
	case tensor.Float64:
		progress(c, out[0], p.spreads, n[0].Float, n[1].Float, n[2].Float)
	case tensor.Int32:
		progress(c, out[0], p.spreads, int32(n[0].Int), int32(n[1].Int), int32(n[2].Int))
	default:
		progress(c, out[0], p.spreads, n[0].Int, n[1].Int, n[2].Int)
	}
	return err
}

func progress[T op.Real](c *compute.Context, out *op.Tensor, spreads bool, start, stop, step T) {
	if spreads {
		spread(c, op.Data[T](out), start, stop)
	} else {
		accumulate(c, op.Data[T](out), start, step)
	}
}

type arange struct{ progression }

func attachRange(a *op.Attacher) op.Operator {
	return arange{attachProgression(a, false, "Start", "End", "Step")}
}

func (r arange) Infer(in, out []*op.Tensor) error {
	numbers, dtype, err := r.operands(in)
	if err != nil {
		return err
	}
	start, end, step := numbers[0], numbers[1], numbers[2]
	var length float64
	switch dtype {
	case tensor.Float32:
		length = math.Ceil(float64((float32(end.Float) - float32(start.Float)) / float32(step.Float)))
	case tensor.Float64:
		length = math.Ceil((end.Float - start.Float) / step.Float)
	default:
		length = wholeSteps(start.Int, end.Int, step.Int)
	}
	if step.Float == 0 || math.IsNaN(length) || length >= math.MaxInt {
		return op.ShapeErrorf("the range from %v to %v in steps of %v has no valid length", start.Float, end.Float, step.Float)
	}
	out[0].Set(dtype, int(max(length, 0)))
	return nil
}

// wholeSteps counts in unsigned numbers, in which no distance overflows. It is NaN for a step of 0.
func wholeSteps(start, end, step int64) float64 {
	switch {
	case step == 0:
		return math.NaN()
	case step > 0 && start < end:
		return float64((uint64(end-start)-1)/uint64(step) + 1)
	case step < 0 && start > end:
		return float64((uint64(start-end)-1)/uint64(-step) + 1)
	}
	return 0
}

// accumulate adds the step to each element in turn, and so rounds as Paddle does.
func accumulate[T op.Real](c *compute.Context, data []T, value, step T) {
	for i := range data {
		c.PollAt(i)
		data[i] = value
		value += step
	}
}

type linspace struct{ progression }

func attachLinspace(a *op.Attacher) op.Operator {
	return linspace{attachProgression(a, true, "Start", "Stop", "Num")}
}

func (l linspace) Infer(in, out []*op.Tensor) error {
	count, err := in[2].Scalar()
	out[0].Set(cmp.Or(l.dtype, in[0].DType), count.Index())
	return err
}

// spread counts from the nearer end, so that both ends are exact. The conversions of the products
// forbid a fused multiply-add, which would truncate differently for integers.
func spread[T op.Real](c *compute.Context, data []T, start, stop T) {
	last := len(data) - 1
	step := (float64(stop) - float64(start)) / float64(max(last, 1))
	for i := range data {
		c.PollAt(i)
		if i < max(len(data)/2, 1) {
			data[i] = T(float64(start) + float64(step*float64(i)))
		} else {
			data[i] = T(float64(stop) - float64(step*float64(last-i)))
		}
	}
}
