package onnx

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tholepin/thole/tensor"
)

func init() {
	for _, name := range strings.Fields(`Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Floor Mish
		Reciprocal Round Sigmoid Sign Sin Sinh Softsign Sqrt Tan Tanh`) {
		defineUnary(name, strings.ToLower(name))
	}
	defineUnary("HardSwish", "hard_swish")
	define("Not", 1, 1, func(b *builder) value { return b.test("logical_not", b.in[0]) }, "")
	define("Exp", 1, 1, func(b *builder) value { return b.unary("exp", b.floatInput(), nil) }, "")
	defineUnary("BitwiseNot", "bitwise_not")
	for name, lowered := range map[string]string{
		"Add": "elementwise_add", "Sub": "elementwise_sub", "Mul": "elementwise_mul", "Div": "elementwise_div",
		"BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor",
	} {
		define(name, 2, 2, func(b *builder) value { return b.binary(lowered, b.in[0], b.in[1]) }, "")
	}
	for name, lowered := range map[string]string{
		"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor",
		"Less": "less_than", "LessOrEqual": "less_equal", "Greater": "greater_than", "GreaterOrEqual": "greater_equal",
	} {
		define(name, 2, 2, func(b *builder) value { return b.compare(lowered, b.in[0], b.in[1]) }, "")
	}
	define("Equal", 2, 2, func(b *builder) value { return b.equal(b.in[0], b.in[1]) }, "")
	define("Where", 3, 3, func(b *builder) value { return b.where(b.in[0], b.in[1], b.in[2]) }, "")
	define("Neg", 1, 1, func(b *builder) value { return b.mul(b.in[0], b.like(b.in[0], -1)) }, "")
	define("Max", 1, many, func(b *builder) value { return b.fold(b.max) }, "")
	define("Min", 1, many, func(b *builder) value { return b.fold(b.min) }, "")
	define("Sum", 1, many, func(b *builder) value { return b.fold(b.add) }, "")
	define("Mean", 1, many, func(b *builder) value {
		return b.div(b.fold(b.add), b.like(b.in[0], float64(len(b.in))))
	}, "")
	define("Mod", 2, 2, func(b *builder) value {
		return b.pairwise("elementwise_mod", b.in[0], b.in[1], b.in[0].DType, attrs{"truncate": b.flag("fmod", false)})
	}, "")
	define("Pow", 2, 2, lowerPow, "")
	define("Clip", 1, 3, lowerClip, "")
	define("IsNaN", 1, 1, func(b *builder) value { return b.test("isnan_v2", b.in[0]) }, "")
	define("IsInf", 1, 1, lowerIsInf, "")
	define("Cast", 1, 1, lowerCast, "")
	define("CastLike", 2, 2, func(b *builder) value {
		b.ignore("saturate")
		return b.cast(b.in[0], b.in[1].DType)
	}, "To half precision it does not round.")
}

func defineUnary(name, lowered string) {
	define(name, 1, 1, func(b *builder) value { return b.unary(lowered, b.in[0], nil) }, "")
}

// floatInput returns the first input, for an operator that would make floats of integers.
func (b *builder) floatInput() value {
	x := b.in[0]
	b.check(x.DType == 0 || isFloat(x.DType), "its input must be of a floating-point type")
	return x
}

// fold combines the inputs from the first to the last.
func (b *builder) fold(combine func(x, y value) value) value {
	result := b.in[0]
	for _, next := range b.all()[1:] {
		result = combine(result, next)
	}
	return result
}

func (b *builder) equal(x, y value) value {
	return b.pairwise("equal", x, y, tensor.Bool, attrs{"exact": true})
}

func (b *builder) test(name string, x value) value {
	return b.emit(name, slots{"X": {x}}, nil, "Out", tensor.Bool, x.Shape)
}

func (b *builder) max(x, y value) value { return b.extreme("elementwise_max", x, y) }
func (b *builder) min(x, y value) value { return b.extreme("elementwise_min", x, y) }

// extreme gives NaN if either operand is. The vector kernel does so for its second operand alone,
// which is enough if the first is a constant without one.
func (b *builder) extreme(name string, x, y value) value {
	switch {
	case hasNoNaN(x):
		return b.binary(name, x, y)
	case hasNoNaN(y):
		return b.binary(name, y, x)
	}
	return b.pairwise(name, x, y, x.DType, attrs{"keep_nan": true})
}

func hasNoNaN(v value) bool {
	numbers, ok := numbersOf(v)
	return ok && !slices.ContainsFunc(numbers, func(n number) bool { return math.IsNaN(n.Float) })
}

// lowerPow gives the type of the base, whatever that of the exponent.
func lowerPow(b *builder) value {
	x, y := b.in[0], b.in[1]
	if !isFloat(x.DType) && isFloat(y.DType) {
		return b.cast(b.binary("elementwise_pow", b.cast(x, tensor.Float64), b.cast(y, tensor.Float64)), x.DType)
	}
	if _, ok := numberOf(y); ok && rank(y) <= max(rank(x), 0) {
		return b.unary("pow", x, attrs{"factor": y})
	}
	return b.binary("elementwise_pow", x, b.cast(y, x.DType))
}

func lowerClip(b *builder) value {
	x, low, high := b.in[0], b.input(1), b.input(2)
	if b.opset < 11 {
		b.check(len(b.in) == 1, "its bounds are attributes before opset 11")
		low, high = b.like(x, b.float("min", -math.MaxFloat32)), b.like(x, b.float("max", math.MaxFloat32))
	}
	// An absent bound is the type's extreme, which an infinity exceeds.
	if largest, ok := map[tensor.DType]float64{tensor.Float32: math.MaxFloat32, tensor.Float64: math.MaxFloat64}[x.DType]; ok {
		low, high = cmp.Or(low, b.like(x, -largest)), cmp.Or(high, b.like(x, largest))
	}
	return b.clip(x, low, high)
}

// clip takes nil for no bound. The upper one prevails where they cross.
func (b *builder) clip(x, low, high value) value {
	bounds, isFixed := attrs{}, isFloat(x.DType) || x.DType == tensor.Int32 || x.DType == tensor.Int64
	limits := [2]float64{math.Inf(-1), math.Inf(1)}
	for i, bound := range []value{low, high} {
		if bound != nil {
			n, ok := numberOf(bound)
			bounds[[]string{"min", "max"}[i]], limits[i], isFixed = bound, n.Float, isFixed && ok
		}
	}
	if isFixed && limits[0] <= limits[1] {
		return b.unary("clip", x, bounds)
	}
	if low != nil {
		x = b.max(x, b.scalar(low))
	}
	if high != nil {
		x = b.min(x, b.scalar(high))
	}
	return x
}

func lowerIsInf(b *builder) value {
	x := b.in[0]
	switch negative, positive := b.flag("detect_negative", true), b.flag("detect_positive", true); {
	case negative && positive:
		return b.test("isinf_v2", x)
	case negative:
		return b.equal(x, b.like(x, math.Inf(-1)))
	case positive:
		return b.equal(x, b.like(x, math.Inf(1)))
	}
	return b.fillLike(x, tensor.Bool, 0)
}

func lowerCast(b *builder) value {
	b.ignore("saturate") // It is for 8-bit floats.
	to := b.element("to", 0)
	y := b.cast(b.in[0], to.dtype())
	if to.isHalf() {
		return b.unary("cast", y, attrs{"out_dtype": tensor.Float32, "round_to": to.String()})
	}
	return y
}

func (b *builder) cast(x value, to tensor.DType) value {
	b.need(to != 0, "a type")
	if x.DType == to {
		return x
	}
	// Exporters cast many of the constants that stand for attributes.
	if numbers, ok := numbersOf(x); ok && !isFloat(x.DType) && (to == tensor.Int32 || to == tensor.Int64) {
		return b.constant(to, numbers, x.Shape...)
	}
	return b.emit("cast", slots{"X": {x}}, attrs{"out_dtype": to}, "Out", to, x.Shape)
}
