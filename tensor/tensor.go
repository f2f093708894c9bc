// Package tensor holds the dense, row-major arrays that Thole's models and operators take and
// return, and reads and writes them as NumPy's .npy files.
package tensor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/memory"
)

// The kinds of error in this package, for [errors.Is].
var (
	ErrDType = errors.New("wrong element type")
	ErrShape = errors.New("wrong shape")
	ErrLoD   = errors.New("wrong LoD")
)

// Tensor is a dense, row-major array. Its type, shape and LoD never change; its elements may.
type Tensor struct {
	dtype DType
	shape Shape
	lod   LoD
	data  []byte
}

// New wraps data, without copying it, as a tensor of the given shape.
// With no dimensions the tensor has rank 0 and one element. One size may be -1, and follows from the others.
func New[T Element](data []T, shape ...int) (*Tensor, error) {
	dims, err := Shape(shape).inferred(len(data))
	if err != nil {
		return nil, err
	}
	return FromBytes(DTypeOf[T](), memory.Bytes(data), dims...)
}

// FromBytes wraps data, without copying it, as elements of dtype in the machine's byte order.
// The first byte must be aligned for that type.
func FromBytes(dtype DType, data []byte, shape ...int) (*Tensor, error) {
	dims := slices.Clone(Shape(shape))
	size, err := dims.ByteLen(dtype)
	switch {
	case err != nil:
		return nil, err
	case len(data)%dtype.Size() != 0:
		return nil, fmt.Errorf("%w: %d bytes are not a whole number of %v elements", ErrDType, len(data), dtype)
	case len(data) != size && len(dims) == 0:
		return nil, fmt.Errorf("%w: no shape is given for the %d elements", ErrShape, len(data)/dtype.Size())
	case len(data) != size:
		return nil, fmt.Errorf("%w: %v needs %d elements, got %d", ErrShape, dims, dims.Len(), len(data)/dtype.Size())
	case !memory.Aligned(data, alignment(dtype)):
		return nil, fmt.Errorf("%w: the data is not aligned for %v", ErrDType, dtype)
	}
	return &Tensor{dtype: dtype, shape: dims, data: data[:size:size]}, nil
}

func alignment(dtype DType) int {
	if dtype == Complex64 {
		return Float32.Size()
	}
	return min(dtype.Size(), memory.WordSize)
}

// Zeros returns a new tensor whose elements are all zero.
func Zeros(dtype DType, shape ...int) (*Tensor, error) {
	dims := slices.Clone(Shape(shape))
	size, err := dims.ByteLen(dtype)
	if err != nil {
		return nil, err
	}
	return &Tensor{dtype: dtype, shape: dims, data: memory.New(size)}, nil
}

// Data returns t's elements in row-major order, not a copy. It fails if they are not of type T.
func Data[T Element](t *Tensor) ([]T, error) {
	if t == nil {
		return nil, fmt.Errorf("%w: the tensor is nil, want %v", ErrDType, DTypeOf[T]())
	}
	if want := DTypeOf[T](); t.dtype != want {
		return nil, fmt.Errorf("%w: the tensor holds %v, not %v", ErrDType, t.dtype, want)
	}
	return memory.As[T](t.data), nil
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns the dimensions. The caller must not change them.
func (t *Tensor) Shape() Shape { return slices.Clip(t.shape) }

// Len returns the number of elements.
func (t *Tensor) Len() int { return t.shape.Len() }

// LoD returns the division of axis 0 into sequences, or nil. The caller must not change it.
func (t *Tensor) LoD() LoD { return t.lod }

// Bytes returns the memory that holds the elements, not a copy.
func (t *Tensor) Bytes() []byte { return t.data }

// WithLoD returns a tensor that shares t's elements and has the given LoD.
func (t *Tensor) WithLoD(lod LoD) (*Tensor, error) {
	if err := lod.check(t.shape); err != nil {
		return nil, err
	}
	return t.withLoD(lod), nil
}

func (t *Tensor) withLoD(lod LoD) *Tensor {
	return &Tensor{dtype: t.dtype, shape: t.shape, lod: lod.Clone(), data: t.data}
}

func init() {
	access.WithAnyLoD = func(t any, lod [][]int) any { return t.(*Tensor).withLoD(lod) }
}

// Reshape returns a tensor that shares t's elements, with the given shape and no LoD.
// Every dimension must be given: -1 is an error.
func (t *Tensor) Reshape(shape ...int) (*Tensor, error) {
	return FromBytes(t.dtype, t.data, shape...)
}

// Clone returns a copy that shares no elements with t.
func (t *Tensor) Clone() *Tensor {
	clone := *t
	clone.data = memory.Clone(t.data)
	return &clone
}

// String describes the tensor without its elements, as "float32[1,3,640,640]".
func (t *Tensor) String() string { return t.dtype.String() + t.shape.String() }
