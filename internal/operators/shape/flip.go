package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(
		op.Definition{Name: "flip", Attach: attachFlip},
		op.Definition{Name: "reverse", Attach: attachFlip},
		op.Definition{Name: "roll", Attach: attachRoll},
	)
}

type flip struct {
	axes         op.IntsParam
	channelsLast bool
}

var (
	_ op.LayoutChanger  = (*flip)(nil)
	_ op.SampleSplitter = (*flip)(nil)
)

// axisAttribute returns the name of the list of axes, which was "dims" in Paddle 1.8.
func axisAttribute(a *op.Attacher) string {
	if a.Has("dims") && !a.Has("axis") {
		return "dims"
	}
	return "axis"
}

func attachFlip(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &flip{axes: a.IntsParam(axisAttribute(a))}
}

func (f *flip) flipped(in []*op.Tensor) (axisSet, error) {
	var buffer perAxis
	axes, err := f.axes.Get(in, buffer[:0])
	if err != nil {
		return 0, err
	}
	return axisSetOf(axes, in[0].Rank(), f.channelsLast)
}

func (f *flip) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	_, err := f.flipped(in)
	return err
}

func (f *flip) Run(c *compute.Context, in, out []*op.Tensor) error {
	flipped, err := f.flipped(in)
	var w window
	w.cover(in[0].Shape)
	for axis, size := range in[0].Shape {
		if flipped.has(axis) {
			w.intervals[axis] = interval{size - 1, -1, size}
		}
	}
	w.extract(c, out[0], in[0])
	return err
}

func (f *flip) SplitInputs(in, _ []*op.Tensor) []int {
	flipped, err := f.flipped(in)
	return firstInputIf(err == nil && in[0].Rank() > 0 && !flipped.has(0))
}

func (f *flip) ChannelsLast() (op.Layout, bool) {
	return mapLayout(&flip{axes: f.axes, channelsLast: true})
}

// roll rotates along some axes or, if it names none, through all the elements in their order.
type roll struct {
	shifts op.IntsParam
	axes   []int
}

var _ op.SampleSplitter = (*roll)(nil)

func attachRoll(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &roll{a.IntsParam("shifts", "ShiftsTensor"), a.Ints(axisAttribute(a))}
}

// amounts returns the shift along each axis of shape.
func (r *roll) amounts(in []*op.Tensor, shape []int) (amounts perAxis, err error) {
	var buffer perAxis
	shifts, err := r.shifts.Get(in, buffer[:0])
	if err != nil {
		return amounts, err
	}
	if len(shifts) != max(len(r.axes), 1) {
		return amounts, op.ShapeErrorf("the shifts %s do not match the axes %s", text(shifts), text(r.axes))
	}
	for i, shift := range shifts {
		axis := 0
		if len(r.axes) > 0 {
			if axis, err = op.Axis(r.axes[i], len(shape)); err != nil {
				return amounts, err
			}
		}
		if axis < len(shape) && shape[axis] > 0 {
			amounts[axis] = (amounts[axis] + shift%shape[axis]) % shape[axis]
		}
	}
	return amounts, nil
}

func (r *roll) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	_, err := r.amounts(in, in[0].Shape)
	return err
}

func (r *roll) Run(c *compute.Context, in, out []*op.Tensor) error {
	shape := in[0].Shape
	if len(r.axes) == 0 {
		shape = []int{in[0].Len()}
	}
	amounts, err := r.amounts(in, shape)
	frame := border{mode: circularBorder, before: amounts}
	frame.copy(c, strided.NewBlock(out[0], in[0]), shape, shape, 0)
	return err
}

func (r *roll) SplitInputs(in, _ []*op.Tensor) []int {
	rolled, _ := axisSetOf(r.axes, in[0].Rank(), false)
	return firstInputIf(rolled != 0 && !rolled.has(0))
}
