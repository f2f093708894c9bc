package bench

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
)

// BenchmarkStopTheWorld stops the world while a softmax runs over one line of 64 million elements, which is a single
// call of a kernel that lasts some 100 ms. The target is 200 µs.
func BenchmarkStopTheWorld(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("the kernel and the stop need a core each")
	}
	x, err := tensor.Zeros(tensor.Float32, 64<<20)
	require.NoError(b, err)
	var done atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !done.Load() {
			if _, err := ops.Softmax(x, -1); err != nil {
				b.Error(err)
			}
		}
	})
	var pauses []time.Duration
	var stats runtime.MemStats
	for b.Loop() {
		time.Sleep(time.Millisecond)
		start := time.Now()
		runtime.ReadMemStats(&stats)
		pauses = append(pauses, time.Since(start))
	}
	done.Store(true)
	running.Wait()
	slices.Sort(pauses)
	for unit, share := range map[string]float64{"median-µs": 0.5, "p99-µs": 0.99, "max-µs": 1} {
		b.ReportMetric(float64(pauses[int(share*float64(len(pauses)-1))].Microseconds()), unit)
	}
}
