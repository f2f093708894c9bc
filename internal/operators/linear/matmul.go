package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	define := func(name string, types []tensor.DType, read func(a *op.Attacher, o *MatMul)) op.Definition {
		return op.Definition{Name: name, Types: types, Attach: func(a *op.Attacher) op.Operator {
			a.Input("X")
			a.Input("Y")
			a.Output("Out")
			o := NewMatMul(false, false)
			read(a, &o)
			return &o
		}}
	}
	op.Register(
		define("matmul_v2", append(slices.Clone(op.Numbers), tensor.Complex64, tensor.Complex128), func(a *op.Attacher, o *MatMul) {
			o.transposeX, o.transposeY = a.Bool("trans_x", false), a.Bool("trans_y", false)
		}),
		define("matmul", op.Floats, func(a *op.Attacher, o *MatMul) {
			o.transposeX, o.transposeY = a.Bool("transpose_X", false), a.Bool("transpose_Y", false)
			o.alpha = a.Float("alpha", 1)
			if heads := a.Int("head_number", 1); heads != 1 {
				a.Failf("head_number must be 1, got %d", heads)
			}
		}),
		define("mul", op.Floats, func(a *op.Attacher, o *MatMul) {
			o.flattenX, o.flattenY = a.Int("x_num_col_dims", 1), a.Int("y_num_col_dims", 1)
			if o.flattenX < 1 || o.flattenY < 1 {
				a.Failf("x_num_col_dims and y_num_col_dims must be positive, got %d and %d", o.flattenX, o.flattenY)
			}
		}),
		define("bmm", op.Floats, func(_ *op.Attacher, o *MatMul) { o.stacked = true }),
	)
}

// MatMul is every form of Paddle's matrix product of X and Y.
type MatMul struct {
	transposeX, transposeY bool
	alpha                  float64
	// flattenX and flattenY, if positive, count the leading axes that make up an operand's rows.
	flattenX, flattenY int
	// stacked is set if both operands must be equally many matrices.
	stacked bool

	tail op.Tail
	// packed holds Y, times alpha and the tail's gain, once it is prepared; y is then its shape.
	packed matrix.Weights
	y      tensor.Shape
	// grid, if not nil, is the one that X lies on.
	grid *op.Grid
}

var (
	_ op.Costly         = (*MatMul)(nil)
	_ op.Describer      = (*MatMul)(nil)
	_ op.Preparer       = (*MatMul)(nil)
	_ op.Producer       = (*MatMul)(nil)
	_ op.SampleSplitter = (*MatMul)(nil)
)

// NewMatMul returns the operator matmul_v2.
func NewMatMul(transposeX, transposeY bool) MatMul {
	return MatMul{transposeX: transposeX, transposeY: transposeY, alpha: 1}
}

// Meaning gives none for the forms that flatten their operands or have been prepared.
func (o *MatMul) Meaning() op.Meaning {
	if o.flattenX > 0 || o.y != nil {
		return nil
	}
	return op.Product{TransposeX: o.transposeX, TransposeY: o.transposeY, Alpha: o.alpha}
}

// sizes describes the product as a stack of rows x depth by depth x cols products.
type sizes struct {
	rows, depth, cols      int
	transposeX, transposeY bool
	// xStack and yStack are the operands' leading dimensions, which broadcast.
	xStack, yStack tensor.Shape
}

func (o *MatMul) shapeOfY(in []*op.Tensor) tensor.Shape {
	if o.y != nil {
		return o.y
	}
	return in[1].Shape
}

// matrixOf splits a shape into a stack of matrices. A vector is a single row.
func matrixOf(shape tensor.Shape, flatten int, transpose bool) (stack tensor.Shape, rows, cols int) {
	switch rank := len(shape); {
	case flatten > 0:
		return nil, shape[:flatten].Len(), shape[flatten:].Len()
	case rank == 1:
		return nil, 1, shape[0]
	case transpose:
		return shape[:rank-2], shape[rank-1], shape[rank-2]
	default:
		return shape[:rank-2], shape[rank-2], shape[rank-1]
	}
}

// sizesOf also returns the depth that Y has, which should be that of X.
func (o *MatMul) sizesOf(x, y tensor.Shape) (s sizes, yDepth int) {
	s.transposeX, s.transposeY = o.transposeX && len(x) > 1, o.transposeY && len(y) > 1
	s.xStack, s.rows, s.depth = matrixOf(x, o.flattenX, s.transposeX)
	s.yStack, yDepth, s.cols = matrixOf(y, o.flattenY, s.transposeY)
	if len(y) == 1 {
		yDepth, s.cols = s.cols, 1
	}
	return s, yDepth
}

// Infer implements op.Operator.
func (o *MatMul) Infer(in, out []*op.Tensor) error {
	x, y, yType := in[0], o.shapeOfY(in), tensor.Float32
	if o.y == nil {
		yType = in[1].DType
	}
	switch {
	case x.DType != yType:
		return op.TypeErrorf("the inputs mix %v and %v", x.DType, yType)
	case x.Rank() <= o.flattenX || len(y) <= o.flattenY:
		return op.ShapeErrorf("the operands need ranks above %d and %d", o.flattenX, o.flattenY)
	case o.stacked && (x.Rank() != 3 || len(y) != 3 || x.Shape[0] != y[0]):
		return op.ShapeErrorf("the operands must be equally many matrices")
	}
	s, yDepth := o.sizesOf(x.Shape, y)
	if s.depth != yDepth {
		return op.ShapeErrorf("X has %d columns, but Y has %d rows", s.depth, yDepth)
	}
	var room [2 * op.MaxRank]int
	dims := room[:0]
	for i := max(len(s.xStack), len(s.yStack)); i > 0; i-- {
		xSize, ySize := fromEnd(s.xStack, i), fromEnd(s.yStack, i)
		if xSize != ySize && xSize != 1 && ySize != 1 {
			return op.ShapeErrorf("stacks of %v and %v matrices do not broadcast", s.xStack, s.yStack)
		}
		if dims = append(dims, xSize); xSize == 1 {
			dims[len(dims)-1] = ySize
		}
	}
	switch {
	case o.flattenX > 0:
		dims = append(append(dims, x.Shape[:o.flattenX]...), y[o.flattenY:]...)
	case x.Rank() > 1 && len(y) > 1:
		dims = append(dims, s.rows, s.cols)
	case x.Rank() > 1:
		dims = append(dims, s.rows)
	case len(y) > 1:
		dims = append(dims, s.cols)
	}
	out[0].Set(x.DType, dims...)
	if !o.tail.DropsLoD {
		out[0].LoD = x.LoD
	}
	return o.tail.CheckResidual(in, out[0])
}

// fromEnd returns the i-th dimension from the end, counting from 1, or 1 if there is none.
func fromEnd(shape tensor.Shape, i int) int {
	if i > len(shape) {
		return 1
	}
	return shape[len(shape)-i]
}

// Run implements op.Operator.
func (o *MatMul) Run(c *compute.Context, in, out []*op.Tensor) error {
	if o.y != nil && !o.transposeX {
		x := in[0].Float32s()
		depth, cols := o.packed.Size()
		weights := o.weightsAt(in)
		weights.Multiply(c, matrix.Product{
			C: out[0].Float32s(), CRow: cols, A: matrix.RowMajor(x, depth), Rows: len(x) / depth,
			Epilogue: o.tail.Epilogue(o.tail.ResidualOf(in).Float32s()),
		})
		return nil
	}
	s, _ := o.sizesOf(in[0].Shape, o.shapeOfY(in))
	if len(s.yStack) == 0 && !s.transposeX {
		s.rows, s.xStack = s.rows*s.xStack.Len(), nil
	}
	switch in[0].DType {
	case tensor.Float32:
		o.multiplyFloat32(c, s, in, out[0])
	case tensor.Float64:
		multiplyFloat64(c, stackOf[float64](s, in, out[0]), o.alpha)
	case tensor.Int32:
		multiplyPlainly(c, stackOf[int32](s, in, out[0]))
	case tensor.Int64:
		multiplyPlainly(c, stackOf[int64](s, in, out[0]))
	case tensor.Complex64:
		multiplyPlainly(c, stackOf[complex64](s, in, out[0]))
	default:
		multiplyPlainly(c, stackOf[complex128](s, in, out[0]))
	}
	return nil
}

// weights returns Y if it is a constant float32 matrix.
func (o *MatMul) weights(constants []*op.Tensor) *op.Tensor {
	y := constants[1]
	if y == nil || y.DType != tensor.Float32 || y.Rank() != 2 || y.Len() == 0 || o.flattenY > 1 {
		return nil
	}
	return y
}

// Prepare implements op.Preparer.
func (o *MatMul) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	y := o.weights(constants)
	if y == nil {
		return nil, nil
	}
	_, depth, cols := matrixOf(y.Shape, 0, o.transposeY)
	prepared := *o
	pack := matrix.Pack
	if y.Spent {
		pack = matrix.PackOver
	}
	packed := pack(c, operand(y.Float32s(), depth, cols, o.transposeY), depth, cols)
	packed.ScaleColumns(c, o.tail.Gain)
	if o.alpha != 1 {
		packed.ScaleColumns(c, slices.Repeat([]float32{float32(o.alpha)}, cols))
	}
	prepared.packed, prepared.y, prepared.alpha = weightsFor(c, packed, o.grid, depth, true), y.Shape, 1
	return &prepared, []int{1}
}

// Cost implements op.Costly.
func (o *MatMul) Cost(in, out []*op.Tensor) op.Cost {
	s, _ := o.sizesOf(in[0].Shape, o.shapeOfY(in))
	return op.Cost{FLOPs: 2 * float64(out[0].Len()) * float64(s.depth), WeightBytes: o.packed.Bytes()}
}

// SplitInputs implements op.SampleSplitter.
func (o *MatMul) SplitInputs(in, _ []*op.Tensor) []int {
	x, y := in[0].Shape, o.shapeOfY(in)
	switch {
	case len(x) > 2 && len(y) == len(x) && x[0] == y[0] && o.flattenX == 0:
		return []int{0, 1}
	case len(x) < 2 || len(y) > 2 || len(x) == 2 && o.transposeX:
		return nil
	case o.tail.Residual:
		return []int{0, len(in) - 1}
	}
	return []int{0}
}

// Channels implements op.Producer.
func (o *MatMul) Channels(constants []*op.Tensor) (op.Channels, bool) {
	channels := op.Channels{Last: true, TakesResidual: true}
	_, channels.Count = o.packed.Size()
	if y := o.weights(constants); y != nil {
		_, _, channels.Count = matrixOf(y.Shape, 0, o.transposeY)
	}
	if o.flattenX > 0 {
		channels.Rank = o.flattenX + 1
	}
	return channels, channels.Count > 0
}

// Tail implements op.Producer.
func (o *MatMul) Tail() op.Tail { return o.tail }

// WithTail implements op.Producer.
func (o *MatMul) WithTail(tail op.Tail) op.Operator {
	longer := *o
	longer.tail = tail
	return &longer
}
