package math

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const inferenceOnly = "Always runs as in inference, whatever is_test says."

func init() {
	op.Register(
		op.Definition{Name: "scale", Types: scalingAfter.types(), Attach: attachScale},
		op.Definition{Name: "increment", Types: op.Numbers, Attach: func(a *op.Attacher) op.Operator {
			o := attachPointwise(a, scalingAfter, "X")
			o.params = []op.NumberParam{op.FixedNumber(op.IntNumber(1)), op.FixedNumber(a.Number("step", op.IntNumber(1)))}
			return &o
		}},
		op.Definition{Name: "dropout", Types: op.Floats, Limits: inferenceOnly + " It has no Mask.", Attach: attachDropout},
	)
}

// The params of scaling are the factor and the bias, which is added after or before multiplying.
var (
	scalingAfter  = scalings(true).with(activationRoutine(compute.CostStream, biasAfter))
	scalingBefore = scalings(false).with(unaryRoutine(2*compute.CostStream, func(c *compute.Context, dst, x []float32, p params) {
		if merged, ok := biasBefore(p); ok {
			chain(c, dst, x, merged)
		} else {
			chain(c, dst, x, affine(1, p[1].Float), affine(p[0].Float, 0))
		}
	}))
)

func biasAfter(p params) kernel.Activation {
	if p[0].Float == 1 && p[1].Float == 0 {
		return kernel.Activation{}
	}
	return affine(p[0].Float, p[1].Float)
}

// biasBefore multiplies (x + bias) * factor out, unless the two terms are so large that their
// rounding errors would show where they cancel.
func biasBefore(p params) (kernel.Activation, bool) {
	shift := p[0].Float * p[1].Float
	return biasAfter(params{p[0], op.FloatNumber(shift)}), math.Abs(shift) <= 4
}

func attachScale(a *op.Attacher) op.Operator {
	o := &unary{pointwise: attachPointwise(a, scalingAfter, "X")}
	o.params = []op.NumberParam{a.NumberParam("scale", op.IntNumber(1), "ScaleTensor"), a.NumberParam("bias", op.Number{}, "BiasTensor")}
	p, fixed := o.fixedValues()
	merged, ok := biasAfter(p), true
	if !a.Bool("bias_after_scale", true) {
		o.routines = scalingBefore
		merged, ok = biasBefore(p)
	}
	if fixed && ok {
		o.activation, o.preserves = &merged, p == params{op.IntNumber(1)}
	}
	return o
}

func scalings(after bool) *routines {
	logical := unaryRoutine(compute.CostScalar, func(_ *compute.Context, dst, x []bool, p params) {
		factor, bias := p[0].Bool(), p[1].Bool()
		for i, v := range x {
			dst[i] = v && factor || bias && (after || factor)
		}
	})
	return routinesOf(
		logical, scaling[int8](after), scaling[uint8](after), scaling[int16](after), scaling[int32](after),
		scaling[int64](after), scaling[float64](after), scaling[complex64](after), scaling[complex128](after),
	)
}

// scaling converts the factor and the bias to T first, as Paddle does.
func scaling[T numeric](after bool) *routine {
	return unaryRoutine(compute.CostScalar, func(_ *compute.Context, dst, x []T, p params) {
		factor, early, late := numberAs[T](p[0]), numberAs[T](p[1]), T(0)
		if after {
			early, late = late, early
		}
		for i, v := range x {
			dst[i] = (v+early)*factor + late
		}
	})
}

// keptShare is the activation of dropout, whose param is the share that training drops.
func keptShare(p params) kernel.Activation { return biasAfter(params{op.FloatNumber(1 - p[0].Float)}) }

var dropping = routinesOf(
	activationRoutine(compute.CostStream, keptShare),
	unaryRoutine(compute.CostScalar, func(_ *compute.Context, dst, x []float64, p params) {
		for i, v := range x {
			dst[i] = v * (1 - p[0].Float)
		}
	}),
)

func attachDropout(a *op.Attacher) op.Operator {
	o := &unary{pointwise: attachPointwise(a, dropping, "X")}
	if a.Choice("dropout_implementation", "downgrade_in_infer", "upscale_in_train") == "downgrade_in_infer" {
		o.params = []op.NumberParam{a.NumberParam("dropout_prob", op.FloatNumber(0.5))}
	}
	if p, fixed := o.fixedValues(); fixed {
		o.activation, o.preserves = new(keptShare(p)), p[0].Float == 0
	}
	return o
}
