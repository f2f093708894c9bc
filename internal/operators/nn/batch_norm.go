package nn

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const limits = "The running statistics are never updated, and only Y can be read."
	op.Register(
		op.Definition{Name: "batch_norm", Types: op.Floats, Limits: limits, Attach: attachBatchNorm},
		op.Definition{
			Name: "sync_batch_norm", Types: op.Floats, Limits: limits, Attach: attachBatchNorm,
			Reference: "NumPy, as this operator has no CPU kernel",
		},
		op.Definition{Name: "affine_channel", Types: op.Floats, Attach: attachAffineChannel},
	)
}

// The inputs of every normalisation, and those that batch_norm adds.
const (
	normScale = 1 + iota
	normBias
	normMean
	normVariance
)

func attachNormInputs(a *op.Attacher) {
	a.Input("X")
	a.OptionalInput("Scale")
	a.OptionalInput("Bias")
}

func attachBatchNorm(a *op.Attacher) op.Operator {
	attachNormInputs(a)
	a.Output("Y")
	format, epsilon := attachLayout(a, "data_layout"), a.Float("epsilon", 1e-5)
	if a.Bool("fuse_with_relu", false) {
		a.Failf("fuse_with_relu is not implemented")
	}
	// A layer made with use_global_stats=False takes the batch's statistics at inference too.
	frozen := a.Bool("is_test", true) && !a.Bool("trainable_statistics", false)
	if !frozen && !a.Bool("use_global_stats", false) {
		return &groupNorm{layout: format, epsilon: epsilon, acrossBatch: true}
	}
	a.Input("Mean")
	a.Input("Variance")
	return &channelAffine{layout: format, epsilon: epsilon, noScale: !a.HasInput("Scale"), noBias: !a.HasInput("Bias")}
}

func attachAffineChannel(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("Scale")
	a.Input("Bias")
	a.Output("Out")
	return &channelAffine{layout: attachLayout(a, "data_layout")}
}

// channelAffine scales and shifts each channel, by amounts that do not depend on the input.
type channelAffine struct {
	layout
	epsilon         float64
	noScale, noBias bool
	// scale and shift are set once the operator is prepared.
	scale, shift []float32
}

var (
	_ op.Describer      = (*channelAffine)(nil)
	_ op.LayoutChanger  = (*channelAffine)(nil)
	_ op.Overwriter     = (*channelAffine)(nil)
	_ op.Preparer       = (*channelAffine)(nil)
	_ op.SampleSplitter = (*channelAffine)(nil)
	_ op.Streamer       = (*channelAffine)(nil)
)

func (o *channelAffine) Infer(in, out []*op.Tensor) error {
	return inferPerChannel(o.layout, in, out)
}

// inferPerChannel is Infer for an operator whose other inputs have a value for each channel.
func inferPerChannel(l layout, in, out []*op.Tensor) error {
	if in[0].Rank() == 0 {
		return op.ShapeErrorf("a tensor of rank 0 has no channels")
	}
	if err := op.SameType(in...); err != nil {
		return err
	}
	out[0].SetLike(in[0])
	_, channels, _ := l.aroundChannels(in[0])
	return needLength(channels, in[1:]...)
}

func (o *channelAffine) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runChannelAffine[float64](c, o, in, out, nil, nil)
	} else {
		runChannelAffine(c, o, in, out, o.scale, o.shift)
	}
	return nil
}

func runChannelAffine[T op.Float](c *compute.Context, o *channelAffine, in, out []*op.Tensor, scale, shift []T) {
	_, channels, inner := o.aroundChannels(in[0])
	if scale == nil {
		scale, shift = compute.Scratch[T](c, channels), compute.Scratch[T](c, channels)
		foldParameters(scale, shift, in, o.epsilon)
	}
	affineJob[T]{op.Data[T](out[0]), op.Data[T](in[0]), scale, shift, inner}.spread(c)
}

func (o *channelAffine) Meaning() op.Meaning { return op.ChannelAffine(o.coefficients) }

func (o *channelAffine) coefficients(constants []*op.Tensor) (scale, shift []float32, channelsLast, ok bool) {
	channels := -1
	for i := 1; i < len(constants); i++ {
		switch t := constants[i]; {
		case i == normScale && o.noScale, i == normBias && o.noBias:
		case t == nil || !t.Known() || t.DType != tensor.Float32 || channels >= 0 && t.Len() != channels:
			return nil, nil, false, false
		default:
			channels = t.Len()
		}
	}
	scale, shift = make([]float32, channels), make([]float32, channels)
	foldParameters(scale, shift, constants, o.epsilon)
	return scale, shift, o.channelsLast, true
}

func (o *channelAffine) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	prepared, ok := *o, false
	if prepared.scale, prepared.shift, _, ok = o.coefficients(constants); !ok {
		return nil, nil
	}
	c.MustClaim(2 * int64(len(memory.Bytes(prepared.scale))))
	return &prepared, nil
}

func (o *channelAffine) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.channelsLast = true
	return op.Layout{Operator: &moved, Maps: firstInput}, !o.channelsLast
}

func (o *channelAffine) MayOverwrite(input int) bool { return input == 0 }

func (o *channelAffine) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

func (o *channelAffine) Stream(in, out []*op.Tensor) *op.Stream {
	if !o.channelsLast || o.scale == nil || in[0].Rank() != 4 {
		return nil
	}
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){op.SameRows},
		Cost:  in[0].Shape[2:].Len() * compute.CostStream,
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			scaleColumns(c, out.Data, in[0].Data, o.scale, o.shift)
		},
	}
}

// foldParameters reduces the parameters among in to one scale and one shift for each channel.
func foldParameters[T op.Float](scale, shift []T, in []*op.Tensor, epsilon float64) {
	for i := range scale {
		mean, deviation := 0.0, 1.0
		if len(in) > normMean {
			mean = float64(op.Data[T](in[normMean])[i])
			deviation = math.Sqrt(float64(op.Data[T](in[normVariance])[i]) + epsilon)
		}
		scale[i], shift[i] = standardize[T](in, i, mean, deviation)
	}
}

// standardize returns the scale and shift that take a channel from the given mean and deviation to
// those of the Bias and Scale among in.
func standardize[T op.Float](in []*op.Tensor, channel int, mean, deviation float64) (scale, shift T) {
	gain, bias := 1.0, 0.0
	if t := in[normScale]; t != nil {
		gain = float64(op.Data[T](t)[channel])
	}
	if t := in[normBias]; t != nil {
		bias = float64(op.Data[T](t)[channel])
	}
	scale = T(gain / deviation)
	return scale, T(bias - mean*float64(scale))
}

// affineJob scales and shifts channels, each of which has runs of inner elements.
type affineJob[T op.Float] struct {
	dst, src, scale, shift []T
	inner                  int
}

func (j affineJob[T]) spread(c *compute.Context) {
	item := j.inner
	if item == 1 {
		item = len(j.scale)
	}
	compute.Share(c, len(j.dst)/item, item*compute.CostStream, j)
}

// Work takes pixels as items if the channels are last, and otherwise planes.
func (j *affineJob[T]) Work(c *compute.Context, lo, hi int) {
	channels := len(j.scale)
	if j.inner == 1 {
		scaleColumns(c, j.dst[lo*channels:hi*channels], j.src[lo*channels:], j.scale, j.shift)
		return
	}
	for sample, planes := range byGroup(lo, hi, channels) {
		start := (sample*channels + planes.lo) * j.inner
		scaleRows(c, j.dst[start:][:planes.len()*j.inner], j.src[start:], j.scale[planes.lo:planes.hi], j.shift[planes.lo:])
	}
}
