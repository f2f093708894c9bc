package shape

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const reference = "Its successor in Paddle, which differs only by an unused output."
	op.Register(
		op.Definition{Name: "reshape", Attach: attachReshape},
		op.Definition{
			Name: "reshape2", Attach: attachReshape,
			Limits: "view_shape applies its dims, as Paddle does in eager mode but not in a saved graph.", Reference: "NumPy, for view_shape",
		},
		op.Definition{Name: "squeeze", Attach: attachSqueeze, Reference: reference},
		op.Definition{Name: "squeeze2", Attach: attachSqueeze},
		op.Definition{Name: "unsqueeze", Attach: attachUnsqueeze, Reference: reference},
		op.Definition{Name: "unsqueeze2", Attach: attachUnsqueeze},
	)
}

// view is the part of an operator that keeps the elements of its first input, in their order.
type view struct{}

func (view) Run(c *compute.Context, in, out []*op.Tensor) error {
	copyDense(c, out[0], in[0])
	return nil
}

func (view) IsView(_, _ []*op.Tensor) bool { return true }

func (view) SplitInputs(in, out []*op.Tensor) []int { return firstInputIf(sameRows(in[0], out[0])) }

type reshape struct {
	view
	shape op.IntsParam
	// A size of 0 stands for the input's, or for itself. Paddle goes by whether the input is empty.
	zeroCopies, zeroIsZero bool
}

var (
	_ op.SampleSplitter = (*reshape)(nil)
	_ op.Viewer         = (*reshape)(nil)
)

func attachReshape(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &reshape{
		shape:      a.IntsParam("shape", "ShapeTensor", "Shape"),
		zeroCopies: !a.Bool("allowzero", true), zeroIsZero: a.Bool("allowzero", false),
	}
}

func (r *reshape) Infer(in, out []*op.Tensor) error {
	var buffer, resolved perAxis
	x := in[0]
	given, err := r.shape.Get(in, buffer[:0])
	if err != nil {
		return err
	}
	shape := append(resolved[:0], given...)
	free := -1
	for i, dim := range shape {
		switch {
		case dim == -1 && free < 0:
			free, shape[i] = i, 1
		case dim < 0:
			return op.ShapeErrorf("the shape %s may have one -1 and no other negative size", text(given))
		case dim == 0 && i < x.Rank() && !r.zeroIsZero && (r.zeroCopies || x.Len() > 0):
			shape[i] = x.Shape[i]
		}
	}
	have, haveZeros, _ := factors(x.Shape)
	want, wantZeros, err := factors(shape)
	switch {
	case err != nil:
		return err
	case free >= 0 && haveZeros == wantZeros && have%want == 0:
		shape[free] = have / want
	case free >= 0 && haveZeros > 0 && wantZeros == 0:
		shape[free] = 0
	case free >= 0 || tensor.Shape(shape).Len() != x.Len():
		return op.ShapeErrorf("%d elements do not fit the shape %s", x.Len(), text(given))
	}
	derive(out[0], x, shape)
	return nil
}

// factors returns the product of the sizes other than 0, and the number that are 0.
func factors(shape []int) (n, zeros int, err error) {
	n = 1
	for _, dim := range shape {
		if dim == 0 {
			zeros++
		} else if n, err = product(n, dim); err != nil {
			break
		}
	}
	return n, zeros, err
}

type squeeze struct {
	view
	axes op.IntsParam
	// strict refuses a named axis of another size than 1, which is otherwise kept.
	strict bool
}

var (
	_ op.SampleSplitter = (*squeeze)(nil)
	_ op.Viewer         = (*squeeze)(nil)
)

func attachSqueeze(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &squeeze{axes: a.IntsParam("axes"), strict: a.Bool("strict", false)}
}

// Infer drops the named axes that have size 1, or all such axes if none is named.
func (s *squeeze) Infer(in, out []*op.Tensor) error {
	var buffer, kept perAxis
	x := in[0]
	axes, err := s.axes.Get(in, buffer[:0])
	if err != nil {
		return err
	}
	named, err := axisSetOf(axes, x.Rank(), false)
	if err != nil {
		return err
	}
	shape := kept[:0]
	for axis, dim := range x.Shape {
		if s.strict && dim != 1 && named.has(axis) {
			return op.ShapeErrorf("axis %d has size %d, want 1", axis, dim)
		}
		if dim != 1 || len(axes) > 0 && !named.has(axis) {
			shape = append(shape, dim)
		}
	}
	derive(out[0], x, shape)
	return nil
}

type unsqueeze struct {
	view
	axes op.IntsParam
	// ofResult is set if the axes are those of the result, in any order.
	ofResult bool
}

var (
	_ op.SampleSplitter = (*unsqueeze)(nil)
	_ op.Viewer         = (*unsqueeze)(nil)
)

func attachUnsqueeze(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &unsqueeze{axes: a.IntsParam("axes", "AxesTensorList", "AxesTensor"), ofResult: a.Bool("result_axes", false)}
}

// Infer inserts the axes one after another, so each counts those before it.
func (u *unsqueeze) Infer(in, out []*op.Tensor) error {
	var buffer, grown perAxis
	x := in[0]
	axes, err := u.axes.Get(in, buffer[:0])
	if err == nil {
		err = checkRank(x.Rank() + len(axes))
	}
	if err != nil {
		return err
	}
	if u.ofResult {
		for i, given := range axes {
			if axes[i], err = op.Axis(given, x.Rank()+len(axes)); err != nil {
				return err
			}
			if slices.Contains(axes[:i], axes[i]) {
				return op.ShapeErrorf("axis %d is listed twice", given)
			}
		}
		slices.Sort(axes)
	}
	shape := append(grown[:0], x.Shape...)
	for _, given := range axes {
		axis, err := op.Axis(given, len(shape)+1)
		if err != nil {
			return err
		}
		shape = slices.Insert(shape, axis, 1)
	}
	derive(out[0], x, shape)
	return nil
}
