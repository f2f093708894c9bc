package shape

import (
	"fmt"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	op.Register(
		op.Definition{Name: "assign", Attach: attachAssign},
		op.Definition{Name: "share_data", Attach: attachAssign},
		op.Definition{Name: "select_input", Attach: attachSelectInput},
	)
}

type assign struct{ view }

var (
	_ op.Describer      = assign{}
	_ op.LayoutChanger  = assign{}
	_ op.ListReader     = assign{}
	_ op.SampleSplitter = assign{}
	_ op.Viewer         = assign{}
)

func attachAssign(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return assign{}
}

func (assign) Infer(in, out []*op.Tensor) error { return inferCopy(out[0], in[0]) }

func (assign) Run(c *compute.Context, in, out []*op.Tensor) error {
	runCopy(c, out[0], in[0])
	return nil
}

func (assign) ReadsLists() {}

func (assign) IsView(in, _ []*op.Tensor) bool { return !in[0].List }

func (assign) ChannelsLast() (op.Layout, bool) { return mapLayout(assign{}) }

func (assign) Meaning() op.Meaning { return op.Activation{} }

// inferCopy and runCopy make out equal to x, which is a tensor or an array.
func inferCopy(out, x *op.Tensor) error {
	if x.List {
		return inferFromArray(out, x)
	}
	out.SetLike(x)
	return nil
}

func runCopy(c *compute.Context, out, x *op.Tensor) {
	if x.List {
		setArray(out, x.DType, x.Items, x.ItemBytes)
		return
	}
	copyDense(c, out, x)
}

// selectInput copies the input that its mask names. The others may be unset.
type selectInput struct{}

var _ op.ListReader = selectInput{}

func attachSelectInput(a *op.Attacher) op.Operator {
	a.Input("Mask")
	if a.OptionalInputs("X").Len() == 0 {
		a.Failf("input X is missing")
	}
	a.Output("Out")
	return selectInput{}
}

func selected(in []*op.Tensor) (*op.Tensor, error) {
	mask, err := in[0].Scalar()
	choices, i := in[1:], mask.Index()
	switch {
	case err != nil:
		return nil, err
	case i < 0 || i >= len(choices):
		return nil, op.ShapeErrorf("the mask is %d, but there are %d inputs", i, len(choices))
	case choices[i] == nil:
		return nil, fmt.Errorf("the mask selects input %d, which has not been set", i)
	}
	return choices[i], nil
}

func (selectInput) Infer(in, out []*op.Tensor) error {
	x, err := selected(in)
	if err != nil {
		return err
	}
	return inferCopy(out[0], x)
}

func (selectInput) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, err := selected(in)
	if err == nil {
		runCopy(c, out[0], x)
	}
	return err
}

func (selectInput) ReadsLists() {}
