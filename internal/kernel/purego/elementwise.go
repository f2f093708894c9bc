package purego

import "github.com/tholepin/thole/internal/kernel"

func Binary(b kernel.Binary) {
	for i := range b.Rows {
		dst, x, y := b.Dst[i*b.DstRow:][:b.Cols], b.A[i*b.ARow:], b.B[i*b.BRow:]
		if b.ACol == 1 && b.BCol == 1 {
			combineVectors(b.Op, dst, x, y)
		} else {
			combineStrided(b.Op, dst, x, y, b.ACol, b.BCol)
		}
	}
}

func combineVectors(op kernel.BinaryOp, dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	switch op {
	case kernel.Add:
		add(dst, a, b)
	case kernel.Sub:
		for j := range dst {
			dst[j] = a[j] - b[j]
		}
	case kernel.Mul:
		for j := range dst {
			dst[j] = a[j] * b[j]
		}
	default:
		combineStrided(op, dst, a, b, 1, 1)
	}
}

func combineStrided(op kernel.BinaryOp, dst, a, b []float32, aCol, bCol int) {
	zip := func(f func(x, y float32) float32) {
		for j := range dst {
			dst[j] = f(a[j*aCol], b[j*bCol])
		}
	}
	switch op {
	case kernel.Add:
		zip(func(x, y float32) float32 { return x + y })
	case kernel.Sub:
		zip(func(x, y float32) float32 { return x - y })
	case kernel.Mul:
		zip(func(x, y float32) float32 { return x * y })
	case kernel.Div:
		zip(func(x, y float32) float32 { return x / y })
	case kernel.Max:
		zip(func(x, y float32) float32 { return choose(x > y, x, y) })
	case kernel.Min:
		zip(func(x, y float32) float32 { return choose(x < y, x, y) })
	}
}

func LSTMCell(l kernel.LSTMCell) {
	n := l.Size
	for row := range l.Rows {
		gates := l.Gates[4*row*n:]
		input, forget, candidate, output := gates[:n], gates[n:][:n], gates[2*n:][:n], gates[3*n:][:n]
		cell, hidden := l.Cell[row*n:][:n], l.Hidden[row*l.HiddenRow:][:n]
		for j := range cell {
			cell[j] = sigmoid(forget[j])*cell[j] + sigmoid(input[j])*tanh(candidate[j])
		}
		for j := range cell {
			hidden[j] = sigmoid(output[j]) * tanh(cell[j])
		}
	}
}
