package backends_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tholepin/thole/internal/kernel"
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func activate(a kernel.Activation, x float64) float64 {
	alpha, beta := float64(a.Alpha), float64(a.Beta)
	switch a.Kind {
	case kernel.Identity:
		return x
	case kernel.Clamp:
		return min(max(x, alpha), beta)
	case kernel.HardSigmoid:
		return min(max(alpha*x+beta, 0), 1)
	case kernel.HardSwish:
		return x * min(max(alpha*x+beta, 0), 1)
	case kernel.LeakyReLU:
		if x > 0 {
			return x
		}
		return alpha * x
	case kernel.Affine:
		return alpha*x + beta
	case kernel.Sigmoid:
		return logistic(x)
	case kernel.Swish:
		return x * logistic(alpha*x)
	case kernel.Tanh:
		return math.Tanh(x)
	case kernel.GELU:
		return x * math.Erfc(-x/math.Sqrt2) / 2
	case kernel.GELUTanh:
		return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
	case kernel.Erf:
		return math.Erf(x)
	case kernel.Exp:
		return math.Exp(x)
	case kernel.Sqrt:
		return math.Sqrt(x)
	case kernel.Log:
		return math.Log(x)
	case kernel.Sin:
		return math.Sin(x)
	case kernel.Cos:
		return math.Cos(x)
	case kernel.Abs:
		return math.Abs(x)
	case kernel.RoundEven:
		return math.RoundToEven(x)
	case kernel.RoundAway:
		return math.Round(x)
	case kernel.GridAway:
		return min(max(math.Round(float64(float32(x*alpha))), float64(a.Low)), float64(a.High)) * beta
	case kernel.GridEven:
		return min(max(math.RoundToEven(float64(float32(x/alpha))), float64(a.Low)), float64(a.High)) * beta
	}
	panic("this activation has no reference")
}

var exactKinds = []kernel.ActivationKind{
	kernel.Identity, kernel.Sqrt, kernel.Abs, kernel.RoundEven, kernel.RoundAway, kernel.GridAway, kernel.GridEven,
}

// through carries an estimate's slack through an activation, and adds the activation's own.
func (e estimate) through(a kernel.Activation) estimate {
	result := near(activate(a, e.value))
	switch {
	case math.IsNaN(e.value):
		return e
	case math.IsInf(e.value, 0) && math.IsNaN(result.value) && a.Kind != kernel.Sqrt && a.Kind < kernel.Log:
		return estimate{slack: math.Inf(1)} // The formula multiplies infinity by 0.
	case e.slack == 0 && slices.Contains(exactKinds, a.Kind):
		return estimate{value: result.value}
	}
	for _, x := range []float64{e.value - e.slack, e.value + e.slack} {
		y := activate(a, x)
		if math.IsNaN(y) != math.IsNaN(result.value) {
			return estimate{slack: math.Inf(1)}
		}
		if y != result.value {
			result.slack += math.Abs(y - result.value)
		}
	}
	return result
}

// finished applies an epilogue to a sum.
func (e estimate) finished(epilogue *kernel.Epilogue, column, offset int) estimate {
	if len(epilogue.Bias) > 0 {
		e.add(float64(epilogue.Bias[column]))
	}
	if len(epilogue.Residual) > 0 {
		e.add(float64(epilogue.Residual[offset]))
	}
	e = e.through(epilogue.Activation)
	if len(epilogue.Scale) > 0 {
		product := e.times(float64(epilogue.Scale[column]))
		e = estimate{slack: product.slack}
		e.add(product.value)
		e.add(float64(epilogue.Shift[column]))
	}
	return e
}

// activations has every kind, with the parameters that models use and some that they do not.
var activations = func() []kernel.Activation {
	all := []kernel.Activation{
		kernel.ReLU(),
		{Kind: kernel.Clamp, Beta: 6},
		{Kind: kernel.Clamp, Alpha: -inf, Beta: 0.25},
		{Kind: kernel.HardSigmoid, Alpha: 0.2, Beta: 0.5},
		{Kind: kernel.HardSwish, Alpha: 1.0 / 6, Beta: 0.5},
		{Kind: kernel.LeakyReLU, Alpha: 0.1},
		{Kind: kernel.LeakyReLU, Alpha: 1.5},
		{Kind: kernel.Swish, Alpha: 1},
		{Kind: kernel.Swish, Alpha: 1.702},
		{Kind: kernel.GridAway, Alpha: 127 / 6.3, Beta: 6.3 / 127, Low: -127, High: 127},
		{Kind: kernel.GridEven, Alpha: 0.0235, Beta: 0.0235, Low: -37, High: 218},
	}
	for kind := range kernel.ActivationKinds {
		all = append(all, kernel.Activation{Kind: kind, Alpha: -0.5, Beta: 0.75, Low: -3, High: 5})
	}
	return all
}()

// epilogue draws each part independently, for an output with the given cells.
func (tr *trial) epilogue(cols int, offsets []int) (e kernel.Epilogue) {
	if tr.oneIn(2) {
		e.Bias = tr.input(dense(cols))
	}
	if tr.oneIn(3) {
		e.Residual = tr.input(offsets)
	}
	if !tr.oneIn(3) {
		e.Activation = pick(tr, activations...)
	}
	if tr.oneIn(3) {
		special := tr.special
		tr.special = false // An infinite scale would turn the slack about 0 into NaN.
		e.Scale, e.Shift = tr.input(dense(cols)), tr.input(dense(cols))
		tr.special = special
	}
	return e
}

func (tr *trial) TestApply() {
	test := func(rows, cols int) {
		tr.special = tr.oneIn(4)
		a := kernel.Apply{Rows: rows, Cols: cols, DstRow: tr.stride(cols), SrcRow: tr.stride(cols)}
		offsets := matrix(rows, cols, a.DstRow)
		a.Dst, a.Src = tr.output(offsets), tr.input(matrix(rows, cols, a.SrcRow))
		a.Epilogue = tr.epilogue(cols, offsets)
		var want []estimate
		for i, offset := range offsets {
			want = append(want, exactly(a.Src[i/cols*a.SrcRow+i%cols]).finished(&a.Epilogue, i%cols, offset))
		}
		call(tr, tr.Apply, a)
		tr.expect(a.Dst, offsets, want)

		// The pieces work in place, on the sums or on the residual.
		pieces, onResidual := tr.output(offsets), len(a.Epilogue.Residual) > 0 && tr.oneIn(2)
		for i, offset := range offsets {
			if pieces[offset] = a.Src[i/cols*a.SrcRow+i%cols]; onResidual {
				pieces[offset] = a.Epilogue.Residual[offset]
			}
		}
		tr.cut(cols, func(lo, hi int) {
			part := a
			part.Dst, part.Src, part.Cols, part.Epilogue = pieces[lo:], a.Src[lo:], hi-lo, a.Epilogue.From(lo, lo)
			if onResidual {
				part.Epilogue.Residual = part.Dst
			} else {
				part.Src, part.SrcRow = part.Dst, part.DstRow
			}
			call(tr, tr.Apply, part)
		})
		tr.expectSame(a.Dst, pieces)
	}
	tr.grid(8, 70, test)
	for range 10 {
		tr.try(func() { test(2, tr.between(1000, 3000)) })
	}
}

// sweep samples every binade, the range where the functions bend, and the points where they break.
func sweep() []float32 {
	step := 1
	if testing.Short() {
		step = 9
	}
	var points []float32
	for bits := uint32(0); bits < math.Float32bits(inf); bits += 99_991 * uint32(step) {
		points = append(points, math.Float32frombits(bits))
	}
	for i := 0; i < 12<<10; i += step {
		points = append(points, float32(i)/1021, float32(i)/113)
	}
	for _, x := range []float32{0, 0.5, 1.5, 2.5, 1<<22 + 0.5, 1 << 17, 1 << 23, 1 << 24, 1 << 31, 87.33654, 88.72283, math.MaxFloat32} {
		points = append(points, math.Nextafter32(x, 0), x, math.Nextafter32(x, inf))
	}
	for _, x := range points {
		points = append(points, -x)
	}
	return append(points, nan, -nan)
}

func TestActivationsStayWithinTheirBounds(t *testing.T) {
	points := sweep()
	got := make([]float32, len(points))
	for _, activation := range activations {
		want := make([]estimate, len(points))
		for i, x := range points {
			want[i] = exactly(x).through(activation)
		}
		for _, table := range kernel.Usable() {
			table.Activate(got, points, activation)
			for i, x := range points {
				if !want[i].admits(got[i]) {
					t.Errorf("%s: %+v of %v is %v, want %v within %.3g", table.Name, activation, x, got[i], want[i].value, want[i].slack)
					break
				}
			}
		}
	}
}
