package onnx

import (
	"slices"

	"github.com/tholepin/thole/tensor"
)

func init() {
	const sides = "Up to three spatial axes."
	define("MaxPool", 1, 1, lowerMaxPool, sides+" A maximum passes over NaN. Indices needs one or two axes.")
	define("AveragePool", 1, 1, lowerAveragePool, sides+" Dilations with both ceil_mode and count_include_pad are refused, "+
		"as ONNX's tests and ONNX Runtime divide differently. With count_include_pad, a window larger than the padded map "+
		"counts only what lies in that map, where ONNX Runtime counts all of it.")
	define("LpPool", 1, 1, lowerLpPool, sides+" ceil_mode is refused.")
	define("GlobalAveragePool", 1, 1, func(b *builder) value { return b.mean(b.in[0], b.axesFrom(b.in[0], 2), true) }, "")
	define("GlobalMaxPool", 1, 1, func(b *builder) value {
		return b.reduce("reduce_max", b.in[0], b.axesFrom(b.in[0], 2), true)
	}, "")
	define("GlobalLpPool", 1, 1, func(b *builder) value {
		return b.underPower(func(x value) value { return b.reduce("reduce_sum", x, b.axesFrom(x, 2), true) })
	}, "")
}

// pooling returns the attributes and the result's shape for a lifted input.
func (b *builder) pooling(x value, w window) (attrs, []int) {
	w.settle()
	attributes, shape := w.attrs(), w.shape(x, size(x, 1))
	// With auto_pad the rounding is already decided.
	ceil := b.flag("ceil_mode", false) && !w.isSame()
	if ceil {
		copy(shape[2:], unknown(len(w.kernel)))
	}
	attributes["ksize"], attributes["ceil_mode"], attributes["exact_padding"] = w.kernel, ceil, true
	return attributes, shape
}

func (b *builder) pool(x value, w window, kind string, countPadding bool) value {
	x = w.lift(b, x)
	attributes, shape := b.pooling(x, w)
	attributes["pooling_type"], attributes["exclusive"] = kind, !countPadding
	return w.lower(b, b.apply(w.named("pool", ""), x, attributes, shape))
}

func lowerAveragePool(b *builder) value {
	w, countPadding := b.window(nil), b.flag("count_include_pad", false)
	if countPadding && b.flag("ceil_mode", false) && slices.Max(w.dilations) > 1 {
		b.refuse("dilations with ceil_mode and count_include_pad")
	}
	return b.pool(b.in[0], w, "avg", countPadding)
}

func lowerMaxPool(b *builder) value {
	x, w, byColumns := b.in[0], b.window(nil), b.flag("storage_order", false)
	if !isFloat(x.DType) {
		x = b.cast(x, tensor.Float32) // It holds bytes.
	}
	if !b.wants(1) || w.sides == 3 {
		return b.cast(b.pool(x, w, "max", false), b.in[0].DType)
	}
	x = w.lift(b, x)
	attributes, shape := b.pooling(x, w)
	y, mask := b.fresh(x.DType, shape), b.fresh(tensor.Int32, shape)
	b.node("max_pool2d_with_index", slots{"X": {x}}, attributes, slots{"Out": {y}, "Mask": {mask}})

	// Paddle counts within each plane, and ONNX through the whole tensor.
	at, height, width := b.cast(mask, tensor.Int64), b.sizeAlong(x, 2), b.sizeAlong(x, 3)
	if byColumns {
		at = b.add(b.mul(b.binary("elementwise_mod", at, width), height), b.div(at, width))
	}
	planes := b.concat(0, b.cut(b.shapeOf(x), 0, 0, 2), b.vector(fixed(1, 1)))
	starts := b.reshape(b.progression(b.index(0), b.count(x), b.mul(height, width)), listOf(planes))
	b.set(1, w.lower(b, b.add(at, starts)))
	return b.cast(w.lower(b, y), b.in[0].DType)
}

// underPower returns the pth root of a sum of the pth powers of the input's magnitudes.
func (b *builder) underPower(sum func(value) value) value {
	p := float64(b.int("p", 2))
	b.check(p > 0, "p must be positive")
	powers := b.unary("pow", b.unary("abs", b.in[0], nil), attrs{"factor": p})
	return b.unary("pow", sum(powers), attrs{"factor": 1 / p})
}

func lowerLpPool(b *builder) value {
	b.only("ceil_mode", false)
	w := b.window(nil)
	b.check(slices.Min(w.kernel) > 0, "kernel_shape must be positive")
	cells := 1.0
	for _, side := range w.kernel {
		cells *= float64(side)
	}
	return b.underPower(func(x value) value { return b.mul(b.pool(x, w, "avg", true), b.like(x, cells)) })
}
