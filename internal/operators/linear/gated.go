package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func (o *conv) Pointwise() (in, out int) {
	f := &o.filter
	if o.prepared == nil || !o.Attrs.ChannelsLast || !f.pointwise || f.algorithm != direct || f.groups != 1 || o.Rounds() {
		return 0, 0
	}
	return f.inputs, f.outputs
}

func (o *conv) Gated(after bool) op.Operator { return gatedConv{o, after} }

// gatedConv is a pointwise convolution with a gate before or after it. It multiplies a copy of its weights by
// the gate, which is less work on all but small maps.
type gatedConv struct {
	plain *conv
	after bool
}

var (
	_ op.Costly         = gatedConv{}
	_ op.Producer       = gatedConv{}
	_ op.SampleSplitter = gatedConv{}
	_ op.Streamer       = gatedConv{}
)

const inputGate = inputFilter

// sides returns the channels that the gate multiplies, and those on the other side of the weights.
func (o gatedConv) sides() (gated, other int) {
	if o.after {
		return o.plain.filter.outputs, o.plain.filter.inputs
	}
	return o.plain.filter.inputs, o.plain.filter.outputs
}

func (o gatedConv) Infer(in, out []*op.Tensor) error {
	x, gate := in[inputMap], in[inputGate]
	gated, other := o.sides()
	if o.plain.Infer(in, out) != nil || gate.DType != tensor.Float32 ||
		!slices.Equal(gate.Shape, []int{x.Shape[0], 1, 1, gated}) || x.Shape[1]*x.Shape[2] < 2*other {
		return op.ErrUnfused
	}
	return nil
}

// rows computes some rows of the sample whose gate is given.
func (o gatedConv) rows(c *compute.Context, g geometry, in, out op.Band, gate []float32, e kernel.Epilogue) {
	defer c.Release(c.Mark())
	f := o.plain.filter
	if o.after {
		bias := compute.Scratch[float32](c, len(e.Bias))
		c.Kernels.Combine(kernel.Mul, bias, e.Bias, gate)
		f.matrix, e.Bias = f.matrix.ScaleColumns(c, gate), bias
	} else {
		f.matrix = f.matrix.ScaleRows(c, gate)
	}
	f.directRows(c, g, in, out, e)
}

func (o gatedConv) Run(c *compute.Context, in, out []*op.Tensor) error {
	conv := o.plain
	g, e := conv.geometry(in[inputMap], conv.prepared), conv.tail.Epilogue(conv.tail.ResidualOf(in).Float32s())
	gated, _ := o.sides()
	for sample := range g.in.N {
		o.rows(c, g, g.in.Rows(in[inputMap].Float32s(), sample, 0, g.in.H), g.out.Rows(out[0].Float32s(), sample, 0, g.out.H),
			in[inputGate].Float32s()[sample*gated:], e.From(0, sample*g.out.Sample()))
	}
	return nil
}

// Stream scales the weights for each strip, so a row must be much more work than that.
func (o gatedConv) Stream(in, out []*op.Tensor) *op.Stream {
	g := o.plain.geometry(in[inputMap], o.plain.prepared)
	if g.out.W < wideMap {
		return nil
	}
	stream := o.plain.Stream(in, out)
	stream.Run = func(c *compute.Context, in []op.Band, out op.Band) {
		o.rows(c, g, in[inputMap], out, in[inputGate].Data, o.plain.epilogueOf(in))
	}
	return stream
}

func (o gatedConv) SplitInputs(in, out []*op.Tensor) []int {
	return append(o.plain.SplitInputs(in, out), inputGate)
}

func (o gatedConv) Cost(in, out []*op.Tensor) op.Cost { return o.plain.Cost(in, out) }

func (o gatedConv) Channels([]*op.Tensor) (op.Channels, bool) {
	return op.Channels{Count: o.plain.filter.outputs, Rank: 4, Last: true, TakesResidual: true}, true
}

func (o gatedConv) Tail() op.Tail { return o.plain.tail }

func (o gatedConv) WithTail(tail op.Tail) op.Operator {
	longer := *o.plain
	longer.tail = tail
	return gatedConv{&longer, o.after}
}
