package thole_test

import (
	"context"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/tensor"
)

// labelledStacks returns the goroutine profile's entry for each stack that has labels.
func labelledStacks(t *testing.T) (stacks []string) {
	var text strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&text, 1))
	for stack := range strings.SplitSeq(text.String(), "\n\n") {
		if strings.Contains(stack, "# labels:") {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

func TestProfileLabelsReachHelpers(t *testing.T) {
	if testing.Short() {
		t.Skip("runs a network until a helper is caught at work")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	model, err := thole.LoadFS(timing.BuiltIn(), ".", thole.WithProfileLabels("net"), thole.WithThreads(2))
	require.NoError(t, err)
	defer model.Close()
	for within, shape := range map[string]tensor.Shape{
		"(*task[...]).do": {1, 3, 128, 128}, "runStrip": {1, 3, 512, 512}, "runSamples": {4, 3, 64, 64},
	} {
		x, err := tensor.Zeros(tensor.Float32, shape...)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(pprof.WithLabels(t.Context(), pprof.Labels("user", "ann")))
		stopped := make(chan error)
		go func() {
			var err error
			for err == nil {
				_, err = model.Run(ctx, inputs{"x": x})
			}
			stopped <- err
		}()
		for tries, caught := 0, false; !caught; tries++ {
			require.Less(t, tries, 100_000, "no helper is labelled in %s", within)
			for _, stack := range labelledStacks(t) {
				if strings.Contains(stack, "(*helper).serve") && strings.Contains(stack, within) && strings.Contains(stack, `"operator":"Conv"`) {
					caught = true
					assert.Regexp(t, `"model":"net", "operator":"Conv", "step":"\w+ Conv\S*", "user":"ann"`, stack)
				}
			}
		}
		stop()
		require.ErrorIs(t, <-stopped, context.Canceled)
	}
}

func TestProfileLabelsEndWithTheRun(t *testing.T) {
	t.Setenv("THOLE_PROFILE_LABELS", "1")
	model, err := thole.LoadFS(timing.BuiltIn(), ".")
	require.NoError(t, err)
	defer model.Close()
	x, err := tensor.Zeros(tensor.Float32, 1, 3, 32, 32)
	require.NoError(t, err)
	ctx := pprof.WithLabels(t.Context(), pprof.Labels("user", "ann"))
	_, err = model.Run(ctx, inputs{"x": x})
	require.NoError(t, err)
	stacks := strings.Join(labelledStacks(t), "\n")
	assert.Contains(t, stacks, `# labels: {"user":"ann"}`)
	assert.NotContains(t, stacks, `"model"`)
}
