package matrix

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// suitsPairing reports whether a product saves more than the balancing of A's rows costs, and whether a panel and
// a band of rows stay in the L2 cache together.
func suitsPairing(depth, cols int) bool {
	return depth >= 64 && depth <= 2*maxDepth && cols >= 64 && int64(depth)*int64(cols) >= 96*96
}

// multiplyPaired computes some rows and whole panels of the product.
func (j *banded) multiplyPaired(c *compute.Context, top, rows, first, end int) {
	k, stride := c.Kernels, memory.RoundUp(j.Depth+kernel.BalancedExtra, c.Kernels.Lanes)
	a := compute.Scratch[float32](c, rows*stride)
	k.Balance(kernel.Balance{
		Dst: a, Src: j.A.Data[top*j.A.Row:], Weights: j.rows, Spread: j.spread,
		Rows: rows, Depth: j.Depth, DstRow: stride, SrcRow: j.A.Row,
	})
	suits := func(row int) bool { return a[row*stride+j.Depth+1] != 0 }
	for lo, hi := 0, 1; lo < rows; lo, hi = hi, hi+1 {
		for hi < rows && suits(hi) == suits(lo) {
			hi++
		}
		offset := (top+lo)*j.CRow + first
		g := kernel.PairedGemm{
			A: a[lo*stride:], B: j.Packed[first*j.Depth:], C: j.C[offset:], Offsets: j.offsets[first:], Factors: j.factors[first:],
			Rows: hi - lo, Cols: end - first, Depth: j.Depth, ARow: stride, CRow: j.CRow, Epilogue: j.Epilogue.From(first, offset),
		}
		if suits(lo) {
			k.PairedGemm(g)
		} else {
			multiplyUnpaired(k, g)
		}
	}
}

// multiplyUnpaired does the same product for rows that do not suit pairing, term by term.
func multiplyUnpaired(k *kernel.Table, g kernel.PairedGemm) {
	k.Gemm(kernel.Gemm{A: g.A, B: g.B, C: g.C, Rows: g.Rows, Cols: g.Cols, ARow: g.ARow, CRow: g.CRow, Run: g.Depth, BDepth: g.Depth})
	k.Binary(kernel.Binary{
		Op: kernel.Mul, Dst: g.C, A: g.C, B: g.Factors, Rows: g.Rows, Cols: g.Cols, DstRow: g.CRow, ARow: g.CRow, ACol: 1, BCol: 1,
	})
	k.Apply(kernel.Apply{Dst: g.C, Src: g.C, Rows: g.Rows, Cols: g.Cols, DstRow: g.CRow, SrcRow: g.CRow, Epilogue: g.Epilogue})
}
