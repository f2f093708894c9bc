package timing

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// Peak returns the FLOP/s of a backend's matrix product on operands that stay in the L1 cache, with
// several threads at work at once. It is the best of a few short rounds.
func Peak(backend string, threads int) (float64, error) {
	const rounds, length = 8, 15 * time.Millisecond
	kernels, err := kernel.Choose(backend)
	if err != nil {
		return 0, err
	}
	best := 0.0
	for range rounds {
		var flops atomic.Int64
		var group sync.WaitGroup
		start := time.Now()
		for range threads {
			group.Go(func() {
				for g := cachedProduct(kernels); time.Since(start) < length; {
					kernels.Gemm(g)
					flops.Add(int64(2 * g.Batch * g.Rows * g.Cols * g.Run))
				}
			})
		}
		group.Wait()
		best = max(best, float64(flops.Load())/time.Since(start).Seconds())
	}
	return best, nil
}

// cachedProduct returns a product of one panel that takes under 32 KB. Its rows are whole tiles on every
// backend, and it is repeated on the same memory to hide the cost of the call.
func cachedProduct(kernels *kernel.Table) kernel.Gemm {
	const rows, mostDepth, panelElements, repeats = 24, 128, 4096, 8
	cols := kernels.PanelWidth()
	depth := min(panelElements/cols, mostDepth)
	ones := func(n int) []float32 {
		aligned := memory.As[float32](memory.New(4 * n))
		copy(aligned, slices.Repeat([]float32{1}, n))
		return aligned
	}
	return kernel.Gemm{
		A: ones(rows * depth), B: ones(depth * cols), C: ones(rows * cols),
		Rows: rows, Cols: cols, ARow: depth, CRow: cols, Run: depth, BDepth: depth, Batch: repeats,
	}
}
