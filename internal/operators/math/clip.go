package math

import (
	"fmt"
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	op.Register(op.Definition{Name: "clip", Types: clipping.types(), Attach: attachClip})
}

// The params of clipping are the least and the greatest result.
var clipping = routinesOf(
	activationRoutine(compute.CostStream, bounds),
	clipRoutine(func(n op.Number) float64 { return n.Float }),
	clipRoutine(func(n op.Number) int32 { return int32(min(max(n.Int, math.MinInt32), math.MaxInt32)) }),
	clipRoutine(func(n op.Number) int64 { return n.Int }),
)

func bounds(p params) kernel.Activation { return clamp(p[0].Float, p[1].Float) }

func clipRoutine[T op.Real](bound func(op.Number) T) *routine {
	return unaryRoutine(compute.CostScalar, func(_ *compute.Context, dst, x []T, p params) {
		low, high := bound(p[0]), bound(p[1])
		for i, v := range x {
			dst[i] = min(max(v, low), high)
		}
	})
}

func attachClip(a *op.Attacher) op.Operator {
	o := &unary{pointwise: attachPointwise(a, clipping, "X")}
	o.params = []op.NumberParam{
		a.NumberParam("min", op.FloatNumber(math.Inf(-1)), "Min"), a.NumberParam("max", op.FloatNumber(math.Inf(1)), "Max"),
	}
	p, fixed := o.fixedValues()
	if !fixed {
		o.check = checkBounds
		return o
	}
	if err := checkBounds(nil, p); err != nil {
		a.Failf("%v", err)
	}
	o.activation = new(bounds(p))
	return o
}

func checkBounds(_ []*op.Tensor, p params) error {
	if p[0].Float <= p[1].Float {
		return nil
	}
	return fmt.Errorf("min %v must be at most max %v", p[0].Float, p[1].Float)
}
