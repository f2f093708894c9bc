package math

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// The functions in this file compose kernels over a block that stays in the cache. In each, dst may
// be x.

var (
	exp      = kernel.Activation{Kind: kernel.Exp}
	abs      = kernel.Activation{Kind: kernel.Abs}
	sqrt     = kernel.Activation{Kind: kernel.Sqrt}
	tanh     = kernel.Activation{Kind: kernel.Tanh}
	negative = clamp(math.Inf(-1), 0)

	one = []float32{1}
)

func clamp(low, high float64) kernel.Activation { return activation(kernel.Clamp, low, high) }

func affine(factor, shift float64) kernel.Activation { return activation(kernel.Affine, factor, shift) }

func activation(kind kernel.ActivationKind, alpha, beta float64) kernel.Activation {
	return kernel.Activation{Kind: kind, Alpha: float32(alpha), Beta: float32(beta)}
}

// chain applies the activations to x one after another.
func chain(c *compute.Context, dst, x []float32, activations ...kernel.Activation) {
	for _, a := range activations {
		c.Kernels.Activate(dst, x, a)
		x = dst
	}
}

// chained is chain into scratch memory.
func chained(c *compute.Context, x []float32, activations ...kernel.Activation) []float32 {
	dst := compute.Scratch[float32](c, len(x))
	chain(c, dst, x, activations...)
	return dst
}

// addRectified sets dst to max(x, 0) + rest.
func addRectified(c *compute.Context, dst, x, rest []float32) {
	chain(c, dst, x, kernel.ReLU())
	c.Kernels.Combine(kernel.Add, dst, dst, rest)
}

func vectorSquare(c *compute.Context, dst, x []float32) { c.Kernels.Combine(kernel.Mul, dst, x, x) }

func vectorReciprocal(c *compute.Context, dst, x []float32) {
	c.Kernels.Binary(kernel.Binary{Op: kernel.Div, Dst: dst, A: one, B: x, Rows: 1, Cols: len(x), BCol: 1})
}

func vectorRsqrt(c *compute.Context, dst, x []float32) {
	chain(c, dst, x, sqrt)
	vectorReciprocal(c, dst, dst)
}

// saturated is a number from which on softplus(x) is x, and tanh of it is 1, in float32.
const saturated = 15

// vectorMish uses tanh(log(1 + e)) = n / (n + 2), where n = e * (e + 2) and e = exp(x).
func vectorMish(c *compute.Context, dst, x []float32) {
	n := chained(c, x, clamp(math.Inf(-1), saturated), exp)
	plus2 := chained(c, n, affine(1, 2))
	c.Kernels.Combine(kernel.Mul, n, n, plus2)
	chain(c, plus2, n, affine(1, 2))
	c.Kernels.Combine(kernel.Div, n, n, plus2)
	c.Kernels.Combine(kernel.Mul, dst, x, n)
}

// vectorSoftplus computes log(1 + exp(beta*x)) / beta for beta > 0, as max(x, 0) + log(1 + e) / beta
// with e = exp(-beta*|x|). That logarithm is 2*atanh(z) at z = e / (e + 2), which is at most 1/3, so
// six terms of its series are within 2e-7 relative.
func vectorSoftplus(c *compute.Context, dst, x []float32, beta float64) {
	z := chained(c, x, abs, affine(-beta, 0), exp)
	squared := chained(c, z, affine(1, 2))
	c.Kernels.Combine(kernel.Div, z, z, squared)
	vectorSquare(c, squared, z)
	series := chained(c, squared, affine(2/beta/11, 2/beta/9))
	for power := 7.0; power > 0; power -= 2 {
		c.Kernels.Combine(kernel.Mul, series, series, squared)
		chain(c, series, series, affine(1, 2/beta/power))
	}
	c.Kernels.Combine(kernel.Mul, series, series, z)
	addRectified(c, dst, x, series)
}
