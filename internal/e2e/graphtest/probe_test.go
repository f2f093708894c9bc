package graphtest

import (
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/passes"
	"github.com/tholepin/thole/tensor"
)

// probe runs a model as thole would, but returns the trial's inner tensors in place of its outputs.
func probe(t *testing.T, folder fs.FS, s setup, tr *trial) []*tensor.Tensor {
	g, err := format.FromFS(folder, ".").Read()
	require.NoError(t, err)
	inputs := maps.Clone(tr.inputs)
	g.Main.Results = nil
	for _, inner := range tr.Inner {
		value := written(g.Main, inner.Name)
		require.NotNil(t, value, "nothing writes %s", inner.Name)
		g.Main.Results = append(g.Main.Results, value)
		if inner.Kind == choices {
			feedInstead(g.Main, value)
			inputs[value.Name], err = inner.samples.Reshape(inner.Shape...)
			require.NoError(t, err)
		}
	}
	var args []*op.Tensor
	for _, arg := range g.Main.Args {
		header := op.Of(inputs[arg.Name])
		args = append(args, &header)
	}

	program, err := op.Bind(g.Main)
	require.NoError(t, err)
	kernels, err := kernel.Choose(s.backend)
	require.NoError(t, err)
	c, err := compute.Borrow(t.Context(), kernels, 0)
	require.NoError(t, err)
	defer c.Return()
	if s.passes {
		passes.Run(c, program)
	}
	results := make(collector, len(tr.Inner))
	require.NoError(t, engine.New(program, engine.Options{Reorder: s.passes}).Run(c, args, results))
	return results
}

// written returns the last value of that name that a node of the block writes, or nil.
func written(block *graph.Block, name string) *graph.Value {
	for _, node := range slices.Backward(block.Nodes) {
		for _, slot := range node.Outputs {
			for _, value := range slot {
				if value != nil && value.Name == name {
					return value
				}
			}
		}
	}
	return nil
}

// feedInstead gives the readers of value a new argument of the same name.
func feedInstead(block *graph.Block, value *graph.Value) {
	arg := *value
	block.Args = append(block.Args, &arg)
	block.Walk(func(node *graph.Node) {
		for _, slot := range node.Inputs {
			for i := range slot {
				if slot[i] == value {
					slot[i] = &arg
				}
			}
		}
	})
}

type collector []*tensor.Tensor

func (c collector) Accept(i int, t *op.Tensor) (_ []byte, err error) {
	if c[i], err = tensor.Zeros(t.DType, t.Shape...); err != nil {
		return nil, err
	}
	return c[i].Bytes(), nil
}
