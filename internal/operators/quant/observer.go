package quant

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// observer stands where training gathered statistics. It passes its input on.
type observer struct{}

var (
	_ op.Describer     = observer{}
	_ op.LayoutChanger = observer{}
	_ op.Viewer        = observer{}
)

func attachObserver(a *op.Attacher, out string) op.Operator {
	a.Input("X")
	a.Output(out)
	return observer{}
}

func (observer) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	return nil
}

func (observer) Run(c *compute.Context, in, out []*op.Tensor) error {
	copy(out[0].Data, in[0].Data)
	return nil
}

func (observer) IsView(in, out []*op.Tensor) bool { return true }

func (observer) Meaning() op.Meaning { return op.Activation{} }

func (o observer) ChannelsLast() (op.Layout, bool) {
	return op.Layout{Operator: o, Maps: firstInput}, true
}
