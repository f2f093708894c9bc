package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func (o *conv) Pointwise() (in, out int) {
	f := &o.filter
	if o.prepared == nil || !o.Attrs.ChannelsLast || f.planar || f.algorithm != direct || f.groups*f.h*f.w != 1 ||
		o.H.Stride*o.W.Stride != 1 || o.H.Before+o.H.After+o.W.Before+o.W.After != 0 {
		return 0, 0
	}
	return f.inputs, f.outputs
}

func (o *conv) Gated() op.Operator { return gatedConv{o} }

// gatedConv is a pointwise convolution of a map times a gate. It multiplies a copy of its weights by
// the gate, which is less work on all but small maps.
type gatedConv struct{ plain *conv }

var (
	_ op.Costly         = gatedConv{}
	_ op.SampleSplitter = gatedConv{}
)

const inputGate = inputFilter

func (o gatedConv) Infer(in, out []*op.Tensor) error {
	x, gate := in[inputMap], in[inputGate]
	if o.plain.Infer(in, out) != nil || gate.DType != tensor.Float32 ||
		!slices.Equal(gate.Shape, []int{x.Shape[0], 1, 1, x.Shape[3]}) || x.Shape[1]*x.Shape[2] < 2*o.plain.filter.outputs {
		return op.ErrUnfused
	}
	return nil
}

func (o gatedConv) Run(c *compute.Context, in, out []*op.Tensor) error {
	conv := o.plain
	g, f := conv.geometry(in[inputMap], conv.prepared), conv.filter
	e := conv.tail.Epilogue(conv.tail.ResidualOf(in).Float32s())
	weights := matrix.Packed{Data: f.weights, Depth: f.inputs, Cols: f.outputs}
	f.weights = compute.Scratch[float32](c, len(f.weights))
	for sample := range g.in.N {
		weights.ScaleRowsInto(c, f.weights, in[inputGate].Float32s()[sample*g.in.C:])
		f.directRows(c, g, g.in.Rows(in[inputMap].Float32s(), sample, 0, g.in.H),
			g.out.Rows(out[0].Float32s(), sample, 0, g.out.H), e.From(0, sample*g.out.Sample()))
	}
	return nil
}

func (o gatedConv) SplitInputs(in, out []*op.Tensor) []int {
	return append(o.plain.SplitInputs(in, out), inputGate)
}

func (o gatedConv) Cost(in, out []*op.Tensor) op.Cost { return o.plain.Cost(in, out) }
