// Package generic helps operators that are written once for several element types.
package generic

import (
	"github.com/tholepin/thole/internal/op"
)

// Data is op.Data for a tensor that may be absent.
func Data[T any](t *op.Tensor) []T {
	if t == nil {
		return nil
	}
	return op.Data[T](t)
}

// Float32s returns data if it is float32, so that a kernel can take it, and otherwise nil.
func Float32s[T any](data []T) []float32 {
	narrow, _ := any(data).([]float32)
	return narrow
}
