package quant

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// formula is what happens to an element x with scale s. It quantises, dequantises, or does both.
type formula struct {
	// top is the highest level, or 0 not to quantise. With tiesAway the level is
	// round(clamp(x, -s, s) * (top * (1/s))), and otherwise clamp(round(x * (top * (1/s))), -top-1, top).
	top      float32
	tiesAway bool
	// divisor is 0 not to dequantise. A level q becomes q * s / divisor.
	divisor float32
}

// andBack returns the quantiser f followed by its inverse.
func (f formula) andBack() formula {
	f.divisor = f.top
	return f
}

// step is one kernel call: a binary operation if it has an operand, which holds one value or one
// per channel, and otherwise an activation.
type step struct {
	binary     kernel.BinaryOp
	operand    []float32
	activation kernel.Activation
}

const mostSteps = 6

// recipe is a formula, with its scales, as a list of kernel calls.
type recipe struct {
	steps [mostSteps]step
	len   int
}

func (r *recipe) combine(binary kernel.BinaryOp, operand []float32) {
	r.steps[r.len] = step{binary: binary, operand: operand}
	r.len++
}

func (r *recipe) activate(activation kernel.Activation) {
	r.steps[r.len] = step{activation: activation}
	r.len++
}

func (r *recipe) clamp(c *compute.Context, scales []float32) {
	if len(scales) == 1 {
		r.activate(kernel.Activation{Kind: kernel.Clamp, Alpha: -scales[0], Beta: scales[0]})
		return
	}
	floors := compute.Scratch[float32](c, len(scales))
	for i, scale := range scales {
		floors[i] = -scale
	}
	r.combine(kernel.Max, floors)
	r.combine(kernel.Min, scales)
}

// recipe binds f to its scales and to a second, optional factor for dequantising. The result lives
// in scratch memory.
func (f formula) recipe(c *compute.Context, scales, factor []float32) recipe {
	var r recipe
	if f.top != 0 {
		gains := compute.Scratch[float32](c, len(scales))
		for i, scale := range scales {
			gains[i] = f.top * inverse(scale)
		}
		if f.tiesAway {
			r.clamp(c, scales)
			r.combine(kernel.Mul, gains)
			r.activate(kernel.Activation{Kind: kernel.RoundAway})
		} else {
			r.combine(kernel.Mul, gains)
			r.activate(kernel.Activation{Kind: kernel.RoundEven})
			r.activate(kernel.Activation{Kind: kernel.Clamp, Alpha: -f.top - 1, Beta: f.top})
		}
	}
	if f.divisor != 0 {
		r.combine(kernel.Mul, scales)
		if factor != nil {
			r.combine(kernel.Mul, factor)
		}
		divisor := compute.Scratch[float32](c, 1)
		divisor[0] = f.divisor
		r.combine(kernel.Div, divisor)
	}
	return r
}

// inverse is Paddle's reciprocal, which stays finite for a scale of 0.
func inverse(scale float32) float32 {
	if scale <= 1e-30 {
		scale += 1e-6
	}
	return 1 / scale
}
