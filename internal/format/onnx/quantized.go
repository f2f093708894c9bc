package onnx

import (
	"math"

	"github.com/tholepin/thole/tensor"
)

func init() {
	const blocks, slow = "Blocks are refused.", "Exact, and slower than in float32."
	const dynamic = "Slower than in float32, except in the [dynamic form](int8.md#models-that-come-quantised)."
	define("QuantizeLinear", 2, 3, lowerQuantize, blocks)
	define("DequantizeLinear", 2, 3, lowerDequantize, blocks)
	define("DynamicQuantizeLinear", 1, 1, lowerDynamicQuantize, "")
	define("MatMulInteger", 2, 4, func(b *builder) value {
		return b.integerProduct(b.in[0], b.input(2), b.in[1], b.input(3))
	}, dynamic)
	define("ConvInteger", 2, 4, func(b *builder) value {
		return b.integerConvolution(b.in[0], b.input(2), b.in[1], b.input(3))
	}, dynamic)
	define("QLinearMatMul", 8, 8, func(b *builder) value {
		if b.in[7].DType == tensor.Int8 {
			b.refuse("an int8 result")
		}
		sums := b.cast(b.integerProduct(b.in[0], b.in[2], b.in[3], b.in[5]), tensor.Float32)
		return b.saturate(b.mul(sums, b.div(b.mul(b.perRow(b.in[1]), b.in[4]), b.in[6])), b.in[7], b.in[7].DType, 0)
	}, slow+" An int8 result is refused, as ONNX's tests wrap it around and ONNX Runtime saturates it.")
	define("QLinearConv", 8, 9, func(b *builder) value {
		sums := b.cast(b.addBias(b.integerConvolution(b.in[0], b.in[2], b.in[3], b.in[5]), b.input(8)), tensor.Float32)
		scaled := b.perAxis("elementwise_mul", sums, b.div(b.mul(b.in[1], b.in[4]), b.in[6]), 1)
		return b.saturate(scaled, b.in[7], b.in[7].DType, 0)
	}, slow)
}

// perAxis combines x with a parameter, which is nil, or one number, or one for each position along an axis.
func (b *builder) perAxis(name string, x, parameter value, axis int64) value {
	if parameter == nil {
		return x
	}
	parameter = b.cast(parameter, x.DType)
	if b.rankOf(parameter) == 0 || product(parameter.Shape) == 1 {
		return b.binary(name, x, b.scalar(parameter))
	}
	b.check(rank(parameter) == 1, "a scale or zero point has too many axes")
	if axis < 0 {
		axis = int64(b.axis(axis, b.rankOf(x)))
	}
	return b.alongAxis(name, x, parameter, axis)
}

// quantizedAxis returns the axis along which the scale varies.
func (b *builder) quantizedAxis() int64 {
	if block := b.int("block_size", 0); block != 0 {
		b.refuse("block_size %d", block)
	}
	return b.int("axis", 1)
}

func lowerQuantize(b *builder) value {
	b.ignore("saturate") // It is for 8-bit floats.
	axis, zero, dtype := b.quantizedAxis(), b.input(2), tensor.Uint8
	if b.int("output_dtype", 0) != 0 {
		dtype = b.element("output_dtype", uint8Element).dtype()
	}
	if zero != nil {
		dtype = zero.DType
	}
	return b.saturate(b.perAxis("elementwise_div", b.cast(b.in[0], tensor.Float32), b.in[1], axis), zero, dtype, axis)
}

// saturate rounds x to even, adds the zero point, and holds the result within an integer type.
func (b *builder) saturate(x, zero value, dtype tensor.DType, axis int64) value {
	b.need(dtype != 0, "a type")
	bounds, ok := map[tensor.DType][2]float64{
		tensor.Uint8: {0, math.MaxUint8}, tensor.Int8: {math.MinInt8, math.MaxInt8},
		tensor.Uint16: {0, math.MaxUint16}, tensor.Int16: {math.MinInt16, math.MaxInt16},
	}[dtype]
	if !ok {
		b.refuse("type %v", dtype)
	}
	x = b.perAxis("elementwise_add", b.unary("round", x, nil), zero, axis)
	return b.cast(b.clip(x, b.like(x, bounds[0]), b.like(x, bounds[1])), dtype)
}

func lowerDequantize(b *builder) value {
	axis := b.quantizedAxis()
	centred := b.perAxis("elementwise_sub", b.cast(b.in[0], tensor.Float32), b.input(2), axis)
	return b.perAxis("elementwise_mul", centred, b.in[1], axis)
}

func lowerDynamicQuantize(b *builder) value {
	x := b.in[0]
	zero := b.like(x, 0)
	low, high := b.min(b.reduce("reduce_min", x, list{}, false), zero), b.max(b.reduce("reduce_max", x, list{}, false), zero)
	scale := b.where(b.equal(low, high), b.like(x, 1), b.div(b.sub(high, low), b.like(x, math.MaxUint8)))
	point := b.saturate(b.sub(zero, b.div(low, scale)), nil, tensor.Uint8, 0)
	b.set(1, scale)
	b.set(2, point)
	return b.saturate(b.div(x, scale), point, tensor.Uint8, 0)
}

// perRow makes a column of a vector that has a parameter for each row of a matrix.
func (b *builder) perRow(parameter value) value {
	if b.rankOf(parameter) == 1 && product(parameter.Shape) != 1 {
		return b.unsqueeze(parameter, fixed(1))
	}
	return parameter
}

func (b *builder) integerProduct(x, xZero, y, yZero value) value {
	x, y = b.cast(x, tensor.Int32), b.cast(y, tensor.Int32)
	if xZero != nil {
		x = b.sub(x, b.cast(b.perRow(xZero), tensor.Int32))
	}
	if yZero != nil {
		y = b.sub(y, b.cast(yZero, tensor.Int32))
	}
	return b.matMul(x, y, false, false)
}

// integerConvolution works in float64, which holds every sum exactly.
func (b *builder) integerConvolution(x, xZero, filter, filterZero value) value {
	x = b.perAxis("elementwise_sub", b.cast(x, tensor.Float64), xZero, 1)
	filter = b.perAxis("elementwise_sub", b.cast(filter, tensor.Float64), filterZero, 0)
	return b.cast(b.convolve(x, filter, nil), tensor.Int32)
}
