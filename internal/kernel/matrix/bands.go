package matrix

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
)

const (
	// bandUnit is a multiple of the paired and the integer kernels' usual tile heights.
	bandUnit = 30
	// bandElements is the size of the rows of A that are prepared together, and that all of B then passes.
	bandElements = 48 << 10
)

// banded is a product whose rows of A must first be balanced or quantised. It is cut into bands of rows, and each of
// those into blocks of panels.
type banded struct {
	Product
	scales
	integers
	bands, blocks int
}

func multiplyScaled(c *compute.Context, p Product, w *Weights) {
	if p.Rows == 0 {
		return
	}
	defer c.Release(c.Mark())
	if p.A.Col != 1 {
		p.A = transposed(c, p.A, p.Rows, p.Depth)
	}
	height := min(max(bandElements/p.Depth/bandUnit, 2), 4) * bandUnit
	j := banded{Product: p, scales: w.scales, integers: w.integers, bands: max((p.Rows+height/2)/height, 1), blocks: 1}
	if j.bands < 4*c.Threads() {
		j.blocks = min(c.Threads(), c.Kernels.Panels(p.Cols))
	}
	cost := compute.Cost(p.Rows/j.bands+loadCost, p.Depth, p.Cols/j.blocks)
	compute.Parallel(c, j.blocks*j.bands, cost, j, func(c *compute.Context, j *banded, lo, hi int) {
		for item := lo; item < hi; item++ {
			j.run(c, item%j.bands, item/j.bands)
		}
	})
}

// top returns the first row of a band.
func (j *banded) top(band int) int {
	tileRows := 5
	if j.bytes != nil {
		tileRows = 6
	}
	return min(memory.RoundUp(int(int64(j.Rows)*int64(band)/int64(j.bands)), tileRows), j.Rows)
}

func (j *banded) run(c *compute.Context, band, block int) {
	defer c.Release(c.Mark())
	k, panels := c.Kernels, c.Kernels.Panels(j.Cols)
	top, rows := j.top(band), j.top(band+1)-j.top(band)
	first, end := k.PanelStart(panels*block/j.blocks, j.Cols), k.PanelStart(panels*(block+1)/j.blocks, j.Cols)
	if j.bytes != nil {
		j.multiplyIntegers(c, top, rows, first, end)
	} else {
		j.multiplyPaired(c, top, rows, first, end)
	}
}
