package math

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	const limits = "Integer powers are exact; Paddle rounds those above 2^53."
	powers := routinesOf(powerRoutine(raise32), powerRoutine(raiseFloats[float64]), powerRoutine(raiseWhole[int32]), powerRoutine(raiseWhole[int64]))
	pairwise := routinesOf(
		pairwisePower(raise32), pairwisePower(raiseFloats[float64]), pairwisePower(raiseWhole[int32]), pairwisePower(raiseWhole[int64]),
	)
	op.Register(
		defineBinary("elementwise_pow", pairwise, limits),
		op.Definition{Name: "pow", Types: powers.types(), Limits: limits, Attach: func(a *op.Attacher) op.Operator {
			o := &unary{pointwise: attachPointwise(a, powers, "X")}
			o.params = []op.NumberParam{a.NumberParam("factor", op.IntNumber(1), "FactorTensor")}
			if p, fixed := o.fixedValues(); fixed {
				o.exponent = p[0].Float
			}
			return o
		}},
	)
}

// raiser sets dst to the powers of x.
type raiser[T op.Real] func(c *compute.Context, dst, x []T, exponent T)

func powerRoutine[T op.Real](raise raiser[T]) *routine {
	return unaryRoutine(compute.CostScalar, func(c *compute.Context, dst, x []T, p params) { raise(c, dst, x, numberAs[T](p[0])) })
}

// pairwisePower takes runs of equal exponents at once, because most graphs broadcast a single one.
func pairwisePower[T op.Real](raise raiser[T]) *routine {
	r := binaryRoutine[T, T](compute.CostScalar, nil)
	r.body = func(c *compute.Context, out []byte, in operands, _ params) {
		dst, x, y := memory.As[T](out), memory.As[T](in[0]), memory.As[T](in[1])
		for lo, hi := 0, 0; lo < len(y); lo = hi {
			for hi = lo + 1; hi < len(y) && y[hi] == y[lo]; {
				hi++
			}
			raise(c, dst[lo:hi], x[lo:hi], y[lo])
		}
	}
	return r
}

func raise32(c *compute.Context, dst, x []float32, exponent float32) {
	switch exponent {
	case 1:
		copy(dst, x)
	case 2:
		vectorSquare(c, dst, x)
	case 3:
		defer c.Release(c.Mark())
		squared := compute.Scratch[float32](c, len(x))
		vectorSquare(c, squared, x)
		c.Kernels.Combine(kernel.Mul, dst, squared, x)
	case 0.5:
		chain(c, dst, x, sqrt)
	case -0.5:
		vectorRsqrt(c, dst, x)
	case -1:
		vectorReciprocal(c, dst, x)
	default:
		raiseFloats(c, dst, x, exponent)
	}
}

func raiseFloats[T op.Float](_ *compute.Context, dst, x []T, exponent T) {
	for i, v := range x {
		dst[i] = T(math.Pow(float64(v), float64(exponent)))
	}
}

// raiseWhole truncates, so a negative exponent gives 0 unless the base is 1 or -1.
func raiseWhole[T int32 | int64](_ *compute.Context, dst, x []T, exponent T) {
	for i, base := range x {
		power, rest := T(1), exponent
		if exponent < 0 {
			power, rest = T(bit(base == 1 || base == -1)), exponent&1
		}
		for ; rest > 0; rest, base = rest>>1, base*base {
			if rest&1 != 0 {
				power *= base
			}
		}
		dst[i] = power
	}
}
