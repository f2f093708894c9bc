package kernel

import "math"

// ActivationKind selects a function of one float32. A NaN gives a NaN. Each is within
// 1e-6 + 1e-5*|result| of the exact value.
type ActivationKind int32

// The activations, in terms of Activation's Alpha and Beta. The values are shared with C.
const (
	Identity    ActivationKind = iota
	Clamp                      // min(max(x, Alpha), Beta)
	HardSigmoid                // clamp(Alpha*x + Beta, 0, 1)
	HardSwish                  // x * clamp(Alpha*x + Beta, 0, 1)
	LeakyReLU                  // x if x > 0, else Alpha*x
	Affine                     // Alpha*x + Beta
	Sigmoid                    // 1 / (1 + exp(-x))
	Swish                      // x / (1 + exp(-Alpha*x))
	Tanh                       // tanh(x)
	GELU                       // x * (1 + erf(x/sqrt(2))) / 2
	GELUTanh                   // x * (1 + tanh(sqrt(2/pi) * (x + 0.044715*x^3))) / 2
	Erf                        // erf(x)
	Exp                        // exp(x); a result below the least normal float32 may be 0
	Sqrt                       // sqrt(x)
	Abs                        // |x|
	RoundEven                  // the nearest integer, ties to even
	RoundAway                  // the nearest integer, ties away from zero
	GridAway                   // clamp(RoundAway(x*Alpha), Low, High) * Beta, as PaddleSlim quantises
	GridEven                   // clamp(RoundEven(x/Alpha), Low, High) * Beta, as ONNX does
	Log                        // the natural logarithm
	Sin                        // sin(x), however large x is
	Cos                        // cos(x), likewise

	// ActivationKinds is the number of kinds.
	ActivationKinds
)

// Activation is a function of one float32. The zero value is the identity.
type Activation struct {
	Kind        ActivationKind
	Alpha, Beta float32
	// Low and High are a grid's outermost levels, less any zero point. A grid rounds each of its
	// operations to float32, so its results are the same on every backend.
	Low, High int16
}

// ReLU returns the activation max(x, 0).
func ReLU() Activation { return Activation{Kind: Clamp, Beta: float32(math.Inf(1))} }

// Cheap reports whether producers apply the activation in registers. The others take a second
// pass over the output while it is still in the cache.
func (a Activation) Cheap() bool { return a.Kind == Identity || a.Kind == Clamp || a.Kind == HardSwish }

// Epilogue is what happens to a sum before it is stored:
//
//	Activation(sum + Bias[column] + Residual[...]) * Scale[column] + Shift[column]
//
// Empty slices are left out; Scale and Shift come together. Residual is laid out like the output.
type Epilogue struct {
	Bias, Residual []float32
	Activation     Activation
	Scale, Shift   []float32
}

// From returns the epilogue of the part of the output that starts at the given column, and at the
// given offset in the output's memory.
func (e Epilogue) From(column, offset int) Epilogue {
	if len(e.Bias) > 0 {
		e.Bias = e.Bias[column:]
	}
	if len(e.Residual) > 0 {
		e.Residual = e.Residual[offset:]
	}
	if len(e.Scale) > 0 {
		e.Scale, e.Shift = e.Scale[column:], e.Shift[column:]
	}
	return e
}

func (e *Epilogue) check(cols int, axes ...axis) {
	require(e.Activation.Kind >= 0 && e.Activation.Kind < ActivationKinds, "unknown activation")
	require((len(e.Scale) == 0) == (len(e.Shift) == 0), "Scale and Shift come together")
	needOptional("Bias", e.Bias, cols)
	needOptional("Scale", e.Scale, cols)
	needOptional("Shift", e.Shift, cols)
	if len(e.Residual) > 0 {
		need("Residual", len(e.Residual), cols, axes...)
	}
}

// splitCostly moves an activation that is not cheap, and what follows it, out of e.
func (e *Epilogue) splitCostly() (second Epilogue, ok bool) {
	if e.Activation.Cheap() {
		return second, false
	}
	second = Epilogue{Activation: e.Activation, Scale: e.Scale, Shift: e.Shift}
	e.Activation, e.Scale, e.Shift = Activation{}, nil, nil
	return second, true
}

// Apply runs an epilogue, with any activation, over a matrix: Src holds the sums.
// Dst may be Src or Residual.
type Apply struct {
	Dst, Src       []float32
	Rows, Cols     int
	DstRow, SrcRow int
	Epilogue       Epilogue
}

// Apply runs the kernel.
func (t *Table) Apply(a Apply) {
	if a.Rows == 0 || a.Cols == 0 {
		return
	}
	need("Apply.Dst", len(a.Dst), a.Cols, axis{a.Rows, a.DstRow})
	need("Apply.Src", len(a.Src), a.Cols, axis{a.Rows, a.SrcRow})
	a.Epilogue.check(a.Cols, axis{a.Rows, a.DstRow})
	if a.DstRow == a.Cols && a.SrcRow == a.Cols && len(a.Epilogue.Bias) == 0 && len(a.Epilogue.Scale) == 0 {
		a.Rows, a.Cols = 1, a.Rows*a.Cols
	}
	t.Funcs.Apply(a)
}

// Activate sets dst[i] to activation(src[i]) for all of src. dst may be src.
func (t *Table) Activate(dst, src []float32, activation Activation) {
	t.Apply(Apply{Dst: dst, Src: src, Rows: 1, Cols: len(src), Epilogue: Epilogue{Activation: activation}})
}
