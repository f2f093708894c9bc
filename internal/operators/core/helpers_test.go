package core

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

const fillLike = "fill_constant_batch_size_like"

// runner runs operators of one input and one output on one backend.
type runner struct {
	*testing.T
	kernels *kernel.Table
	threads int
}

func onEveryBackend(t *testing.T, test func(r runner)) {
	for _, kernels := range kernel.Usable() {
		t.Run(kernels.Name, func(t *testing.T) { test(runner{T: t, kernels: kernels}) })
	}
}

func attach(name string, attrs graph.Attrs) (*op.Node, error) {
	slot := "X"
	if name == fillLike {
		slot = "Input"
	}
	node := &graph.Node{
		Type: name, Version: graph.LatestVersion, Attrs: attrs,
		Inputs: graph.Slots{slot: {{}}}, Outputs: graph.Slots{"Out": {{}}},
	}
	return op.Attach(node, func(*graph.Value) bool { return true })
}

func (r runner) try(name string, attrs graph.Attrs, x *tensor.Tensor) (*op.Tensor, error) {
	node, err := attach(name, attrs)
	if err != nil {
		return nil, err
	}
	c, err := compute.Borrow(r.Context(), r.kernels, r.threads)
	require.NoError(r, err)
	defer c.Return()
	in, out := op.Of(x), new(op.Tensor)
	return out, node.Evaluate(c, []*op.Tensor{&in}, []*op.Tensor{out})
}

func (r runner) run(name string, attrs graph.Attrs, x *tensor.Tensor) *op.Tensor {
	r.Helper()
	out, err := r.try(name, attrs, x)
	require.NoError(r, err)
	return out
}

func axis(n int) graph.Attrs { return graph.Attrs{"axis": int64(n)} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vector[T tensor.Element](values ...T) *tensor.Tensor {
	return must(tensor.New(values, len(values)))
}

func zeros(shape ...int) *tensor.Tensor { return must(tensor.Zeros(tensor.Float32, shape...)) }
