package onnx

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/tensor"
)

// number is an element of any type, as an integer and as a float, so that it is exact in one of them.
type number struct {
	Int   int64
	Float float64
}

func whole(n int64) number { return number{n, float64(n)} }

// fraction gives an Int that means nothing for a float beyond the range of one.
func fraction(f float64) number { return number{int64(f), f} }

// codec moves numbers from and to the elements of one type.
type codec struct {
	get func(data []byte) []number
	put func(data []byte, numbers []number)
}

var codecs = [...]codec{
	tensor.Bool: wholeCodec[uint8](), tensor.Int8: wholeCodec[int8](), tensor.Uint8: wholeCodec[uint8](),
	tensor.Int16: wholeCodec[int16](), tensor.Uint16: wholeCodec[uint16](),
	tensor.Int32: wholeCodec[int32](), tensor.Int64: wholeCodec[int64](),
	tensor.Float32: floatCodec[float32](), tensor.Float64: floatCodec[float64](),
}

func wholeCodec[T int8 | uint8 | int16 | uint16 | int32 | int64]() codec {
	return codecOf(func(v T) number { return whole(int64(v)) }, func(n number) T { return T(n.Int) })
}

func floatCodec[T float32 | float64]() codec {
	return codecOf(func(v T) number { return fraction(float64(v)) }, func(n number) T { return T(n.Float) })
}

func codecOf[T any](from func(T) number, to func(number) T) codec {
	return codec{
		get: func(data []byte) []number { return mapped(memory.As[T](data), from) },
		put: func(data []byte, numbers []number) { copy(memory.As[T](data), mapped(numbers, to)) },
	}
}

func mapped[From, To any](list []From, f func(From) To) []To {
	results := make([]To, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}

// constant makes a constant of numbers. Without a shape it has rank 0.
func (b *builder) constant(dtype tensor.DType, numbers []number, shape ...int) value {
	b.need(dtype != 0, "a type")
	held, err := tensor.Zeros(dtype, shape...)
	b.check(err == nil && held.Len() == len(numbers), "a constant does not fit its shape")
	codecs[dtype].put(held.Bytes(), numbers)
	v := b.fresh(dtype, append([]int{}, shape...))
	v.Const = held
	return v
}

// like returns a scalar of x's type.
func (b *builder) like(x value, n float64) value {
	return b.constant(x.DType, []number{fraction(n)})
}

// index returns an int64 scalar.
func (b *builder) index(i int64) value { return b.constant(tensor.Int64, []number{whole(i)}) }

// vector returns a list as a tensor.
func (b *builder) vector(l list) value {
	if !l.isFixed() {
		return l.tensor
	}
	return b.constant(tensor.Int64, mapped(l.ints, whole), len(l.ints))
}

// numbersOf returns the elements of a small constant.
func numbersOf(v value) ([]number, bool) {
	if v == nil || v.Const == nil || v.Const.Len() > smallTensor {
		return nil, false
	}
	return codecs[v.DType].get(v.Const.Bytes()), true
}

// numberOf returns the element of a constant that has only one.
func numberOf(v value) (number, bool) {
	if v == nil || v.Const == nil || v.Const.Len() != 1 {
		return number{}, false
	}
	return codecs[v.DType].get(v.Const.Bytes())[0], true
}

func intsOf(v value) ([]int64, bool) {
	numbers, ok := numbersOf(v)
	return mapped(numbers, func(n number) int64 { return n.Int }), ok
}

func isFloat(dtype tensor.DType) bool { return dtype == tensor.Float32 || dtype == tensor.Float64 }
