package op

import (
	"math"

	"github.com/tholepin/thole/tensor"
)

// Number is a scalar of any element type. It keeps integers exact, which a float64 would not.
type Number struct {
	// Int is the value truncated towards zero and saturated; 0 for NaN.
	Int int64
	// Float is the value's real part and Imag its imaginary part.
	Float, Imag float64
}

// IntNumber returns v as a Number.
func IntNumber(v int64) Number { return Number{Int: v, Float: float64(v)} }

// FloatNumber returns v as a Number.
func FloatNumber(v float64) Number {
	n := Number{Float: v}
	switch {
	case v >= math.MaxInt64:
		n.Int = math.MaxInt64
	case v <= math.MinInt64:
		n.Int = math.MinInt64
	case !math.IsNaN(v):
		n.Int = int64(v)
	}
	return n
}

// ComplexNumber returns v as a Number.
func ComplexNumber(v complex128) Number {
	n := FloatNumber(real(v))
	n.Imag = imag(v)
	return n
}

// BoolNumber returns 1 for true and 0 for false.
func BoolNumber(v bool) Number {
	if v {
		return IntNumber(1)
	}
	return IntNumber(0)
}

// Index returns the value as an int. It saturates, so "to the end" keeps its sense on 32 bits.
func (n Number) Index() int { return int(max(min(n.Int, math.MaxInt), math.MinInt)) }

// Bool reports whether the value is not zero.
func (n Number) Bool() bool { return n.Float != 0 || n.Imag != 0 }

// At returns element i. It is for parameters and counters, and too slow for a loop over data.
func (t *Tensor) At(i int) Number {
	switch t.DType {
	case tensor.Bool:
		return BoolNumber(t.Data[i] != 0)
	case tensor.Int8:
		return IntNumber(int64(Data[int8](t)[i]))
	case tensor.Uint8:
		return IntNumber(int64(t.Data[i]))
	case tensor.Int16:
		return IntNumber(int64(Data[int16](t)[i]))
	case tensor.Uint16:
		return IntNumber(int64(Data[uint16](t)[i]))
	case tensor.Int32:
		return IntNumber(int64(Data[int32](t)[i]))
	case tensor.Int64:
		return IntNumber(Data[int64](t)[i])
	case tensor.Float32:
		return FloatNumber(float64(Data[float32](t)[i]))
	case tensor.Float64:
		return FloatNumber(Data[float64](t)[i])
	case tensor.Complex64:
		return ComplexNumber(complex128(Data[complex64](t)[i]))
	default:
		return ComplexNumber(Data[complex128](t)[i])
	}
}

// Store sets element i to n, converted as a C cast would.
func (t *Tensor) Store(i int, n Number) {
	switch t.DType {
	case tensor.Bool:
		Data[bool](t)[i] = n.Bool()
	case tensor.Int8, tensor.Uint8:
		t.Data[i] = uint8(n.Int)
	case tensor.Int16, tensor.Uint16:
		Data[int16](t)[i] = int16(n.Int)
	case tensor.Int32:
		Data[int32](t)[i] = int32(n.Int)
	case tensor.Int64:
		Data[int64](t)[i] = n.Int
	case tensor.Float32:
		Data[float32](t)[i] = float32(n.Float)
	case tensor.Float64:
		Data[float64](t)[i] = n.Float
	case tensor.Complex64:
		Data[complex64](t)[i] = complex(float32(n.Float), float32(n.Imag))
	default:
		Data[complex128](t)[i] = complex(n.Float, n.Imag)
	}
}

// Scalar returns the only element of t, whatever its rank.
func (t *Tensor) Scalar() (Number, error) {
	switch {
	case t.List || t.Len() != 1:
		return Number{}, ShapeErrorf("want a single value, got %s", t.String())
	case !t.Known():
		return Number{}, ErrNeedsData
	}
	return t.At(0), nil
}

// mostInts bounds a list, which grows outside any count of memory.
const mostInts = 1 << 20

// Ints appends t's elements to dst.
func (t *Tensor) Ints(dst []int) ([]int, error) {
	if !t.Known() {
		return nil, ErrNeedsData
	}
	if len(dst)+t.Len() > mostInts {
		return nil, ShapeErrorf("%s is too long for a list of sizes or axes", t.String())
	}
	for i := range t.Len() {
		dst = append(dst, t.At(i).Index())
	}
	return dst, nil
}

// Convert stores element i of from, which like t is of integers or floats. It returns that element, and whether
// nothing of it was lost but a float's precision.
func (t *Tensor) Convert(i int, from *Tensor) (was Number, fits bool) {
	isFloat := func(t *Tensor) bool { return t.DType == tensor.Float32 || t.DType == tensor.Float64 }
	was = from.At(i)
	t.Store(i, was)
	is := t.At(i)
	if isFloat(t) {
		return was, math.IsInf(is.Float, 0) == math.IsInf(was.Float, 0)
	}
	return was, is == was && (!isFloat(from) || was.Float < 1<<63) // Some CPUs turn 2^63 into the integer below it.
}
