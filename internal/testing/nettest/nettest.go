// Package nettest builds small networks with seeded weights, for the tests of the passes and the
// engine.
package nettest

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // registers the backends
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators" // registers the operators
	"github.com/tholepin/thole/internal/passes"
	"github.com/tholepin/thole/tensor"
)

// Net is a network under construction.
type Net struct {
	// Rand makes the weights and inputs, and is there for a test's own choices too.
	Rand   *rand.Rand
	t      testing.TB
	block  graph.Block
	inputs []*op.Tensor
}

// Definition builds a network and returns its results. Passes change a graph, so each use builds anew.
type Definition func(n *Net) []*graph.Value

func (n *Net) random(low, high float64, shape []int) *tensor.Tensor {
	data := make([]float32, tensor.Shape(shape).Len())
	for i := range data {
		data[i] = float32(low + (high-low)*n.Rand.Float64())
	}
	t, err := tensor.New(data, shape...)
	require.NoError(n.t, err)
	return t
}

// Input adds an input that is fed values in [-1, 1).
func (n *Net) Input(shape ...int) *graph.Value {
	value := &graph.Value{Name: "input", DType: tensor.Float32, Shape: shape}
	n.block.Args, n.inputs = append(n.block.Args, value), append(n.inputs, new(op.Of(n.random(-1, 1, shape))))
	return value
}

// Const returns a constant with values in [low, high).
func (n *Net) Const(low, high float64, shape ...int) *graph.Value {
	return &graph.Value{Name: "weight", DType: tensor.Float32, Const: n.random(low, high, shape)}
}

// Node adds an operator with one output.
func (n *Net) Node(name string, inputs graph.Slots, output string, attrs graph.Attrs) *graph.Value {
	out := &graph.Value{Name: name + ".out"}
	n.block.Nodes = append(n.block.Nodes, &graph.Node{
		Type: name, Version: graph.LatestVersion, Inputs: inputs, Outputs: graph.Slots{output: {out}}, Attrs: attrs,
	})
	return out
}

// Unary adds an operator from X to Out.
func (n *Net) Unary(name string, x *graph.Value, attrs graph.Attrs) *graph.Value {
	return n.Node(name, graph.Slots{"X": {x}}, "Out", attrs)
}

// Binary adds an operator from X and Y to Out.
func (n *Net) Binary(name string, x, y *graph.Value, attrs graph.Attrs) *graph.Value {
	return n.Node(name, graph.Slots{"X": {x}, "Y": {y}}, "Out", attrs)
}

// Conv adds a square convolution that keeps the map's size, but for its stride, and its scale.
func (n *Net) Conv(x *graph.Value, in, out, size, stride, groups int) *graph.Value {
	limit := math.Sqrt(3 / float64(in/groups*size*size))
	return n.Node("conv2d", graph.Slots{"Input": {x}, "Filter": {n.Const(-limit, limit, out, in/groups, size, size)}}, "Output",
		graph.Attrs{"strides": Pair(stride), "paddings": Pair(size / 2), "groups": int64(groups)})
}

// BatchNorm adds a batch normalisation.
func (n *Net) BatchNorm(x *graph.Value, channels int) *graph.Value {
	return n.Node("batch_norm", graph.Slots{
		"X": {x}, "Scale": {n.Const(0.5, 1.5, channels)}, "Bias": {n.Const(-0.5, 0.5, channels)},
		"Mean": {n.Const(-0.5, 0.5, channels)}, "Variance": {n.Const(0.5, 1.5, channels)},
	}, "Y", graph.Attrs{"is_test": true})
}

// Pair returns the attribute that is v for the height and for the width.
func Pair(v int) []int64 { return []int64{int64(v), int64(v)} }

// Setup says how to run a network.
type Setup struct {
	Kernels *kernel.Table
	Passes  bool
	Threads int
	engine.Options
}

// Built is a network that is ready to run.
type Built struct {
	Program *op.Program
	Engine  *engine.Engine
	Inputs  []*op.Tensor
	t       testing.TB
	setup   Setup
}

// Build builds the network from the seed.
func Build(t testing.TB, seed uint64, define Definition, setup Setup) *Built {
	t.Helper()
	n := &Net{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
	n.block.Results = define(n)
	program, err := op.Bind(&n.block)
	require.NoError(t, err)
	if setup.Passes {
		passes.Run(compute.NewContext(setup.Kernels), program)
	}
	return &Built{program, engine.New(program, setup.Options), n.inputs, t, setup}
}

// Names returns the names of the program's nodes.
func (b *Built) Names() []string {
	var names []string
	for _, node := range b.Program.Nodes {
		names = append(names, node.Name)
	}
	return names
}

// Results holds a run's outputs, and reuses their memory in a later run.
type Results []op.Tensor

// Accept implements engine.Sink.
func (r Results) Accept(i int, t *op.Tensor) ([]byte, error) {
	r[i].SetLike(t)
	if size := t.Len() * t.DType.Size(); len(r[i].Data) != size {
		r[i].Data = memory.New(size)
	}
	return r[i].Data, nil
}

// RunInto runs the network on its inputs.
func (b *Built) RunInto(ctx context.Context, results *Results) error {
	c, err := compute.Borrow(ctx, b.setup.Kernels, b.setup.Threads)
	if err != nil {
		return err
	}
	defer c.Return()
	if *results == nil {
		*results = make(Results, len(b.Program.Results))
	}
	return b.Engine.Run(c, b.Inputs, results)
}

// Run is RunInto for a run that must succeed.
func (b *Built) Run() (results Results) {
	b.t.Helper()
	require.NoError(b.t, b.RunInto(context.Background(), &results))
	return results
}

// RequireClose fails unless the results have the same shapes and agree within 1e-4 of each one's
// largest magnitude, which is a tenth of what a whole model is allowed.
func RequireClose(t testing.TB, want, got Results) {
	t.Helper()
	for i := range want {
		require.Equal(t, want[i].String(), got[i].String(), "result %d", i)
		largest, worst, values := 0.0, 0.0, got[i].Float32s()
		for j, value := range want[i].Float32s() {
			largest, worst = max(largest, math.Abs(float64(value))), max(worst, math.Abs(float64(value-values[j])))
		}
		require.Positive(t, largest, "result %d is all zero", i)
		require.LessOrEqual(t, worst, 1e-4*largest, "result %d", i)
	}
}
