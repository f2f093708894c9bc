package linear

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
)

// stack is the matrices of a product.
type stack[T any] struct {
	sizes
	x, y, out []T
}

func stackOf[T any](s sizes, in []*op.Tensor, out *op.Tensor) stack[T] {
	all := stack[T]{sizes: s, x: op.Data[T](in[0]), out: op.Data[T](out)}
	if in[1] != nil {
		all.y = op.Data[T](in[1])
	}
	return all
}

func (s *stack[T]) count() int { return len(s.out) / (s.rows * s.cols) }

// cost is that of one of the products.
func (s *stack[T]) cost() int {
	return compute.Cost(s.rows, s.cols, s.depth+compute.CostStream)
}

// at returns the matrices of one of the products.
func (s *stack[T]) at(index int) (x, y, out []T) {
	out = s.out[index*s.rows*s.cols:][:s.rows*s.cols]
	xStart, yStart, xStep, yStep := 0, 0, s.rows*s.depth, s.depth*s.cols
	for i := 1; index > 0; i++ {
		xSize, ySize := fromEnd(s.xStack, i), fromEnd(s.yStack, i)
		position := index % max(xSize, ySize)
		xStart, yStart = xStart+position%xSize*xStep, yStart+position%ySize*yStep
		xStep, yStep, index = xStep*xSize, yStep*ySize, index/max(xSize, ySize)
	}
	return s.x[xStart:], s.y[yStart:], out
}

// strides returns those of an operand that acts as a rows x cols matrix.
func strides(rows, cols int, transposed bool) (row, col int) {
	if transposed {
		return 1, rows
	}
	return cols, 1
}

func operand(data []float32, rows, cols int, transposed bool) matrix.Strided {
	row, col := strides(rows, cols, transposed)
	return matrix.Strided{Data: data, Row: row, Col: col}
}

type float32Stack struct {
	stack[float32]
	// weights, unless nil, stand for y.
	weights  *matrix.Weights
	epilogue kernel.Epilogue
}

func (o *MatMul) multiplyFloat32(c *compute.Context, s sizes, in []*op.Tensor, out *op.Tensor) {
	j := float32Stack{stack: stackOf[float32](s, in, out), epilogue: o.tail.Epilogue(o.tail.ResidualOf(in).Float32s())}
	if o.y != nil {
		j.weights = &o.packed
	}
	if o.alpha != 1 {
		j.epilogue.Activation = kernel.Activation{Kind: kernel.Affine, Alpha: float32(o.alpha)}
	}
	// Threads take whole products if there are plenty, and otherwise share each one.
	const plenty = 4
	if j.count() < plenty*c.Threads() {
		multiplyEach(c, &j, 0, j.count())
		return
	}
	compute.Parallel(c, j.count(), j.cost(), j, multiplyEach)
}

func multiplyEach(c *compute.Context, j *float32Stack, lo, hi int) {
	for i := lo; i < hi; i++ {
		x, y, out := j.at(i)
		p := matrix.Product{
			C: out, CRow: j.cols, Rows: j.rows, A: operand(x, j.rows, j.depth, j.transposeX), Epilogue: j.epilogue.From(0, i*len(out)),
		}
		if j.weights != nil {
			j.weights.Multiply(c, p)
			continue
		}
		p.B, p.Depth, p.Cols = operand(y, j.depth, j.cols, j.transposeY), j.depth, j.cols
		matrix.Multiply(c, p)
	}
}

// multiplyFloat64 calls gonum on blocks too small for it to start goroutines of its own.
func multiplyFloat64(c *compute.Context, s stack[float64], alpha float64) {
	const block = 64
	type job struct {
		stack[float64]
		alpha float64
	}
	clear(s.out)
	if s.depth == 0 {
		return
	}
	bands := memory.CeilDiv(s.rows, block)
	compute.Parallel(c, s.count()*bands, compute.Cost(min(s.rows, block), s.cols, s.depth+compute.CostStream, compute.CostExp), job{s, alpha}, func(c *compute.Context, j *job, lo, hi int) {
		bands := memory.CeilDiv(j.rows, block)
		xRow, xCol := strides(j.rows, j.depth, j.transposeX)
		yRow, yCol := strides(j.depth, j.cols, j.transposeY)
		for item := lo; item < hi; item++ {
			x, y, out := j.at(item / bands)
			row := item % bands * block
			for col := 0; col < j.cols && c.Err() == nil; col += block {
				gonum.Implementation{}.Dgemm(transposition(j.transposeX), transposition(j.transposeY),
					min(block, j.rows-row), min(block, j.cols-col), j.depth, j.alpha,
					x[row*xRow:], max(xRow, xCol), y[col*yCol:], max(yRow, yCol), 1, out[row*j.cols+col:], j.cols)
			}
		}
	})
}

func transposition(transposed bool) blas.Transpose {
	if transposed {
		return blas.Trans
	}
	return blas.NoTrans
}

// plainElement lists the types that neither a kernel nor gonum multiplies.
type plainElement interface {
	int32 | int64 | complex64 | complex128
}

func multiplyPlainly[T plainElement](c *compute.Context, s stack[T]) {
	clear(s.out)
	compute.Share(c, s.count()*s.rows, compute.Cost(s.cols, s.depth+compute.CostStream, compute.CostScalar), plainJob[T]{s})
}

type plainJob[T plainElement] struct{ stack[T] }

func (s *plainJob[T]) Work(c *compute.Context, lo, hi int) {
	xRow, xCol := strides(s.rows, s.depth, s.transposeX)
	yRow, yCol := strides(s.depth, s.cols, s.transposeY)
	for item := lo; item < hi; item++ {
		x, y, out := s.at(item / s.rows)
		row := item % s.rows
		sums := out[row*s.cols:][:s.cols]
		for k := range s.depth {
			if k%256 == 255 {
				c.Poll()
			}
			factor, terms := x[row*xRow+k*xCol], y[k*yRow:]
			for col := range sums {
				sums[col] += factor * terms[col*yCol]
			}
		}
	}
}
