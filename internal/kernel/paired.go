package kernel

// Some cores have adders beside their multiply-add units, which idle through an ordinary product. Winograd's inner
// product (1968) puts them to work:
//
//	a[k]*b[k] + a[m]*b[m] = (a[k] + b[m]) * (a[m] + b[k]) - a[k]*a[m] - b[k]*b[m]
//
// The last two terms are summed once for each row of A and each column of B. With the first two of every three terms
// paired, and the third left alone, they take two multiply-adds and two additions.
//
// The rounding is that of a sum of squares, so it is small only if rows and columns are first scaled to the same
// size. The scales are powers of two, which round nothing.

// BalancedExtra is the elements that follow each balanced row: its offset, and then its factor.
const BalancedExtra = 2

// Balance prepares rows of A for PairedGemm. It multiplies element k of a row by Weights[k], and divides the row by
// a factor: a power of two within a ratio of 1.5 of its root mean square. The offset is minus the sum of the products
// of its pairs: the first two elements of each whole group of three.
//
// A row that does not suit pairing gets a factor and an offset of 0, and is not divided. That is one whose root mean
// square is not between 2^-40 and 2^40, or whose weight lies in a few elements: the sum of their magnitudes is not
// above Spread times the root of the sum of their squares.
type Balance struct {
	Dst, Src, Weights []float32
	Rows, Depth       int
	DstRow, SrcRow    int
	Spread            float32
}

// Balance runs the kernel.
func (t *Table) Balance(b Balance) {
	if b.Rows == 0 {
		return
	}
	require(b.Depth > 0, "Balance needs a depth")
	need("Balance.Src", len(b.Src), b.Depth, axis{b.Rows, b.SrcRow})
	need("Balance.Weights", len(b.Weights), b.Depth)
	need("Balance.Dst", len(b.Dst), b.Depth+BalancedExtra, axis{b.Rows, b.DstRow})
	for part, top, band := b, 0, max(briefElements/b.Depth, 1); top < b.Rows; top += band {
		part.Dst, part.Src, part.Rows = b.Dst[top*b.DstRow:], b.Src[top*b.SrcRow:], min(band, b.Rows-top)
		t.Funcs.Balance(part)
	}
}

// PairedGemm sets element (i, j) of C to the epilogue of the sum of row i of A times column j of B, times the row's
// factor and Factors[j]. The rows of A come from Balance. B is a range of whole packed panels, and Offsets[j] is minus
// the sum of the products of column j's pairs. Offsets and Factors are padded to whole vectors.
//
// The sum is within 1e-6 of the sum of the squares of the row and of the column.
type PairedGemm struct {
	A, B              []float32
	C                 []float32 `c:"out"`
	Offsets, Factors  []float32
	Rows, Cols, Depth int
	ARow, CRow        int
	Epilogue          Epilogue
}

// PairedGemm runs the kernel, which is given only cheap activations.
func (t *Table) PairedGemm(g PairedGemm) {
	if g.Rows == 0 || g.Cols == 0 {
		return
	}
	need("PairedGemm.C", len(g.C), g.Cols, axis{g.Rows, g.CRow})
	g.Epilogue.check(g.Cols, axis{g.Rows, g.CRow})
	require(g.Depth > 0, "PairedGemm needs a depth")
	need("PairedGemm.B", len(g.B), g.Depth, axis{t.PackedCols(g.Cols), g.Depth})
	need("PairedGemm.A", len(g.A), g.Depth+BalancedExtra, axis{g.Rows, g.ARow})
	need("PairedGemm.Offsets", len(g.Offsets), t.PackedCols(g.Cols))
	need("PairedGemm.Factors", len(g.Factors), t.PackedCols(g.Cols))

	second, costly := g.Epilogue.splitCostly()
	part := g
	for p := range t.briefParts(g.Rows, g.Cols, g.Depth/2, 30) {
		offset := p.row*g.CRow + p.col
		part.A, part.B, part.C = g.A[p.row*g.ARow:], g.B[p.col*g.Depth:], g.C[offset:]
		part.Offsets, part.Factors, part.Epilogue = g.Offsets[p.col:], g.Factors[p.col:], g.Epilogue.From(p.col, offset)
		part.Rows, part.Cols = p.rows, p.cols
		t.Funcs.PairedGemm(part)
	}
	if costly {
		t.applyInPlace(g.C, g.Rows, g.Cols, g.CRow, second)
	}
}
