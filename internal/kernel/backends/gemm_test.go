package backends_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

// packed lays out a depth x cols matrix as kernel.Pack documents.
func (tr *trial) packed(depth, cols int, at func(k, j int) float32) []float32 {
	var data []float32
	for panel := range tr.Panels(cols) {
		first, end := tr.PanelStart(panel, cols), tr.PanelStart(panel+1, cols)
		for k := range depth {
			for j := first; j < end; j++ {
				data = append(data, at(k, j))
			}
			data = append(data, make([]float32, tr.PackedCols(end)-end)...)
		}
	}
	return data
}

// wide tries the widths above 70, up to those at which two full panels precede every last one.
func (tr *trial) wide(test func(cols int)) {
	for cols := 71; cols <= 2*tr.PanelWidth()+tr.Lanes*tr.MaxPanelVectors; cols += tr.between(1, tr.Lanes) {
		tr.try(func() { test(cols) })
	}
}

func (tr *trial) TestPack() {
	test := func(depth, cols int) {
		tr.special = true
		p := kernel.Pack{Depth: depth, Cols: cols, SrcRow: tr.stride(cols), SrcCol: 1}
		if tr.oneIn(2) {
			p.SrcRow, p.SrcCol = 1, tr.stride(depth)
		}
		p.Src = tr.input(cells(axis{depth, p.SrcRow}, axis{cols, p.SrcCol}))
		p.Dst = tr.output(dense(depth * tr.PackedCols(cols)))
		call(tr, tr.Pack, p)
		tr.expectBits(tr.packed(depth, cols, func(k, j int) float32 { return p.Src[k*p.SrcRow+j*p.SrcCol] }), p.Dst)
	}
	tr.grid(18, 70, test)
	tr.wide(func(cols int) { test(tr.between(1, 35), cols) })
}

func (tr *trial) TestGemm() {
	tr.grid(30, 70, func(rows, cols int) { tr.gemm(rows, cols, pick(tr, 1, tr.between(1, 9))) })
	tr.wide(func(cols int) { tr.gemm(tr.between(1, 8), cols, tr.between(1, 5)) })
	tr.grid(3, 40, func(rows, run int) { tr.gemm(rows*rows, tr.between(1, 70), run) })
	// A single row takes four panels at once, where the last of them has the usual width.
	for cols := 4*tr.PanelWidth() - 1; cols <= 9*tr.PanelWidth(); cols += tr.between(1, tr.Lanes) {
		tr.try(func() { tr.gemm(1, cols, tr.between(1, 9)) })
		tr.try(func() { tr.gemm(1, cols/tr.PanelWidth()*tr.PanelWidth(), tr.between(1, 9)) })
	}
	for cols := 1; cols <= 2*tr.Lanes; cols++ {
		for rows := 1; tr.Fold(cols) > 1 && rows <= 40; rows++ {
			tr.try(func() {
				g := kernel.Gemm{Rows: rows, Cols: cols, Run: tr.Fold(cols) * tr.between(1, 5), Folded: true}
				tr.checkGemm(g)
			})
		}
	}
	for range 4 {
		tr.try(func() { tr.gemm(tr.between(65, 140), tr.between(40, 70), 3) })
		tr.try(func() { tr.gemm(tr.between(1, 7), tr.between(1, 70), tr.between(500, 600)) })
	}
}

func (tr *trial) gemm(rows, cols, run int) {
	tr.checkGemm(kernel.Gemm{Rows: rows, Cols: cols, Run: run, Accumulate: tr.oneIn(3)})
}

// checkGemm draws the rest of a product.
func (tr *trial) checkGemm(g kernel.Gemm) {
	rows, cols, run := g.Rows, g.Cols, g.Run
	tr.special, g.CRow = tr.oneIn(6), tr.stride(cols)
	taps := tr.drawLeft(&g)
	batches, depth := max(g.Batch, 1), len(taps)*run
	right := tr.drawRight(&g, depth)
	g.CBatch = tr.stride(rows * g.CRow)
	offsets := cells(axis{batches, g.CBatch}, axis{rows, g.CRow}, axis{cols, 1})
	g.C, g.Epilogue = tr.output(offsets), tr.epilogue(cols, offsets)
	if g.Accumulate {
		tr.randomise(g.C, offsets)
	}

	want := make([]estimate, len(offsets))
	for n, offset := range offsets {
		batch, i, j := n/(rows*cols), n/cols%rows, n%cols
		var sum estimate
		if g.Accumulate {
			sum.add(float64(g.C[offset]))
		}
		for t, tap := range taps {
			for k, x := range g.A[batch*g.ABatch+i*g.ARow+int(tap):][:run] {
				sum.add(float64(x) * float64(right[batch][(t*run+k)*cols+j]))
			}
		}
		want[n] = sum.finished(&g.Epilogue, j, offset)
	}
	pieces := tr.output(offsets)
	copy(pieces, g.C)
	call(tr, tr.Gemm, g)
	tr.expect(g.C, offsets, want)
	tr.gemmInPieces(g, pieces)
	tr.expectSame(g.C, pieces)
}

// drawLeft sets A, with rows that may overlap or coincide, and returns the offsets of a row's runs.
func (tr *trial) drawLeft(g *kernel.Gemm) []int32 {
	taps := []int32{0}
	if tr.oneIn(3) {
		taps = make([]int32, tr.between(1, 4))
		for t := range taps {
			taps[t] = int32(tr.between(0, 40))
		}
		g.Taps = constant(tr, taps)
	}
	g.ARow = pick(tr, g.Run, g.Run+3, g.Run+50, g.Run/2)
	g.Batch, g.ABatch = pick(tr, 0, 0, 0, 1, 2, 3), pick(tr, 0, tr.stride(g.Rows*g.ARow))
	var offsets []int
	for _, start := range cells(axis{max(g.Batch, 1), g.ABatch}, axis{g.Rows, g.ARow}, axis{g.Run, 1}) {
		for _, tap := range taps {
			offsets = append(offsets, start+int(tap))
		}
	}
	g.A = tr.input(offsets)
	return taps
}

// drawRight sets B, with NaN in the rows that the product skips, and returns each batch's matrix.
func (tr *trial) drawRight(g *kernel.Gemm, depth int) (matrices [][]float32) {
	g.BFirst = pick(tr, 0, 0, 1, 6)
	g.BDepth = tr.stride(g.BFirst + depth)
	if g.Folded {
		g.BFirst, g.BDepth = 0, depth
	}
	shared := tr.oneIn(2)
	var data []float32
	for batch := range max(g.Batch, 1) {
		if shared && batch > 0 {
			matrices = append(matrices, matrices[0])
			continue
		}
		b := tr.randomise(make([]float32, depth*g.Cols), dense(depth*g.Cols))
		if matrices = append(matrices, b); batch == 1 {
			g.BBatch = len(data)
		}
		if g.Folded {
			fold := tr.Fold(g.Cols)
			for _, at := range cells(axis{depth / fold, fold * g.Cols}, axis{g.Cols, 1}, axis{fold, g.Cols}) {
				data = append(data, b[at])
			}
			continue
		}
		data = slices.Concat(data, tr.packed(g.BDepth, g.Cols, func(k, j int) float32 {
			if k -= g.BFirst; k < 0 || k >= depth {
				return nan
			}
			return b[k*g.Cols+j]
		}))
	}
	g.B = constant(tr, data)
	return matrices
}

func (tr *trial) gemmInPieces(g kernel.Gemm, c []float32) {
	for batch := range max(g.Batch, 1) {
		tr.cut(tr.Panels(g.Cols), func(lo, hi int) {
			first, end := tr.PanelStart(lo, g.Cols), tr.PanelStart(hi, g.Cols)
			tr.cut(g.Rows, func(top, bottom int) {
				part, offset := g, batch*g.CBatch+top*g.CRow+first
				part.Batch, part.Rows, part.Cols = 1, bottom-top, end-first
				part.A, part.B = g.A[batch*g.ABatch+top*g.ARow:], g.B[batch*g.BBatch+first*g.BDepth:]
				part.C, part.Epilogue = c[offset:], g.Epilogue.From(first, offset)
				call(tr, tr.Gemm, part)
			})
		})
	}
}

// Callers hand Gemm any range of panels, so each range must divide into those same panels.
func TestARangeOfPanelsIsAPackedMatrix(t *testing.T) {
	for _, table := range kernel.Tables() {
		for cols := 1; cols <= 5*table.PanelWidth(); cols++ {
			for end := range table.Panels(cols) + 1 {
				for first := range end {
					width := table.PanelStart(end, cols) - table.PanelStart(first, cols)
					require.Equal(t, end-first, table.Panels(width), "%s, %d columns", table.Name, cols)
				}
			}
		}
	}
}
