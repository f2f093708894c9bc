package kernel

// BinaryOp selects a function of two float32s.
type BinaryOp int32

// The binary operations. The values are shared with C.
const (
	Add BinaryOp = iota
	Sub
	Mul
	Div
	Max // a if a > b, else b
	Min // a if a < b, else b

	// BinaryOps is the number of operations.
	BinaryOps
)

// Binary sets Dst[i*DstRow + j] to Op(A[i*ARow + j*ACol], B[i*BRow + j*BCol]).
// ACol and BCol are 0 or 1. Dst may be an operand that has its strides.
type Binary struct {
	Op         BinaryOp
	Dst, A, B  []float32
	Rows, Cols int
	DstRow     int
	ARow, ACol int
	BRow, BCol int
}

// Binary runs the kernel.
func (t *Table) Binary(b Binary) {
	if b.Rows == 0 || b.Cols == 0 {
		return
	}
	require(b.Op >= 0 && b.Op < BinaryOps, "unknown binary operation")
	require(b.ACol|b.BCol <= 1, "a column stride is 0 or 1")
	need("Binary.Dst", len(b.Dst), b.Cols, axis{b.Rows, b.DstRow})
	need("Binary.A", len(b.A), 1, axis{b.Rows, b.ARow}, axis{b.Cols, b.ACol})
	need("Binary.B", len(b.B), 1, axis{b.Rows, b.BRow}, axis{b.Cols, b.BCol})
	t.Funcs.Binary(b)
}

// Combine sets dst[i] to op(a[i], b[i]) for all of dst, which may be a or b.
func (t *Table) Combine(op BinaryOp, dst, a, b []float32) {
	t.Binary(Binary{Op: op, Dst: dst, A: a, B: b, Rows: 1, Cols: len(dst), ACol: 1, BCol: 1})
}

// LSTMCell takes one step for each of Rows sequences. Gates is Rows x 4 x Size, holding i, f, g and
// o before their activations; Cell is Rows x Size; row r of Hidden starts at r*HiddenRow.
//
//	Cell = sigmoid(f)*Cell + sigmoid(i)*tanh(g)
//	Hidden = sigmoid(o)*tanh(Cell)
type LSTMCell struct {
	Hidden, Cell []float32 `c:"out"`
	Gates        []float32
	Rows, Size   int
	HiddenRow    int
}

// LSTMCell runs the kernel.
func (t *Table) LSTMCell(l LSTMCell) {
	if l.Rows == 0 || l.Size == 0 {
		return
	}
	need("LSTMCell.Hidden", len(l.Hidden), l.Size, axis{l.Rows, l.HiddenRow})
	need("LSTMCell.Cell", len(l.Cell), l.Size, axis{l.Rows, l.Size})
	need("LSTMCell.Gates", len(l.Gates), l.Size, axis{4 * l.Rows, l.Size})
	t.Funcs.LSTMCell(l)
}
