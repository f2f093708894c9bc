// Package sequence defines the operators on sequences: recurrent layers, decoders and pooling.
// A batch is either ragged, with a LoD, or padded, with a tensor of lengths.
package sequence

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
)

// block is a view of a matrix. Its methods call kernels for float32, and do the same in Go for
// float64. An operand with a stride of 0 is broadcast.
type block[T op.Float] struct {
	data       []T
	rows, cols int
	row, col   int // strides
}

func dense[T op.Float](data []T, rows, cols int) block[T] { return block[T]{data, rows, cols, cols, 1} }

func scratchBlock[T op.Float](c *compute.Context, rows, cols int) block[T] {
	return dense(compute.Scratch[T](c, rows*cols), rows, cols)
}

// everyRow returns the operand that has data in each row, and everyColumn in each column.
func everyRow[T op.Float](data []T) block[T]    { return block[T]{data: data, col: 1} }
func everyColumn[T op.Float](data []T) block[T] { return block[T]{data: data, row: 1} }

// line returns row i.
func (b block[T]) line(i int) []T { return b.data[i*b.row:][:b.cols] }

// lines returns count rows from first on.
func (b block[T]) lines(first, count int) block[T] {
	return block[T]{b.data[first*b.row:], count, b.cols, b.row, 1}
}

// columns returns count columns from first on.
func (b block[T]) columns(first, count int) block[T] {
	return block[T]{b.data[first:], b.rows, count, b.row, 1}
}

// combine sets b to the sum, difference or product of x and y, either of which may be b.
func (b block[T]) combine(c *compute.Context, operation kernel.BinaryOp, x, y block[T]) {
	if dst := generic.Float32s(b.data); dst != nil {
		c.Kernels.Binary(kernel.Binary{
			Op: operation, Dst: dst, A: generic.Float32s(x.data), B: generic.Float32s(y.data), Rows: b.rows, Cols: b.cols,
			DstRow: b.row, ARow: x.row, ACol: x.col, BRow: y.row, BCol: y.col,
		})
		return
	}
	for i := range b.rows {
		dst := b.line(i)
		for j := range dst {
			switch u, v := x.data[i*x.row+j*x.col], y.data[i*y.row+j*y.col]; operation {
			case kernel.Add:
				dst[j] = u + v
			case kernel.Sub:
				dst[j] = u - v
			default:
				dst[j] = u * v
			}
		}
	}
}

// activate sets b to a sigmoid, tanh, clamp or copy of x, which may be b.
func (b block[T]) activate(c *compute.Context, activation kernel.Activation, x block[T]) {
	if activation.Kind == kernel.Identity {
		for i := range b.rows {
			copy(b.line(i), x.line(i))
		}
		return
	}
	if dst := generic.Float32s(b.data); dst != nil {
		c.Kernels.Apply(kernel.Apply{
			Dst: dst, Src: generic.Float32s(x.data), Rows: b.rows, Cols: b.cols, DstRow: b.row, SrcRow: x.row,
			Epilogue: kernel.Epilogue{Activation: activation},
		})
		return
	}
	for i := range b.rows {
		dst := b.line(i)
		for j, v := range x.line(i) {
			switch activation.Kind {
			case kernel.Sigmoid:
				v = T(1 / (1 + math.Exp(-float64(v))))
			case kernel.Tanh:
				v = T(math.Tanh(float64(v)))
			case kernel.Clamp:
				v = min(max(v, T(activation.Alpha)), T(activation.Beta))
			}
			dst[j] = v
		}
	}
}

// weights is the right-hand side of a product. In float32 it is packed, and needs no data.
type weights[T op.Float] struct {
	block[T]
	packed []float32
}

// weightsOf returns b as weights, and packs it in scratch memory unless packed has it already.
func weightsOf[T op.Float](c *compute.Context, b block[T], packed []float32) weights[T] {
	if data := generic.Float32s(b.data); packed == nil && data != nil {
		packed = matrix.PackScratch(c, matrix.Strided{Data: data, Row: b.row, Col: b.col}, b.rows, b.cols).Data
	}
	return weights[T]{b, packed}
}

// pack returns b packed in new memory, for weightsOf.
func pack(c *compute.Context, b block[float32]) []float32 {
	return matrix.Pack(c, matrix.Strided{Data: b.data, Row: b.row, Col: b.col}, b.rows, b.cols).Data
}

// multiply sets b to x*w + bias, or with accumulate adds that to it. The bias may be empty.
func (b block[T]) multiply(c *compute.Context, x block[T], w *weights[T], bias []T, accumulate bool) {
	if dst := generic.Float32s(b.data); dst != nil {
		matrix.Multiply(c, matrix.Product{
			C: dst, CRow: b.row, A: matrix.RowMajor(generic.Float32s(x.data), x.row), Packed: w.packed,
			Rows: b.rows, Depth: w.rows, Cols: w.cols,
			Accumulate: accumulate, Epilogue: kernel.Epilogue{Bias: generic.Float32s(bias)},
		})
		return
	}
	for i := 0; i < b.rows && c.Err() == nil; i++ {
		dst := b.line(i)
		for j := range dst {
			var sum T
			if accumulate {
				sum = dst[j]
			}
			if len(bias) > 0 {
				sum += bias[j]
			}
			for k, v := range x.line(i) {
				sum += v * w.data[k*w.row+j*w.col]
			}
			dst[j] = sum
		}
	}
}
