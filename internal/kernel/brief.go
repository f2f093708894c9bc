package kernel

import "iter"

// Calls into C are kept brief. When every P is busy, Go's scheduler takes the P of a goroutine that
// it finds in the same call twice, some 70 microseconds apart, and wakes a thread for it; and for as
// long as that keeps happening it keeps looking that often. On two cores this costs a tenth of the
// time. So the kernels that can be given much work at once are called on a part of it at a time.

// briefProducts is the multiply-adds of about 35 microseconds in Gemm.
const briefProducts = 3 << 19

// gemmBriefly cuts a product by batches, then by rows, then by panels.
func (t *Table) gemmBriefly(g *Gemm) {
	const bandRows = 48 // a multiple of the kernels' tile heights
	depth := int64(max(len(g.Taps), 1)) * int64(g.Run)
	// A few rows take as long as B takes to load.
	const leastRows = 6
	products := func(rows, cols int) int64 { return int64(max(rows, leastRows)) * depth * int64(t.PackedCols(cols)) }
	each := products(g.Rows, g.Cols)
	if each*int64(g.Batch) <= briefProducts {
		t.Funcs.Gemm(*g)
		return
	}
	batches := int(max(briefProducts/each, 1))
	rows := bandRows * int(max(briefProducts/products(bandRows, g.Cols), 1))
	panels := int(max(briefProducts/products(min(rows, g.Rows), t.PanelWidth()), 1))
	part := *g
	for batch := 0; batch < g.Batch; batch += batches {
		part.Batch = min(batches, g.Batch-batch)
		for row := 0; row < g.Rows; row += part.Rows {
			if part.Rows = g.Rows - row; part.Rows >= rows+bandRows/2 {
				part.Rows = rows
			}
			part.A = g.A[batch*g.ABatch+row*g.ARow:]
			for panel := 0; panel < t.Panels(g.Cols); panel += panels {
				first := t.PanelStart(panel, g.Cols)
				offset := batch*g.CBatch + row*g.CRow + first
				part.B, part.C = g.B[batch*g.BBatch+first*g.BDepth:], g.C[offset:]
				part.Cols, part.Epilogue = t.PanelStart(panel+panels, g.Cols)-first, g.Epilogue.From(first, offset)
				t.Funcs.Gemm(part)
			}
		}
	}
}

// part is a block of a product's output.
type part struct{ row, rows, col, cols int }

// briefParts cuts a product by panels, and then by rows in multiples of unit. An element takes as long as so many
// multiply-adds.
func (t *Table) briefParts(rows, cols, each, unit int) iter.Seq[part] {
	return func(yield func(part) bool) {
		const leastRows = 6
		budget := max(briefProducts/max(each, 1)/t.PanelWidth(), 1)
		band := unit * max(budget/unit, 1)
		panels := max(budget/max(min(band, rows), leastRows), 1)
		for panel := 0; panel < t.Panels(cols); panel += panels {
			p := part{col: t.PanelStart(panel, cols)}
			p.cols = t.PanelStart(panel+panels, cols) - p.col
			for ; p.row < rows; p.row += p.rows {
				if p.rows = rows - p.row; p.rows >= band+unit/2 {
					p.rows = band
				}
				if !yield(p) {
					return
				}
			}
		}
	}
}

// depthwiseBriefly cuts a depthwise convolution, which runs at half the rate of Gemm, by rows.
func (t *Table) depthwiseBriefly(d *Depthwise) {
	row := d.OutW * d.Channels
	rows := int(max(briefProducts/2/int64(row)/int64(d.KernelH)/int64(d.KernelW), 1))
	part := *d
	for y := 0; y < d.OutH; y += rows {
		part.Dst, part.Epilogue = d.Dst[y*row:], d.Epilogue.From(0, y*row)
		part.OutH, part.PadTop = min(rows, d.OutH-y), d.PadTop-y*d.StrideH
		t.Funcs.Depthwise(part)
	}
}

// briefElements is the elements of about 35 microseconds in the costliest activation.
const briefElements = 24 << 10

func (t *Table) applyInPlace(data []float32, rows, cols, row int, e Epilogue) {
	for first, band := 0, max(briefElements/cols, 1); first < rows; first += band {
		part := data[first*row:]
		t.Apply(Apply{Dst: part, Src: part, Rows: min(band, rows-first), Cols: cols, DstRow: row, SrcRow: row, Epilogue: e})
	}
}
