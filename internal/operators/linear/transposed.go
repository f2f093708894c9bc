package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

func init() {
	for _, name := range []string{"conv2d_transpose", "depthwise_conv2d_transpose"} {
		op.Register(op.Definition{Name: name, Types: op.Floats, Limits: convLimits, Attach: attachTransposed})
	}
}

// transposedConv spreads each input pixel over a window of the output. Its filter is stored as
// inputs x outputs per group x h x w.
type transposedConv struct {
	convolution
	size   op.IntsParam
	extraH int
	extraW int
	parts  parts
}

var (
	_ op.Costly         = (*transposedConv)(nil)
	_ op.LayoutChanger  = (*transposedConv)(nil)
	_ op.Preparer       = (*transposedConv)(nil)
	_ op.Producer       = (*transposedConv)(nil)
	_ op.SampleSplitter = (*transposedConv)(nil)
	_ op.Streamer       = (*transposedConv)(nil)
)

func attachTransposed(a *op.Attacher) op.Operator {
	o := &transposedConv{convolution: attachConvolution(a), size: a.IntsParam("output_size")}
	switch extra := a.Ints("output_padding"); {
	case len(extra) == 0:
	case len(extra) != 2 || slices.Min(extra) < 0 ||
		extra[0] >= max(o.H.Stride, o.H.Dilation) || extra[1] >= max(o.W.Stride, o.W.Dilation):
		a.Failf("output_padding must be 2 numbers, each below the stride or the dilation, got %v", extra)
	default:
		o.extraH, o.extraW = extra[0], extra[1]
	}
	return o
}

// geometry returns that of the transposed convolution itself: in is x, and out is as large as
// needed to hold every window.
func (o *transposedConv) geometry(x *op.Tensor, filter tensor.Shape) geometry {
	g := geometry{in: window.MapOf(x, o.Attrs.ChannelsLast)}
	g.h, g.w = o.Over(g.in.H, g.in.W, filter[2], filter[3])
	reach := func(in int, a window.Axis) int { return (in-1)*a.Stride + a.Span() - a.Before - a.After }
	g.out = window.Map{N: g.in.N, H: reach(g.in.H, g.h), W: reach(g.in.W, g.w), C: filter[1] * o.groups}
	return g
}

func (o *transposedConv) Infer(in, out []*op.Tensor) error {
	filter, err := o.filterShape(in)
	if err != nil {
		return err
	}
	var room [2]int
	size, err := o.size.Get(in, room[:0])
	if err != nil {
		return err
	}
	g := o.geometry(in[inputMap], filter)
	switch {
	case g.in.C != filter[0] || filter[0]%o.groups != 0:
		return op.ShapeErrorf("%d input channels do not fit the filter %v in %d groups", g.in.C, filter, o.groups)
	case len(size) == 0:
		g.out.H, g.out.W = g.out.H+o.extraH, g.out.W+o.extraW
	case len(size) != 2 || size[0] < g.out.H || size[0] >= g.out.H+g.h.Stride || size[1] < g.out.W || size[1] >= g.out.W+g.w.Stride:
		return op.ShapeErrorf("output_size %v must be %dx%d, or less than a stride more", slices.Clone(size), g.out.H, g.out.W)
	default:
		g.out.H, g.out.W = size[0], size[1]
	}
	if min(g.in.H, g.in.W, g.out.H, g.out.W) < 1 {
		return op.ShapeErrorf("a map of %dx%d is too small for the filter %v and its padding", g.in.H, g.in.W, filter)
	}
	dims := g.out.Dims(o.Attrs.ChannelsLast)
	out[0].Set(in[inputMap].DType, dims[:]...)
	return nil
}

func (o *transposedConv) spread(in, out []*op.Tensor) spread {
	filter, _ := o.filterShape(in)
	s := spread{g: o.geometry(in[inputMap], filter), parts: o.parts, epilogue: o.tail.Epilogue(nil)}
	s.g.out = window.MapOf(out[0], o.Attrs.ChannelsLast)
	return s
}

func (o *transposedConv) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y, s := in[inputMap], out[0], o.spread(in, out)
	if x.DType == tensor.Float64 {
		g := geometry{in: s.g.out, out: s.g.in, h: s.g.h, w: s.g.w}
		convolve64(c, exact{g, o.groups, o.Attrs.ChannelsLast, true, op.Data[float64](x), op.Data[float64](in[inputFilter]), op.Data[float64](y)})
		return nil
	}
	if o.prepared == nil {
		s.parts = o.split(c, in[inputFilter], false)
	}
	src, dst := x.Float32s(), y.Float32s()
	if !o.Attrs.ChannelsLast {
		src, dst = toChannelsLast(c, src, s.g.in), compute.Scratch[float32](c, len(dst))
	}
	s.batch(c, src, dst)
	if !o.Attrs.ChannelsLast {
		fromChannelsLast(c, y.Float32s(), dst, s.g.out)
	}
	return nil
}

func (o *transposedConv) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	w := o.constantFilter(constants)
	if w == nil {
		return nil, nil
	}
	prepared := *o
	prepared.parts, prepared.prepared = o.split(c, w, true), w.Shape
	return &prepared, []int{inputFilter}
}

func (o *transposedConv) Cost(in, _ []*op.Tensor) op.Cost {
	shape, _ := o.filterShape(in)
	return op.Cost{FLOPs: 2 * float64(in[inputMap].Len()) * float64(shape[1:].Len()), WeightBytes: o.parts.bytes()}
}

func (o *transposedConv) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.Attrs.ChannelsLast = true
	return op.Layout{Operator: &moved, Maps: []int{inputMap}, Wanted: true}, !o.Attrs.ChannelsLast
}

func (o *transposedConv) Channels(constants []*op.Tensor) (op.Channels, bool) {
	w := o.constantFilter(constants)
	if w == nil {
		return op.Channels{}, false
	}
	return op.Channels{Count: w.Shape[1] * o.groups, Rank: 4, Last: o.Attrs.ChannelsLast}, true
}

func (o *transposedConv) WithTail(tail op.Tail) op.Operator {
	longer := *o
	longer.tail = tail
	return &longer
}

func (o *transposedConv) Stream(in, out []*op.Tensor) *op.Stream {
	if o.prepared == nil || !o.Attrs.ChannelsLast {
		return nil
	}
	s := o.spread(in, out)
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){s.reads},
		Align: s.g.h.Stride, Cost: s.rowCost(), Resident: o.parts.bytes(),
		Run: func(c *compute.Context, in []op.Band, out op.Band) { s.rows(c, in[inputMap], out) },
	}
}
