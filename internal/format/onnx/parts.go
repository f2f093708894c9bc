package onnx

import (
	"math"
	"slices"
)

func init() {
	define("Concat", 1, many, func(b *builder) value {
		b.check(b.has("axis"), "axis is missing")
		return b.concat(b.int("axis", 0), b.all()...)
	}, "")
	define("Split", 1, 2, lowerSplit, "")
	define("Slice", 1, 5, lowerSlice, "With a negative step, an end past the axis is clamped and gives nothing, "+
		"where ONNX Runtime takes the largest integer for the start of the axis.")
	define("Pad", 1, 4, lowerPad, "A reflected padding must be shorter than its axis.")
	define("CenterCropPad", 2, 2, lowerCenterCropPad, "")
	define("Trilu", 1, 2, func(b *builder) value {
		attributes := attrs{"lower": !b.flag("upper", true)}
		if k := b.input(1); k != nil {
			attributes["diagonal"] = k
		}
		return b.unary("tril_triu", b.in[0], attributes)
	}, "")
}

func (b *builder) concat(axis int64, parts ...value) value {
	if len(parts) == 1 {
		return parts[0]
	}
	var shape []int
	var joined []number
	length, isFixed := 0, true
	for _, part := range parts {
		if shape == nil {
			shape = part.Shape
		}
		if n := size(part, axis); n < 0 || length < 0 || n > math.MaxInt32-length {
			length = -1
		} else {
			length += n
		}
		isFixed = isFixed && part.Const != nil && rank(part) == 1 && part.DType == parts[0].DType && length <= smallTensor
		if isFixed {
			numbers, _ := numbersOf(part)
			joined = append(joined, numbers...)
		}
	}
	// A list that is joined from constants can still become an attribute.
	if _, ok := within(axis, 1); ok && isFixed && length >= 0 {
		return b.constant(parts[0].DType, joined, length)
	}
	return b.emit("concat", slots{"X": parts}, attrs{"axis": axis}, "Out", parts[0].DType, resized(shape, axis, length))
}

func lowerSplit(b *builder) value {
	x, axis, sections := b.in[0], b.int("axis", 0), b.moved("split", 1, 13)
	count := int64(len(b.outputs))
	b.check(b.int("num_outputs", count) == count, "num_outputs is not the number of outputs")
	attributes := attrs{"axis": axis, "sections": sections}
	if sections.len() == 0 {
		attributes = attrs{"axis": axis, "num": count, "uneven": b.opset >= 18}
	}
	parts := make([]value, count)
	for i := range parts {
		length := -1
		if total := size(x, axis); sections.len() == 0 && total%len(parts) == 0 {
			length = total / len(parts)
		} else if i < len(sections.ints) {
			length = fixed(sections.ints[i]).sizes()[0]
		}
		parts[i] = b.fresh(x.DType, resized(x.Shape, axis, length))
	}
	b.node("split", slots{"X": {x}}, attributes, slots{"Out": parts})
	return b.setAll(parts)
}

func lowerSlice(b *builder) value {
	starts, ends, axes := b.moved("starts", 1, 10), b.moved("ends", 2, 10), b.moved("axes", 3, 10)
	if count := starts.len(); axes.len() == 0 && unknown(count) != nil {
		axes = fixed(span(0, count)...)
	} else if axes.len() == 0 {
		axes = listOf(b.upTo(b.count(b.vector(starts))))
	}
	return b.slice(b.in[0], axes, starts, ends, listOf(b.input(4)))
}

// cut slices one axis.
func (b *builder) cut(x value, axis, start, end int64) value {
	return b.slice(x, fixed(axis), fixed(start), fixed(end), list{})
}

func (b *builder) slice(x value, axes, starts, ends, steps list) value {
	shape := []int(x.Shape)
	if !axes.isFixed() {
		shape = unknown(rank(x))
	}
	for i, axis := range axes.ints {
		length, step := -1, int64(1)
		if i < len(steps.ints) {
			step = steps.ints[i]
		}
		if total := size(x, axis); total >= 0 && i < min(len(starts.ints), len(ends.ints)) && steps.isFixed() {
			length = sliceLength(int64(total), starts.ints[i], ends.ints[i], step)
		}
		shape = resized(shape, axis, length)
	}
	name, attributes := "slice", attrs{"axes": axes, "starts": starts, "ends": ends}
	if !steps.isFixed() || slices.ContainsFunc(steps.ints, func(step int64) bool { return step != 1 }) {
		name, attributes["strides"], attributes["python_ends"], attributes["clamp_starts"] = "strided_slice", steps, true, true
	}
	return b.emit(name, slots{"Input": {x}}, attributes, "Out", x.DType, shape)
}

func sliceLength(total, start, end, step int64) int {
	if start < 0 {
		start += total
	}
	if end < 0 {
		end += total
	}
	switch {
	case step > 0:
		start, end = min(max(start, 0), total), min(max(end, 0), total)
	case step < 0:
		start, end = min(max(end, -1), total-1), min(max(start, 0), total-1)
		step = -max(step, -math.MaxInt64)
	default:
		return -1
	}
	if end <= start {
		return 0
	}
	return int((end-start-1)/step + 1)
}

func lowerPad(b *builder) value {
	mode := b.choice("mode", "constant", "reflect", "edge", "wrap")
	pads, fill := b.moved("pads", 1, 11), b.input(2)
	if b.opset < 11 {
		fill = b.like(b.in[0], b.float("value", 0))
	}
	return b.pad(b.in[0], mode, pads, fill, b.input(3))
}

// pad takes all the paddings before, and then all after. The fill and the axes may be nil.
func (b *builder) pad(x value, mode string, pads list, fill, axes value) value {
	attributes := attrs{"mode": mode, "paddings": pads, "befores_first": true}
	if fill != nil && mode == "constant" && product(fill.Shape) != 0 {
		attributes["pad_value"] = fill
	}
	shape := unknown(rank(x))
	if axes != nil {
		attributes["axes"] = listOf(axes)
	} else if n := len(pads.ints) / 2; n == rank(x) {
		for i, size := range x.Shape {
			if size >= 0 {
				shape[i] = fixed(int64(size) + pads.ints[i] + pads.ints[n+i]).sizes()[0]
			}
		}
	}
	return b.apply("pad", x, attributes, shape)
}

// lowerCenterCropPad pads by the difference of the sizes, which crops where it is negative. Either
// way the odd element is at the end.
func lowerCenterCropPad(b *builder) value {
	x := b.in[0]
	sizes, axes := b.shapeOf(x), value(nil)
	if b.has("axes") {
		axes = b.vector(fixed(b.ints("axes")...))
		sizes = b.gather(sizes, axes, 0)
	}
	growth := b.sub(b.cast(b.in[1], sizes.DType), sizes)
	before := b.div(growth, b.index(2))
	return b.pad(x, "constant", listOf(b.concat(0, before, b.sub(growth, before))), nil, axes)
}
