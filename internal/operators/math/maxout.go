package math

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	op.Register(op.Definition{Name: "maxout", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
		a.Input("X")
		a.Output("Out")
		o := maxout{axis: a.Int("axis", 1), group: a.Int("groups", 0)}
		if o.group < 1 {
			a.Failf("groups is %d, want at least 1", o.group)
		}
		return o
	}})
}

// maxout keeps the greatest of each group of neighbouring channels.
type maxout struct{ axis, group int }

func (o maxout) Infer(in, out []*op.Tensor) error {
	x := in[0]
	axis, err := op.Axis(o.axis, x.Rank())
	if err != nil {
		return err
	}
	if x.Rank() == 0 || x.Shape[axis]%o.group != 0 {
		return op.ShapeErrorf("axis %d does not divide into groups of %d", o.axis, o.group)
	}
	out[0].Set(x.DType, x.Shape...)
	out[0].Shape[axis] /= o.group
	return nil
}

func (o maxout) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(o.axis, in[0].Rank())
	if err != nil {
		return err
	}
	outer, groups, inner := out[0].Around(axis)
	fold(c, kernel.Max, in[0].DType, out[0].Data, in[0].Data, []int{outer * groups, o.group, inner}, lineAxis)
	return nil
}
