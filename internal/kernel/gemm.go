package kernel

// PanelWidth returns the columns in each panel of a packed matrix but the last.
func (t *Table) PanelWidth() int { return t.Lanes * t.PanelVectors }

// PackedCols returns cols rounded up to whole vectors.
func (t *Table) PackedCols(cols int) int { return (cols + t.Lanes - 1) / t.Lanes * t.Lanes }

// Panels returns the number of panels in a packed matrix of cols columns.
func (t *Table) Panels(cols int) int {
	beyondLast := max(t.PackedCols(cols)-t.Lanes*t.MaxPanelVectors, 0)
	return min(cols, 1) + (beyondLast+t.PanelWidth()-1)/t.PanelWidth()
}

// PanelStart returns the first column of a panel, or cols for the one after the last.
func (t *Table) PanelStart(panel, cols int) int {
	if panel >= t.Panels(cols) {
		return cols
	}
	return panel * t.PanelWidth()
}

// Pack copies a Depth x Cols matrix into the form that Gemm reads. Element (k, j) of the matrix is
// Src[k*SrcRow + j*SrcCol], where one of the two strides is 1. The panel that starts at column j
// starts at Dst[j*Depth], and holds its rows one after another, padded with zeros to whole vectors.
type Pack struct {
	Dst, Src       []float32
	Depth, Cols    int
	SrcRow, SrcCol int
}

// Pack runs the kernel.
func (t *Table) Pack(p Pack) {
	if p.Depth == 0 || p.Cols == 0 {
		return
	}
	require(p.SrcRow == 1 || p.SrcCol == 1, "Pack needs a stride of 1")
	need("Pack.Src", len(p.Src), 1, axis{p.Depth, p.SrcRow}, axis{p.Cols, p.SrcCol})
	need("Pack.Dst", len(p.Dst), p.Depth, axis{t.PackedCols(p.Cols), p.Depth})
	t.Funcs.Pack(p)
}

// Fold returns how many rows of a matrix with so few columns fill one to three vectors exactly: 2 or 4, or else 1.
// Vectors of four lanes have too few to spare, and fold nothing.
func (t *Table) Fold(cols int) int {
	for fold := 2; fold <= 4 && t.Lanes > 4; fold *= 2 {
		if cols*fold%t.Lanes == 0 && cols <= 3*t.Lanes/fold {
			return fold
		}
	}
	return 1
}

// Gemm sets the Rows x Cols matrix C to the epilogue of A*B, Batch times over.
//
// Row i of A is made of runs of Run elements, one at A[i*ARow + tap] for each of Taps, or a single
// one at A[i*ARow] if there are no taps. That describes a convolution's window as well as a matrix.
// B is a range of whole panels of a matrix that was packed with a depth of BDepth, and the product
// uses its rows from BFirst on. With Accumulate, the sum starts from the value in C.
//
// BAhead is a hint: while a panel is in use, what lies that many of its rows further on is fetched.
// 0 means BDepth, which is the same rows of the next panel.
//
// With Folded, B has no padding: element (k, j) is B[k/f*Cols*f + j*f + k%f], where f is Fold(Cols). Then f is
// above 1 and divides Run, BFirst is 0, and nothing is accumulated.
type Gemm struct {
	A, B       []float32
	C          []float32 `c:"out"`
	Rows, Cols int
	ARow, CRow int
	Taps       []int32 `c:"len"`
	Run        int
	BDepth     int
	BFirst     int
	BAhead     int
	Accumulate bool
	Folded     bool
	Epilogue   Epilogue
	Batch      int // 0 means 1
	ABatch     int
	BBatch     int
	CBatch     int
}

// Gemm runs the kernel, which is given only cheap activations and a Batch of at least 1.
func (t *Table) Gemm(g Gemm) {
	if g.Rows == 0 || g.Cols == 0 {
		return
	}
	g.Batch = max(g.Batch, 1)
	rows, batch := axis{g.Rows, g.CRow}, axis{g.Batch, g.CBatch}
	need("Gemm.C", len(g.C), g.Cols, rows, batch)
	g.Epilogue.check(g.Cols, rows, batch)
	require(g.Run > 0, "Gemm needs a depth")
	require(0 <= g.BAhead && g.BAhead <= len(g.B), "Gemm fetches too far ahead")
	need("Gemm.A", len(g.A), g.Run, axis{2, greatest(g.Taps)}, axis{g.Rows, g.ARow}, axis{g.Batch, g.ABatch})
	need("Gemm.BDepth", g.BDepth, g.Run, axis{2, g.BFirst}, axis{max(len(g.Taps), 1), g.Run})
	width := t.PackedCols(g.Cols)
	if g.Folded {
		fold := t.Fold(g.Cols)
		require(fold > 1 && g.Run%fold == 0 && g.BFirst == 0 && !g.Accumulate, "this product cannot be folded")
		width = g.Cols
	}
	need("Gemm.B", len(g.B), g.BDepth, axis{width, g.BDepth}, axis{g.Batch, g.BBatch})

	second, costly := g.Epilogue.splitCostly()
	t.gemmBriefly(&g)
	for i := 0; costly && i < g.Batch; i++ {
		t.applyInPlace(g.C[i*g.CBatch:], g.Rows, g.Cols, g.CRow, second)
	}
}
