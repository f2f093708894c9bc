package math

import (
	"errors"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

var errDivisionByZero = errors.New("integer division by zero")

var (
	adding      = fieldRoutines(kernel.Add).with(logicRoutine[bool](or))
	subtracting = fieldRoutines(kernel.Sub)
	multiplying = fieldRoutines(kernel.Mul).with(logicRoutine[bool](and))
	dividing    = fieldRoutines(kernel.Div)
)

func init() {
	op.Register(
		defineBinary("elementwise_add", adding, ""),
		defineBinary("elementwise_sub", subtracting, ""),
		defineBinary("elementwise_mul", multiplying, ""),
		defineExtreme("elementwise_max", kernel.Max),
		defineExtreme("elementwise_min", kernel.Min),
		defineBinary("elementwise_fmax", floatPairs(compute.CostScalar, ignoringNaN(math.Max)).with(integerRoutines(kernel.Max)...), ""),
		defineBinary("elementwise_fmin", floatPairs(compute.CostScalar, ignoringNaN(math.Min)).with(integerRoutines(kernel.Min)...), ""),
		defineDivision("elementwise_div", dividing),
		defineDivision("elementwise_floordiv", floatPairs(costLibrary, floorQuotient).with(floorRoutines(false)...)),
		defineVariant(
			defineDivision("elementwise_mod", floatPairs(costLibrary, floorRemainder).with(floorRoutines(true)...)),
			"truncate", floatPairs(costLibrary, math.Mod).with(
				truncatedRemainder[int8](), truncatedRemainder[uint8](), truncatedRemainder[int16](),
				truncatedRemainder[int32](), truncatedRemainder[int64](),
			),
		),
		definePointwise("lerp", routinesOf(interpolation[float32](), interpolation[float64]()), "X", "Y", "Weight"),
		definePointwise("atan2", floatPairs(costLibrary, math.Atan2).with(
			pairRoutine[int32, float64](costLibrary, math.Atan2), pairRoutine[int64, float64](costLibrary, math.Atan2),
		), "X1", "X2"),
	)
}

// binary is a pointwise operator of X and Y that has Paddle's axis attribute.
type binary struct{ pointwise }

var (
	_ op.Describer      = (*binary)(nil)
	_ op.LayoutChanger  = (*binary)(nil)
	_ op.Overwriter     = (*binary)(nil)
	_ op.SampleSplitter = (*binary)(nil)
	_ op.Streamer       = (*binary)(nil)
)

func attachBinary(a *op.Attacher, table *routines) *binary {
	o := &binary{attachPointwise(a, table, "X", "Y")}
	if o.axis = a.Int("axis", strided.Trailing); o.axis < strided.Trailing {
		a.Failf("axis is %d, want at least -1", o.axis)
	}
	return o
}

func defineBinary(name string, table *routines, limits string) op.Definition {
	return op.Definition{Name: name, Types: table.types(), Limits: limits, Attach: func(a *op.Attacher) op.Operator {
		return attachBinary(a, table)
	}}
}

// defineVariant gives a binary operator a flag that selects other routines, for the same types.
func defineVariant(definition op.Definition, flag string, table *routines) op.Definition {
	attach := definition.Attach
	definition.Attach = func(a *op.Attacher) op.Operator {
		attached := attach(a)
		if o, ok := attached.(*binary); ok && a.Bool(flag, false) {
			o.routines = table
		}
		return attached
	}
	return definition
}

func defineExtreme(name string, operation kernel.BinaryOp) op.Definition {
	const nan = "In float32 a NaN in X gives Y, as in Paddle 2; Paddle 3 gives NaN."
	table := realRoutines(operation)
	return defineVariant(defineBinary(name, table, nan), "keep_nan", table.with(realRoutine[float32](operation)))
}

func defineDivision(name string, table *routines) op.Definition {
	return op.Definition{Name: name, Types: table.types(), Attach: func(a *op.Attacher) op.Operator {
		o := attachBinary(a, table)
		o.check = checkDivisor
		return o
	}}
}

func (o *binary) Meaning() op.Meaning {
	if routine := o.routines[tensor.Float32]; routine != nil && routine.binary != nil {
		return op.Binary{Op: *routine.binary, Axis: o.axis}
	}
	return op.Binary{Op: op.OtherBinary, Axis: o.axis}
}

func (o *binary) ChannelsLast() (op.Layout, bool) {
	aligned := *o
	aligned.axis = strided.Trailing
	return o.layout(&aligned), true
}

func checkDivisor(in []*op.Tensor, _ params) error {
	hasZero := false
	switch y := in[1]; y.DType {
	case tensor.Int8, tensor.Uint8:
		hasZero = slices.Contains(y.Data, 0)
	case tensor.Int16:
		hasZero = slices.Contains(op.Data[int16](y), 0)
	case tensor.Int32:
		hasZero = slices.Contains(op.Data[int32](y), 0)
	case tensor.Int64:
		hasZero = slices.Contains(op.Data[int64](y), 0)
	}
	if hasZero {
		return errDivisionByZero
	}
	return nil
}

func integerRoutines(operation kernel.BinaryOp) []*routine {
	return []*routine{
		realRoutine[int8](operation), realRoutine[uint8](operation), realRoutine[int16](operation),
		realRoutine[int32](operation), realRoutine[int64](operation),
	}
}

func realRoutines(operation kernel.BinaryOp) *routines {
	tuned := binaryRoutine[float32, float32](compute.CostStream, nil)
	tuned.binary = &operation
	return routinesOf(tuned, realRoutine[float64](operation)).with(integerRoutines(operation)...)
}

// fieldRoutines is realRoutines for the four operations that complex numbers have too.
func fieldRoutines(operation kernel.BinaryOp) *routines {
	return realRoutines(operation).with(fieldRoutine[complex64](operation), fieldRoutine[complex128](operation))
}

func realRoutine[T op.Real](operation kernel.BinaryOp) *routine {
	return binaryRoutine(compute.CostScalar, func(dst, x, y []T) { combineReals(operation, dst, x, y) })
}

func fieldRoutine[T numeric](operation kernel.BinaryOp) *routine {
	return binaryRoutine(compute.CostScalar, func(dst, x, y []T) { combine(operation, dst, x, y) })
}

func combine[T numeric](operation kernel.BinaryOp, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch operation {
	case kernel.Add:
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case kernel.Sub:
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case kernel.Mul:
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	default:
		for i := range dst {
			dst[i] = x[i] / y[i]
		}
	}
}

func combineReals[T op.Real](operation kernel.BinaryOp, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch operation {
	case kernel.Max:
		for i := range dst {
			dst[i] = max(x[i], y[i])
		}
	case kernel.Min:
		for i := range dst {
			dst[i] = min(x[i], y[i])
		}
	default:
		combine(operation, dst, x, y)
	}
}

// pairRoutine computes a function of two operands in float64.
func pairRoutine[From op.Real, To op.Float](cost int, f func(x, y float64) float64) *routine {
	return binaryRoutine(cost, func(dst []To, x, y []From) {
		for i := range dst {
			dst[i] = To(f(float64(x[i]), float64(y[i])))
		}
	})
}

func floatPairs(cost int, f func(x, y float64) float64) *routines {
	return routinesOf(pairRoutine[float32, float32](cost, f), pairRoutine[float64, float64](cost, f))
}

// interpolation starts from the nearer end, so that weights of 0 and 1 are exact.
func interpolation[T op.Float]() *routine {
	r := binaryRoutine[T, T](compute.CostScalar, nil)
	r.operands[2] = r.result
	r.body = func(_ *compute.Context, out []byte, in operands, _ params) {
		dst, x, y := memory.As[T](out), memory.As[T](in[0]), memory.As[T](in[1])
		for i, weight := range memory.As[T](in[2]) {
			if span := y[i] - x[i]; weight < 0.5 {
				dst[i] = x[i] + span*weight
			} else {
				dst[i] = y[i] - span*(1-weight)
			}
		}
	}
	return r
}

func ignoringNaN(f func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return f(x, y)
	}
}

// floorRemainder has the sign of y.
func floorRemainder(x, y float64) float64 {
	rest := math.Mod(x, y)
	if rest != 0 && (rest < 0) != (y < 0) {
		return rest + y
	}
	return rest
}

// floorQuotient starts from the exact remainder, as x/y can round up to a whole number.
func floorQuotient(x, y float64) float64 {
	if y == 0 {
		return x / y
	}
	rest := math.Mod(x, y)
	quotient := math.Round((x - rest) / y)
	if rest != 0 && (rest < 0) != (y < 0) {
		return quotient - 1
	}
	return math.Copysign(quotient, x/y)
}

// truncatedRemainder has the sign of x.
func truncatedRemainder[T op.Integer]() *routine {
	return binaryRoutine(2*compute.CostScalar, func(dst, x, y []T) {
		for i := range dst {
			dst[i] = x[i] % y[i]
		}
	})
}

func floorRoutines(remainder bool) []*routine {
	return []*routine{
		floorRoutine[int8](remainder), floorRoutine[uint8](remainder), floorRoutine[int16](remainder),
		floorRoutine[int32](remainder), floorRoutine[int64](remainder),
	}
}

// floorRoutine divides integers, rounding down, and keeps the quotient or the remainder.
func floorRoutine[T op.Integer](remainder bool) *routine {
	return binaryRoutine(2*compute.CostScalar, func(dst, x, y []T) {
		for i := range dst {
			quotient, rest := x[i]/y[i], x[i]%y[i]
			if rest != 0 && (rest < 0) != (y[i] < 0) {
				quotient, rest = quotient-1, rest+y[i]
			}
			if dst[i] = quotient; remainder {
				dst[i] = rest
			}
		}
	})
}
