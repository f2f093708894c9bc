package math

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(op.Definition{Name: "prelu", Types: op.Floats, Attach: attachPReLU})
}

// prelu is a leaky ReLU with one slope for all elements, for each channel, or for each element of a
// sample.
type prelu struct {
	pointwise
	slopes slopes
}

var (
	_ op.LayoutChanger  = (*prelu)(nil)
	_ op.Overwriter     = (*prelu)(nil)
	_ op.SampleSplitter = (*prelu)(nil)
	_ op.Streamer       = (*prelu)(nil)
)

type slopes struct {
	mode         string
	channelsLast bool
}

var preluRoutines = routinesOf(vectorPReLU(), binaryRoutine(compute.CostScalar, func(dst, x, alpha []float64) {
	for i, v := range x {
		dst[i] = max(v, 0) + alpha[i]*min(v, 0)
	}
}))

func vectorPReLU() *routine {
	r := binaryRoutine[float32, float32](compute.CostExp, nil)
	r.body = func(c *compute.Context, dst []byte, in operands, _ params) {
		x := memory.As[float32](in[0])
		leak := chained(c, x, negative)
		c.Kernels.Combine(kernel.Mul, leak, leak, memory.As[float32](in[1]))
		addRectified(c, memory.As[float32](dst), x, leak)
	}
	return r
}

func attachPReLU(a *op.Attacher) op.Operator {
	format := a.Choice("data_format", "NCHW", "NC", "NCL", "NCDHW", "AnyLayout", "NLC", "NHWC", "NDHWC")
	return newPReLU(attachPointwise(a, preluRoutines, "X", "Alpha"), slopes{
		mode:         a.Choice("mode", "all", "channel", "element"),
		channelsLast: format[len(format)-1] == 'C',
	})
}

func newPReLU(base pointwise, s slopes) *prelu {
	base.place = s.place
	return &prelu{base, s}
}

func (s slopes) place(in []*op.Tensor) (strided.Frame, error) {
	x, alpha := in[0], in[1]
	frame := strided.FrameOf(x.Shape)
	var first, end int // the axes along which the slope varies
	switch {
	case s.mode == "all":
	case s.mode == "element" && x.Rank() > 0:
		first, end = 1, x.Rank()
	case x.Rank() < 2:
		return frame, op.ShapeErrorf("the rank of X is too low for mode %s", s.mode)
	case s.channelsLast:
		first, end = x.Rank()-1, x.Rank()
	default:
		first, end = 1, 2
	}
	if want := x.Shape[first:end].Len(); alpha.Len() != want {
		return frame, op.ShapeErrorf("Alpha has %d elements, but mode %s needs %d", alpha.Len(), s.mode, want)
	}
	frame.Operands[1] = strided.Dense(x.Shape[first:end], first)
	return frame, nil
}

func (o *prelu) ChannelsLast() (op.Layout, bool) {
	if o.slopes.mode == "element" || o.slopes.mode == "channel" && o.slopes.channelsLast {
		return op.Layout{}, false
	}
	return op.Layout{Operator: newPReLU(o.pointwise, slopes{o.slopes.mode, true}), Maps: []int{0}}, true
}
