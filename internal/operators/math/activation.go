package math

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	const honoured = "Follows the attributes of old graphs, which Paddle 3 ignores."
	op.Register(
		limited(defineFunction("relu", op.Floats, clamping(0, math.Inf(1))), "NaN stays NaN; Paddle's CPU kernel gives 0."),
		defineFunction("sigmoid", op.Floats, function{exact: sigmoid, activation: &kernel.Activation{Kind: kernel.Sigmoid}}),
		defineFunction("silu", op.Floats, swish(1)),
		defineFunction("tanh", op.Floats, function{exact: math.Tanh, activation: &tanh}),
		defineFunction("softsign", op.Floats, softsign),
		defineFunction("logsigmoid", op.Floats, logSigmoid),
		defineFunction("tanh_shrink", op.Floats, tanhShrink),

		limited(defineFamily("relu6", func(a *op.Attacher) function { return clamping(0, a.Float("threshold", 6)) }), honoured),
		limited(defineFamily("swish", func(a *op.Attacher) function { return swish(a.Float("beta", 1)) }), honoured),
		limited(defineFamily("hard_swish", hardSwish), honoured),
		defineFamily("brelu", func(a *op.Attacher) function { return clamping(a.Float("t_min", 0), a.Float("t_max", 24)) }),
		defineFamily("leaky_relu", func(a *op.Attacher) function { return leaky(a.Float("alpha", 0.02)) }),
		limited(defineFamily("rrelu", func(a *op.Attacher) function {
			return leaky((a.Float("lower", 1.0/8) + a.Float("upper", 1.0/3)) / 2)
		}), inferenceOnly),
		defineFamily("elu", func(a *op.Attacher) function { return exponentialUnit(1, a.Float("alpha", 1), 1) }),
		defineFamily("celu", func(a *op.Attacher) function {
			alpha := a.Float("alpha", 1)
			return exponentialUnit(1, alpha, 1/alpha)
		}),
		defineFamily("selu", func(a *op.Attacher) function {
			return exponentialUnit(a.Float("scale", 1.0507009873554805), a.Float("alpha", 1.6732632423543772), 1)
		}),
		defineFamily("hard_sigmoid", hardSigmoid),
		defineFamily("gelu", gelu),
		defineFamily("mish", mish),
		defineFamily("softplus", softplus),
		defineFamily("stanh", scaledTanh),
		defineFamily("softshrink", softShrink),
		defineFamily("hard_shrink", hardShrink),
		defineFamily("thresholded_relu", thresholdedReLU),
	)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func clamping(low, high float64) function {
	return function{exact: func(x float64) float64 { return min(max(x, low), high) }, activation: new(clamp(low, high))}
}

func leaky(slope float64) function {
	return function{
		exact: func(x float64) float64 {
			if x > 0 {
				return x
			}
			return slope * x
		},
		activation: new(activation(kernel.LeakyReLU, slope, 0)),
	}
}

func swish(beta float64) function {
	return function{
		exact:      func(x float64) float64 { return x * sigmoid(beta*x) },
		activation: new(activation(kernel.Swish, beta, 0)),
	}
}

func hardSigmoid(a *op.Attacher) function {
	slope, offset := a.Float("slope", 0.2), a.Float("offset", 0.5)
	return function{
		exact:      func(x float64) float64 { return min(max(slope*x+offset, 0), 1) },
		activation: new(activation(kernel.HardSigmoid, slope, offset)),
	}
}

func hardSwish(a *op.Attacher) function {
	threshold, scale, offset := a.Float("threshold", 6), a.Float("scale", 6), a.Float("offset", 3)
	f := function{exact: func(x float64) float64 { return x * min(max(x+offset, 0), threshold) / scale }}
	if threshold == scale && scale > 0 {
		f.activation = new(activation(kernel.HardSwish, 1/scale, offset/scale))
	}
	return f
}

func gelu(a *op.Attacher) function {
	if a.Bool("approximate", false) {
		return function{
			exact: func(x float64) float64 {
				return x * (1 + math.Tanh(math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x))) / 2
			},
			activation: &kernel.Activation{Kind: kernel.GELUTanh},
		}
	}
	return function{
		exact:      func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
		activation: &kernel.Activation{Kind: kernel.GELU},
	}
}

// exponentialUnit is scale*x for positive x, and otherwise scale * alpha * (exp(rate*x) - 1).
func exponentialUnit(scale, alpha, rate float64) function {
	f := function{exact: func(x float64) float64 {
		if x < 0 {
			return scale * alpha * math.Expm1(rate*x)
		}
		return scale * x
	}}
	// Near 0, subtracting 1 leaves the rounding error of exp, which scale and alpha multiply.
	if math.Abs(scale*alpha) > 4 {
		return f
	}
	f.vector = func(c *compute.Context, dst, x []float32) {
		addRectified(c, dst, x, chained(c, x, negative, affine(rate, 0), exp, affine(alpha, -alpha)))
		if scale != 1 {
			chain(c, dst, dst, affine(scale, 0))
		}
	}
	return f
}

// softened is log(1 + exp(x)).
func softened(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func softplus(a *op.Attacher) function {
	beta, threshold := a.Float("beta", 1), a.Float("threshold", 20)
	f := function{exact: func(x float64) float64 {
		if beta*x > threshold {
			return x
		}
		return softened(beta*x) / beta
	}}
	if beta > 0 && threshold >= saturated {
		f.vector = func(c *compute.Context, dst, x []float32) { vectorSoftplus(c, dst, x, beta) }
	}
	return f
}

func mish(a *op.Attacher) function {
	threshold := a.Float("threshold", 20)
	f := function{exact: func(x float64) float64 {
		if x > threshold {
			return x * math.Tanh(x)
		}
		return x * math.Tanh(softened(x))
	}}
	if threshold >= saturated {
		f.vector = vectorMish
	}
	return f
}

var logSigmoid = function{
	exact: func(x float64) float64 { return -softened(-x) },
	vector: func(c *compute.Context, dst, x []float32) {
		chain(c, dst, x, affine(-1, 0))
		vectorSoftplus(c, dst, dst, 1)
		chain(c, dst, dst, affine(-1, 0))
	},
}

var softsign = function{
	exact: func(x float64) float64 { return x / (1 + math.Abs(x)) },
	vector: func(c *compute.Context, dst, x []float32) {
		c.Kernels.Combine(kernel.Div, dst, x, chained(c, x, abs, affine(1, 1)))
	},
}

var tanhShrink = function{
	exact:  func(x float64) float64 { return x - math.Tanh(x) },
	vector: func(c *compute.Context, dst, x []float32) { c.Kernels.Combine(kernel.Sub, dst, x, chained(c, x, tanh)) },
}

func scaledTanh(a *op.Attacher) function {
	inner, outer := a.Float("scale_a", 0.67), a.Float("scale_b", 1.7159)
	return function{
		exact:  func(x float64) float64 { return outer * math.Tanh(inner*x) },
		vector: func(c *compute.Context, dst, x []float32) { chain(c, dst, x, affine(inner, 0), tanh, affine(outer, 0)) },
	}
}

func softShrink(a *op.Attacher) function {
	lambda := a.Float("lambda", 0.5)
	if lambda < 0 {
		a.Failf("lambda is %v, want at least 0", lambda)
	}
	return function{
		exact: func(x float64) float64 { return x - min(max(x, -lambda), lambda) },
		vector: func(c *compute.Context, dst, x []float32) {
			c.Kernels.Combine(kernel.Sub, dst, x, chained(c, x, clamp(-lambda, lambda)))
		},
	}
}

// threshold32 reads an attribute that Paddle holds as a float32, where the last bit matters.
func threshold32(a *op.Attacher, fallback float64) float64 {
	return float64(float32(a.Float("threshold", fallback)))
}

func hardShrink(a *op.Attacher) function {
	threshold := threshold32(a, 0.5)
	return function{exact: func(x float64) float64 {
		if math.Abs(x) < threshold {
			return 0
		}
		return x
	}}
}

func thresholdedReLU(a *op.Attacher) function {
	threshold, value := threshold32(a, 1), a.Float("value", 0)
	return function{exact: func(x float64) float64 {
		if x <= threshold {
			return value
		}
		return x
	}}
}
