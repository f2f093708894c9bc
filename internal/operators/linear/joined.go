package linear

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// joinedConv convolves two maps as if their channels were joined: the sums of the first are the residual of the
// second. Its inputs are those maps.
type joinedConv [2]conv

var (
	_ op.Costly         = (*joinedConv)(nil)
	_ op.SampleSplitter = (*joinedConv)(nil)
	_ op.Streamer       = (*joinedConv)(nil)
)

// Joined implements op.Convolution. It pays where a strided output is much smaller than the joined map.
func (o *conv) Joined(c *compute.Context, constants []*op.Tensor, channels [2]int) op.Operator {
	const muchSmaller = 4
	w := o.constantFilter(constants)
	if w == nil || !o.Attrs.ChannelsLast || o.groups > 1 || o.planar || o.tail.Residual ||
		o.H.Stride == 1 || o.W.Stride == 1 || muchSmaller*w.Shape[0]/o.H.Stride/o.W.Stride > w.Shape[1] {
		return nil
	}
	outputs, inputs, taps := w.Shape[0], w.Shape[1], w.Shape[2]*w.Shape[3]
	if channels[0] == 0 {
		channels[0] = inputs - channels[1]
	}
	if channels[1] = inputs - channels[0]; min(channels[0], channels[1]) < c.Kernels.Lanes {
		return nil
	}
	joined := &joinedConv{*o, *o}
	for i, count := range channels {
		weights := compute.Scratch[float32](c, outputs*count*taps)
		c.Kernels.Copy(kernel.Copy{
			Dst: weights, Src: w.Float32s()[i*channels[0]*taps:], Rows: outputs, Cols: count * taps, DstRow: count * taps, SrcRow: inputs * taps,
		})
		part := op.Tensor{DType: tensor.Float32, Shape: tensor.Shape{outputs, count, w.Shape[2], w.Shape[3]}, Data: memory.Bytes(weights)}
		joined[i].filter, joined[i].prepared = o.pack(c, &part, true), part.Shape
	}
	return joined
}

func (o *joinedConv) Infer(in, out []*op.Tensor) error {
	if o[0].Infer(in[:1], out) != nil || o[1].Infer(in[1:], out) != nil || !in[0].Shape[:3].Equal(in[1].Shape[:3]) {
		return op.ErrUnfused
	}
	return nil
}

func (o *joinedConv) geometries(in []*op.Tensor) [2]geometry {
	return [2]geometry{o[0].geometry(in[0], o[0].prepared), o[1].geometry(in[1], o[1].prepared)}
}

func (o *joinedConv) Run(c *compute.Context, in, out []*op.Tensor) error {
	g, sums := o.geometries(in), compute.Scratch[float32](c, out[0].Len())
	o[0].filter.convolve(c, g[0], in[0].Float32s(), sums, kernel.Epilogue{})
	o[1].filter.convolve(c, g[1], in[1].Float32s(), out[0].Float32s(), o[1].tail.Epilogue(sums))
	return nil
}

func (o *joinedConv) Stream(in, _ []*op.Tensor) *op.Stream {
	g := o.geometries(in)
	reads := func(lo, hi int) (int, int) { return g[0].h.Reads(g[0].in.H, lo, hi) }
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){reads, reads},
		Cost:  o[0].filter.rowCost(g[0]) + o[1].filter.rowCost(g[1]), Resident: o[0].filter.bytes() + o[1].filter.bytes(),
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			sums := op.Band{Data: compute.Scratch[float32](c, len(out.Data)), Lo: out.Lo, Hi: out.Hi}
			o[0].filter.rows(c, g[0], in[0], sums, kernel.Epilogue{})
			o[1].filter.rows(c, g[1], in[1], out, o[1].tail.Epilogue(sums.Data))
		},
	}
}

func (o *joinedConv) SplitInputs(_, _ []*op.Tensor) []int { return []int{0, 1} }

func (o *joinedConv) Cost(in, out []*op.Tensor) op.Cost {
	first, second := o[0].Cost(in[:1], out), o[1].Cost(in[1:], out)
	return op.Cost{FLOPs: first.FLOPs + second.FLOPs, WeightBytes: first.WeightBytes + second.WeightBytes}
}
