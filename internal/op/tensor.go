package op

import (
	"fmt"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// Tensor is a tensor as operators see it: dense and row-major, with a header that Infer fills in.
type Tensor struct {
	DType tensor.DType
	Shape tensor.Shape
	// LoD may be shared between tensors, and is never changed in place.
	LoD tensor.LoD
	// Data is nil during Infer, unless the elements are already known.
	Data []byte

	// Spent marks a constant that only the operator being prepared reads. Prepare may reuse its
	// memory if it releases it.
	Spent bool

	// List marks a tensor array, which has Items in place of a shape and data. Only operators that
	// are value-dependent write one. Items own their memory and are never changed in place.
	List  bool
	Items []*Tensor
	// ItemBytes is the memory that the items take.
	ItemBytes int64
}

// Of returns the header of t.
func Of(t *tensor.Tensor) Tensor {
	return Tensor{DType: t.DType(), Shape: t.Shape(), LoD: t.LoD(), Data: t.Bytes()}
}

// Export returns t as a public tensor that shares its elements.
func (t *Tensor) Export() (*tensor.Tensor, error) {
	if t.List {
		return nil, TypeErrorf("a tensor array cannot be an output")
	}
	result, err := tensor.FromBytes(t.DType, t.Data, t.Shape...)
	if err != nil || len(t.LoD) == 0 {
		return result, err
	}
	return WithLoD(result, t.LoD), nil
}

// WithLoD returns a tensor that shares t's elements and has lod, whether or not that fits its rows.
func WithLoD(t *tensor.Tensor, lod tensor.LoD) *tensor.Tensor {
	ragged, _ := access.WithAnyLoD(t, lod).(*tensor.Tensor)
	return ragged
}

// Data views t's elements as T, which is its element type or any other of the same size.
func Data[T any](t *Tensor) []T { return memory.As[T](t.Data) }

// Float32s is Data for the tuned type. It is nil for an absent tensor.
func (t *Tensor) Float32s() []float32 {
	if t == nil {
		return nil
	}
	return memory.As[float32](t.Data)
}

// Len returns the number of elements.
func (t *Tensor) Len() int { return t.Shape.Len() }

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return len(t.Shape) }

// Known reports whether the elements can be read.
func (t *Tensor) Known() bool { return t.Data != nil || t.Len() == 0 }

// Set gives t a type and its own copy of a shape, and no LoD.
func (t *Tensor) Set(dtype tensor.DType, shape ...int) {
	t.DType, t.Shape, t.LoD = dtype, append(t.Shape[:0], shape...), nil
}

// SetLike gives t the type, shape and LoD of model.
func (t *Tensor) SetLike(model *Tensor) {
	t.Set(model.DType, model.Shape...)
	t.LoD = model.LoD
}

// Allocate is Set, and also gives t zeroed memory of its own, within the request's limit.
func (t *Tensor) Allocate(c *compute.Context, dtype tensor.DType, shape ...int) error {
	t.Set(dtype, shape...)
	return t.allocate(c)
}

func (t *Tensor) allocate(c *compute.Context) error {
	size, err := t.ByteLen()
	if err == nil {
		err = c.Claim(int64(size))
	}
	if err == nil {
		t.Data = memory.New(size)
	}
	return err
}

// ByteLen returns the bytes that the elements take, or an error if the header is not a valid one.
func (t *Tensor) ByteLen() (int, error) {
	if err := CheckRank(t.Rank(), MaxRank); err != nil {
		return 0, err
	}
	return t.Shape.ByteLen(t.DType)
}

// Bytes returns the memory behind a valid header: that of the elements, or of an array's items.
// It is 0 for an absent tensor.
func (t *Tensor) Bytes() int64 {
	switch {
	case t == nil:
		return 0
	case t.List:
		return t.ItemBytes
	}
	return int64(t.Len() * t.DType.Size())
}

// CheckSize fails if t alone is above a limit on memory.
func (t *Tensor) CheckSize(most int64) error {
	if t.Bytes() > most {
		return limit.Errorf("%s takes %s of memory, and the limit is %s", t.String(), limit.Bytes(t.Bytes()), limit.Bytes(most))
	}
	return nil
}

// Clone returns a tensor that shares nothing that can change with t.
func (t *Tensor) Clone() *Tensor {
	clone := &Tensor{List: t.List, Items: t.Items, ItemBytes: t.ItemBytes, Data: memory.Clone(t.Data)}
	clone.SetLike(t)
	return clone
}

// Around returns the number of elements before axis, along it, and after it.
// All three are 1 at rank 0.
func (t *Tensor) Around(axis int) (outer, length, inner int) {
	if t.Rank() == 0 {
		return 1, 1, 1
	}
	return t.Shape[:axis].Len(), t.Shape[axis], t.Shape[axis+1:].Len()
}

func (t *Tensor) String() string {
	if t.List {
		return fmt.Sprintf("array of %d tensors", len(t.Items))
	}
	return t.DType.String() + t.Shape.String()
}
