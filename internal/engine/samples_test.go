package engine

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

type groupFunc func(c *compute.Context)

func (f groupFunc) run(c *compute.Context, _ *execution) error {
	f(c)
	return nil
}

// tally counts the steps that were run for each of two samples, by one thread and by all.
type tally struct{ alone, together [2]int }

// runLagging runs two samples of nine steps on two threads. The helper stalls in a step until the
// owner has finished. It reports false if the helper came too late to take a sample.
func runLagging(t *testing.T, stalled int) (counts tally, helped bool) {
	g := &samples{count: 2, dropped: make([]int, 2)}
	whole := &buffer{slots: &slot{Tensor: op.Tensor{Data: []byte{0, 1}}}}
	var stalling atomic.Bool
	for seat := range 2 {
		part := &buffer{size: 1, slots: new(slot)}
		l := &lane{parts: []samplePart{{part, whole}}}
		for i := range 9 {
			l.steps = append(l.steps, step{group: groupFunc(func(c *compute.Context) {
				sample := part.slots.Data[0]
				if c.Threads() > 1 {
					counts.together[sample]++
					return
				}
				counts.alone[sample]++
				for since := time.Now(); seat == 0 && i == 0 && !stalling.Load() && time.Since(since) < time.Second; {
					runtime.Gosched()
				}
				for seat == 1 && i == stalled && !g.idle.Load() {
					stalling.Store(true)
					runtime.Gosched()
				}
			})})
		}
		g.lanes = append(g.lanes, l)
	}
	c, err := compute.Borrow(t.Context(), nil, 2)
	require.NoError(t, err)
	defer c.Return()
	require.NoError(t, g.run(c, new(execution)))
	return counts, stalling.Load()
}

func TestALaggingThreadLeavesItsSampleToAll(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("there is one thread")
	}
	for stalled, want := range map[int]tally{
		1: {alone: [2]int{9, 2}, together: [2]int{0, 9}},
		2: {alone: [2]int{9, 9}},
	} {
		counts, helped := runLagging(t, stalled)
		for range 20 {
			if !helped {
				counts, helped = runLagging(t, stalled)
			}
		}
		require.True(t, helped, "no helper ever took a sample")
		assert.Equal(t, want, counts, "stalled in step %d", stalled)
	}
}
