package nn

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// resizeMethod is an interpolation, as interp_method names it.
type resizeMethod struct {
	name string
	// taps counts the inputs that make one output, along each axis.
	taps int
	// The method resizes from minSides to maxSides axes.
	minSides, maxSides int
}

var (
	nearest   = resizeMethod{"nearest", 1, 2, 3}
	linear    = resizeMethod{"linear", 2, 1, 1}
	bilinear  = resizeMethod{"bilinear", 2, 2, 2}
	trilinear = resizeMethod{"trilinear", 2, 3, 3}
	bicubic   = resizeMethod{"bicubic", 4, 2, 2}
)

func init() {
	movable := []tensor.DType{tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64, tensor.Uint8}
	const firstLimits = "A scale gives only the output's size, as in the releases that wrote this operator; " +
		"Paddle 3 also takes the step from it."
	const singleLimits = "An output of length 1 is Paddle 3's; Paddle 2 takes the first element."
	op.Register(
		op.Definition{Name: "nearest_interp", Types: movable, Limits: firstLimits, Attach: nearest.attachFirst},
		op.Definition{Name: "nearest_interp_v2", Types: movable, Attach: nearest.attach},
		op.Definition{Name: "bilinear_interp", Types: op.Floats, Limits: firstLimits, Attach: bilinear.attachFirst},
		op.Definition{Name: "bilinear_interp_v2", Types: op.Floats, Attach: bilinear.attach},
		op.Definition{Name: "trilinear_interp_v2", Types: op.Floats, Limits: singleLimits, Attach: trilinear.attach},
		op.Definition{Name: "bicubic_interp_v2", Types: op.Floats, Attach: bicubic.attach},
		op.Definition{Name: "linear_interp_v2", Types: op.Floats, Limits: singleLimits, Attach: linear.attach},
	)
}

// resize changes the sides of feature maps.
type resize struct {
	layout
	method       resizeMethod
	alignCorners bool
	// halfPixel is set if pixels stand for their centres.
	halfPixel bool
	// stepFollowsScale is set if a scale gives the step between outputs as well as their number.
	stepFollowsScale bool
	// ignoreScale is set if SizeTensor is given. Beside OutSize, a scale still gives the step.
	ignoreScale bool

	// The output's sides come from sizeTensors, or else from a scale, or else from size.
	sizeTensors op.IntsParam
	scale       []float64
	size        [3]int // depth, height, width
}

var (
	_ op.LayoutChanger  = (*resize)(nil)
	_ op.SampleSplitter = (*resize)(nil)
	_ op.Streamer       = (*resize)(nil)
	_ op.Viewer         = (*resize)(nil)
)

const resizeScale = 1 // the input that overrides the scale attribute

// attachFirst attaches the operators without "_v2", whose one scale is 0 when it is not given.
func (m resizeMethod) attachFirst(a *op.Attacher) op.Operator {
	o := m.attachResize(a)
	if scale := a.Float("scale", 0); scale > 0 {
		o.scale = []float64{scale}
	}
	return o
}

func (m resizeMethod) attach(a *op.Attacher) op.Operator {
	o := m.attachResize(a)
	o.stepFollowsScale = true
	// Paddle passes over a list that is too short for the axes.
	if scale := a.Floats("scale"); len(scale) >= m.minSides && !o.ignoreScale {
		o.scale = scale
	}
	if slices.ContainsFunc(o.scale, func(scale float64) bool { return !(scale > 0) }) {
		a.Failf("scale must be positive, got %v", o.scale)
	}
	return o
}

func (m resizeMethod) attachResize(a *op.Attacher) *resize {
	a.Input("X")
	a.OptionalInput("Scale")
	a.Output("Out")
	a.Choice("interp_method", m.name)
	o := &resize{
		layout: attachLayout(a, "data_layout"), method: m, alignCorners: a.Bool("align_corners", true),
		sizeTensors: a.TensorInts("SizeTensor", "OutSize"),
		size:        [3]int{a.Int("out_d", 0), a.Int("out_h", 0), a.Int("out_w", 0)},
	}
	o.ignoreScale = a.HasInput("SizeTensor")
	o.halfPixel = !o.alignCorners && m != nearest && (m == bicubic || a.Int("align_mode", 1) == 0)
	return o
}

// resizeAxis maps the outputs along one axis onto the inputs.
type resizeAxis struct {
	in, out int
	step    float32
	// mapping, unless it is zero, takes the place of step.
	mapping
}

// resizing is a resize at one input size. Missing axes come first, and have one pixel.
type resizing struct {
	*resize
	axes           [3]resizeAxis
	maps, channels int
}

func (o *resize) place(in []*op.Tensor) (resizing, error) {
	x, r := in[0], resizing{resize: o}
	count := x.Rank() - 2
	if count < o.method.minSides || count > o.method.maxSides {
		return r, op.ShapeErrorf("%s interpolation does not take rank %d", o.method.name, x.Rank())
	}
	r.maps, r.channels = o.asChannelsLast(x)
	var buffer [op.MaxRank]int
	sizes, err := o.sizeTensors.Get(in, buffer[:0])
	if err != nil {
		return r, err
	}
	if _, fixed := o.sizeTensors.Fixed(); !fixed && len(sizes) != count {
		return r, op.ShapeErrorf("the output's size must have %d elements, got %d", count, len(sizes))
	}
	missing := len(r.axes) - count
	for i := range missing {
		r.axes[i] = resizeAxis{in: 1, out: 1}
	}
	for i, side := range o.sides(x.Shape) {
		scale, err := o.scaleOf(in[resizeScale], i, count)
		if err != nil {
			return r, err
		}
		axis := resizeAxis{in: side, out: o.size[missing+i]}
		if len(sizes) > 0 {
			axis.out = sizes[i]
		} else if scale > 0 {
			axis.out = scaledSide(side, scale)
		}
		if !isPair([]int{axis.in, axis.out}) {
			return r, op.ShapeErrorf("a side of %d cannot be resized to %d", axis.in, axis.out)
		}
		axis.step = o.step(axis, scale)
		r.axes[missing+i] = axis
	}
	return r, nil
}

// scaleOf returns the scale of side i out of count, or 0 if there is none.
func (o *resize) scaleOf(given *op.Tensor, i, count int) (float64, error) {
	n := len(o.scale)
	if given != nil {
		n = given.Len()
	}
	switch {
	case o.ignoreScale || given == nil && n == 0:
		return 0, nil
	case n != 1 && n < count:
		return 0, op.ShapeErrorf("the scale must have 1 or %d elements, got %d", count, n)
	case given == nil:
		return o.scale[min(i, n-1)], nil
	case !given.Known():
		return 0, op.ErrNeedsData
	}
	scale := given.At(min(i, n-1)).Float
	if !(scale > 0) {
		return 0, op.ShapeErrorf("the scale must be positive, got %v", scale)
	}
	return scale, nil
}

// scaledSide multiplies in the precision in which the scale was stored, as the file's writer did:
// 10 times 0.7 is 7 in either, but 6 if the float32 is widened first.
func scaledSide(side int, scale float64) int {
	product := float64(side) * scale
	if narrow := float32(scale); float64(narrow) == scale {
		product = float64(float32(side) * narrow)
	}
	return op.FloatNumber(product).Index()
}

// step returns the distance in the input between neighbouring outputs.
func (o *resize) step(axis resizeAxis, scale float64) float32 {
	switch {
	case axis.out == 1 && (o.alignCorners || o.method != linear && o.method != trilinear):
		return 0
	case o.alignCorners:
		return float32(axis.in-1) / float32(axis.out-1)
	case scale > 0 && o.stepFollowsScale:
		return float32(1 / scale)
	}
	return float32(axis.in) / float32(axis.out)
}

func (o *resize) Infer(in, out []*op.Tensor) error {
	r, err := o.place(in)
	if err != nil {
		return err
	}
	out[0].SetLike(in[0])
	sides := o.sides(out[0].Shape)
	for i, axis := range r.axes[len(r.axes)-len(sides):] {
		sides[i] = axis.out
	}
	return nil
}

// IsView holds whenever the size stays, even if a scale would move the pixels, as in Paddle.
func (o *resize) IsView(in, out []*op.Tensor) bool { return in[0].Shape.Equal(out[0].Shape) }

func (o *resize) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	r, err := o.place(in)
	switch {
	case err != nil:
		return err
	case o.IsView(in, out):
		copy(y.Data, x.Data)
	default:
		r.run(c, y, x)
	}
	return nil
}

func (r *resizing) run(c *compute.Context, y, x *op.Tensor) {
	switch {
	case r.method == nearest:
		r.runNearest(c, y, x)
	case x.DType == tensor.Float64:
		resizePlanes(c, *r, op.Data[float64](y), op.Data[float64](x))
	default:
		resizePlanes(c, *r, y.Float32s(), x.Float32s())
	}
}

func (o *resize) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.channelsLast = true
	return op.Layout{Operator: &moved, Maps: firstInput}, !o.channelsLast && o.method != linear && o.method != trilinear
}

func (o *resize) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

func (o *resize) Stream(in, out []*op.Tensor) *op.Stream {
	r, err := o.place(in)
	if err != nil || !o.channelsLast || in[0].Rank() != 4 || in[0].DType != tensor.Float32 || o.IsView(in, out) {
		return nil
	}
	return r.stream()
}

func (r *resizing) stream() *op.Stream {
	if r.method == nearest {
		return r.streamNearest()
	}
	return r.streamSeparable()
}
