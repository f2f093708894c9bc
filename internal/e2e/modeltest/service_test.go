package modeltest

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/native"
	"github.com/tholepin/thole/tensor"
)

func TestDetectorRefusesSidesThatAreNotMultiplesOf32(t *testing.T) {
	forEachSetup(t, detector, func(t *testing.T, model *thole.Model) {
		_, err := try(t, model, pattern(1, 3, 50, 70)(t))
		var refusal *thole.OperatorError
		require.ErrorAs(t, err, &refusal)
		assert.ErrorIs(t, err, tensor.ErrShape)
		assert.ErrorContains(t, err, "elementwise_add")
		// The maps at 1/16 and at twice 1/32 of the input, in Paddle's layout.
		assert.ErrorContains(t, err, "[1,96,4,5]")
		assert.ErrorContains(t, err, "[1,96,4,6]")

		assert.Equal(t, tensor.Shape{1, 1, 32, 32}, run(t, model, pattern(1, 3, 32, 32)(t)).Shape(), "after the error")
	})
}

func TestGoroutinesGetTheirSerialResults(t *testing.T) {
	forEachSetup(t, recogniser, checkGoroutines)
}

func checkGoroutines(t *testing.T, model *thole.Model) {
	goroutines := 100
	if testing.Short() {
		goroutines = 9
	}
	var inputs, serial []*tensor.Tensor
	for i, line := range []picture{pain, little, epping} {
		inputs = append(inputs, symmetric.batch(32, 24+13*i, line)(t))
		serial = append(serial, run(t, model, inputs[i]))
	}
	var running sync.WaitGroup
	for g := range goroutines {
		running.Go(func() {
			i := g % len(inputs)
			if got, err := try(t, model, inputs[i]); assert.NoError(t, err) {
				assert.True(t, slices.Equal(serial[i].Bytes(), got.Bytes()), "goroutine %d", g)
			}
		})
	}
	running.Wait()
}

// The batch is large enough to run by samples and in strips, which keep state between pieces of work.
func TestARunCancelledAtAnyMomentLeavesTheModelUsable(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short")
	}
	model, x := load(t, detector), pattern(3, 3, 320, 320)(t)
	started := time.Now()
	want := run(t, load(t, detector), x)
	whole := time.Since(started)
	const moments = 6
	for i := range time.Duration(moments) {
		ctx, cancel := context.WithTimeout(t.Context(), whole*i/moments)
		outputs, err := model.Run(ctx, map[string]*tensor.Tensor{model.Inputs()[0].Name: x})
		cancel()
		if err != nil {
			require.ErrorIs(t, err, context.DeadlineExceeded)
			outputs = []*tensor.Tensor{run(t, model, x)}
		}
		require.True(t, slices.Equal(want.Bytes(), outputs[0].Bytes()), "moment %d", i)
	}
}

// inUse leaves out the pool's scratch memory, which earlier tests have grown.
func inUse() int64 {
	compute.ReleaseIdle()
	return memory.InUse()
}

func TestMemoryLevelsOffOverThousandsOfSizes(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short")
	}
	for _, backend := range native.Backends() {
		t.Run(backend, func(t *testing.T) { checkMemory(t, backend) })
	}
}

func checkMemory(t *testing.T, backend string) {
	const heights, widths, early = 25, 80, 200
	before := inUse()
	model := load(t, classifier, thole.WithBackend(backend))
	var settled int64
	for i := range heights * widths {
		// The largest size comes first, and the others in a scattered order.
		n := i * 777 % (heights * widths)
		run(t, model, pattern(1, 3, 57-n/widths, 88-n%widths)(t))
		if i == early {
			settled = inUse() - before
		}
	}
	assert.LessOrEqual(t, inUse()-before, settled*11/10, "bytes after all sizes, against those after %d", early)
	runtime.KeepAlive(model)
}

func TestCloseGivesBackTheWeightsAndLeavesTheOutputs(t *testing.T) {
	input := pattern(1, 3, 32, 32)(t)
	want := run(t, load(t, detector), input)
	before := inUse()
	for range 4 {
		model := load(t, detector) // The test's clean-up keeps it reachable.
		got := run(t, model, input)
		require.NoError(t, model.Close())
		assert.Equal(t, want.Bytes(), got.Bytes())
	}
	assert.Less(t, inUse(), before+6<<20, "each model has 2.4 MB of weights")
}
