package kernel

import "slices"

// Dot is a kind of instruction that sums products of bytes. Each gives the same exact sums.
type Dot int32

// The kinds. The values are shared with C.
const (
	NoDot     Dot = iota
	DotSigned     // four signed bytes by four: NEON's sdot, or four instructions of plain AVX2
	DotMixed      // four unsigned bytes of A by four signed ones: VNNI
	DotEights     // eight signed bytes by eight, for two rows and two columns: NEON's smmla

	// Dots is the number of kinds.
	Dots
)

// Group is the rows of B whose bytes lie side by side in each column.
func (d Dot) Group() int {
	if d == DotEights {
		return 8
	}
	return 4
}

// Lowest is the least value that a byte of A stands for.
func (d Dot) Lowest() int {
	if d == DotMixed {
		return 0
	}
	return -128
}

const (
	// IntegerUnit is what the depth of an integer product is padded to a multiple of.
	IntegerUnit = 16
	// MostIntegerDepth keeps a sum within 32 bits.
	MostIntegerDepth = 1 << 15
	// QuantizedExtra is the bytes that follow each quantised row: its step as a float32, and its zero as an int32.
	QuantizedExtra = 8
)

// WithIntegers returns the table that multiplies by weights in int8, or t itself if that would be slower.
func (t *Table) WithIntegers() *Table {
	if t.FastDot == NoDot {
		return t
	}
	integers := *t
	integers.Dot = t.FastDot
	return &integers
}

// Quantize turns rows of A into bytes for IntegerGemm. Element k is first multiplied by Weights[k], if there are any.
// It becomes x/step + zero, rounded to the nearest, ties to even, with the division as a product by the inverse.
// The row is padded with its zero to a multiple of IntegerUnit.
//
// If Step is 0, each row gets the step and the zero that spread its range, with 0 in it, over the 256 values from
// Lowest on. A row with a NaN or an infinity then gets a step of NaN. Otherwise every row gets Step and Zero, and is
// clamped to [Lowest, Highest].
type Quantize struct {
	Dst                   []byte
	Src, Weights          []float32
	Rows, Depth           int
	DstRow, SrcRow        int
	Step                  float32
	Zero, Lowest, Highest int
}

// Quantize runs the kernel.
func (t *Table) Quantize(q Quantize) {
	if q.Rows == 0 {
		return
	}
	require(0 < q.Depth && q.Depth <= MostIntegerDepth, "Quantize's depth is out of range")
	require(min(q.Zero, q.Lowest, q.Highest) >= -128 && max(q.Zero, q.Lowest, q.Highest) <= 255, "Quantize gives bytes")
	need("Quantize.Src", len(q.Src), q.Depth, axis{q.Rows, q.SrcRow})
	needOptional("Quantize.Weights", q.Weights, q.Depth)
	need("Quantize.Dst", len(q.Dst), IntegerDepth(q.Depth)+QuantizedExtra, axis{q.Rows, q.DstRow})
	for part, top, band := q, 0, max(2*briefElements/q.Depth, 1); top < q.Rows; top += band {
		part.Dst, part.Src, part.Rows = q.Dst[top*q.DstRow:], q.Src[top*q.SrcRow:], min(band, q.Rows-top)
		t.Funcs.Quantize(part)
	}
}

// IntegerDepth returns a depth with its padding.
func IntegerDepth(depth int) int { return (depth + IntegerUnit - 1) / IntegerUnit * IntegerUnit }

// IntegerGemm sets element (i, j) of C to the epilogue of the sum of (A[i][k] - zero) * B[k][j], times the row's step
// and Steps[j]. The sum is exact. The rows of A come from Quantize, ARow is a multiple of 4, and Depth is padded.
//
// B is a range of whole panels, and holds no -128. The panel that starts at column j starts at B[j*Depth]. With w its
// width in whole vectors and g the Dot's Group, its element (k, i) lies at k/g*w*g + i*g + k%g. Sums has the sum of
// each column. It and Steps are padded to whole vectors.
type IntegerGemm struct {
	A                 []byte
	B                 []int8
	C                 []float32 `c:"out"`
	Sums              []int32
	Steps             []float32
	Rows, Cols, Depth int
	ARow, CRow        int
	Dot               Dot
	Epilogue          Epilogue
}

// IntegerGemm runs the kernel, which is given only cheap activations.
func (t *Table) IntegerGemm(g IntegerGemm) {
	if g.Rows == 0 || g.Cols == 0 {
		return
	}
	require(slices.Contains(t.Dots, g.Dot), "this CPU lacks that kind of dot product")
	need("IntegerGemm.C", len(g.C), g.Cols, axis{g.Rows, g.CRow})
	g.Epilogue.check(g.Cols, axis{g.Rows, g.CRow})
	require(0 < g.Depth && g.Depth <= MostIntegerDepth && g.Depth%IntegerUnit == 0 && g.ARow%4 == 0, "IntegerGemm's depth is out of range")
	need("IntegerGemm.A", len(g.A), g.Depth+QuantizedExtra, axis{g.Rows, g.ARow})
	need("IntegerGemm.B", len(g.B), g.Depth, axis{t.PackedCols(g.Cols), g.Depth})
	need("IntegerGemm.Sums", len(g.Sums), t.PackedCols(g.Cols))
	need("IntegerGemm.Steps", len(g.Steps), t.PackedCols(g.Cols))

	second, costly := g.Epilogue.splitCostly()
	part := g
	for p := range t.briefParts(g.Rows, g.Cols, g.Depth/3, 24) {
		offset := p.row*g.CRow + p.col
		part.A, part.B, part.C = g.A[p.row*g.ARow:], g.B[p.col*g.Depth:], g.C[offset:]
		part.Sums, part.Steps, part.Epilogue = g.Sums[p.col:], g.Steps[p.col:], g.Epilogue.From(p.col, offset)
		part.Rows, part.Cols = p.rows, p.cols
		t.Funcs.IntegerGemm(part)
	}
	if costly {
		t.applyInPlace(g.C, g.Rows, g.Cols, g.CRow, second)
	}
}
