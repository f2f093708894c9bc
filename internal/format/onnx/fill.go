package onnx

import (
	"math"

	"github.com/tholepin/thole/tensor"
)

func init() {
	define("Constant", 0, 0, lowerConstant, "Texts and sparse tensors are refused.")
	define("ConstantOfShape", 1, 1, func(b *builder) value {
		element := b.tensor("value")
		if element == nil {
			element = b.constant(tensor.Float32, []number{{}})
		}
		return b.fill(listOf(b.in[0]), element)
	}, "")
	define("Range", 3, 3, func(b *builder) value { return b.progression(b.in[0], b.in[1], b.in[2]) }, "")
	define("EyeLike", 1, 1, lowerEyeLike, "")
	define("HannWindow", 1, 1, func(b *builder) value { return b.cosineWindow(0.5, -0.5) }, "")
	define("HammingWindow", 1, 1, func(b *builder) value { return b.cosineWindow(25.0/46, -21.0/46) }, "")
	define("BlackmanWindow", 1, 1, func(b *builder) value { return b.cosineWindow(0.42, -0.5, 0.08) }, "")
}

func lowerConstant(b *builder) value {
	b.check(len(b.attributes) == 1, "it must have one attribute")
	switch name := string(b.attributes[0].name); name {
	case "value":
		return b.tensor(name)
	case "value_int":
		return b.index(b.int(name, 0))
	case "value_ints":
		return b.vector(fixed(b.ints(name)...))
	case "value_float":
		return b.constant(tensor.Float32, []number{fraction(b.float(name, 0))})
	case "value_floats":
		return b.floatVector(b.floats(name))
	}
	return nil // The attribute has not been read, so it is refused.
}

func (b *builder) floatVector(floats []float64) value {
	return b.constant(tensor.Float32, mapped(floats, fraction), len(floats))
}

func (b *builder) fill(shape list, element value) value {
	attributes := attrs{"shape": shape, "value": element, "dtype": element.DType}
	return b.emit("fill_constant", slots{}, attributes, "Out", element.DType, shape.sizes())
}

func (b *builder) fillLike(x value, dtype tensor.DType, n float64) value {
	return b.emit("fill_any_like", slots{"X": {x}}, attrs{"value": n, "dtype": dtype}, "Out", dtype, x.Shape)
}

func (b *builder) progression(start, end, step value) value {
	if start.DType == tensor.Int16 {
		return b.cast(b.progression(b.cast(start, tensor.Int32), end, step), tensor.Int16)
	}
	return b.emit("range", slots{"Start": {start}, "End": {end}, "Step": {step}}, nil, "Out", start.DType, unknown(1))
}

// upTo lists the int64 numbers from 0 up to a scalar.
func (b *builder) upTo(end value) value { return b.progression(b.index(0), end, b.index(1)) }

func lowerEyeLike(b *builder) value {
	x, dtype := b.in[0], b.in[0].DType
	if b.has("dtype") {
		dtype = b.element("dtype", 0).dtype()
	}
	rows := b.unsqueeze(b.upTo(b.sizeAlong(x, 0)), fixed(1))
	return b.cast(b.equal(b.add(rows, b.index(b.int("k", 0))), b.upTo(b.sizeAlong(x, 1))), dtype)
}

// cosineWindow sums a constant and the harmonics of the window's period, with the given weights.
func (b *builder) cosineWindow(mean float64, weights ...float64) value {
	length := b.cast(b.scalar(b.in[0]), tensor.Int64)
	period := b.cast(length, tensor.Float64)
	if !b.flag("periodic", true) {
		period = b.sub(period, b.like(period, 1))
	}
	phase := b.div(b.cast(b.upTo(length), tensor.Float64), period)
	sum := b.like(phase, mean)
	for i, weight := range weights {
		harmonic := b.unary("cos", b.mul(phase, b.like(phase, 2*math.Pi*float64(i+1))), nil)
		sum = b.add(sum, b.mul(harmonic, b.like(phase, weight)))
	}
	return b.cast(sum, b.element("output_datatype", float32Element).dtype())
}
