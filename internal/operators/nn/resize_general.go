package nn

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "resize", Types: op.Floats, Reference: op.FromONNX, Attach: attachGeneralResize})
}

// generalResize resizes any axes, by any of ONNX's rules. It hands the usual cases, which are those
// of the two sides of a map, to the code of Paddle's operators.
type generalResize struct {
	// maps has the method and the layout.
	maps    resize
	mapping mapping
	// axes lists those that the inputs speak of, or is empty for all.
	axes []int
	// fit, if set, picks one scale for all the axes from those that the sizes give.
	fit                       func(a, b float32) float32
	cubicA, extrapolation     float64
	excludeOutside, antialias bool
}

var (
	_ op.Viewer         = (*generalResize)(nil)
	_ op.LayoutChanger  = (*generalResize)(nil)
	_ op.SampleSplitter = (*generalResize)(nil)
	_ op.Streamer       = (*generalResize)(nil)
)

// The inputs after X. An empty one counts as absent.
const (
	resizeRegion = 1 + iota
	resizeScales
	resizeSizes
)

const usualCubicA = -0.75

func attachGeneralResize(a *op.Attacher) op.Operator {
	a.Input("X")
	a.OptionalInput("Region")
	a.OptionalInput("Scales")
	a.OptionalInput("Sizes")
	a.Output("Out")
	o := &generalResize{
		axes: a.Ints("axes"), cubicA: a.Float("cubic_a", usualCubicA), extrapolation: a.Float("extrapolation", 0),
		excludeOutside: a.Bool("exclude_outside", false), antialias: a.Bool("antialias", false),
	}
	methods := map[string]resizeMethod{"nearest": nearest, "linear": bilinear, "cubic": bicubic}
	o.maps.method = chosen(a, "method", "nearest", methods)
	o.mapping.coordinates = chosen(a, "coordinates", "half_pixel", coordinatesByName)
	o.mapping.rounding = chosen(a, "rounding", "round_prefer_floor", roundingByName)
	switch a.Choice("policy", "stretch", "not_larger", "not_smaller") {
	case "not_larger":
		o.fit = func(a, b float32) float32 { return min(a, b) }
	case "not_smaller":
		o.fit = func(a, b float32) float32 { return max(a, b) }
	}
	return o
}

// chosen returns what a text attribute names.
func chosen[T any](a *op.Attacher, name, fallback string, choices map[string]T) T {
	return choices[a.Choice(name, fallback, slices.Sorted(maps.Keys(choices))...)]
}

type resizeAxes [op.MaxRank]resizeAxis

// listed returns how many axes the inputs speak of, and checks that they have numbers for so many.
func (o *generalResize) listed(in []*op.Tensor) (int, error) {
	count := cmp.Or(len(o.axes), in[0].Rank())
	if err := op.CheckRank(count, in[0].Rank()); err != nil {
		return 0, err
	}
	if isGiven(in[resizeScales]) == isGiven(in[resizeSizes]) {
		return 0, op.ShapeErrorf("want either scales or sizes")
	}
	for i, each := range [...]int{resizeRegion: 2, resizeScales: 1, resizeSizes: 1} {
		switch t := in[i]; {
		case each == 0 || !isGiven(t):
		case t.Len() != each*count:
			return 0, op.ShapeErrorf("input %d has %d numbers, want %d", i, t.Len(), each*count)
		case !t.Known():
			return 0, op.ErrNeedsData
		}
	}
	if o.maps.channelsLast && in[0].Rank() != 4 {
		return 0, op.ShapeErrorf("a feature map has rank 4, got %d", in[0].Rank())
	}
	return count, nil
}

func isGiven(t *op.Tensor) bool { return t != nil && t.Len() > 0 }

// place returns the axes in the order in which they are stored.
func (o *generalResize) place(in []*op.Tensor) (axes resizeAxes, err error) {
	count, err := o.listed(in)
	if err != nil {
		return axes, err
	}
	for i, size := range in[0].Shape {
		axes[i] = resizeAxis{in: size, out: size, mapping: o.mapping}
		axes[i].scale, axes[i].end = 1, 1
	}
	var places [op.MaxRank]int
	for i := range count {
		if places[i], err = o.stored(i, in[0].Rank()); err != nil {
			return axes, err
		}
		if err := axes[places[i]].follow(in, i, count); err != nil {
			return axes, err
		}
	}
	if o.fit == nil || !isGiven(in[resizeSizes]) {
		return axes, nil
	}
	scale := axes[places[0]].scale
	for _, place := range places[:count] {
		scale = o.fit(scale, axes[place].scale)
	}
	for _, place := range places[:count] {
		a := &axes[place]
		if a.scale, a.out = scale, op.FloatNumber(math.Round(float64(scale*float32(a.in)))).Index(); a.out > maxSide {
			return axes, op.ShapeErrorf("a side of %d cannot be resized to %d", a.in, a.out)
		}
	}
	return axes, nil
}

// stored returns the place of the axis that the inputs speak of at position i.
func (o *generalResize) stored(i, rank int) (axis int, err error) {
	if axis = i; len(o.axes) > 0 {
		axis, err = op.Axis(o.axes[i], rank)
	}
	if o.maps.channelsLast {
		axis = [4]int{0, 3, 1, 2}[axis]
	}
	return axis, err
}

// follow reads entry i, of so many, of the inputs.
func (a *resizeAxis) follow(in []*op.Tensor, i, count int) error {
	if region := in[resizeRegion]; isGiven(region) {
		a.start, a.end = float32(region.At(i).Float), float32(region.At(count+i).Float)
	}
	if sizes := in[resizeSizes]; isGiven(sizes) {
		if a.out = sizes.At(i).Index(); a.in > 0 {
			a.scale = float32(a.out) / float32(a.in)
		}
	} else {
		a.scale = float32(in[resizeScales].At(i).Float)
		length := float64(a.scale * float32(a.in))
		if a.out = op.FloatNumber(length).Index(); !(a.scale > 0) {
			return op.ShapeErrorf("the scale must be positive, got %v", a.scale)
		}
		if a.coordinates == alignedCorners && length != float64(a.out) {
			return op.ShapeErrorf("with aligned corners, a scale of %v must give a side of %d a whole size", a.scale, a.in)
		}
	}
	if a.coordinates == cropped && a.out == a.in && (a.start != 0 || a.end != 1) {
		return op.ShapeErrorf("a side of %d that is cropped must change its size", a.in)
	}
	if a.out < 0 || max(a.in, a.out) > maxSide || a.in == 0 && a.out > 0 {
		return op.ShapeErrorf("a side of %d cannot be resized to %d", a.in, a.out)
	}
	return nil
}

func (o *generalResize) Infer(in, out []*op.Tensor) error {
	axes, err := o.place(in)
	out[0].Set(in[0].DType, in[0].Shape...)
	for i := range out[0].Shape {
		out[0].Shape[i] = axes[i].out
	}
	return err
}

// IsView holds whenever the size stays, even if a scale would move the pixels, as in ONNX Runtime.
func (o *generalResize) IsView(in, out []*op.Tensor) bool {
	return in[0].Shape.Equal(out[0].Shape) && o.mapping.coordinates != cropped
}

// asMaps returns the work in the form of Paddle's operators, if it has one.
func (o *generalResize) asMaps(x *op.Tensor, axes *resizeAxes) (r resizing, ok bool) {
	channels, height := 1, 2
	if o.maps.channelsLast {
		channels, height = 3, 1
	}
	method := o.maps.method
	if x.Rank() != 4 || x.Len() == 0 || !axes[0].isKept() || !axes[channels].isKept() || o.mapping.coordinates == cropped ||
		method != nearest && o.antialias || method == bicubic && (o.excludeOutside || o.cubicA != usualCubicA) {
		return r, false
	}
	r = resizing{resize: &o.maps, axes: [3]resizeAxis{{in: 1, out: 1}, axes[height], axes[height+1]}}
	r.maps, r.channels = o.maps.asChannelsLast(x)
	return r, true
}

func (o *generalResize) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	axes, err := o.place(in)
	if err != nil {
		return err
	}
	switch r, usual := o.asMaps(x, &axes); {
	case o.IsView(in, out):
		copy(y.Data, x.Data)
	case usual:
		r.run(c, y, x)
	case x.DType == tensor.Float64:
		resizeEachAxis(c, o, &axes, x.Shape, op.Data[float64](y), op.Data[float64](x))
	default:
		resizeEachAxis(c, o, &axes, x.Shape, y.Float32s(), x.Float32s())
	}
	return nil
}

func (o *generalResize) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.maps.channelsLast = true
	return op.Layout{Operator: &moved, Maps: firstInput}, !o.maps.channelsLast
}

// SplitInputs refuses sizes, which would name the whole batch.
func (o *generalResize) SplitInputs(in, _ []*op.Tensor) []int {
	if axes, err := o.place(in); err != nil || !axes[0].isKept() || isGiven(in[resizeSizes]) {
		return nil
	}
	return firstInput
}

func (o *generalResize) Stream(in, out []*op.Tensor) *op.Stream {
	axes, err := o.place(in)
	if err != nil || !o.maps.channelsLast || in[0].DType != tensor.Float32 || o.IsView(in, out) || out[0].Len() == 0 {
		return nil
	}
	if r, usual := o.asMaps(in[0], &axes); usual {
		return r.stream()
	}
	return nil
}
