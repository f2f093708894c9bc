package ops_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/format"
	_ "github.com/tholepin/thole/internal/format/readers" // registers the readers
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
)

// forEachLegacyCase calls visit with the cases of the matching families and their graphs.
func forEachLegacyCase(t *testing.T, families string, visit func(c *fixture.Case, main *graph.Block)) {
	paths, err := filepath.Glob(filepath.Join("..", "internal", "operators", "testdata", families+".fixtures"))
	require.NoError(t, err)
	for _, path := range paths {
		for _, c := range must(fixture.Load(path)) {
			if c.Format == graph.Legacy {
				visit(c, must(format.FromFS(c.FS(), ".").Read()).Main)
			}
		}
	}
}

// inputsOf returns the tensors of a node that reads only the case's inputs and constants.
func inputsOf(c *fixture.Case, node *graph.Node) (ops.Slots, ops.Specs) {
	slots, specs := ops.Slots{}, ops.Specs{}
	for slot, values := range node.Inputs {
		for _, value := range values {
			x := value.Const
			if x == nil {
				x = c.Inputs[value.Name]
			}
			slots[slot] = append(slots[slot], x)
			specs[slot] = append(specs[slot], ops.Spec{DType: x.DType(), Shape: x.Shape(), LoD: x.LoD()})
		}
	}
	return slots, specs
}

// Every fixture of a single operator is also a call by name, with all that Paddle saved for it.
func TestCallAndInferAgreeWithPaddle(t *testing.T) {
	called := map[string]bool{}
	forEachLegacyCase(t, "*", func(c *fixture.Case, main *graph.Block) {
		if len(main.Nodes) != 1 {
			return
		}
		node := main.Nodes[0]
		called[node.Type] = true
		t.Run(c.Name, func(t *testing.T) { checkCall(t, c, node, main.Results) })
	})
	assert.Subset(t, slices.Collect(maps.Keys(called)), []string{"softmax", "arg_min", "split"})
}

func checkCall(t *testing.T, c *fixture.Case, node *graph.Node, results []*graph.Value) {
	var options []ops.Option
	for _, slot := range op.Lookup(node.Type).Signature(node).Outputs {
		options = append(options, ops.WithOutput(slot.Name, len(node.Outputs[slot.Name])))
	}
	slots, specs := inputsOf(c, node)
	outputs, err := ops.Call(t.Context(), node.Type, slots, ops.Attrs(node.Attrs), options...)
	require.NoError(t, err)
	inferred, err := ops.Infer(node.Type, specs, ops.Attrs(node.Attrs), options...)
	if err != nil {
		require.ErrorIs(t, err, ops.ErrNeedsData)
	}
	for slot, values := range node.Outputs {
		for i, value := range values {
			if result := slices.Index(results, value); result >= 0 {
				got := outputs[slot][i]
				assert.NoError(t, c.Outputs[result].Check(got))
				if inferred != nil {
					spec := inferred[slot][i]
					assert.True(t, spec.DType == got.DType() && spec.Shape.Equal(got.Shape()) && spec.LoD.Equal(got.LoD()), spec)
				}
			}
		}
	}
}

// These fixtures take x and the gradient of y, and give y and the gradient that Paddle derives for x.
func TestGradientsAgreeWithPaddle(t *testing.T) {
	checked := map[string]bool{}
	forEachLegacyCase(t, "core", func(c *fixture.Case, main *graph.Block) {
		if !strings.HasPrefix(c.Name, "gradient/") {
			return
		}
		forward := main.Nodes[0]
		checked[forward.Type] = true
		inputs, _ := inputsOf(c, forward)
		grads, err := ops.Gradient(t.Context(), forward.Type, inputs, ops.Attrs(forward.Attrs), ops.Slots{"Out": {c.Inputs["x1"]}})
		require.NoError(t, err, c)
		assert.NoError(t, c.Outputs[1].Check(grads["X"][0]), c)
	})
	assert.Equal(t, []string{"conj", "flatten2", "flatten_contiguous_range", "softmax"}, slices.Sorted(maps.Keys(checked)))
}

func TestGradientOfFlattenRestoresShapeAndLoD(t *testing.T) {
	x := must(wave(3, 2, 2).WithLoD(tensor.LoD{{0, 1, 3}}))
	for _, name := range []string{"flatten", "flatten2"} {
		grads, err := ops.Gradient(t.Context(), name, ops.Slots{"X": {x}}, nil, ops.Slots{"Out": {wave(3, 4)}})
		require.NoError(t, err)
		assert.NoError(t, fixture.Compare(fixture.Exact, x, grads["X"][0]))
	}
}

func TestGradientRefusals(t *testing.T) {
	x := ops.Slots{"X": {wave(2, 3)}}
	for _, test := range []struct {
		name  string
		grads ops.Slots
		want  error
	}{
		{"arg_min", nil, ops.ErrNoGradient},
		{"fill_constant_batch_size_like", nil, ops.ErrNoGradient},
		{"sofmax", nil, ops.ErrUnknownOperator},
		{"softmax", x, ops.ErrAttribute},
		{"softmax", ops.Slots{"Out": {nil}}, ops.ErrNilTensor},
		{"conj", ops.Slots{"Out": {wave(3, 2)}}, tensor.ErrShape},
		{"flatten", ops.Slots{"Out": {zeros(tensor.Float64, 2, 3)}}, tensor.ErrDType},
	} {
		_, err := ops.Gradient(t.Context(), test.name, x, nil, test.grads)
		assert.ErrorIs(t, err, test.want, test.name)
	}
}
