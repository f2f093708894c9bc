package composite

import (
	"maps"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// The operators in this file work on volumes, by the operators for maps and a step along the depth.

func init() {
	const packing = "The filter is packed on every run, and nothing is fused with the operator."
	op.Register(
		define(op.Definition{Name: "conv3d", Types: op.Floats, Limits: packing}, "Output", convolveVolume),
		define(op.Definition{Name: "conv3d_transpose", Types: op.Floats, Limits: packing}, "Output", spreadVolume),
		define(op.Definition{
			Name: "pool3d", Types: op.Floats, Limits: "A maximum passes over NaN. A volume with no voxels is refused.",
		}, "Out", poolVolume),
	)
}

// sides reads an attribute with a number for the depth, the height and the width.
func (b builder) sides(name string, fallback ...int) (depth int64, plane []int64) {
	list := b.Ints(name, fallback...)
	if len(list) != 3 {
		b.Failf("%s must be 3 numbers, got %v", name, list)
		list = []int{1, 1, 1}
	}
	return int64(list[0]), []int64{int64(list[1]), int64(list[2])}
}

// windows splits the attributes of a window over a volume into those of two windows over maps: one
// for the height and the width, and one whose height is the depth and whose width is 1.
func (b builder) windows() (plane, depth graph.Attrs) {
	plane = graph.Attrs{"padding_algorithm": b.String("padding_algorithm", "EXPLICIT")}
	depth = maps.Clone(plane)
	for _, name := range []string{"strides", "dilations"} {
		first, rest := b.sides(name, 1, 1, 1)
		depth[name], plane[name] = []int64{first, 1}, rest
	}
	listed := b.Ints("paddings", 0, 0, 0)
	if len(listed) != 3 && len(listed) != 6 {
		b.Failf("paddings must be 3 or 6 numbers, got %v", listed)
		return plane, depth
	}
	pads := make([]int64, 6)
	for i := range pads {
		pads[i] = int64(listed[i*len(listed)/len(pads)])
	}
	depth["paddings"], plane["paddings"] = []int64{pads[0], pads[1], 0, 0}, pads[2:]
	return plane, depth
}

func (b builder) channelsLast() bool {
	format := b.Choice("data_format", "NCDHW", "NDHWC", "NCHW", "NHWC", "AnyLayout")
	return format == "NDHWC" || format == "NHWC"
}

// convolution attaches what both kinds of convolution share. The filter's view has its depth
// merged into its second axis, which suits maps with a channel for each tap along the depth.
func (b builder) convolution() (x, filter, flatFilter value, plane graph.Attrs, depth taps) {
	x, filter = b.input("Input"), b.input("Filter")
	if b.HasInput("Bias") || b.HasInput("ResidualData") || b.String("fuse_activation", "") != "" || b.Bool("fuse_relu", false) {
		b.Failf("the fused forms of this convolution are not implemented")
	}
	b.check = needRanks(5, 5)
	plane, along := b.windows()
	plane["groups"] = int64(b.Int("groups", 1))
	return x, filter, b.view(planes, filter), plane, b.taps(along)
}

var convolutionSlots = slots{[]string{"Input", "Filter"}, "Output", 1}

// mergeLeading views a batch of stacks of maps as one batch of maps.
func mergeLeading(dims tensor.Shape, in []*op.Tensor) tensor.Shape {
	return append(append(dims, in[0].Shape[:2].Len()), in[0].Shape[2:]...)
}

// splitLeading undoes mergeLeading, whose input is in[1].
func splitLeading(dims tensor.Shape, in []*op.Tensor) tensor.Shape {
	return append(append(dims, in[1].Shape[:2]...), in[0].Shape[1:]...)
}

func convolveVolume(b builder) {
	x, filter, flatFilter, plane, depth := b.convolution()
	order := []int64{0, 2, 1, 3, 4}
	if b.channelsLast() {
		x, order = b.transpose(x, 0, 4, 1, 2, 3), []int64{0, 1, 3, 4, 2}
	}
	stacks := b.add(gatherTaps{depth}, 1, x, filter)
	y := b.applyTo("conv2d", convolutionSlots, plane, b.view(mergeLeading, stacks), flatFilter)
	b.transpose(b.view(splitLeading, y, stacks), order...)
}

func spreadVolume(b builder) {
	x, filter, flatFilter, plane, depth := b.convolution()
	sum := addTaps{taps: depth}
	for i, field := range []*int{&sum.extra, &sum.depth} {
		if name := []string{"output_padding", "output_size"}[i]; len(b.Ints(name)) > 0 {
			first, rest := b.sides(name)
			*field, plane[name] = int(first), rest
		}
	}
	if sum.extra < 0 || sum.extra >= max(depth.H.Stride, depth.H.Dilation) {
		b.Failf("output_padding must be below the stride or the dilation, got %d for the depth", sum.extra)
	}
	last, order := b.channelsLast(), []int64{0, 2, 1, 3, 4}
	if last {
		order = []int64{0, 1, 4, 2, 3}
	}
	stacks := b.transpose(x, order...)
	y := b.applyTo("conv2d_transpose", convolutionSlots, plane, b.view(mergeLeading, stacks), flatFilter)
	if y = b.add(sum, 1, b.view(splitLeading, y, stacks), filter); last {
		b.transpose(y, 0, 2, 3, 4, 1)
	}
}

// pooling returns the attributes with which to pool the planes and then the depth. Both the
// maximum and the average of a box are separable.
func (b builder) pooling() (plane, depth graph.Attrs) {
	b.check = needRanks(5)
	plane, depth = b.windows()
	first, rest := b.sides("ksize", 1, 1, 1)
	depth["ksize"], plane["ksize"] = []int64{first, 1}, rest
	for _, name := range []string{"global_pooling", "ceil_mode", "adaptive", "exact_padding"} {
		plane[name] = b.Bool(name, false)
		depth[name] = plane[name]
	}
	return plane, depth
}

// planes views a channels-first volume as maps with a channel for each plane.
func planes(dims tensor.Shape, in []*op.Tensor) tensor.Shape {
	s := in[0].Shape
	return append(dims, s[0], s[1]*s[2], s[3], s[4])
}

func poolVolume(b builder) {
	plane, depth := b.pooling()
	common := graph.Attrs{"pooling_type": b.Choice("pooling_type", "max", "avg"), "exclusive": b.Bool("exclusive", true)}
	maps.Copy(plane, common)
	maps.Copy(depth, common)
	depth["data_format"] = "NHWC"
	x, axis, asMaps := b.input("X"), 2, planes
	if b.channelsLast() {
		axis, asMaps, plane["data_format"] = 1, mergeLeading, "NHWC"
	}
	flat := b.apply("pool2d", plane, b.view(asMaps, x))
	columns := b.view(func(dims tensor.Shape, in []*op.Tensor) tensor.Shape {
		volume := in[1].Shape
		return append(dims, volume[:axis].Len(), volume[axis], 1, in[0].Shape[axis:].Len())
	}, flat, x)
	b.view(func(dims tensor.Shape, in []*op.Tensor) tensor.Shape {
		return append(append(append(dims, in[1].Shape[:axis]...), in[0].Shape[1]), in[2].Shape[axis:]...)
	}, b.apply("pool2d", depth, columns), x, flat)
}
