package math

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const near = "Floats less than 1e-15 apart are equal, as in Paddle 3; Paddle 2 allowed 1e-8."
	op.Register(
		defineVariant(defineBinary("equal", nearComparisons(equal), near), "exact", comparisons(equal)),
		defineBinary("not_equal", nearComparisons(notEqual), near),
		defineBinary("less_than", comparisons(less), ""),
		defineBinary("less_equal", comparisons(lessOrEqual), ""),
		defineBinary("greater_than", comparisons(greater), ""),
		defineBinary("greater_equal", comparisons(greaterOrEqual), ""),
		defineBinary("logical_and", logicRoutines(and), ""),
		defineBinary("logical_or", logicRoutines(or), ""),
		defineBinary("logical_xor", logicRoutines(xor), ""),
		defineBinary("bitwise_and", bitRoutines(and), ""),
		defineBinary("bitwise_or", bitRoutines(or), ""),
		defineBinary("bitwise_xor", bitRoutines(xor), ""),
		definePointwise("logical_not", truthRoutines(false), "X"),
		definePointwise("bitwise_not", routinesOf(truthRoutine[bool](false)).with(wholeRoutines(func(x int64) int64 { return ^x })...), "X"),
		definePointwise("isfinite_v2", predicates(func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }), "X"),
		definePointwise("isinf_v2", predicates(func(x float64) bool { return math.IsInf(x, 0) }), "X"),
		definePointwise("isnan_v2", predicates(math.IsNaN), "X"),
		definePointwise("where", choices(), "X", "Y", "Condition"),
	)
}

type relation int

const (
	equal relation = iota
	notEqual
	less
	lessOrEqual
	greater
	greaterOrEqual
)

func comparisons(r relation) *routines {
	return routinesOf(
		comparison[uint8](r).forBool(), comparison[int8](r), comparison[uint8](r), comparison[int16](r),
		comparison[int32](r), comparison[int64](r), comparison[float32](r), comparison[float64](r),
	)
}

func nearComparisons(r relation) *routines {
	return comparisons(r).with(nearness[float32](r == equal), nearness[float64](r == equal))
}

func comparison[T op.Real](r relation) *routine {
	return binaryRoutine(compute.CostScalar, func(dst []bool, x, y []T) {
		if r == greater || r == greaterOrEqual {
			x, y = y, x
		}
		x, y = x[:len(dst)], y[:len(dst)]
		switch r {
		case less, greater:
			for i := range dst {
				dst[i] = x[i] < y[i]
			}
		case lessOrEqual, greaterOrEqual:
			for i := range dst {
				dst[i] = x[i] <= y[i]
			}
		default:
			for i := range dst {
				dst[i] = (x[i] == y[i]) == (r == equal)
			}
		}
	})
}

// nearness is Paddle's equality of floats, or its negation.
func nearness[T op.Float](want bool) *routine {
	const tolerance = 1e-15
	return binaryRoutine(compute.CostScalar, func(dst []bool, x, y []T) {
		for i := range dst {
			dst[i] = (x[i] == y[i] || math.Abs(float64(x[i]-y[i])) < tolerance) == want
		}
	})
}

// connective is the truth table of a function of two bits: bit 2x+y holds the result.
type connective uint8

const (
	and connective = 0b1000
	or  connective = 0b1110
	xor connective = 0b0110
)

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func logicRoutines(f connective) *routines {
	return routinesOf(
		logicRoutine[bool](f), logicRoutine[int8](f), logicRoutine[uint8](f), logicRoutine[int16](f),
		logicRoutine[int32](f), logicRoutine[int64](f), logicRoutine[float32](f), logicRoutine[float64](f),
	)
}

func logicRoutine[T tensor.Element](f connective) *routine {
	return binaryRoutine(compute.CostScalar, func(dst []bool, x, y []T) {
		var zero T
		for i := range dst {
			dst[i] = f>>(2*bit(x[i] != zero)+bit(y[i] != zero))&1 != 0
		}
	})
}

func bitRoutines(f connective) *routines {
	return routinesOf(
		logicRoutine[bool](f), bitRoutine[int8](f), bitRoutine[uint8](f),
		bitRoutine[int16](f), bitRoutine[int32](f), bitRoutine[int64](f),
	)
}

func bitRoutine[T op.Integer](f connective) *routine {
	// Each mask is all ones or all zeros: the result where both bits are set, and where one is.
	both, one := -T(f>>3&1), -T(f>>1&1)
	return binaryRoutine(compute.CostScalar, func(dst, x, y []T) {
		for i := range dst {
			dst[i] = x[i]&y[i]&both | (x[i]^y[i])&one
		}
	})
}

func truthRoutines(want bool) *routines {
	return routinesOf(
		truthRoutine[bool](want), truthRoutine[int8](want), truthRoutine[uint8](want), truthRoutine[int16](want),
		truthRoutine[uint16](want), truthRoutine[int32](want), truthRoutine[int64](want), truthRoutine[float32](want),
		truthRoutine[float64](want), truthRoutine[complex64](want), truthRoutine[complex128](want),
	)
}

// truthRoutine tells which elements are not zero or, if want is false, which are.
func truthRoutine[T tensor.Element](want bool) *routine {
	return loopRoutine(func(dst []bool, x []T) {
		var zero T
		for i, v := range x {
			dst[i] = (v != zero) == want
		}
	})
}

func predicates(f func(float64) bool) *routines {
	return routinesOf(predicate[int32](f), predicate[int64](f), predicate[float32](f), predicate[float64](f))
}

func predicate[T op.Real](f func(float64) bool) *routine {
	return loopRoutine(func(dst []bool, x []T) {
		for i, v := range x {
			dst[i] = f(float64(v))
		}
	})
}

func choices() *routines {
	return routinesOf(
		choice[uint8](tensor.Bool), choice[uint8](tensor.Int8), choice[uint8](tensor.Uint8), choice[uint16](tensor.Int16),
		choice[uint32](tensor.Int32), choice[uint64](tensor.Int64), choice[uint32](tensor.Float32), choice[uint64](tensor.Float64),
	)
}

// choice moves elements as integers of their size, between which it can choose without a branch.
func choice[Bits uint8 | uint16 | uint32 | uint64](dtype tensor.DType) *routine {
	return &routine{
		result: dtype, operands: [strided.MaxOperands]tensor.DType{dtype, dtype, tensor.Bool}, cost: compute.CostScalar,
		body: func(_ *compute.Context, out []byte, in operands, _ params) {
			dst, x, y := memory.As[Bits](out), memory.As[Bits](in[0]), memory.As[Bits](in[1])
			for i, condition := range in[2] {
				mask := -Bits(bit(condition != 0))
				dst[i] = x[i]&mask | y[i]&^mask
			}
		},
	}
}
