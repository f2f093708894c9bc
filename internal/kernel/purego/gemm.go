package purego

import (
	"math"
	"runtime"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

const (
	// lanes is the width of a register tile. Two rows of it, with their operands, fill amd64's
	// fifteen registers.
	lanes = 4
	// blockRows is how many rows of A meet every panel of B before the next ones are read.
	blockRows = 64

	// On amd64 gonum adds multiples of B's rows to C in SSE assembly, which beats the register tile
	// from gonumCols columns on. Up to blockRows x maxGonumCols it starts no goroutine.
	gonumCols, maxGonumCols = 48, 192
)

// panelCols is the width of a panel, and maxPanelCols the most that the last one may have.
var panelCols, maxPanelCols = func() (int, int) {
	if runtime.GOARCH == "amd64" {
		return 128, maxGonumCols
	}
	return lanes, lanes
}()

// panelAt returns the columns in the panel that starts at a given one, without and with padding.
func panelAt(first, total int) (cols, width int) {
	if cols = total - first; cols > maxPanelCols {
		cols = panelCols
	}
	return cols, memory.RoundUp(cols, lanes)
}

func Pack(p kernel.Pack) {
	for first := 0; first < p.Cols; {
		cols, width := panelAt(first, p.Cols)
		dst, src := p.Dst[first*p.Depth:][:width*p.Depth], p.Src[first*p.SrcCol:]
		if cols < width {
			clear(dst)
		}
		if p.SrcCol == 1 {
			Copy(kernel.Copy{Dst: dst, Src: src, Rows: p.Depth, Cols: cols, DstRow: width, SrcRow: p.SrcRow})
		} else {
			Transpose(kernel.Transpose{Dst: dst, Src: src, Rows: cols, Cols: p.Depth, DstRow: width, SrcRow: p.SrcCol})
		}
		first += cols
	}
}

// block is some rows of A, a panel of B from row BFirst on, and the part of C where they meet.
type block struct {
	a, b, c           []float32
	rows, cols, width int
}

var singleTap = []int32{0}

func Gemm(g kernel.Gemm) {
	if len(g.Taps) == 0 {
		g.Taps = singleTap
	}
	for batch := range g.Batch {
		for top := 0; top < g.Rows; top += blockRows {
			offset := batch*g.CBatch + top*g.CRow
			p := block{a: g.A[batch*g.ABatch+top*g.ARow:], rows: min(blockRows, g.Rows-top)}
			for first := 0; first < g.Cols; first += p.cols {
				p.cols, p.width = panelAt(first, g.Cols)
				p.b = g.B[batch*g.BBatch+first*g.BDepth+g.BFirst*p.width:][:len(g.Taps)*g.Run*p.width]
				p.c = g.C[offset+first:]
				if p.cols >= gonumCols && moderate(p.b) {
					p.multiplyByGonum(&g)
				} else {
					p.multiplyByTiles(&g)
				}
			}
			for i := range p.rows {
				finishInPlace(g.C, offset+i*g.CRow, g.Cols, &g.Epilogue)
			}
		}
	}
}

// moderate is false if b has a NaN or an infinity, which gonum would lose by skipping A's zeros.
func moderate(b []float32) bool {
	return gonum.Implementation{}.Sdot(len(b), b, 1, b, 1) <= math.MaxFloat32
}

func (p *block) multiplyByGonum(g *kernel.Gemm) {
	// gonum refuses rows that overlap, as a convolution's windows do, so those go one at a time.
	rows, aRow, cRow := p.rows, g.ARow, g.CRow
	if aRow < g.Run || cRow < p.cols {
		rows, aRow, cRow = 1, g.Run, p.cols
	}
	for t, tap := range g.Taps {
		beta := choose(t > 0 || g.Accumulate, 1, 0)
		for i := 0; i < p.rows; i += rows {
			gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, rows, p.cols, g.Run,
				1, p.a[i*g.ARow+int(tap):], aRow, p.b[t*g.Run*p.width:], p.width, beta, p.c[i*g.CRow:], cRow)
		}
	}
}

type vector = [lanes]float32

// multiplyByTiles pairs an odd last row with itself.
func (p *block) multiplyByTiles(g *kernel.Gemm) {
	panel, stride := memory.As[vector](memory.Bytes(p.b)), p.width/lanes
	for i := 0; i < p.rows; i += 2 {
		next := min(i+1, p.rows-1)
		a0, a1 := p.a[i*g.ARow:], p.a[next*g.ARow:]
		for first := 0; first < p.cols; first += lanes {
			cols := min(lanes, p.cols-first)
			c0, c1 := p.c[i*g.CRow+first:][:cols], p.c[next*g.CRow+first:][:cols]
			var sums [2]vector
			if g.Accumulate {
				move(sums[0][:cols], c0)
				move(sums[1][:cols], c1)
			}
			for t, tap := range g.Taps {
				multiplyTile(&sums, a0[tap:][:g.Run], a1[tap:], panel[t*g.Run*stride+first/lanes:], stride)
			}
			move(c0, sums[0][:])
			move(c1, sums[1][:])
		}
	}
}

// move is copy, without the call for a whole vector.
func move(dst, src []float32) {
	if len(dst) == lanes {
		*(*vector)(dst) = vector(src)
		return
	}
	copy(dst, src)
}

func multiplyTile(sums *[2]vector, a0, a1 []float32, panel []vector, stride int) {
	s00, s01, s02, s03 := sums[0][0], sums[0][1], sums[0][2], sums[0][3]
	s10, s11, s12, s13 := sums[1][0], sums[1][1], sums[1][2], sums[1][3]
	a1 = a1[:len(a0)]
	at := 0
	for k := range a0 {
		b := &panel[at]
		at += stride
		x0, x1 := a0[k], a1[k]
		s00 += x0 * b[0]
		s10 += x1 * b[0]
		// The compiler puts off each addition until its result is needed, and runs out of registers
		// for the products. These stores need two of the results now.
		sums[0][0], sums[1][0] = s00, s10
		s01 += x0 * b[1]
		s11 += x1 * b[1]
		s02 += x0 * b[2]
		s12 += x1 * b[2]
		s03 += x0 * b[3]
		s13 += x1 * b[3]
	}
	sums[0][1], sums[0][2], sums[0][3] = s01, s02, s03
	sums[1][1], sums[1][2], sums[1][3] = s11, s12, s13
}
