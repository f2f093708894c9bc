package index

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// along pairs each element of index with the element of another tensor that has the same
// coordinates, except that along one axis it has the index as its coordinate.
type along struct {
	index *op.Tensor
	// loop has the other tensor, without the axis, as its first operand.
	loop       strided.Loop
	size, step int // of the axis in the other tensor
}

// checkFits fails unless index has the rank of t and is no larger, on every axis but free.
func checkFits(index, t *op.Tensor, free int) error {
	fits := index.Rank() == t.Rank()
	for axis := 0; fits && axis < t.Rank(); axis++ {
		fits = axis == free || index.Shape[axis] <= t.Shape[axis]
	}
	if !fits {
		return op.ShapeErrorf("the indices %v do not fit into %v", index.Shape, t.Shape)
	}
	return nil
}

func checkAlong(x, index *op.Tensor, axis int) error {
	axis, err := op.Axis(axis, x.Rank())
	return cmp.Or(err, checkIndexType(index), checkFits(index, x, axis))
}

// frameWithin returns the frame of index whose first operand is t.
func frameWithin(index, t *op.Tensor) strided.Frame {
	frame := strided.FrameOf(index.Shape)
	frame.Operands[0] = strided.Dense(t.Shape, 0)
	return frame
}

// newAlong checks the indices, which may be negative only if fromEnd is set.
func newAlong(x, index *op.Tensor, axis int, fromEnd bool) (along, error) {
	axis, err := op.Axis(axis, x.Rank())
	if err != nil {
		return along{}, err
	}
	frame := frameWithin(index, x)
	frame.Operands[0][axis] = 0
	_, size, step := x.Around(axis)
	lowest := 0
	if fromEnd {
		lowest = -size
	}
	return along{index, frame.Loop(), size, step}, checkRange(index, lowest, size)
}

// walk sets positions to those of the loop's first operand, starting with the loop's position lo.
func walk(positions []int, loop *strided.Loop, lo int) {
	for done := 0; done < len(positions); {
		span := loop.Span(lo+done, lo+len(positions))
		for row := range span.Rows {
			position, step := span.At[0]+row*span.Row[0], span.Col[0]
			for col := range positions[done:][:span.Cols] {
				positions[done+col] = position + col*step
			}
			done += span.Cols
		}
	}
}

// locate sets positions to those that the indices from lo on address in the other tensor.
func (a *along) locate(positions []int, lo int) {
	walk(positions, &a.loop, lo)
	if a.index.DType == tensor.Int32 {
		displace(positions, op.Data[int32](a.index)[lo:], a.size, a.step)
	} else {
		displace(positions, op.Data[int64](a.index)[lo:], a.size, a.step)
	}
}

func displace[I id](positions []int, indices []I, size, step int) {
	for i, index := range indices[:len(positions)] {
		positions[i] += wrap(index, size) * step
	}
}

// takeAlongAxis reads the elements that along describes.
type takeAlongAxis struct{ axis int }

func attachTakeAlongAxis(a *op.Attacher) op.Operator {
	attachLookup(a, "Input", "Result")
	return takeAlongAxis{a.Int("Axis", 0)}
}

func (t takeAlongAxis) Infer(in, out []*op.Tensor) error {
	out[0].Set(in[0].DType, in[1].Shape...)
	return checkAlong(in[0], in[1], t.axis)
}

func (t takeAlongAxis) Run(c *compute.Context, in, out []*op.Tensor) error {
	return take(c, in, out, t.axis, true)
}

// indexSample is takeAlongAxis within the rows of a matrix, with no negative indices.
type indexSample struct{}

func attachIndexSample(a *op.Attacher) op.Operator {
	attachLookup(a, "X", "Out")
	return indexSample{}
}

func (indexSample) Infer(in, out []*op.Tensor) error {
	if in[0].Rank() != 2 || in[1].Rank() != 2 || in[0].Shape[0] != in[1].Shape[0] {
		return op.ShapeErrorf("want two matrices with the same number of rows")
	}
	out[0].SetLike(in[1])
	out[0].DType = in[0].DType
	return checkIndexType(in[1])
}

func (indexSample) Run(c *compute.Context, in, out []*op.Tensor) error {
	return take(c, in, out, 1, false)
}

type taking struct {
	along
	out, x *op.Tensor
}

func take(c *compute.Context, in, out []*op.Tensor, axis int, fromEnd bool) error {
	pairs, err := newAlong(in[0], in[1], axis, fromEnd)
	if err == nil {
		compute.Parallel(c, out[0].Len(), 2*compute.CostScalar, taking{pairs, out[0], in[0]}, takeElements)
	}
	return err
}

func takeElements(c *compute.Context, job *taking, lo, hi int) {
	const blockLen = 1024
	room, size := compute.Scratch[int](c, min(hi-lo, blockLen)), job.x.DType.Size()
	for ; lo < hi; lo += blockLen {
		positions := room[:min(hi-lo, blockLen)]
		job.locate(positions, lo)
		moveRuns(pick, job.out.Data[lo*size:], job.x.Data, positions, size)
	}
}
