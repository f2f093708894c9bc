package onnx

import (
	"math"
	"slices"

	"github.com/tholepin/thole/tensor"
)

func init() {
	define("Identity", 1, 1, func(b *builder) value { return b.in[0] }, "")
	define("Shape", 1, 1, lowerShape, "")
	define("Size", 1, 1, func(b *builder) value { return b.count(b.in[0]) }, "")
	define("Reshape", 2, 2, func(b *builder) value {
		return b.reshapeAs(b.in[0], listOf(b.in[1]), b.flag("allowzero", false))
	}, "")
	define("Flatten", 1, 1, func(b *builder) value { return b.flatten(b.in[0], b.int("axis", 1)) }, "")
	define("Squeeze", 1, 2, func(b *builder) value { return b.squeeze(b.in[0], b.moved("axes", 1, 13)) }, "")
	define("Unsqueeze", 1, 2, func(b *builder) value { return b.unsqueeze(b.in[0], b.moved("axes", 1, 13)) }, "")
	define("Transpose", 1, 1, lowerTranspose, "")
	define("Expand", 2, 2, func(b *builder) value { return b.expand(b.in[0], listOf(b.in[1])) }, "")
	define("Tile", 2, 2, func(b *builder) value {
		return b.apply("tile", b.in[0], attrs{"repeat_times": listOf(b.in[1])}, unknown(rank(b.in[0])))
	}, "")
	define("DepthToSpace", 1, 1, lowerDepthToSpace, "")
	define("SpaceToDepth", 1, 1, lowerSpaceToDepth, "")
}

func (b *builder) shapeOf(x value) value {
	return b.emit("shape64", slots{"Input": {x}}, nil, "Out", tensor.Int64, []int{rank(x)})
}

// sizeAlong returns the size of an axis at run time, as a scalar.
func (b *builder) sizeAlong(x value, axis int64) value {
	return b.gather(b.shapeOf(x), b.index(axis), 0)
}

func (b *builder) count(x value) value {
	return b.emit("size", slots{"Input": {x}}, nil, "Out", tensor.Int64, []int{})
}

func lowerShape(b *builder) value {
	shape, start, end := b.shapeOf(b.in[0]), b.int("start", 0), b.int("end", math.MaxInt64)
	if start == 0 && end == math.MaxInt64 {
		return shape
	}
	return b.cut(shape, 0, start, end)
}

// view adds an operator that changes only the shape. A small constant stays one, so that it can
// still become an attribute.
func (b *builder) view(name string, x value, attributes attrs, shape []int) value {
	if numbers, ok := numbersOf(x); ok && shape != nil && product(shape) == len(numbers) && unknown(len(shape)) != nil {
		return b.constant(x.DType, numbers, shape...)
	}
	return b.apply(name, x, attributes, shape)
}

// reshape takes 0 for the size that x has there, and -1 for what is left.
func (b *builder) reshape(x value, target list) value { return b.reshapeAs(x, target, false) }

func (b *builder) reshapeLike(x, model value) value {
	return b.apply("reshape2", x, attrs{"shape": list{tensor: b.shapeOf(model)}, "allowzero": true}, model.Shape)
}

func (b *builder) reshapeAs(x value, target list, allowZero bool) value {
	shape := target.sizes()
	for i := range shape {
		if shape[i] == 0 && !allowZero {
			shape[i] = size(x, int64(i))
		}
	}
	if free := slices.Index(target.ints, -1); free >= 0 && shape != nil && x.Shape != nil {
		have, rest := product(x.Shape), product(resized(shape, int64(free), 1))
		if have >= 0 && rest > 0 {
			shape[free] = have / rest
		}
	}
	return b.view("reshape2", x, attrs{"shape": target, "allowzero": allowZero}, shape)
}

// scalar gives rank 0 to a tensor of one element.
func (b *builder) scalar(x value) value {
	if rank(x) == 0 {
		return x
	}
	return b.reshape(x, fixed())
}

func (b *builder) flatten(x value, axis int64) value {
	if rank(x) == 0 {
		return b.reshape(x, fixed(1, 1))
	}
	if axis < 0 && x.Shape != nil {
		axis = int64(b.axis(axis, rank(x)))
	}
	if axis < 0 {
		shape := b.shapeOf(x)
		rows := b.reduce("reduce_prod", b.cut(shape, 0, 0, axis), fixed(0), true)
		columns := b.reduce("reduce_prod", b.cut(shape, 0, axis, math.MaxInt64), fixed(0), true)
		return b.reshapeAs(x, listOf(b.concat(0, rows, columns)), true)
	}
	shape := unknown(2)
	if axis <= int64(rank(x)) {
		shape = []int{product(x.Shape[:axis]), product(x.Shape[axis:])}
	}
	return b.apply("flatten2", x, attrs{"axis": axis}, shape)
}

// without returns a shape without some axes, or nil if it does not have them all.
func without(shape []int, axes list) []int {
	if shape == nil || axes.len() < 0 {
		return nil
	}
	if !axes.isFixed() {
		return unknown(len(shape) - axes.len())
	}
	dropped, ok := axisSet(axes.ints, len(shape))
	kept := []int{}
	for i, size := range shape {
		if !dropped[i] {
			kept = append(kept, size)
		}
	}
	if !ok {
		return nil
	}
	return kept
}

// axisSet tells for each of so many axes whether it is listed, and whether all listed are in range.
func axisSet(axes []int64, rank int) (set []bool, ok bool) {
	set = make([]bool, rank)
	for _, axis := range axes {
		i, ok := within(axis, rank)
		if !ok {
			return set, false
		}
		set[i] = true
	}
	return set, true
}

func (b *builder) squeeze(x value, axes list) value {
	shape := without(x.Shape, axes)
	if axes.len() == 0 {
		// Which sizes are 1 is certain only for a constant.
		if shape = nil; x.Const != nil {
			shape = slices.DeleteFunc(append([]int{}, x.Shape...), func(size int) bool { return size == 1 })
		}
	}
	return b.view("squeeze2", x, attrs{"axes": axes, "strict": true}, shape)
}

// unsqueeze takes axes of the result.
func (b *builder) unsqueeze(x value, axes list) value {
	var shape []int
	if x.Shape != nil && axes.len() >= 0 {
		shape = unknown(rank(x) + axes.len())
	}
	if shape == nil || !axes.isFixed() {
		return b.apply("unsqueeze2", x, attrs{"axes": axes, "result_axes": true}, shape)
	}
	added, ok := axisSet(axes.ints, len(shape))
	var rising []int64
	for i := range shape {
		if added[i] {
			rising, shape[i] = append(rising, int64(i)), 1
		} else {
			shape[i] = size(x, int64(i-len(rising)))
		}
	}
	b.check(ok && len(rising) == axes.len(), "an axis is out of range, or is listed twice")
	return b.view("unsqueeze2", x, attrs{"axes": rising}, shape)
}

func lowerTranspose(b *builder) value {
	x, order := b.in[0], b.ints("perm")
	if len(order) == 0 {
		order = span(0, b.rankOf(x))
		slices.Reverse(order)
	}
	return b.transpose(x, order...)
}

func (b *builder) transpose(x value, order ...int64) value {
	shape := unknown(len(order))
	for i := range shape {
		shape[i] = size(x, order[i])
	}
	return b.apply("transpose2", x, attrs{"axis": order}, shape)
}

// moveAxis transposes x so that one axis is at another place, and the rest keep their order.
func (b *builder) moveAxis(x value, from, to int64) value {
	if from == to {
		return x
	}
	n := b.rankOf(x)
	source, target := b.axis(from, n), b.axis(to, n)
	return b.transpose(x, slices.Insert(slices.Delete(span(0, n), source, source+1), target, int64(source))...)
}

func (b *builder) expand(x value, target list) value {
	return b.apply("expand_v2", x, attrs{"shape": target, "two_way": true}, broadcast(x.Shape, target.sizes()))
}

func (b *builder) blockSize() int64 {
	block := b.int("blocksize", 0)
	b.check(block > 0 && block < 1<<15, "blocksize is out of range")
	return block
}

// Paddle's shuffles keep the positions of a block within each channel. Unless ONNX's mode is CRD,
// it keeps the channels within each position.
func lowerDepthToSpace(b *builder) value {
	x, block := b.in[0], b.blockSize()
	if b.choice("mode", "DCR", "CRD") == "DCR" {
		x = b.apply("channel_shuffle", x, attrs{"groups": block * block}, unknown(4))
	}
	return b.apply("pixel_shuffle", x, attrs{"upscale_factor": block}, unknown(4))
}

func lowerSpaceToDepth(b *builder) value {
	block := b.blockSize()
	y := b.apply("pixel_unshuffle", b.in[0], attrs{"downscale_factor": block}, unknown(4))
	grouped := b.concat(0, b.vector(fixed(0, -1, block*block)), b.cut(b.shapeOf(y), 0, 2, 4))
	return b.reshapeLike(b.transpose(b.reshape(y, listOf(grouped)), 0, 2, 1, 3, 4), y)
}
