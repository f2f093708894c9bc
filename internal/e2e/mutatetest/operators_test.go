package mutatetest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/passes"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

// paddleOperators leaves out those that Paddle cannot record. The ONNX reader's FuzzNodes tries them.
func paddleOperators() []*op.Definition {
	return slices.DeleteFunc(op.Definitions(), func(d *op.Definition) bool { return d.Reference == op.FromONNX })
}

func TestEveryOperatorGivesAnErrorOrAnAgreedValue(t *testing.T) {
	for _, definition := range paddleOperators() {
		t.Run(definition.Name, func(t *testing.T) {
			require.NotEmpty(t, fixtures(t).sites[definition.Name], "no fixture has this operator")
			successes := 0
			rapid.Check(t, func(t *rapid.T) {
				if tryOperator(t, definition.Name) {
					successes++
				}
			})
			if !testing.Short() {
				require.Positive(t, successes, "no change left the operator valid")
			}
		})
	}
}

func FuzzOperators(f *testing.F) {
	definitions, random := paddleOperators(), rand.NewChaCha8([32]byte{})
	for range 64 {
		seed := make([]byte, 512)
		_, _ = random.Read(seed)
		f.Add(seed)
	}
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) { tryOperator(t, definitions[evenly(t, len(definitions))].Name) }))
}

// evenly draws a number below n. rapid's own ranges favour their ends.
func evenly(t *rapid.T, n int) int {
	var bits uint32
	for range 3 {
		bits = bits*0x9e3779b1 + rapid.Uint32().Draw(t, "roll")
	}
	return int(uint64(bits*0x9e3779b1) * uint64(n) >> 32)
}

// outcome is what a mutant gives on one backend.
type outcome struct {
	backend string
	results results
	err     error
}

// tryOperator runs one mutant on every backend, with and without the passes, and reports whether
// the operator gave a value.
func tryOperator(t *rapid.T, name string) (succeeded bool) {
	d := &dice{draw: func(n int) int { return evenly(t, n) }}
	var m *mutant
	var firsts []outcome
	for _, optimised := range []bool{false, true} {
		var first outcome
		for i, kernels := range kernel.Usable() {
			// The passes change a graph and its weights, so each run builds its own.
			d.next = 0
			m = newMutant(t, d, name)
			if i == 0 && !optimised {
				t.Log(strings.Join(m.changes, "; "))
			}
			got := outcome{backend: kernels.Name}
			got.results, got.err = m.run(t, kernels, optimised)
			requireNoFault(t, got.err)
			if i == 0 {
				first = got
			} else if !errors.Is(first.err, limit.Err) && !errors.Is(got.err, limit.Err) {
				require.Equal(t, first.err == nil, got.err == nil, "%s: %v; %s: %v", first.backend, first.err, got.backend, got.err)
				requireAgreement(t, first, got, m.wild)
			}
		}
		firsts = append(firsts, first)
	}
	if firsts[0].err == nil && !errors.Is(firsts[1].err, limit.Err) {
		require.NoError(t, firsts[1].err, "only with the passes")
		firsts[1].backend += " with the passes"
		requireAgreement(t, firsts[0], firsts[1], m.wild)
	}
	return firsts[0].err == nil && m.needsNode()
}

// needsNode reports whether a run that succeeds has bound the node, and not dropped it as unread.
func (m *mutant) needsNode() bool {
	m.node.Type = "conditional_block"
	m.node.Inputs, m.node.Blocks = nil, nil
	_, err := op.Bind(m.main)
	return err != nil
}

// results is an engine.Sink.
type results []*tensor.Tensor

func (r results) Accept(i int, t *op.Tensor) ([]byte, error) {
	if t == nil || t.List {
		return nil, errors.New("the result is not a tensor")
	}
	made, err := tensor.Zeros(t.DType, t.Shape...)
	if err != nil {
		return nil, err
	}
	r[i] = op.WithLoD(made, t.LoD)
	return made.Bytes(), nil
}

// run keeps every tensor between guard pages.
func (m *mutant) run(t *rapid.T, kernels *kernel.Table, optimised bool) (got results, err error) {
	program, err := op.Bind(m.main)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c, err := compute.Borrow(ctx, kernels, 1)
	require.NoError(t, err)
	defer func() {
		c.Return()
		if value := recover(); value != nil {
			err = compute.Recovered(value)
		}
	}()
	c.LimitMemory(memoryLimit)
	c.Guard()
	if optimised {
		passes.Run(c, program)
	}
	var args []*op.Tensor
	for _, arg := range program.Args {
		args = append(args, m.tensors[arg])
	}
	got = make(results, len(program.Results))
	options := engine.Options{Reorder: optimised, Guard: true, Limits: limit.Limits{Memory: memoryLimit, LoopTrips: tripLimit}}
	e := engine.New(program, options)
	defer e.Release()
	return got, e.Run(c, args, got)
}

// requireAgreement holds values to what a model's are held to, but with a floor, since a sum of
// ordinary terms may be next to nothing. Wild ones need only have the same types.
func requireAgreement(t *rapid.T, want, got outcome, wild bool) {
	for i := 0; want.err == nil && i < len(want.results); i++ {
		x, y := want.results[i], got.results[i]
		require.Equal(t, x.DType(), y.DType())
		if wild || x.Shape().Equal(y.Shape()) && x.LoD().Equal(y.LoD()) && bytes.Equal(x.Bytes(), y.Bytes()) {
			continue
		}
		header, largest := op.Of(x), 1.0
		for j := range header.Len() {
			if size := math.Abs(header.At(j).Float); size <= math.MaxFloat32 {
				largest = max(largest, size)
			}
		}
		expected := fixture.Expected{Tensor: x, Kind: fixture.Accumulating, Magnitude: slices.Repeat([]float32{float32(100 * largest)}, header.Len())}
		require.NoError(t, expected.Check(y), "result %d on %s, against %s", i, got.backend, want.backend)
	}
}
