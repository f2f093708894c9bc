package purego

import "math"

const (
	signBit      = 1 << 31
	mantissaBits = 23
)

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit) }

// withSign gives a magnitude the sign of x.
func withSign(magnitude, x float32) float32 {
	return math.Float32frombits(math.Float32bits(magnitude) | math.Float32bits(x)&signBit)
}

// choose selects between integers, which compiles to a conditional move where floats would branch.
func choose(condition bool, yes, no float32) float32 {
	bits, other := math.Float32bits(no), math.Float32bits(yes)
	if condition {
		bits = other
	}
	return math.Float32frombits(bits)
}

func roundEven(x float32) float32 { return float32(math.RoundToEven(float64(x))) }

// roundAway adds in float64, where no float32 below a half can reach 1.
func roundAway(x float32) float32 {
	return withSign(float32(math.Floor(float64(abs(x))+0.5)), x)
}

const rootBits = 6

// roots holds 2^(i/64).
var roots = func() (table [1 << rootBits]float32) {
	for i := range table {
		table[i] = float32(math.Exp2(float64(i) / float64(len(table))))
	}
	return table
}()

// splitExp writes exp(x) as (1 + fraction) * 2^(n/64), for |x| below 89. The fraction is two terms
// of Taylor's series, within 3e-8. Only the low 15 bits of n are meaningful.
func splitExp(x float32) (fraction float32, n uint32) {
	const (
		rounder  = 3 << (mantissaBits - 1) // Adding it leaves the nearest integer in the low bits.
		step     = math.Ln2 / (1 << rootBits)
		stepHigh = 355.0 / 512 / (1 << rootBits) // It has few bits, so that its multiples are exact.
	)
	shifted := x*(1/step) + rounder
	steps := shifted - rounder
	r := x - steps*stepHigh - steps*(step-stepHigh)
	return r + 0.5*r*r, math.Float32bits(shifted)
}

// timesPower returns x * 2^(n/64), which must be a normal number.
func timesPower(x float32, n uint32) float32 {
	return math.Float32frombits(math.Float32bits(x*roots[n%(1<<rootBits)]) + n>>rootBits<<mantissaBits)
}

// exp is within 3e-7 relative, and gives 0 where the result would be subnormal.
func exp(x float32) float32 {
	const least, greatest = -87.3365, 88.72283
	switch {
	case x >= least && x <= greatest:
		fraction, n := splitExp(x)
		return timesPower(1+fraction, n)
	case x < least:
		return 0
	default:
		return x * math.MaxFloat32 // +Inf, or NaN.
	}
}

func sigmoid(x float32) float32 { return 1 / (1 + exp(-x)) }

// tanh goes through exp(2|x|) - 1, which keeps its relative precision near 0.
func tanh(x float32) float32 {
	const saturated = 10
	magnitude := abs(x)
	if magnitude > saturated {
		return withSign(1, x)
	}
	fraction, n := splitExp(2 * magnitude)
	power := timesPower(1, n)
	grown := power*fraction + (power - 1)
	return withSign(grown/(grown+2), x)
}

// erf is formula 7.1.26 of Abramowitz and Stegun, whose error is 1.5e-7 before rounding, and near 0
// Taylor's series.
func erf(x float32) float32 {
	const small, saturated = 1.0 / 16, 4
	magnitude, square := abs(x), x*x
	if magnitude < small {
		return x * (2 / math.SqrtPi) * (1 - square*(1.0/3-square*(1.0/10)))
	}
	if magnitude > saturated {
		return withSign(1, x)
	}
	t := 1 / (1 + 0.3275911*magnitude)
	series := t * (0.254829592 + t*(-0.284496736+t*(1.421413741+t*(-1.453152027+t*1.061405429))))
	return withSign(1-series*exp(-square), x)
}

func gelu(x float32) float32 { return x * (0.5 + 0.5*erf(x*(1/math.Sqrt2))) }

// geluTanh uses (1 + tanh(u)) / 2 = sigmoid(2u).
func geluTanh(x float32) float32 {
	const slope = 2 * math.Sqrt2 / math.SqrtPi
	return x / (1 + exp(x*(-slope-slope*0.044715*x*x)))
}
