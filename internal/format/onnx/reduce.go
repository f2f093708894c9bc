package onnx

import (
	"math"
	"slices"

	"github.com/tholepin/thole/tensor"
)

func init() {
	plain := func(name string) reducer {
		return func(b *builder, x value, axes list, keep bool) value { return b.reduce(name, x, axes, keep) }
	}
	// summing applies an operator to the terms and one to the sum. Integers pass through float64
	// on their way to the second.
	summing := func(before, after string) reducer {
		return func(b *builder, x value, axes list, keep bool) value {
			if before != "" {
				x = b.unary(before, x, nil)
			}
			sum := b.reduce("reduce_sum", x, axes, keep)
			if after == "" {
				return sum
			}
			return b.cast(b.unary(after, b.asFloat(sum), nil), x.DType)
		}
	}
	defineReduction("ReduceSum", 13, plain("reduce_sum"))
	defineReduction("ReduceProd", 18, plain("reduce_prod"))
	defineReduction("ReduceMax", 18, plain("reduce_max"))
	defineReduction("ReduceMin", 18, plain("reduce_min"))
	defineReduction("ReduceMean", 18, (*builder).mean)
	defineReduction("ReduceL1", 18, summing("abs", ""))
	defineReduction("ReduceL2", 18, summing("square", "sqrt"))
	defineReduction("ReduceSumSquare", 18, summing("square", ""))
	defineReduction("ReduceLogSum", 18, summing("", "log"))
	defineReduction("ReduceLogSumExp", 18, (*builder).logSumExp)
	define("ArgMax", 1, 1, func(b *builder) value { return b.lowerArg("arg_max") }, "NaN never wins.")
	define("ArgMin", 1, 1, func(b *builder) value { return b.lowerArg("arg_min") }, "NaN never wins.")
	define("CumSum", 2, 2, func(b *builder) value {
		return b.unary("cumsum", b.in[0], attrs{
			"axis": b.in[1], "exclusive": b.flag("exclusive", false), "reverse": b.flag("reverse", false),
		})
	}, "")
}

// reducer reduces x over some axes, or over all if none is listed.
type reducer func(b *builder, x value, axes list, keep bool) value

// defineReduction defines an operator whose axes are an input from the given opset on.
func defineReduction(name string, opset int64, reduce reducer) {
	define(name, 1, 2, func(b *builder) value {
		x, axes, keep := b.in[0], b.moved("axes", 1, opset), b.flag("keepdims", true)
		if b.flag("noop_with_empty_axes", false) {
			b.need(axes.len() >= 0, "a number of axes")
			if axes.len() == 0 {
				// What is done to the terms and to the result still applies.
				return reduce(b, b.unsqueeze(x, fixed(0)), fixed(0), false)
			}
		}
		return reduce(b, x, axes, keep)
	}, "")
}

func (b *builder) asFloat(x value) value {
	if isFloat(x.DType) {
		return x
	}
	return b.cast(x, tensor.Float64)
}

func reducedShape(x value, axes list, keep bool) []int {
	switch {
	case axes.len() == 0 && !keep:
		return []int{}
	case !keep:
		return without(x.Shape, axes)
	case !axes.isFixed() || x.Shape == nil:
		return unknown(rank(x))
	}
	shape := slices.Clone(x.Shape)
	reduced, _ := axisSet(axes.ints, len(shape))
	for i := range shape {
		if reduced[i] || axes.len() == 0 {
			shape[i] = 1
		}
	}
	return shape
}

func (b *builder) reduce(name string, x value, axes list, keep bool) value {
	attributes := attrs{"dim": axes, "keep_dim": keep}
	switch {
	case name == "reduce_sum":
		attributes["out_dtype"] = x.DType
	case name == "reduce_max" && x.DType == tensor.Bool:
		name = "reduce_any"
	case name == "reduce_min" && x.DType == tensor.Bool:
		name = "reduce_all"
	case name == "reduce_max" || name == "reduce_min":
		attributes["allow_empty"] = true
	}
	return b.apply(name, x, attributes, reducedShape(x, axes, keep))
}

func (b *builder) mean(x value, axes list, keep bool) value {
	if set, ok := axisSet(axes.ints, 4); ok && keep && rank(x) == 4 && isFloat(x.DType) &&
		slices.Equal(set, []bool{false, false, true, true}) {
		attributes := attrs{"pooling_type": "avg", "adaptive": true, "ksize": []int64{1, 1}}
		return b.apply("pool2d", x, attributes, reducedShape(x, axes, keep))
	}
	return b.reduce("reduce_mean", x, axes, keep)
}

// logSumExp shifts the terms by their greatest, unless that is not finite.
func (b *builder) logSumExp(given value, axes list, keep bool) value {
	x := b.asFloat(given)
	shift := b.reduce("reduce_max", x, axes, true)
	shift = b.where(b.test("isfinite_v2", shift), shift, b.like(x, 0))
	sum := b.reduce("reduce_sum", b.unary("exp", b.sub(x, shift), nil), axes, keep)
	return b.cast(b.add(b.unary("log", sum, nil), b.reduce("reduce_sum", shift, axes, keep)), given.DType)
}

func (b *builder) lowerArg(name string) value {
	x, axis, keep := b.in[0], b.int("axis", 0), b.flag("keepdims", true)
	if !b.flag("select_last_index", false) {
		return b.arg(name, x, axis, keep)
	}
	last := b.sub(b.sizeAlong(x, axis), b.index(1))
	return b.sub(last, b.arg(name, b.flip(x, axis), axis, keep))
}

func (b *builder) flip(x value, axis int64) value {
	return b.unary("flip", x, attrs{"axis": []int64{axis}})
}

func (b *builder) arg(name string, x value, axis int64, keep bool) value {
	attributes := attrs{"axis": axis, "keepdims": keep, "dtype": tensor.Int64}
	return b.emit(name, slots{"X": {x}}, attributes, "Out", tensor.Int64, reducedShape(x, fixed(axis), keep))
}

// axesFrom lists the axes of x from one on, which may count from the end.
func (b *builder) axesFrom(x value, first int64) list {
	b.check(first > -math.MaxInt8 && first < math.MaxInt8, "an axis is out of range")
	switch {
	case first < 0:
		return fixed(span(int(first), 0)...)
	case x.Shape == nil:
		return listOf(b.progression(b.index(first), b.count(b.shapeOf(x)), b.index(1)))
	}
	return fixed(span(b.axis(first, rank(x)), rank(x))...)
}
