package purego

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

// passLength bounds the elements that go through an epilogue's passes together, so that they stay
// in the first-level cache.
const passLength = 1024

func Apply(a kernel.Apply) {
	for i := range a.Rows {
		for column := 0; column < a.Cols; column += passLength {
			n := min(passLength, a.Cols-column)
			offset := i*a.DstRow + column
			finish(a.Dst[offset:][:n], a.Src[i*a.SrcRow+column:][:n], &a.Epilogue, column, offset)
		}
	}
}

// finishInPlace runs an epilogue over the row of sums at the given offset in the output.
func finishInPlace(output []float32, offset, cols int, e *kernel.Epilogue) {
	row := output[offset:][:cols]
	finish(row, row, e, 0, offset)
}

// finish runs an epilogue over sums that belong at the given column, and at the given offset in the
// output. dst may be sums or its part of the residual.
func finish(dst, sums []float32, e *kernel.Epilogue, column, offset int) {
	sums = sums[:len(dst)]
	switch {
	case len(e.Bias) > 0 && len(e.Residual) > 0:
		bias, residual := e.Bias[column:][:len(dst)], e.Residual[offset:][:len(dst)]
		for j := range dst {
			dst[j] = sums[j] + bias[j] + residual[j]
		}
		sums = dst
	case len(e.Bias) > 0:
		add(dst, sums, e.Bias[column:])
		sums = dst
	case len(e.Residual) > 0:
		add(dst, sums, e.Residual[offset:])
		sums = dst
	}
	if e.Activation.Kind <= kernel.LeakyReLU {
		activatePiecewise(dst, sums, e.Activation)
	} else {
		activateCostly(dst, sums, e.Activation)
	}
	if len(e.Scale) > 0 {
		scale, shift := e.Scale[column:][:len(dst)], e.Shift[column:][:len(dst)]
		for j := range dst {
			dst[j] = dst[j]*scale[j] + shift[j]
		}
	}
}

func add(dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	for j := range dst {
		dst[j] = a[j] + b[j]
	}
}

// activatePiecewise does not branch on the data, whose signs no CPU can predict.
func activatePiecewise(dst, src []float32, a kernel.Activation) {
	alpha, beta := a.Alpha, a.Beta
	dst = dst[:len(src)]
	switch a.Kind {
	case kernel.Clamp:
		for j, x := range src {
			dst[j] = min(max(x, alpha), beta)
		}
	case kernel.HardSigmoid:
		for j, x := range src {
			dst[j] = min(max(alpha*x+beta, 0), 1)
		}
	case kernel.HardSwish:
		for j, x := range src {
			dst[j] = x * min(max(alpha*x+beta, 0), 1)
		}
	case kernel.LeakyReLU:
		for j, x := range src {
			dst[j] = choose(x > 0, x, alpha*x)
		}
	default:
		if &dst[0] != &src[0] {
			copy(dst, src)
		}
	}
}

func activateCostly(dst, src []float32, a kernel.Activation) {
	alpha, beta := a.Alpha, a.Beta
	dst = dst[:len(src)]
	switch a.Kind {
	case kernel.Affine:
		for j, x := range src {
			dst[j] = alpha*x + beta
		}
	case kernel.Swish:
		for j, x := range src {
			dst[j] = x / (1 + exp(-alpha*x))
		}
	case kernel.Sigmoid:
		each(dst, src, sigmoid)
	case kernel.Tanh:
		each(dst, src, tanh)
	case kernel.GELU:
		each(dst, src, gelu)
	case kernel.GELUTanh:
		each(dst, src, geluTanh)
	case kernel.Erf:
		each(dst, src, erf)
	case kernel.Exp:
		each(dst, src, exp)
	case kernel.Sqrt:
		each(dst, src, func(x float32) float32 { return float32(math.Sqrt(float64(x))) })
	case kernel.Log:
		each(dst, src, func(x float32) float32 { return float32(math.Log(float64(x))) })
	case kernel.Sin:
		each(dst, src, func(x float32) float32 { return float32(math.Sin(float64(x))) })
	case kernel.Cos:
		each(dst, src, func(x float32) float32 { return float32(math.Cos(float64(x))) })
	case kernel.Abs:
		each(dst, src, abs)
	case kernel.RoundEven:
		each(dst, src, roundEven)
	case kernel.RoundAway:
		each(dst, src, roundAway)
	case kernel.GridAway:
		for j, x := range src {
			dst[j] = min(max(roundAway(x*alpha), float32(a.Low)), float32(a.High)) * beta
		}
	case kernel.GridEven:
		for j, x := range src {
			dst[j] = min(max(roundEven(x/alpha), float32(a.Low)), float32(a.High)) * beta
		}
	}
}

// each is inlined, and its function with it.
func each(dst, src []float32, f func(float32) float32) {
	for j, x := range src {
		dst[j] = f(x)
	}
}
