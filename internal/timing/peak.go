package timing

import (
	"slices"
	"sync"
	"time"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// Peak returns the FLOP/s of a backend's matrix product on operands that stay in the L1 cache, with
// several threads at work at once.
func Peak(backend string, threads int) (float64, error) {
	kernels, err := kernel.Choose(backend)
	if err != nil {
		return 0, err
	}
	rates := make([]float64, threads)
	var group sync.WaitGroup
	for i := range rates {
		group.Go(func() { rates[i] = threadPeak(kernels) })
	}
	group.Wait()
	total := 0.0
	for _, rate := range rates {
		total += rate
	}
	return total, nil
}

// threadPeak times many stretches that are short enough to escape interruption, as a step's least time
// does. It takes the ninth decile, since the very best may have had a shared core to itself.
func threadPeak(kernels *kernel.Table) float64 {
	const whole, stretch = 150 * time.Millisecond, 100 * time.Microsecond
	g := cachedProduct(kernels)
	var rates []float64
	for began := time.Now(); rates == nil || time.Since(began) < whole; {
		flops, elapsed := 0.0, time.Duration(0)
		for start := time.Now(); elapsed < stretch; elapsed = time.Since(start) {
			kernels.Gemm(g)
			flops += float64(2 * g.Batch * g.Rows * g.Cols * g.Run)
		}
		rates = append(rates, flops/elapsed.Seconds())
	}
	slices.Sort(rates)
	return rates[len(rates)*9/10]
}

// cachedProduct returns a product of one panel that takes under 32 KB. Its rows are whole tiles on every
// backend, and all read one row of A, which leaves room for the depth that hides a tile's stores.
func cachedProduct(kernels *kernel.Table) kernel.Gemm {
	const rows, mostDepth, panelElements, repeats = 24, 256, 6144, 4
	cols := kernels.PanelWidth()
	depth := min(panelElements/cols, mostDepth)
	ones := func(n int) []float32 {
		aligned := memory.As[float32](memory.New(4 * n))
		copy(aligned, slices.Repeat([]float32{1}, n))
		return aligned
	}
	return kernel.Gemm{
		A: ones(depth), B: ones(depth * cols), C: ones(rows * cols),
		Rows: rows, Cols: cols, CRow: cols, Run: depth, BDepth: depth, BAhead: 1, Batch: repeats,
	}
}
