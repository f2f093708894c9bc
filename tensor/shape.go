package tensor

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Shape holds a tensor's dimensions, outermost first. It is empty at rank 0.
// A declared shape, such as that of a model's input, has -1 where the size is free.
type Shape []int

// Len returns the number of elements: 1 at rank 0, and 0 if any dimension is 0.
func (s Shape) Len() int {
	n := 1
	for _, dim := range s {
		n *= dim
	}
	return n
}

// Equal reports whether both shapes have the same dimensions.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// String formats the shape as "[1,3,640,640]".
func (s Shape) String() string {
	dims := make([]string, len(s))
	for i, dim := range s {
		dims[i] = strconv.Itoa(dim)
	}
	return "[" + strings.Join(dims, ",") + "]"
}

// maxBytes is past any machine's memory, and short of the size at which make panics.
const maxBytes = min(math.MaxInt, 1<<46)

// ByteLen returns the bytes in a tensor of this shape and type.
// It fails if a dimension is negative or the dimensions multiply to more than can be addressed.
func (s Shape) ByteLen(dtype DType) (int, error) {
	size := dtype.Size()
	if size == 0 {
		return 0, fmt.Errorf("%w: %v is not an element type", ErrDType, dtype)
	}
	empty := false
	for _, dim := range s {
		switch {
		case dim < 0:
			return 0, fmt.Errorf("%w: %s has a negative dimension", ErrShape, s.String())
		case dim == 0:
			empty = true
		case dim > maxBytes/size:
			return 0, fmt.Errorf("%w: %s is too large to address", ErrShape, s.String())
		default:
			size *= dim
		}
	}
	if empty {
		return 0, nil
	}
	return size, nil
}

// inferred returns the shape with a lone -1 replaced by the size that gives so many elements.
func (s Shape) inferred(elements int) (Shape, error) {
	free := slices.Index(s, -1)
	if free < 0 {
		return s, nil
	}
	dims := slices.Clone(s)
	dims[free] = 1
	step, err := dims.ByteLen(Uint8)
	if err != nil || step == 0 || elements%step != 0 {
		return nil, fmt.Errorf("%w: no one size for the -1 in %s gives %d elements", ErrShape, s.String(), elements)
	}
	dims[free] = elements / step
	return dims, nil
}
