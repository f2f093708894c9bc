// Package optest runs single operators in tests, and checks that they keep the contract of
// package op.
package optest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // registers the backends
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

type (
	// In maps input slots to their tensors.
	In map[string][]*op.Tensor
	// Attrs is graph.Attrs that also takes int and []int.
	Attrs map[string]any
)

// Call is one use of an operator.
type Call struct {
	Name  string
	In    In
	Attrs Attrs
	// Out names a slot for each output. The default is one output, "Out".
	Out []string
}

// Attach returns the attached node and its inputs in order.
func (c Call) Attach() (*op.Node, []*op.Tensor, error) {
	node := &graph.Node{
		Type: c.Name, Version: graph.LatestVersion, Inputs: graph.Slots{}, Outputs: graph.Slots{}, Attrs: graph.Attrs{},
	}
	for name, value := range c.Attrs {
		switch v := value.(type) {
		case int:
			value = int64(v)
		case []int:
			value = op.Data[int64](Ints(v...))
		}
		node.Attrs[name] = value
	}
	tensors := map[*graph.Value]*op.Tensor{}
	for slot, list := range c.In {
		for _, t := range list {
			value := &graph.Value{Name: slot}
			node.Inputs[slot], tensors[value] = append(node.Inputs[slot], value), t
		}
	}
	if c.Out == nil {
		c.Out = []string{"Out"}
	}
	for _, slot := range c.Out {
		node.Outputs[slot] = append(node.Outputs[slot], &graph.Value{Name: slot})
	}
	attached, err := op.Attach(node, func(*graph.Value) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	in := make([]*op.Tensor, len(attached.In))
	for i, value := range attached.In {
		in[i] = tensors[value]
	}
	return attached, in, nil
}

// Evaluate attaches and runs the call on the best backend.
func (c Call) Evaluate() ([]*op.Tensor, error) {
	node, in, err := c.Attach()
	if err != nil {
		return nil, err
	}
	out := Headers(node)
	return out, node.Evaluate(compute.NewContext(kernel.Usable()[0]), in, out)
}

// Result returns the first output of a call that must succeed.
func (c Call) Result(t *testing.T) *op.Tensor {
	t.Helper()
	out, err := c.Evaluate()
	require.NoError(t, err)
	return out[0]
}

// Headers returns a blank tensor for each output that the node has.
func Headers(node *op.Node) []*op.Tensor {
	out := make([]*op.Tensor, len(node.Out))
	for i, value := range node.Out {
		if value != nil {
			out[i] = new(op.Tensor)
		}
	}
	return out
}

// Zeros returns a tensor of zeros.
func Zeros(dtype tensor.DType, shape ...int) *op.Tensor {
	t := &op.Tensor{DType: dtype, Shape: slices.Clone(shape)}
	t.Data = memory.New(t.Len() * dtype.Size())
	return t
}

// Ints returns a vector of int64.
func Ints(values ...int) *op.Tensor {
	t := Zeros(tensor.Int64, len(values))
	for i, value := range values {
		t.Store(i, op.IntNumber(int64(value)))
	}
	return t
}

// Random returns float32s in [-1, 1) that depend on their number alone.
func Random(shape ...int) *op.Tensor {
	t := Zeros(tensor.Float32, shape...)
	source := rand.New(rand.NewPCG(1, uint64(t.Len())))
	for i := range t.Len() {
		t.Float32s()[i] = 2*source.Float32() - 1
	}
	return t
}

// Cast returns a copy of t with another element type.
func Cast(t *op.Tensor, dtype tensor.DType) *op.Tensor {
	cast := Zeros(dtype, t.Shape...)
	cast.LoD = t.LoD
	for i := range t.Len() {
		cast.Store(i, t.At(i))
	}
	return cast
}
