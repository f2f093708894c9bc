package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
)

const (
	// With fewer channels the transforms cost more than the products save.
	leastWinogradChannels = 8
	// The weights grow fourfold. Past this many pairs of channels, which go with small maps, reading
	// them from memory takes as long as the direct arithmetic.
	mostWinogradPairs = 320 * 320
	// Each block of tiles is a pass over the weights. So it has at least so many tiles, and grows until
	// its transformed inputs and products are as large as both the weights and winogradBlockElements.
	leastBlockTiles       = 32
	winogradBlockElements = 64 << 10
	// transformCost is that of one channel of one tile.
	transformCost = 160
)

func (s *filterSpec) suitsWinograd() bool {
	return s.keep && s.adjacent && !s.planar && s.h == 3 && s.w == 3 && s.groups == 1 &&
		min(s.inputs, s.outputs) >= leastWinogradChannels && s.inputs*s.outputs <= mostWinogradPairs
}

// packWinograd makes an inputs x outputs matrix for each of the 36 points.
func (f *filter) packWinograd(c *compute.Context, weights, gain []float32) {
	type job struct {
		filter
		from, gain []float32
	}
	f.weights = f.allocate(c, kernel.WinogradPoints*matrix.PackedLen(c, f.inputs, f.outputs))
	cost := kernel.WinogradPoints * f.inputs * c.Kernels.PanelWidth() * compute.CostScalar
	compute.Parallel(c, c.Kernels.Panels(f.outputs), cost, job{*f, weights, gain}, func(c *compute.Context, j *job, lo, hi int) {
		k, matrixLen := c.Kernels, len(j.weights)/kernel.WinogradPoints
		for panel := lo; panel < hi; panel++ {
			mark := c.Mark()
			first, end := k.PanelStart(panel, j.outputs), k.PanelStart(panel+1, j.outputs)
			// Packing the taps first leaves a row per input and tap, across the panel's outputs.
			taps := matrix.PackScratch(c, matrix.RowMajor(j.from[first*j.depth():], j.depth()).T(), j.depth(), end-first)
			if j.gain != nil {
				taps.ScaleColumns(c, j.gain[first:])
			}
			width := k.PackedCols(end - first)
			half := compute.Scratch[float32](c, 18*width)
			for input := range j.inputs {
				g, to := taps.Data[9*input*width:], j.weights[first*j.inputs+input*width:]
				for x := range 3 {
					spreadTaps(half[x*width:], 3*width, g[x*width:], 3*width, width)
				}
				for y := range 6 {
					spreadTaps(to[6*y*matrixLen:], matrixLen, half[3*y*width:], width, width)
				}
			}
			c.Release(mark)
		}
	})
	for point := range slices.Chunk(f.weights, len(f.weights)/kernel.WinogradPoints) {
		if f.folds(c) {
			matrix.Packed{Data: point, Depth: f.inputs, Cols: f.outputs}.FoldInto(c, point)
		}
	}
}

// folds reports whether the matrices of the points are in the form of kernel.Gemm.Folded.
func (f *filter) folds(c *compute.Context) bool {
	return matrix.Fold(c, f.inputs, f.outputs, f.inputs) > 0
}

// spreadTaps evaluates three rows of taps at the six points, scaled to match the kernels' transforms.
func spreadTaps(dst []float32, dstStride int, src []float32, srcStride, n int) {
	g0, g1, g2 := src[:n], src[srcStride:][:n], src[2*srcStride:][:n]
	u0, u1, u2 := dst[:n], dst[dstStride:][:n], dst[2*dstStride:][:n]
	u3, u4, u5 := dst[3*dstStride:][:n], dst[4*dstStride:][:n], dst[5*dstStride:][:n]
	for i, a := range g0 {
		b, c := g1[i], g2[i]
		u0[i], u5[i] = a/4, c
		u1[i], u2[i] = (a+c+b)*(-1.0/6), (a+c-b)*(-1.0/6)
		u3[i], u4[i] = (a+4*c+2*b)*(1.0/24), (a+4*c-2*b)*(1.0/24)
	}
}

// winogradBlock is a run of tiles, numbered row by row from the first of out.
type winogradBlock struct {
	weights  []float32
	folded   bool
	g        geometry
	in, out  op.Band
	epilogue kernel.Epilogue
	across   int // tiles in a row
	first, n int
	// inputs and products have a matrix for each point, with a row for each tile.
	inputs, products         []float32
	inputPoint, productPoint int
	productTile              int
}

// winogradRows needs out to start at a multiple of four rows.
func (f *filter) winogradRows(c *compute.Context, g geometry, in, out op.Band, e kernel.Epilogue) {
	defer c.Release(c.Mark())
	b := winogradBlock{
		weights: f.weights, g: g, in: in, out: out, epilogue: e,
		across: memory.CeilDiv(g.out.W, kernel.WinogradTile), productTile: c.Kernels.PackedCols(f.outputs),
	}
	if b.folded = f.folds(c); b.folded {
		b.productTile = f.outputs
	}
	tiles := b.across * memory.CeilDiv(out.Hi-out.Lo, kernel.WinogradTile)
	most := max(winogradBlockElements/(kernel.WinogradPoints*(f.inputs+f.outputs)), leastBlockTiles)
	most = max(most, f.inputs*f.outputs/(f.inputs+f.outputs))
	size := memory.CeilDiv(tiles, max((tiles+most/2)/most, 1))
	b.inputPoint, b.productPoint = oddLines(size*f.inputs), oddLines(size*b.productTile)
	compute.ExpectScratch[float32](c, kernel.WinogradPoints*(b.inputPoint+b.productPoint))
	b.inputs = compute.Scratch[float32](c, kernel.WinogradPoints*b.inputPoint)
	b.products = compute.Scratch[float32](c, kernel.WinogradPoints*b.productPoint)
	for ; b.first < tiles; b.first += size {
		c.Poll()
		b.n = min(size, tiles-b.first)
		compute.Parallel(c, b.n, f.inputs*transformCost, b, transformInputs)
		compute.Parallel(c, kernel.WinogradPoints, (b.n+compute.CostStream)*f.inputs*f.outputs, b, multiplyPoints)
		compute.Parallel(c, b.n, f.outputs*transformCost, b, transformProducts)
	}
}

// oddLines rounds elements up to an odd number of cache lines, so that the 36 matrices, which are
// walked together, fall in different sets of the cache.
func oddLines(elements int) int {
	const line = memory.CacheLine / 4
	return (memory.CeilDiv(elements, line) | 1) * line
}

// locate returns the corner of a tile, counted from that of out, and how many of the tiles up to
// end are in its row.
func (b *winogradBlock) locate(tile, end int) (y, x, count int) {
	row, column := (b.first+tile)/b.across, (b.first+tile)%b.across
	return row * kernel.WinogradTile, column * kernel.WinogradTile, min(end-tile, b.across-column)
}

func transformInputs(c *compute.Context, b *winogradBlock, lo, hi int) {
	g := &b.g
	for lo < hi {
		y, x, count := b.locate(lo, hi)
		c.Kernels.WinogradInput(kernel.WinogradInput{
			Dst: b.inputs[lo*g.in.C:], DstPoint: b.inputPoint, DstTile: g.in.C,
			Src: b.in.Data, InH: b.in.Hi - b.in.Lo, InW: g.in.W, Channels: g.in.C,
			Top: b.out.Lo + y - g.h.Before - b.in.Lo, Left: x - g.w.Before, Tiles: count,
		})
		lo += count
	}
}

func multiplyPoints(c *compute.Context, b *winogradBlock, lo, hi int) {
	depth, point := b.g.in.C, len(b.weights)/kernel.WinogradPoints
	c.Kernels.Gemm(kernel.Gemm{
		A: b.inputs[lo*b.inputPoint:], ARow: depth, ABatch: b.inputPoint, Run: depth,
		B: b.weights[lo*point:], BDepth: depth, BBatch: point, Folded: b.folded,
		C: b.products[lo*b.productPoint:], CRow: b.productTile, CBatch: b.productPoint,
		Rows: b.n, Cols: b.productTile, Batch: hi - lo,
	})
}

func transformProducts(c *compute.Context, b *winogradBlock, lo, hi int) {
	out := b.g.out
	for lo < hi {
		y, x, count := b.locate(lo, hi)
		offset := y*out.Row() + x*out.C
		c.Kernels.WinogradOutput(kernel.WinogradOutput{
			Dst: b.out.Data[offset:], DstRow: out.Row(), DstPixel: out.C, Channels: out.C,
			Src: b.products[lo*b.productTile:], SrcPoint: b.productPoint, SrcTile: b.productTile,
			Rows: min(kernel.WinogradTile, b.out.Hi-b.out.Lo-y), Cols: min(count*kernel.WinogradTile, out.W-x),
			Epilogue: b.epilogue.From(0, offset),
		})
		lo += count
	}
}
