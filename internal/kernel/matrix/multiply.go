package matrix

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

const (
	// maxDepth is the longest run of a sum that one kernel call adds up.
	maxDepth = 1024
	// blockElements is the size of the block of B that stays in the L2 cache while rows of A pass.
	blockElements = 48 << 10
	// Past largeElements, it is rows of A that stay in the cache while all of B passes: B is read in
	// order and fetched ahead, and A would not be.
	largeElements = 256 << 10
	// rowUnit is a multiple of the kernels' tile heights.
	rowUnit = 24
	// Up to fewRows rows, a block of B is packed and used up at once, while it is in the cache.
	fewRows = 256
	// loadCost is the cost of one element of B that is used too few times to hide its loading.
	loadCost = 6
	// tinyCost is about five microseconds.
	tinyCost = 200_000
)

// Product sets the Rows x Cols matrix C to the epilogue of A*B, or with Accumulate of C + A*B.
// Each element is summed in an order that depends on Depth and Cols alone.
type Product struct {
	C                 []float32
	CRow              int
	A                 Strided
	Rows, Depth, Cols int
	// B is read unless Packed has data.
	B      Strided
	Packed []float32
	// folded says that Packed is in the form of kernel.Gemm.Folded.
	folded     bool
	Accumulate bool
	Epilogue   kernel.Epilogue

	// Taps, if any, gather each row of A from runs of equal length, as in kernel.Gemm.
	Taps []int32
	// Lines, if above 1, repeats the product at steps of ALine in A and CLine in C.
	Lines, ALine, CLine int
}

// blocking is a product cut into blocks of columns, each cut into units of rows or lines.
type blocking struct {
	Product
	blocks, units       int
	unitRows, depthStep int
	// large is set if all of B passes each unit of rows.
	large bool
}

// Multiply computes the product.
func Multiply(c *compute.Context, p Product) {
	if p.Rows == 0 || p.Cols == 0 {
		return
	}
	if p.isTiny() {
		c.Kernels.Gemm(kernel.Gemm{
			A: p.A.Data, B: p.Packed, C: p.C, Rows: p.Rows, Cols: p.Cols, ARow: p.A.Row, CRow: p.CRow,
			Run: p.Depth, BDepth: p.Depth, Accumulate: p.Accumulate, Folded: p.folded, Epilogue: p.Epilogue,
		})
		return
	}
	defer c.Release(c.Mark())
	if p.Depth == 0 {
		p.addZeroTerm(c)
	}
	if p.A.Col != 1 && p.Depth > 1 {
		p.A = transposed(c, p.A, p.Rows, p.Depth)
	}
	if p.Packed == nil && (p.Rows > fewRows || p.Lines > 1) {
		p.Packed = PackScratch(c, p.B, p.Depth, p.Cols).Data
	}
	b := blocking{Product: p, units: 1, unitRows: rowUnit, depthStep: p.depthStep()}
	b.Lines = max(p.Lines, 1)
	rows := b.Lines * p.Rows
	b.blocks = memory.CeilDiv(b.depthStep*p.Cols, blockElements)
	b.large = b.blocks > 1 && p.Rows > fewRows/2 && p.Lines <= 1 && p.Packed != nil && p.Rows > largeElements/p.Depth
	if b.large {
		b.blocks, b.unitRows = 1, 2*rowUnit
	}
	switch {
	case p.Lines > 1:
		b.units = p.Lines
	case p.Packed != nil:
		b.units = max(p.Rows/b.unitRows, 1)
	}
	if rows < p.Cols && !b.large || b.units == 1 {
		// B is the larger operand, so it is the one that threads should not both read.
		b.blocks = memory.CeilDiv(b.blocks, c.Threads()) * c.Threads()
	}
	b.blocks = min(b.blocks, c.Kernels.Panels(p.Cols))
	cost := compute.Cost(rows/b.units+loadCost, p.Depth+compute.CostStream, memory.CeilDiv(p.Cols, b.blocks))
	compute.Parallel(c, b.blocks*b.units, cost, b, func(c *compute.Context, b *blocking, lo, hi int) {
		for block := lo / b.units; block*b.units < hi; block++ {
			b.run(c, block, max(lo-block*b.units, 0), min(hi-block*b.units, b.units))
		}
	})
}

// isTiny reports whether the product is one kernel call, and too short for threads to share.
func (p *Product) isTiny() bool {
	return p.Packed != nil && p.Taps == nil && p.Lines <= 1 && p.A.Col == 1 && 0 < p.Depth && p.Depth <= maxDepth &&
		int64(p.Rows+loadCost)*int64(p.Depth)*int64(p.Cols) < tinyCost
}

// addZeroTerm gives an empty sum one term, so that kernels need no case for it.
func (p *Product) addZeroTerm(c *compute.Context) {
	zeros := compute.Scratch[float32](c, PackedLen(c, 1, p.Cols))
	clear(zeros)
	p.A, p.Packed, p.Depth, p.Taps, p.ALine = Strided{zeros, 0, 1}, zeros, 1, nil, 0
}

// transposed returns a row-major copy of a column-major matrix.
func transposed(c *compute.Context, a Strided, rows, cols int) Strided {
	const band = 16
	whole := kernel.Transpose{
		Dst: compute.Scratch[float32](c, rows*cols), Src: a.Data, Rows: cols, Cols: rows, DstRow: cols, SrcRow: a.Col,
	}
	compute.Parallel(c, memory.CeilDiv(rows, band), band*cols*compute.CostStream, whole, func(c *compute.Context, whole *kernel.Transpose, lo, hi int) {
		part := *whole
		part.Dst, part.Src = part.Dst[lo*band*part.DstRow:], part.Src[lo*band:]
		part.Cols = min(hi*band, whole.Cols) - lo*band
		c.Kernels.Transpose(part)
	})
	return RowMajor(whole.Dst, cols)
}

// depthStep cuts the depth into nearly equal parts, between taps if there are any.
func (p *Product) depthStep() int {
	run := 1
	if len(p.Taps) > 0 {
		run = p.Depth / len(p.Taps)
	}
	return run * memory.CeilDiv(p.Depth/run, memory.CeilDiv(p.Depth, maxDepth))
}

// fetchDistance returns Gemm.BAhead for the depths [first, last) of a block. A deep block is finished before the
// next one begins, so it fetches its own next part: the next block's would be evicted before its turn.
func (b *blocking) fetchDistance(first, last, panels int) int {
	switch {
	case b.large || b.depthStep == b.Depth:
		return b.Depth
	case last < b.Depth:
		return last - first
	}
	return panels*b.Depth - first
}

// run computes the units [lo, hi) of one block of columns.
func (b *blocking) run(c *compute.Context, block, lo, hi int) {
	defer c.Release(c.Mark())
	k := c.Kernels
	panels := k.Panels(b.Cols)
	firstPanel, endPanel := panels*block/b.blocks, panels*(block+1)/b.blocks
	first, end := k.PanelStart(firstPanel, b.Cols), k.PanelStart(endPanel, b.Cols)
	g := kernel.Gemm{Rows: b.Rows, Cols: end - first, ARow: b.A.Row, CRow: b.CRow, BDepth: b.Depth, Folded: b.folded}
	if b.Packed != nil {
		g.B = b.Packed[first*b.Depth:]
	} else {
		g.B = PackScratch(c, Strided{b.B.Data[first*b.B.Col:], b.B.Row, b.B.Col}, b.Depth, g.Cols).Data
	}

	aStart, cStart := lo*b.ALine, lo*b.CLine+first
	if b.Lines > 1 {
		g.Batch, g.ABatch, g.CBatch = hi-lo, b.ALine, b.CLine
	} else {
		aStart, cStart = lo*b.unitRows*b.A.Row, lo*b.unitRows*b.CRow+first
		if g.Rows = (hi - lo) * b.unitRows; hi == b.units {
			g.Rows = b.Rows - lo*b.unitRows
		}
	}
	g.C = b.C[cStart:]

	for ; g.BFirst < b.Depth && (g.BFirst == 0 || c.Err() == nil); g.BFirst += b.depthStep {
		last := min(g.BFirst+b.depthStep, b.Depth)
		if len(b.Taps) > 0 {
			g.Run = b.Depth / len(b.Taps)
			g.A, g.Taps = b.A.Data[aStart:], b.Taps[g.BFirst/g.Run:last/g.Run]
		} else {
			g.A, g.Run = b.A.Data[aStart+g.BFirst:], last-g.BFirst
		}
		g.Accumulate = b.Accumulate || g.BFirst > 0
		g.BAhead = b.fetchDistance(g.BFirst, last, endPanel-firstPanel)
		if last == b.Depth {
			g.Epilogue = b.Epilogue.From(first, cStart)
		}
		k.Gemm(g)
	}
}
