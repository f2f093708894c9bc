package backends_test

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

// combined is exact: rounding these operations to float64 first does not change their float32.
func combined(op kernel.BinaryOp, a, b float64) float64 {
	switch op {
	case kernel.Add:
		return a + b
	case kernel.Sub:
		return a - b
	case kernel.Mul:
		return a * b
	case kernel.Div:
		return a / b
	case kernel.Max, kernel.Min:
		if op == kernel.Max && a > b || op == kernel.Min && a < b {
			return a
		}
		return b
	}
	panic("this operation has no reference")
}

func (tr *trial) TestBinary() {
	const broadcasts = 4
	tr.grid(broadcasts*int(kernel.BinaryOps), 70, func(variant, cols int) {
		tr.special = true
		b := kernel.Binary{
			Op: kernel.BinaryOp((variant - 1) / broadcasts), ACol: variant % 2, BCol: variant / 2 % 2,
			Rows: tr.between(1, 4), Cols: cols, DstRow: tr.stride(cols),
		}
		offsets := matrix(b.Rows, cols, b.DstRow)
		b.Dst = tr.output(offsets)
		operand := func(col int) ([]float32, int) {
			if col == 1 && tr.oneIn(4) {
				return tr.randomise(b.Dst, offsets), b.DstRow
			}
			row := pick(tr, 0, tr.stride(max(cols*col, 1)))
			return tr.input(cells(axis{b.Rows, row}, axis{cols, col})), row
		}
		b.A, b.ARow = operand(b.ACol)
		b.B, b.BRow = operand(b.BCol)
		want := make([]estimate, len(offsets))
		for n := range want {
			i, j := n/cols, n%cols
			want[n].value = combined(b.Op, float64(b.A[i*b.ARow+j*b.ACol]), float64(b.B[i*b.BRow+j*b.BCol]))
		}
		call(tr, tr.Binary, b)
		tr.expect(b.Dst, offsets, want)
	})
}

func (tr *trial) TestLSTMCell() {
	tr.grid(4, 70, func(rows, size int) {
		l := kernel.LSTMCell{Rows: rows, Size: size, HiddenRow: tr.stride(size)}
		state, offsets := dense(rows*size), matrix(rows, size, l.HiddenRow)
		l.Hidden, l.Cell = tr.output(offsets), tr.randomise(tr.output(state), state)
		tr.special = tr.oneIn(4)
		l.Gates = scaled(tr.input(dense(4*rows*size)), pick[float32](tr, 1, 8, 200))
		cell, hidden := make([]estimate, len(state)), make([]estimate, len(state))
		for n := range state {
			gate := func(g int) float64 { return float64(l.Gates[(n/size*4+g)*size+n%size]) }
			cell[n] = near(logistic(gate(1))*float64(l.Cell[n]) + logistic(gate(0))*math.Tanh(gate(2)))
			hidden[n] = near(logistic(gate(3)) * math.Tanh(cell[n].value))
		}
		cellPieces, hiddenPieces := tr.output(state), tr.output(offsets)
		copy(cellPieces, l.Cell)
		call(tr, tr.LSTMCell, l)
		tr.expect(l.Cell, state, cell)
		tr.expect(l.Hidden, offsets, hidden)

		tr.cut(rows, func(lo, hi int) {
			part := l
			part.Hidden, part.Cell = hiddenPieces[lo*l.HiddenRow:], cellPieces[lo*size:]
			part.Gates, part.Rows = l.Gates[4*lo*size:], hi-lo
			call(tr, tr.LSTMCell, part)
		})
		tr.expectSame(l.Cell, cellPieces)
		tr.expectSame(l.Hidden, hiddenPieces)
	})
}
