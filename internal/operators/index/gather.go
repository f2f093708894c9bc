package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// gather picks slices along an axis. An index of rank 0 drops the axis.
type gather struct {
	axis op.NumberParam
	// shaped is set if the index has any rank, and its axes take the place of the one picked along.
	shaped bool
}

var _ op.SampleSplitter = gather{}

func attachGather(a *op.Attacher) op.Operator {
	attachLookup(a, "X", "Out")
	return gather{a.NumberParam("axis", op.IntNumber(0), "Axis"), a.Bool("keep_index_shape", false)}
}

func attachIndexSelect(a *op.Attacher) op.Operator {
	attachLookup(a, "X", "Out")
	return gather{axis: a.NumberParam("dim", op.IntNumber(0))}
}

func attachLookup(a *op.Attacher, input, output string) {
	a.Input(input)
	a.Input("Index")
	a.Output(output)
}

func (g gather) axisIn(in []*op.Tensor) (int, error) {
	axis, err := g.axis.Get(in)
	if err != nil {
		return 0, err
	}
	return axisOf(in[0], axis.Index())
}

func (g gather) Infer(in, out []*op.Tensor) error {
	axis, err := g.axisIn(in)
	if g.shaped && err == nil {
		out[0].Set(in[0].DType, in[0].Shape...)
		out[0].Shape = slices.Replace(out[0].Shape, axis, axis+1, in[1].Shape...)
		return checkIndexType(in[1])
	}
	if err = cmp.Or(checkIndexList(in[1]), err); err != nil {
		return err
	}
	setResized(out[0], in[0], axis, in[1].Len())
	if in[1].Rank() == 0 {
		out[0].Shape = slices.Delete(out[0].Shape, axis, axis+1)
	}
	inheritLoD(out[0], in[0])
	return nil
}

func (g gather) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := g.axisIn(in)
	if err != nil {
		return err
	}
	picked, err := byList(c, in[0], in[1], axis)
	if err == nil {
		picked.gather(c, out[0], in[0])
	}
	return err
}

func (g gather) SplitInputs(in, out []*op.Tensor) []int {
	if axis, err := g.axisIn(in); err != nil || axis == 0 {
		return nil
	}
	return firstInput
}

// gatherND picks a slice for each tuple of leading coordinates.
type gatherND struct{}

func attachGatherND(a *op.Attacher) op.Operator {
	attachLookup(a, "X", "Out")
	return gatherND{}
}

func (gatherND) Infer(in, out []*op.Tensor) error {
	var dims [2 * op.MaxRank]int
	shape, err := tupleShape(dims[:0], in[0], in[1])
	out[0].Set(in[0].DType, shape...)
	inheritLoD(out[0], in[0])
	return err
}

func (gatherND) Run(c *compute.Context, in, out []*op.Tensor) error {
	picked, err := byTuples(c, in[0], in[1])
	if err == nil {
		picked.gather(c, out[0], in[0])
	}
	return err
}

// repeatInterleave repeats each slice along an axis, all alike or each by its own count.
type repeatInterleave struct {
	axis, repeats int
	// total is the length that the graph promises for the result, if positive.
	total int
}

func attachRepeatInterleave(a *op.Attacher) op.Operator {
	a.Input("X")
	a.OptionalInput("RepeatsTensor")
	a.Output("Out")
	r := repeatInterleave{axis: a.Int("dim", 0), repeats: a.Int("Repeats", 0), total: a.Int("output_size", -1)}
	if r.repeats <= 0 && !a.HasInput("RepeatsTensor") {
		a.Failf("Repeats is %d, want a positive number", r.repeats)
	}
	return r
}

func (r repeatInterleave) Infer(in, out []*op.Tensor) error {
	axis, err := axisOf(in[0], r.axis)
	if err != nil {
		return err
	}
	total, err := r.resultLength(in[0].Shape[axis], in[1])
	if err != nil {
		return err
	}
	if r.total > 0 && total != r.total {
		return op.ShapeErrorf("the repeats add up to %d, but output_size is %d", total, r.total)
	}
	setResized(out[0], in[0], axis, total)
	inheritLoD(out[0], in[0])
	return nil
}

func (r repeatInterleave) resultLength(length int, counts *op.Tensor) (total int, err error) {
	switch {
	case counts == nil && length > math.MaxInt/r.repeats:
		return 0, op.ShapeErrorf("%d repeats are too many", r.repeats)
	case counts == nil:
		return length * r.repeats, nil
	case counts.Rank() > 2 || counts.Len() != length:
		return 0, op.ShapeErrorf("the repeats are %v, want one for each of %d slices", counts.Shape, length)
	case !counts.Known():
		return 0, op.ErrNeedsData
	}
	for i := range length {
		count := counts.At(i).Index()
		if count < 0 || count > math.MaxInt-total {
			return 0, op.ShapeErrorf("slice %d cannot be repeated %d times", i, count)
		}
		total += count
	}
	return total, checkIndexType(counts)
}

func (r repeatInterleave) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := axisOf(in[0], r.axis)
	if err != nil {
		return err
	}
	positions := compute.Scratch[int](c, out[0].Shape[axis])[:0]
	for position := range in[0].Shape[axis] {
		count := r.repeats
		if in[1] != nil {
			count = in[1].At(position).Index()
		}
		for range count {
			positions = append(positions, position)
		}
	}
	alongAxis(in[0], axis, positions).gather(c, out[0], in[0])
	return nil
}
