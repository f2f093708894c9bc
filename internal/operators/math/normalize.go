package math

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

const logSoftmaxLimits = "As in Paddle, a value more than 64 below the largest of its line is clipped to -64 before the sum's logarithm " +
	"is subtracted. ONNX's LogSoftmax is not clipped."

func init() {
	op.Register(
		op.Definition{Name: "log_softmax", Types: op.Floats, Limits: logSoftmaxLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachNormalizer(a, a.Int("axis", -1), logSoftmax(a.Bool("exact", false)))
		}},
		op.Definition{Name: "norm", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
			return attachNormalizer(a, a.Int("axis", 1), unitLength(a.Float("epsilon", 1e-10)))
		}},
	)
}

var (
	exponentials = exponential.routines()
	logarithms   = logarithm.routines()
	squares      = square.routines()
	// As in softmax, Paddle counts an element far below the greatest as 64 below it.
	flooredLogits = clamping(-64, math.Inf(1)).routines()
)

// againstFolded returns the frame that pairs a tensor with the result of folding it.
func againstFolded(shape []int, axes axisSet) strided.Frame {
	frame := strided.FrameOf(shape)
	kept := frame.Dims
	for axis := range shape {
		if axes.has(axis) {
			kept[axis] = 1
		}
	}
	frame.Operands[1] = strided.Dense(kept[:len(shape)], 0)
	return frame
}

func logSumExp(c *compute.Context, dtype tensor.DType, dst, x []byte, shape []int, axes axisSet) {
	frame := againstFolded(shape, axes)
	greatest, terms := compute.Scratch[byte](c, len(dst)), compute.Scratch[byte](c, len(x))
	fold(c, kernel.Max, dtype, greatest, x, shape, axes)
	subtracting[dtype].apply(c, &frame, terms, operands{x, greatest}, params{})
	exponentials[dtype].applyDense(c, terms, operands{terms})
	fold(c, kernel.Add, dtype, dst, terms, shape, axes)
	logarithms[dtype].applyDense(c, dst, operands{dst})
	adding[dtype].applyDense(c, dst, operands{dst, greatest})
}

// slab is a part of a tensor, of shape [outer, length, inner], whose lines run along the middle axis.
type slab struct {
	dtype  tensor.DType
	shape  [3]int
	dst, x []byte
	// statistic has an element for each line.
	statistic []byte
}

const lineAxis axisSet = 1 << 1

// fold sets the statistic from terms that have the slab's shape.
func (s *slab) fold(c *compute.Context, operation kernel.BinaryOp, terms []byte) {
	fold(c, operation, s.dtype, s.statistic, terms, s.shape[:], lineAxis)
}

// combine sets dst from x and the statistic of its line.
func (s *slab) combine(c *compute.Context, table *routines, x []byte) {
	frame := againstFolded(s.shape[:], lineAxis)
	table[s.dtype].apply(c, &frame, s.dst, operands{x, s.statistic}, params{})
}

// logSoftmax has Paddle's floor unless it is exact.
func logSoftmax(exact bool) func(*compute.Context, slab) {
	return func(c *compute.Context, s slab) {
		s.fold(c, kernel.Max, s.x)
		s.combine(c, subtracting, s.x)
		if !exact {
			flooredLogits[s.dtype].applyDense(c, s.dst, operands{s.dst})
		}
		s.fold(c, kernel.Add, mapped(c, exponentials[s.dtype], s.dst))
		logarithms[s.dtype].applyDense(c, s.statistic, operands{s.statistic})
		s.combine(c, subtracting, s.dst)
	}
}

func unitLength(epsilon float64) func(*compute.Context, slab) {
	roots := function{
		exact:  func(x float64) float64 { return math.Sqrt(x + epsilon) },
		vector: func(c *compute.Context, dst, x []float32) { chain(c, dst, x, affine(1, epsilon), sqrt) },
	}.routines()
	return func(c *compute.Context, s slab) {
		s.fold(c, kernel.Add, mapped(c, squares[s.dtype], s.x))
		roots[s.dtype].applyDense(c, s.statistic, operands{s.statistic})
		s.combine(c, dividing, s.x)
	}
}

// normalizer adjusts each line along an axis by a statistic of that line.
type normalizer struct {
	axis   int
	adjust func(*compute.Context, slab)
}

var (
	_ op.LayoutChanger  = (*normalizer)(nil)
	_ op.Overwriter     = (*normalizer)(nil)
	_ op.SampleSplitter = (*normalizer)(nil)
)

func attachNormalizer(a *op.Attacher, axis int, adjust func(*compute.Context, slab)) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &normalizer{axis, adjust}
}

func (o *normalizer) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	_, err := op.Axis(o.axis, in[0].Rank())
	return err
}

func (o *normalizer) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(o.axis, in[0].Rank())
	if err != nil {
		return err
	}
	outer, length, inner := in[0].Around(axis)
	j := normalizing{o, slab{dtype: in[0].DType, shape: [3]int{outer, length, inner}, dst: out[0].Data, x: in[0].Data}}
	if outer < c.Threads() {
		// Threads then share each step instead.
		j.run(c, 0, outer)
		return nil
	}
	cost := compute.Cost(length, inner, compute.CostScalar)
	compute.Parallel(c, outer, cost, j, func(c *compute.Context, j *normalizing, lo, hi int) { j.run(c, lo, hi) })
	return nil
}

type normalizing struct {
	*normalizer
	whole slab
}

// run adjusts the outer positions [lo, hi), in slabs that stay in the cache from step to step.
func (j *normalizing) run(c *compute.Context, lo, hi int) {
	const slabLen = 4 * blockLen
	s := j.whole
	length, inner, size := s.shape[1], s.shape[2], s.dtype.Size()
	for step := max(slabLen/(length*inner), 1); lo < hi; lo += step {
		mark := c.Mark()
		s.shape[0] = min(step, hi-lo)
		from, to := lo*length*inner*size, (lo+s.shape[0])*length*inner*size
		s.dst, s.x, s.statistic = j.whole.dst[from:to], j.whole.x[from:to], compute.Scratch[byte](c, s.shape[0]*inner*size)
		j.adjust(c, s)
		c.Release(mark)
	}
}

func (o *normalizer) MayOverwrite(int) bool { return true }

func (o *normalizer) SplitInputs(in, _ []*op.Tensor) []int {
	if axis, err := op.Axis(o.axis, in[0].Rank()); err != nil || axis == 0 {
		return nil
	}
	return []int{0}
}

func (o *normalizer) ChannelsLast() (op.Layout, bool) {
	axis, ok := channelsLastAxis(o.axis)
	return op.Layout{Operator: &normalizer{axis, o.adjust}, Maps: []int{0}}, ok
}
