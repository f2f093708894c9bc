package thole_test

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/native"
	"github.com/tholepin/thole/tensor"
)

var digits = os.DirFS("examples/digits/model")

// requireSerialResults runs the requests from 64 goroutines at once, each in an order of its own.
func requireSerialResults(t *testing.T, model *thole.Model, requests []inputs) {
	var serial []*tensor.Tensor
	for _, in := range requests {
		outputs, err := model.Run(t.Context(), in)
		require.NoError(t, err)
		serial = append(serial, outputs[0])
	}
	var running sync.WaitGroup
	for g := range 64 {
		running.Go(func() {
			for turn := range 4 {
				i := (g + turn*g/3) % len(requests)
				if outputs, err := model.Run(t.Context(), requests[i]); assert.NoError(t, err) {
					assert.True(t, bytes.Equal(serial[i].Bytes(), outputs[0].Bytes()), "request %d", i)
				}
			}
		})
	}
	running.Wait()
}

// batches returns more shapes than a model keeps plans for.
func batches(t *testing.T, model *thole.Model) (requests []inputs) {
	for size := range 12 {
		x, err := timing.Input(model.Inputs()[0], tensor.Shape{1 + size, 1, 8, 8})
		require.NoError(t, err)
		requests = append(requests, inputs{"x": x})
	}
	return requests
}

func TestGoroutinesWithMixedShapesGetTheirSerialResults(t *testing.T) {
	for _, backend := range native.Backends() {
		model := load(t, digits, thole.WithBackend(backend))
		requireSerialResults(t, model, batches(t, model))

		// The loop stacks x on itself until it has 100 in all, so each trip brings a new shape.
		growing := pir.OnX(pir.Full(3, "[1]", 100), pir.Loop(2, 1, 1, pir.List(4, -2, 1), pir.Op("concat", 5, 4, 0),
			pir.Op("sum", 6, 5, 0), pir.Op("less_than", 7, 6, 3), pir.Yield(7, 5)))
		requireSerialResults(t, load(t, growing, thole.WithBackend(backend)), []inputs{single(7), single(60), single(4.5)})
	}
}

func TestNothingButTheParkedPoolOutlivesAModel(t *testing.T) {
	stacks := func() []string {
		all := make([]byte, 1<<20)
		return strings.Split(string(all[:runtime.Stack(all, true)]), "\n\n")
	}
	isParked := func(stack string) bool {
		return strings.Contains(stack, "[chan receive") && strings.Contains(stack, "internal/base/workers.")
	}
	before := len(slices.DeleteFunc(stacks(), isParked))
	model := load(t, digits)
	requireSerialResults(t, model, batches(t, model))
	require.NoError(t, model.Close())
	for started := time.Now(); len(slices.DeleteFunc(stacks(), isParked)) > before; time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(started), time.Minute, strings.Join(stacks(), "\n\n"))
	}
}

func TestNilOptionChangesNothing(t *testing.T) {
	assert.Equal(t, "purego", load(t, digits, thole.WithBackend("purego"), nil).Backend())
}

func TestCloseLetsGoOfTheArena(t *testing.T) {
	const arena = 16_000_000
	model := load(t, pir.OnX(pir.Full(3, "[2000,1]", 1), pir.Op("add", 4, 1, 3), pir.Op("max", 2, 4, 0)))
	x, _ := tensor.Zeros(tensor.Float32, 1, 2000)
	_, err := model.Run(t.Context(), inputs{"x": x})
	require.NoError(t, err)
	held := memory.InUse()
	require.NoError(t, model.Close())
	assert.Less(t, memory.InUse(), held-arena/2)
}

// mappedRows makes weights and an arena large enough to lie outside the heap.
const mappedRows = 1 << 16

// mappedModel has weights w that are all 3. Its outputs are relu(x+w)*w, w, and a view of w.
func mappedModel(t *testing.T) *thole.Model {
	files := pir.OnX(pir.Parameter("w", 3), pir.Op("add", 4, 1, 3), pir.Op("relu", 5, 4), pir.Op("multiply", 2, 5, 3),
		pir.Op("assign", 6, 3), pir.Fetch("w", 1, 3), pir.Fetch("view", 2, 6))
	model, err := thole.LoadFS(pir.WithWeights(files, slices.Repeat([]float32{3}, 2*mappedRows)), ".")
	require.NoError(t, err)
	return model
}

func assertMappedOutputs(t *testing.T, outputs []*tensor.Tensor) {
	for i, want := range []float32{12, 3, 3} {
		assert.True(t, slices.Equal(slices.Repeat([]float32{want}, 2*mappedRows), elements(t, outputs[i])), "output %d", i)
	}
}

func TestCloseDuringRunsLeavesTheirOutputs(t *testing.T) {
	model := mappedModel(t)
	var started, finished sync.WaitGroup
	last := make([][]*tensor.Tensor, 8)
	for g := range last {
		started.Add(1)
		finished.Go(func() {
			once := sync.OnceFunc(started.Done)
			for {
				outputs, err := model.Run(t.Context(), single(1))
				once()
				if err != nil {
					assert.ErrorIs(t, err, thole.ErrClosed)
					return
				}
				last[g] = outputs
			}
		})
	}
	started.Wait()
	finished.Go(func() { assert.NoError(t, model.Close()) })
	require.NoError(t, model.Close())
	finished.Wait()
	for _, outputs := range last {
		assertMappedOutputs(t, outputs)
	}
}

func TestADroppedModelLastsItsRunAndLeavesItsOutputs(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var collecting sync.WaitGroup
	defer collecting.Wait()
	defer stop()
	collecting.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
		}
	})
	for range 8 {
		outputs, err := mappedModel(t).Run(ctx, single(1))
		require.NoError(t, err)
		runtime.GC()
		assertMappedOutputs(t, outputs)
	}
}
