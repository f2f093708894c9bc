package math

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// function is a real function of one number.
type function struct {
	// exact defines it. It serves float32 too, unless activation or vector is set.
	exact      func(x float64) float64
	activation *kernel.Activation
	// vector computes a block with several kernels, or a loop of its own. dst may be x.
	vector func(c *compute.Context, dst, x []float32)
	// exponent, if not 0, is the power that it is.
	exponent float64
	// whole computes it on integers. If that is nil they give float32.
	whole func(x int64) int64
}

func (f function) routines() *routines {
	table := routinesOf(
		exactRoutine[float32, float32](f.exact), exactRoutine[float64, float64](f.exact),
		exactRoutine[int32, float32](f.exact), exactRoutine[int64, float32](f.exact),
	)
	if f.whole != nil {
		table = table.with(wholeRoutines(f.whole)...)
	}
	switch {
	case f.activation != nil:
		cost := compute.CostExp
		if f.activation.Cheap() {
			cost = compute.CostStream
		}
		return table.with(activationRoutine(cost, func(params) kernel.Activation { return *f.activation }))
	case f.vector != nil:
		return table.with(unaryRoutine(compute.CostScalar, func(c *compute.Context, dst, x []float32, _ params) { f.vector(c, dst, x) }))
	}
	return table
}

// reals are the types of a function that has a form for integers.
var reals = []tensor.DType{tensor.Float32, tensor.Float64, tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Int32, tensor.Int64}

func attachFunction(a *op.Attacher, f function) *unary {
	return &unary{pointwise: attachPointwise(a, f.routines(), "X"), activation: f.activation, exponent: f.exponent}
}

// defineFunction defines an operator whose function has no attributes.
func defineFunction(name string, types []tensor.DType, f function) op.Definition {
	table := f.routines()
	return op.Definition{Name: name, Types: types, Attach: func(a *op.Attacher) op.Operator {
		return &unary{pointwise: attachPointwise(a, table, "X"), activation: f.activation, exponent: f.exponent}
	}}
}

// defineFamily defines an operator on floats whose attributes choose its function.
func defineFamily(name string, choose func(a *op.Attacher) function) op.Definition {
	return op.Definition{Name: name, Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
		return attachFunction(a, choose(a))
	}}
}

func limited(definition op.Definition, limits string) op.Definition {
	definition.Limits = limits
	return definition
}

func exactRoutine[From op.Real, To op.Float](f func(float64) float64) *routine {
	return unaryRoutine(costLibrary, func(_ *compute.Context, dst []To, x []From, _ params) {
		for i, v := range x {
			dst[i] = To(f(float64(v)))
		}
	})
}

func wholeRoutines(f func(int64) int64) []*routine {
	return []*routine{
		wholeRoutine[int8](f), wholeRoutine[uint8](f), wholeRoutine[int16](f), wholeRoutine[int32](f), wholeRoutine[int64](f),
	}
}

func wholeRoutine[T op.Integer](f func(int64) int64) *routine {
	return loopRoutine(func(dst, x []T) {
		for i, v := range x {
			dst[i] = T(f(int64(v)))
		}
	})
}
