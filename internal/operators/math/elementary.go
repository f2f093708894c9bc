package math

import (
	"math"
	"math/cmplx"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

var (
	absolute    = function{exact: math.Abs, activation: &abs, whole: func(x int64) int64 { return max(x, -x) }}
	square      = function{exact: func(x float64) float64 { return x * x }, vector: vectorSquare, exponent: 2, whole: func(x int64) int64 { return x * x }}
	squareRoot  = function{exact: math.Sqrt, activation: &sqrt}
	exponential = function{exact: math.Exp, activation: &exp}
	logarithm   = function{exact: math.Log, activation: &kernel.Activation{Kind: kernel.Log}}
)

func init() {
	for name, f := range map[string]func(float64) float64{
		"tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
	} {
		op.Register(defineFunction(name, op.Floats, function{exact: f}))
	}
	for name, f := range map[string]func(float64) float64{
		"expm1": math.Expm1, "log1p": math.Log1p, "log2": math.Log2, "log10": math.Log10,
	} {
		op.Register(defineFunction(name, op.Numbers, function{exact: f}))
	}
	magnitudes := absolute.routines().with(magnitude[complex64, float32](), magnitude[complex128, float64]())
	op.Register(
		defineFunction("exp", op.Numbers, exponential),
		defineFunction("log", op.Numbers, logarithm),
		defineFunction("sin", op.Floats, function{exact: math.Sin, activation: &kernel.Activation{Kind: kernel.Sin}}),
		defineFunction("cos", op.Floats, function{exact: math.Cos, activation: &kernel.Activation{Kind: kernel.Cos}}),
		defineFunction("sqrt", op.Floats, squareRoot),
		defineFunction("rsqrt", op.Floats, function{exact: func(x float64) float64 { return 1 / math.Sqrt(x) }, vector: vectorRsqrt, exponent: -0.5}),
		defineFunction("reciprocal", op.Floats, function{exact: func(x float64) float64 { return 1 / x }, vector: vectorReciprocal}),
		defineFunction("erf", op.Floats, function{exact: math.Erf, activation: &kernel.Activation{Kind: kernel.Erf}}),
		defineFunction("square", reals, square),
		defineFunction("sign", reals, function{exact: sign[float64], whole: sign[int64]}),
		defineFunction("floor", reals, function{exact: math.Floor, vector: floorLoop, whole: unchanged}),
		defineFunction("ceil", reals, function{exact: math.Ceil, vector: ceilLoop, whole: unchanged}),
		defineFunction("trunc", reals, function{exact: math.Trunc, whole: unchanged}),
		defineFamily("logit", logit),
		op.Definition{Name: "abs", Types: magnitudes.types(), Attach: func(a *op.Attacher) op.Operator {
			return &unary{pointwise: attachPointwise(a, magnitudes, "X"), activation: &abs}
		}},
		op.Definition{
			Name: "round", Types: reals,
			Limits:      "Ties go to even, as in Paddle 3, but away from zero in a graph that Paddle 2 or 1 wrote, as they did there.",
			Checkpoints: []op.Checkpoint{{Note: "added decimals"}},
			Attach:      func(a *op.Attacher) op.Operator { return attachFunction(a, rounding(a)) },
		},
	)
}

func unchanged(x int64) int64 { return x }

// sign keeps a zero or a NaN.
func sign[T int64 | float64](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return x
}

func floorLoop(_ *compute.Context, dst, x []float32) {
	for i, v := range x {
		dst[i] = float32(math.Floor(float64(v)))
	}
}

func ceilLoop(_ *compute.Context, dst, x []float32) {
	for i, v := range x {
		dst[i] = float32(math.Ceil(float64(v)))
	}
}

func magnitude[From complex64 | complex128, To op.Float]() *routine {
	return loopRoutine(func(dst []To, x []From) {
		for i, v := range x {
			dst[i] = To(cmplx.Abs(complex128(v)))
		}
	})
}

func rounding(a *op.Attacher) function {
	if a.Node().Version == 0 && !a.Has("decimals") {
		return function{exact: math.Round, activation: &kernel.Activation{Kind: kernel.RoundAway}, whole: unchanged}
	}
	decimals := a.Int("decimals", 0)
	if decimals == 0 {
		return function{exact: math.RoundToEven, activation: &kernel.Activation{Kind: kernel.RoundEven}, whole: unchanged}
	}
	up, down := math.Pow10(max(decimals, 0)), math.Pow10(max(-decimals, 0))
	return function{
		exact: func(x float64) float64 { return roundTo(x, up, down) },
		vector: func(_ *compute.Context, dst, x []float32) {
			for i, v := range x {
				dst[i] = roundTo(v, float32(up), float32(down))
			}
		},
		whole: unchanged,
	}
}

// roundTo rounds to a multiple of down/up. It scales in T, because that decides which are ties.
func roundTo[T op.Float](x, up, down T) T { return T(math.RoundToEven(float64(x*up/down))) / up * down }

func logit(a *op.Attacher) function {
	eps := a.Float("eps", 1e-6)
	return function{
		exact: func(x float64) float64 { return logOdds(x, eps) },
		vector: func(_ *compute.Context, dst, x []float32) {
			for i, v := range x {
				dst[i] = logOdds(v, eps)
			}
		},
	}
}

// logOdds rounds its bounds to T, as Paddle does: close to 1, that changes the result.
func logOdds[T op.Float](x T, eps float64) T {
	if eps != 0 {
		x = max(min(x, T(1-eps)), T(eps))
	}
	return T(math.Log(float64(x) / (1 - float64(x))))
}
