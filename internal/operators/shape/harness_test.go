package shape_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/shape"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

type (
	attrs = optest.Attrs
	slots = optest.In
	call  = optest.Call
)

func onX(name string, x *op.Tensor, attrs attrs) call {
	return call{Name: name, In: slots{"X": {x}}, Attrs: attrs}
}

func several(name string, attrs attrs, outputs int, x ...*op.Tensor) call {
	slot := "Out"
	if name == "stack" || name == "unstack" {
		slot = "Y"
	}
	return call{Name: name, In: slots{"X": x}, Attrs: attrs, Out: slices.Repeat([]string{slot}, outputs)}
}

// run infers and runs the node, even if it is a view, into memory that holds rubbish.
func run(t *testing.T, c *compute.Context, node *op.Node, in []*op.Tensor) []*op.Tensor {
	t.Helper()
	out := optest.Headers(node)
	require.NoError(t, node.Infer(in, out))
	for _, y := range out {
		y.Data = memory.Clone(bytes.Repeat([]byte{0xA5}, y.Len()*y.DType.Size()))
	}
	if !op.AllEmpty(out) {
		require.NoError(t, node.Run(c, in, out))
	}
	return out
}

func requireSame(t *testing.T, want, got *op.Tensor, context ...any) {
	t.Helper()
	require.Equal(t, want.String(), got.String(), context...)
	require.True(t, bytes.Equal(want.Data, got.Data), context...)
}

// generate returns the tensor whose every element is given by a function of its index.
func generate(dtype tensor.DType, shape []int, element func(index []int) op.Number) *op.Tensor {
	t := optest.Zeros(dtype, shape...)
	index := make([]int, len(shape))
	for i := range t.Len() {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		t.Store(i, element(index))
	}
	return t
}

func at(t *op.Tensor, index []int) op.Number {
	offset := 0
	for axis, i := range index {
		offset = offset*t.Shape[axis] + i
	}
	return t.At(offset)
}

func counting(dtype tensor.DType, first int, shape ...int) *op.Tensor {
	return generate(dtype, shape, func([]int) op.Number {
		first++
		return op.IntNumber(int64(first - 1))
	})
}

func floats(shape ...int) *op.Tensor { return counting(tensor.Float32, 0, shape...) }

var vector = optest.Ints

// remap returns the tensor of the given shape that has x's element at each index that move leaves.
func remap(x *op.Tensor, shape []int, move func(axis, i int) int) *op.Tensor {
	return generate(x.DType, shape, func(index []int) op.Number {
		for axis, i := range index {
			if index[axis] = move(axis, i); index[axis] < 0 || index[axis] >= x.Shape[axis] {
				return op.Number{}
			}
		}
		return at(x, index)
	})
}

func permuted(x *op.Tensor, perm ...int) *op.Tensor {
	shape, source := make([]int, len(perm)), make([]int, len(perm))
	for i, axis := range perm {
		shape[i] = x.Shape[axis]
	}
	return generate(x.DType, shape, func(index []int) op.Number {
		for i, axis := range perm {
			source[axis] = index[i]
		}
		return at(x, source)
	})
}

func reshaped(x *op.Tensor, shape ...int) *op.Tensor {
	return &op.Tensor{DType: x.DType, Shape: shape, Data: x.Data}
}
