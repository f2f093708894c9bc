package backends_test

import (
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

func (tr *trial) TestBalance() {
	tr.grid(10, 70, func(rows, depth int) {
		b := kernel.Balance{Spread: 3, Rows: rows, Depth: depth, SrcRow: tr.stride(depth), DstRow: tr.stride(depth + kernel.BalancedExtra)}
		b.Weights = scaled(tr.input(dense(depth)), pick[float32](tr, 1, 1, 0x1p-20, 0x1p30, 0x1p-50, 0x1p50))
		tr.special = tr.oneIn(3)
		b.Src = tr.input(matrix(rows, depth, b.SrcRow))
		offsets := matrix(rows, depth+kernel.BalancedExtra, b.DstRow)
		b.Dst = tr.output(offsets)
		call(tr, tr.Balance, b)
		var want []estimate
		for i := range rows {
			want = append(want, tr.balanced(b.Src[i*b.SrcRow:][:depth], b.Weights, b.Dst[i*b.DstRow+depth+1])...)
		}
		tr.expect(b.Dst, offsets, want)
	})
}

// balanced checks the factor that a row was given, and returns the row that follows from it.
func (tr *trial) balanced(src, weights []float32, factor float32) (want []estimate) {
	var size, square float64
	row := make([]float32, len(src))
	for k, x := range src {
		row[k] = x * weights[k]
		size, square = size+math.Abs(float64(row[k])), square+math.Pow(float64(row[k]), 2)
	}
	rms, spread := math.Sqrt(square/float64(len(row))), size/math.Sqrt(square)
	if !(math.Abs(spread-3) < 1e-4) {
		require.Equal(tr.t, rms > 0x1p-40 && rms < 0x1p40 && spread > 3, factor != 0, "whether a row suits, in %v", tr)
	}
	var offset estimate
	if factor != 0 {
		fraction, _ := math.Frexp(float64(factor))
		require.InDelta(tr.t, 0.5, fraction, 0, "%v is no power of two", factor)
		require.InDelta(tr.t, 0, math.Log(rms/float64(factor)), math.Log(1.5))
		scaled(row, 1/factor)
		for k := 0; k+2 < len(row); k += 3 {
			offset.add(-float64(row[k]) * float64(row[k+1]))
		}
	}
	for _, x := range row {
		want = append(want, exactly(x))
	}
	return append(want, offset, exactly(factor))
}

func (tr *trial) TestPairedGemm() {
	tr.grid(14, 70, func(rows, cols int) { tr.pairedGemm(rows, cols, tr.between(1, 20)) })
	tr.wide(func(cols int) { tr.pairedGemm(tr.between(1, 8), cols, tr.between(1, 8)) })
	tr.try(func() { tr.pairedGemm(tr.between(65, 70), tr.between(65, 70), tr.between(1000, 1002)) })
}

// pairsOf returns minus the sum of the products of the pairs among n elements, and the sum of all the squares.
func pairsOf(n int, at func(k int) float32) (offset float32, squares float64) {
	var products float64
	for k := range n {
		if squares += math.Pow(float64(at(k)), 2); k%3 == 1 && k+1 < n {
			products += float64(at(k)) * float64(at(k-1))
		}
	}
	return float32(-products), squares
}

func (tr *trial) pairedGemm(rows, cols, depth int) {
	g := kernel.PairedGemm{Rows: rows, Cols: cols, Depth: depth, ARow: tr.stride(depth + kernel.BalancedExtra), CRow: tr.stride(cols)}
	g.A = tr.input(matrix(rows, depth+kernel.BalancedExtra, g.ARow))
	b := tr.randomise(make([]float32, depth*cols), dense(depth*cols))
	g.B = constant(tr, tr.packed(depth, cols, func(k, j int) float32 { return b[k*cols+j] }))
	g.Offsets, g.Factors = tr.input(dense(tr.PackedCols(cols))), tr.input(dense(tr.PackedCols(cols)))
	offsets := matrix(rows, cols, g.CRow)
	g.C, g.Epilogue = tr.output(offsets), tr.epilogue(cols, offsets)

	want := make([]estimate, len(offsets))
	for n, offset := range offsets {
		a, j := g.A[n/cols*g.ARow:], n%cols
		var rowSquares, colSquares float64
		a[depth], rowSquares = pairsOf(depth, func(k int) float32 { return a[k] })
		g.Offsets[j], colSquares = pairsOf(depth, func(k int) float32 { return b[k*cols+j] })
		sum := estimate{slack: 1e-6 * (rowSquares + colSquares)}
		for k, x := range a[:depth] {
			sum.value += float64(x) * float64(b[k*cols+j])
		}
		want[n] = sum.times(float64(a[depth+1])*float64(g.Factors[j])).finished(&g.Epilogue, j, offset)
	}
	call(tr, tr.PairedGemm, g)
	tr.expect(g.C, offsets, want)

	whole := slices.Clone(g.C)
	tr.cut(rows, func(top, bottom int) {
		part := g
		part.A, part.C, part.Rows, part.Epilogue = g.A[top*g.ARow:], g.C[top*g.CRow:], bottom-top, g.Epilogue.From(0, top*g.CRow)
		call(tr, tr.PairedGemm, part)
	})
	tr.expectSame(whole, g.C)
}
