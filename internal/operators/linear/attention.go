package linear

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// scoreElements is how many scores are finished at a time, so that they stay in the L1 cache.
const scoreElements = 6 << 10

// Attention is softmax(Scale*Q*K + mask)*V on stacks of float32 matrices, one head at a time. Its
// inputs are Q, K, V and the mask, which may be nil. It exists only as a fusion.
type Attention struct {
	Q, K, V Arrangement
	// Order, unless nil, permutes the axes of the result.
	Order []int
	Scale float32
}

var (
	_ op.Costly         = (*Attention)(nil)
	_ op.SampleSplitter = (*Attention)(nil)
)

// Arrangement says how an operand is made from an input, which Attention does by strides alone.
type Arrangement struct {
	// Order, unless nil, permutes the axes. Then Transposed swaps the last two.
	Order      []int
	Transposed bool
}

const inputMask = 3

// view is a stack of matrices in some tensor's memory.
type view struct {
	data    []float32
	dims    [op.MaxRank]int
	strides strided.Strides
}

func (a Arrangement) of(t *op.Tensor, rank int) (v view, ok bool) {
	if t == nil || t.DType != tensor.Float32 || t.Rank() != rank || t.Len() == 0 || len(t.LoD) > 0 || a.Order != nil && len(a.Order) != rank {
		return v, false
	}
	v.data = t.Float32s()
	for i := range rank {
		axis := i
		if a.Transposed && i >= rank-2 {
			axis = 2*rank - 3 - i
		}
		if a.Order != nil {
			axis = a.Order[axis]
		}
		v.dims[i], v.strides[i] = t.Shape[axis], t.Shape[axis+1:].Len()
	}
	return v, v.strides[rank-2] == 1 || v.strides[rank-1] == 1
}

// heads is an attention on given tensors.
type heads struct {
	q, k, v, mask, out  view
	rank                int
	rows, keys, columns int
	scale               float32
	// shape is that of the output.
	shape [op.MaxRank]int
}

func (o *Attention) arrange(in []*op.Tensor) (h heads, ok bool) {
	if in[0] == nil || in[0].Rank() < 3 || o.Order != nil && len(o.Order) != in[0].Rank() {
		return h, false
	}
	h.rank, h.scale = in[0].Rank(), o.Scale
	var okQ, okK, okV bool
	h.q, okQ = o.Q.of(in[0], h.rank)
	h.k, okK = o.K.of(in[1], h.rank)
	h.v, okV = o.V.of(in[2], h.rank)
	row, col := h.rank-2, h.rank-1
	h.rows, h.keys, h.columns = h.q.dims[row], h.k.dims[col], h.v.dims[col]
	stack := tensor.Shape(h.q.dims[:row])
	if !okQ || !okK || !okV || !stack.Equal(h.k.dims[:row]) || !stack.Equal(h.v.dims[:row]) ||
		h.q.dims[col] != h.k.dims[row] || h.keys != h.v.dims[row] {
		return h, false
	}

	h.out.dims = h.q.dims
	h.out.dims[col] = h.columns
	for i, step := col, 1; i >= 0; i-- {
		axis := i
		if o.Order != nil {
			axis = o.Order[i]
		}
		h.shape[i], h.out.strides[axis] = h.out.dims[axis], step
		step *= h.shape[i]
	}
	return h, h.out.strides[col] == 1 && h.placeMask(in[inputMask])
}

// placeMask reports whether the mask broadcasts to the scores without enlarging them.
func (h *heads) placeMask(mask *op.Tensor) bool {
	if mask == nil {
		return true
	}
	if mask.DType != tensor.Float32 || mask.Rank() > h.rank || len(mask.LoD) > 0 {
		return false
	}
	scores := h.q.dims
	scores[h.rank-1] = h.keys
	for i, size := range mask.Shape {
		if size != 1 && size != scores[h.rank-mask.Rank()+i] {
			return false
		}
	}
	h.mask = view{data: mask.Float32s(), strides: strided.Dense(mask.Shape, h.rank-mask.Rank())}
	return true
}

// Infer implements op.Operator.
func (o *Attention) Infer(in, out []*op.Tensor) error {
	h, ok := o.arrange(in)
	if !ok {
		return op.ErrUnfused
	}
	out[0].Set(tensor.Float32, h.shape[:h.rank]...)
	return nil
}

// Run implements op.Operator.
func (o *Attention) Run(c *compute.Context, in, out []*op.Tensor) error {
	h, _ := o.arrange(in)
	h.out.data = out[0].Float32s()
	count := out[0].Len() / (h.rows * h.columns)
	if count < c.Threads() {
		attend(c, &h, 0, count)
		return nil
	}
	cost := compute.Cost(h.rows, h.keys, h.q.dims[h.rank-1]+h.columns+compute.CostExp)
	compute.Parallel(c, count, cost, h, attend)
	return nil
}

// matrix returns one head's part of v.
func (h *heads) matrix(v *view, head int) matrix.Strided {
	start := 0
	for axis := h.rank - 3; axis >= 0; axis-- {
		start, head = start+head%h.q.dims[axis]*v.strides[axis], head/h.q.dims[axis]
	}
	return matrix.Strided{Data: v.data[start:], Row: v.strides[h.rank-2], Col: v.strides[h.rank-1]}
}

// oneHead is a head whose keys and values are packed.
type oneHead struct {
	q, mask, out matrix.Strided
	k, v         matrix.Packed
	rows, block  int
}

func attend(c *compute.Context, h *heads, lo, hi int) {
	const tileRows = 24
	depth := h.q.dims[h.rank-1]
	for head := lo; head < hi; head++ {
		c.Poll()
		mark := c.Mark()
		one := oneHead{
			q: h.matrix(&h.q, head), mask: h.matrix(&h.mask, head), out: h.matrix(&h.out, head),
			k:    matrix.PackScratch(c, h.matrix(&h.k, head), depth, h.keys),
			v:    matrix.PackScratch(c, h.matrix(&h.v, head), h.keys, h.columns),
			rows: h.rows, block: max(scoreElements/h.keys/tileRows, 1) * tileRows,
		}
		if h.scale != 1 {
			c.Kernels.Activate(one.k.Data, one.k.Data, kernel.Activation{Kind: kernel.Affine, Alpha: h.scale})
		}
		cost := compute.Cost(one.block, h.keys, depth+h.columns+compute.CostExp)
		compute.Parallel(c, memory.CeilDiv(h.rows, one.block), cost, one, attendRows)
		c.Release(mark)
	}
}

func attendRows(c *compute.Context, h *oneHead, lo, hi int) {
	// Scores are padded to whole vectors, which the zeros in the packed keys allow.
	keys, width := h.k.Cols, c.Kernels.PackedCols(h.k.Cols)
	scores := compute.Scratch[float32](c, h.block*width)
	for row := lo * h.block; row < min(hi*h.block, h.rows); row += h.block {
		rows := min(h.block, h.rows-row)
		matrix.Multiply(c, matrix.Product{
			C: scores, CRow: width, A: matrix.Strided{Data: h.q.Data[row*h.q.Row:], Row: h.q.Row, Col: h.q.Col},
			Rows: rows, Depth: h.k.Depth, Cols: width, Packed: h.k.Data,
		})
		if h.mask.Data != nil {
			c.Kernels.Binary(kernel.Binary{
				Op: kernel.Add, Dst: scores, A: scores, B: h.mask.Data[row*h.mask.Row:], Rows: rows, Cols: keys,
				DstRow: width, ARow: width, ACol: 1, BRow: h.mask.Row, BCol: h.mask.Col,
			})
		}
		c.Kernels.Softmax(kernel.Softmax{Dst: scores, Src: scores, Lines: kernel.Lines{Count: rows, Len: keys, Stride: width}})
		matrix.Multiply(c, matrix.Product{
			C: h.out.Data[row*h.out.Row:], CRow: h.out.Row, A: matrix.RowMajor(scores, width),
			Rows: rows, Depth: keys, Cols: h.v.Cols, Packed: h.v.Data,
		})
	}
}

// Cost implements op.Costly.
func (o *Attention) Cost(in, out []*op.Tensor) op.Cost {
	h, _ := o.arrange(in)
	return op.Cost{FLOPs: 2 * float64(out[0].Len()/h.columns) * float64(h.keys) * float64(h.q.dims[h.rank-1]+h.columns)}
}

// SplitInputs implements op.SampleSplitter.
func (o *Attention) SplitInputs(in, _ []*op.Tensor) []int {
	for _, order := range [][]int{o.Q.Order, o.K.Order, o.V.Order, o.Order} {
		if order != nil && order[0] != 0 {
			return nil
		}
	}
	if mask := in[inputMask]; mask != nil && mask.Rank() == in[0].Rank() && mask.Shape[0] > 1 {
		return []int{0, 1, 2, inputMask}
	}
	return []int{0, 1, 2}
}
