package math

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{
			Name: "cast", Attach: attachCast,
			Limits: "float16 and bfloat16 stand for float32, so a cast to them does not round.",
		},
		definePointwise("real", routinesOf(part[complex64, float32](0), part[complex128, float64](0)), "X"),
		definePointwise("imag", routinesOf(part[complex64, float32](1), part[complex128, float64](1)), "X"),
		definePointwise("complex", routinesOf(pairing[float32, complex64](), pairing[float64, complex128]()), "X", "Y"),
	)
}

// casts has the routines that convert to each type.
var casts = [...]*routines{
	tensor.Bool:       vectorised(truthRoutines(true)),
	tensor.Int8:       castsTo(truncate[float32, int8], truncate[float64, int8]),
	tensor.Uint8:      castsTo(truncate[float32, uint8], truncate[float64, uint8]),
	tensor.Int16:      castsTo(truncate[float32, int16], truncate[float64, int16]),
	tensor.Uint16:     castsTo(truncate[float32, uint16], truncate[float64, uint16]),
	tensor.Int32:      castsTo(truncate[float32, int32], truncate[float64, int32]),
	tensor.Int64:      castsTo(truncate[float32, int64], truncate[float64, int64]),
	tensor.Float32:    castsToFloat32,
	tensor.Float64:    castsToFloat64,
	tensor.Complex64:  castsToComplex[float32, complex64](castsToFloat32),
	tensor.Complex128: castsToComplex[float64, complex128](castsToFloat64),
}

var (
	castsToFloat32 = castsTo(convert[float32, float32], convert[float64, float32])
	castsToFloat64 = castsTo(convert[float32, float64], convert[float64, float64])
)

func attachCast(a *op.Attacher) op.Operator {
	to := a.DType("out_dtype", 0)
	if to == 0 {
		a.Failf("out_dtype is missing")
	}
	if half := a.Choice("round_to", "", "float16", "bfloat16"); half != "" {
		return &unary{pointwise: attachPointwise(a, roundings(half), "X")}
	}
	o := &unary{pointwise: attachPointwise(a, casts[to], "X"), preserves: true}
	if x := a.Node().Inputs["X"]; to == tensor.Float32 && len(x) == 1 && x[0] != nil && x[0].DType == to {
		o.activation = new(kernel.Activation)
	}
	return o
}

// roundings are the casts to float32 that keep only what a type of half precision would.
func roundings(half string) *routines {
	dropped, smallest, largest := 16, float32(0), float32(math.MaxFloat32)
	if half == "float16" {
		dropped, smallest, largest = 13, 0x1p-14, 65504
	}
	round := loopRoutine(func(dst, x []float32) {
		for i, v := range x {
			bits := math.Float32bits(v)
			nearest := math.Float32frombits((bits + 1<<(dropped-1) - 1 + bits>>dropped&1) >> dropped << dropped)
			switch {
			case math.IsNaN(float64(v)):
				nearest = v
			case v < smallest && v > -smallest:
				nearest = float32(math.RoundToEven(float64(v)*0x1p24) * 0x1p-24)
			case nearest > largest || nearest < -largest:
				nearest *= float32(math.Inf(1))
			}
			dst[i] = nearest
		}
	})
	var table routines
	for _, from := range castsToFloat32.types() {
		table[from] = composed(castsToFloat32[from], round)
	}
	return table.with(round)
}

func castsTo[To op.Real](from32 func([]To, []float32), from64 func([]To, []float64)) *routines {
	fromBool := loopRoutine(func(dst []To, x []bool) {
		for i, v := range x {
			dst[i] = To(bit(v))
		}
	})
	return vectorised(routinesOf(
		fromBool, loopRoutine(convert[int8, To]), loopRoutine(convert[uint8, To]), loopRoutine(convert[int16, To]),
		loopRoutine(convert[uint16, To]), loopRoutine(convert[int32, To]), loopRoutine(convert[int64, To]),
		loopRoutine(from32), loopRoutine(from64),
		composed(part[complex64, float32](0), loopRoutine(from32)), composed(part[complex128, float64](0), loopRoutine(from64)),
	))
}

// kernelElements has the types that the kernel converts.
var kernelElements = map[tensor.DType]kernel.Element{
	tensor.Bool: kernel.Bool, tensor.Uint8: kernel.Uint8, tensor.Int8: kernel.Int8,
	tensor.Int32: kernel.Int32, tensor.Float32: kernel.Float32, tensor.Int64: kernel.Int64,
}

// vectorised gives the kernel those of the casts to one type that it has.
func vectorised(table *routines) *routines {
	to, ok := kernelElements[table[tensor.Bool].result]
	if !ok {
		return table
	}
	for dtype, from := range kernelElements {
		r := table[dtype]
		r.cost, r.onePass = compute.CostStream, true
		r.body = func(c *compute.Context, dst []byte, in operands, _ params) {
			c.Kernels.Cast(kernel.Cast{Dst: dst, Src: in[0], To: to, From: from, Count: len(dst) / to.Size()})
		}
	}
	return table
}

// castsToComplex extends the casts to the type of its parts.
func castsToComplex[Part op.Float, To complex64 | complex128](toPart *routines) *routines {
	widen := loopRoutine(func(dst []To, x []Part) {
		for i, v := range x {
			dst[i] = To(complex(float64(v), 0))
		}
	})
	var table routines
	for _, from := range toPart.types() {
		table[from] = composed(toPart[from], widen)
	}
	return table.with(loopRoutine(convertComplex[complex64, To]), loopRoutine(convertComplex[complex128, To]))
}

// composed returns the routine that applies a second one to the result of a first.
func composed(first, second *routine) *routine {
	return &routine{
		result: second.result, operands: first.operands, cost: first.cost + second.cost,
		body: func(c *compute.Context, dst []byte, in operands, p params) {
			between := compute.Scratch[byte](c, len(dst)/second.result.Size()*first.result.Size())
			first.body(c, between, in, p)
			second.body(c, dst, operands{between}, p)
		},
	}
}

func convert[From, To op.Real](dst []To, x []From) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = To(v)
	}
}

func convertComplex[From, To complex64 | complex128](dst []To, x []From) {
	for i, v := range x {
		dst[i] = To(v)
	}
}

// truncate gives on every machine what Paddle gives on x86-64: NaN and numbers out of range become
// the least int64, or the least int32 for all other types, which then wraps around.
func truncate[From op.Float, To op.Integer](dst []To, x []From) {
	least := int64(math.MinInt32)
	if memory.SizeOf[To]() == 8 {
		least = math.MinInt64
	}
	for i, v := range x {
		whole := least
		if math.Abs(float64(v)) < -float64(least) {
			whole = int64(v)
		}
		dst[i] = To(whole)
	}
}

// part takes the real part of complex numbers at index 0, and the imaginary part at index 1.
func part[From complex64 | complex128, To op.Float](index int) *routine {
	return loopRoutine(func(dst []To, x []From) {
		parts := memory.As[To](memory.Bytes(x))
		for i := range dst {
			dst[i] = parts[2*i+index]
		}
	})
}

func pairing[From op.Float, To complex64 | complex128]() *routine {
	return binaryRoutine(compute.CostScalar, func(dst []To, x, y []From) {
		for i := range dst {
			dst[i] = To(complex(float64(x[i]), float64(y[i])))
		}
	})
}
