// Package linear defines the operators that multiply by weights: convolutions and matrix products.
package linear

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

const convLimits = "The inputs and attributes that only oneDNN's fused form uses (Bias, ResidualData, fuse_activation) are refused."

func init() {
	for _, name := range []string{"conv2d", "depthwise_conv2d"} {
		op.Register(op.Definition{
			Name: name, Types: op.Floats, Limits: convLimits,
			Attach: func(a *op.Attacher) op.Operator { return &conv{convolution: attachConvolution(a)} },
		})
	}
}

// The inputs of both kinds of convolution.
const (
	inputMap = iota
	inputFilter
)

// convolution is what a convolution and a transposed one have in common.
type convolution struct {
	window.Attrs
	groups int
	tail   op.Tail
	// prepared is the shape of the filter, once the operator holds it in another form.
	prepared tensor.Shape
}

func attachConvolution(a *op.Attacher) convolution {
	a.Input("Input")
	a.Input("Filter")
	a.Output("Output")
	if a.HasInput("Bias") || a.HasInput("ResidualData") || a.String("fuse_activation", "") != "" ||
		a.Bool("fuse_relu", false) || a.Bool("fuse_relu_before_depthwise_conv", false) {
		a.Failf("this convolution was fused for one of Paddle's own backends; supply the model as it was exported")
	}
	o := convolution{Attrs: window.Attach(a), groups: a.Int("groups", 1)}
	if o.groups < 1 {
		a.Failf("groups must be positive, got %d", o.groups)
	}
	return o
}

func (o *convolution) Tail() op.Tail { return o.tail }

func (o *convolution) SplitInputs(in, _ []*op.Tensor) []int {
	if o.tail.Residual {
		return []int{inputMap, len(in) - 1}
	}
	return []int{inputMap}
}

// filterShape checks the ranks and types of the inputs.
func (o *convolution) filterShape(in []*op.Tensor) (tensor.Shape, error) {
	shape, dtype := o.prepared, tensor.Float32
	if shape == nil {
		shape, dtype = in[inputFilter].Shape, in[inputFilter].DType
	}
	switch x := in[inputMap]; {
	case x.DType != dtype:
		return nil, op.TypeErrorf("the input is %v, but the filter is %v", x.DType, dtype)
	case x.Rank() != 4 || len(shape) != 4:
		return nil, op.ShapeErrorf("the input and the filter %v must have rank 4", shape)
	case !validFilter(shape):
		return nil, op.ShapeErrorf("the filter %v is empty, or larger than %d on a side", shape, window.MaxExtent)
	}
	return shape, nil
}

func validFilter(shape tensor.Shape) bool {
	return len(shape) == 4 && shape.Len() > 0 && max(shape[2], shape[3]) <= window.MaxExtent
}

// constantFilter returns the filter if it is a constant that can be prepared.
func (o *convolution) constantFilter(constants []*op.Tensor) *op.Tensor {
	w := constants[inputFilter]
	if w == nil || w.DType != tensor.Float32 || !validFilter(w.Shape) || w.Shape[0]%o.groups != 0 {
		return nil
	}
	return w
}

type conv struct {
	convolution
	// planar is set if the input is NCHW although the output is NHWC.
	planar bool
	filter filter
	grid   *op.Grid
}

var (
	_ op.Convolution    = (*conv)(nil)
	_ op.Costly         = (*conv)(nil)
	_ op.LayoutChanger  = (*conv)(nil)
	_ op.Preparer       = (*conv)(nil)
	_ op.Producer       = (*conv)(nil)
	_ op.SampleSplitter = (*conv)(nil)
	_ op.Streamer       = (*conv)(nil)
)

// geometry is a convolution on maps of given sizes.
type geometry struct {
	in, out window.Map
	h, w    window.Axis
}

func (o *conv) geometry(x *op.Tensor, filter tensor.Shape) geometry {
	g := geometry{in: window.MapOf(x, o.Attrs.ChannelsLast && !o.planar)}
	g.h, g.w = o.Over(g.in.H, g.in.W, filter[2], filter[3])
	g.out = window.Map{N: g.in.N, H: g.h.Out(g.in.H, false), W: g.w.Out(g.in.W, false), C: filter[0]}
	return g
}

func (o *conv) Infer(in, out []*op.Tensor) error {
	filter, err := o.filterShape(in)
	if err != nil {
		return err
	}
	x := in[inputMap]
	g := o.geometry(x, filter)
	switch {
	case g.in.C%o.groups != 0 || g.in.C/o.groups != filter[1] || filter[0]%o.groups != 0:
		return op.ShapeErrorf("%d input channels do not fit the filter %v in %d groups", g.in.C, filter, o.groups)
	case g.in.H == 0 || g.in.W == 0 || g.out.H < 1 || g.out.W < 1:
		return op.ShapeErrorf("a map of %dx%d is too small for the filter %v", g.in.H, g.in.W, filter)
	}
	dims := g.out.Dims(o.Attrs.ChannelsLast)
	out[0].Set(x.DType, dims[:]...)
	return o.tail.CheckResidual(in, out[0])
}

func (o *conv) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[inputMap], out[0]
	shape, _ := o.filterShape(in)
	g := o.geometry(x, shape)
	if x.DType == tensor.Float64 {
		convolve64(c, exact{g, o.groups, o.Attrs.ChannelsLast, false, op.Data[float64](x), op.Data[float64](in[inputFilter]), op.Data[float64](y)})
		return nil
	}
	f := o.filter
	if o.prepared == nil {
		f = o.pack(c, in[inputFilter], false)
	}
	src, dst := x.Float32s(), y.Float32s()
	if !o.Attrs.ChannelsLast {
		src, dst = toChannelsLast(c, src, g.in), compute.Scratch[float32](c, len(dst))
	}
	f.convolve(c, g, src, dst, o.tail.Epilogue(o.tail.ResidualOf(in).Float32s()))
	if !o.Attrs.ChannelsLast {
		fromChannelsLast(c, y.Float32s(), dst, g.out)
	}
	return nil
}

func (o *conv) pack(c *compute.Context, w *op.Tensor, keep bool) filter {
	spec := filterSpec{
		outputs: w.Shape[0], inputs: w.Shape[1], h: w.Shape[2], w: w.Shape[3], groups: o.groups,
		planar: o.planar, keep: keep, spent: w.Spent, grid: o.grid,
		adjacent: o.H.Stride == 1 && o.W.Stride == 1 && o.H.Dilation == 1 && o.W.Dilation == 1 &&
			max(o.H.Before, o.H.After, o.W.Before, o.W.After) <= 1,
		pointwise: w.Shape[2]*w.Shape[3] == 1 && !o.planar &&
			o.H.Stride*o.W.Stride == 1 && o.H.Before+o.H.After+o.W.Before+o.W.After == 0,
	}
	return packFilter(c, spec, w.Float32s(), o.tail.Gain)
}

func (o *conv) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	w := o.constantFilter(constants)
	if w == nil {
		return nil, nil
	}
	prepared := *o
	prepared.filter, prepared.prepared = o.pack(c, w, true), w.Shape
	return &prepared, []int{inputFilter}
}

func (o *conv) Cost(in, out []*op.Tensor) op.Cost {
	shape, _ := o.filterShape(in)
	return op.Cost{FLOPs: 2 * float64(out[0].Len()) * float64(shape[1:].Len()), WeightBytes: o.filter.bytes()}
}

func (o *conv) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.Attrs.ChannelsLast = true
	return op.Layout{Operator: &moved, Maps: []int{inputMap}, Wanted: true}, !o.Attrs.ChannelsLast
}

// ReadPlanar implements op.Convolution. With fewer channels than a vector holds, a transposition
// costs more than the convolution gains from it.
func (o *conv) ReadPlanar(constants []*op.Tensor) op.Operator {
	const fewChannels = 4
	w := o.constantFilter(constants)
	if w == nil || !o.Attrs.ChannelsLast || o.groups > 1 || w.Shape[1] > fewChannels || w.Shape[1] == 1 {
		return nil
	}
	planar := *o
	planar.planar = true
	return &planar
}

func (o *conv) Channels(constants []*op.Tensor) (op.Channels, bool) {
	shape := o.prepared
	if w := o.constantFilter(constants); w != nil {
		shape = w.Shape
	}
	if shape == nil {
		return op.Channels{}, false
	}
	return op.Channels{Count: shape[0], Rank: 4, Last: o.Attrs.ChannelsLast, TakesResidual: o.Attrs.ChannelsLast}, true
}

func (o *conv) WithTail(tail op.Tail) op.Operator {
	longer := *o
	longer.tail = tail
	return &longer
}

func (o *conv) Stream(in, _ []*op.Tensor) *op.Stream {
	if o.prepared == nil || !o.Attrs.ChannelsLast {
		return nil
	}
	g := o.geometry(in[inputMap], o.prepared)
	stream := &op.Stream{
		Reads: make([]func(lo, hi int) (int, int), len(in)),
		Align: o.filter.align(), Cost: o.filter.rowCost(g), Resident: o.filter.bytes(),
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			o.filter.rows(c, g, in[inputMap], out, o.epilogueOf(in))
		},
	}
	if !o.planar {
		stream.Reads[inputMap] = func(lo, hi int) (int, int) { return g.h.Reads(g.in.H, lo, hi) }
	}
	if o.tail.Residual {
		stream.Reads[len(in)-1] = op.SameRows
	}
	return stream
}

// epilogueOf returns the epilogue for the rows of a stream.
func (o *conv) epilogueOf(in []op.Band) kernel.Epilogue {
	if o.tail.Residual {
		return o.tail.Epilogue(in[len(in)-1].Data)
	}
	return o.tail.Epilogue(nil)
}
