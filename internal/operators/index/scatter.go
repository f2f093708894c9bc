package index

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// update is embedded in the operators whose output is their first input with some elements changed.
type update struct{}

func (update) MayOverwrite(input int) bool { return input == 0 }

// begin makes out a copy of x, unless it is x, and returns the elements of values, moved to scratch
// memory if out would overwrite them. Indices must have been read by now.
func (update) begin(c *compute.Context, out, x *op.Tensor, values []byte) []byte {
	if memory.Overlap(out.Data, values) {
		values = append(compute.Scratch[byte](c, len(values))[:0], values...)
	}
	if !memory.Overlap(out.Data, x.Data) {
		copy(out.Data, x.Data)
	}
	return values
}

func attachUpdate(a *op.Attacher, index, values string) {
	a.Input("X")
	a.Input(index)
	a.Input(values)
	a.Output("Out")
}

// checkValues fails unless values has the type of x, and with arithmetic one that allows it.
func checkValues(x, values *op.Tensor, arithmetic bool) error {
	if arithmetic && !slices.Contains(op.Numbers, x.DType) {
		return op.TypeErrorf("%v can only be assigned; arithmetic takes one of %v", x.DType, op.Numbers)
	}
	return op.SameType(x, values)
}

func checkValuesShape(values *op.Tensor, want tensor.Shape) error {
	if !values.Shape.Equal(want) {
		return op.ShapeErrorf("the updates are %v, want %s", values.Shape, want.String())
	}
	return nil
}

// scatter replaces rows. Without overwrite, the updates for one row are summed.
type scatter struct {
	update
	overwrite bool
}

var _ op.Overwriter = scatter{}

func attachScatter(a *op.Attacher) op.Operator {
	attachUpdate(a, "Ids", "Updates")
	return scatter{overwrite: a.Bool("overwrite", true)}
}

func (s scatter) Infer(in, out []*op.Tensor) error {
	x, index, values := in[0], in[1], in[2]
	_, err := axisOf(x, 0)
	if err = cmp.Or(err, checkIndexList(index), checkValues(x, values, !s.overwrite)); err != nil {
		return err
	}
	out[0].SetLike(x)
	var dims [op.MaxRank]int
	want := append(dims[:0], x.Shape...)
	switch {
	case index.Rank() == 0 && values.Len() == x.Shape[1:].Len():
		return nil
	case values.Rank() > 0:
		// Paddle ignores the rows that have no index.
		want[0] = max(values.Shape[0], index.Len())
	default:
		want[0] = index.Len()
	}
	return checkValuesShape(values, want)
}

func (s scatter) Run(c *compute.Context, in, out []*op.Tensor) error {
	rows, err := byList(c, in[0], in[1], 0)
	if err != nil {
		return err
	}
	values := s.begin(c, out[0], in[0], in[2].Data)
	if s.overwrite {
		rows.assign(out[0], values)
		return nil
	}
	size := rows.run * out[0].DType.Size()
	for _, row := range rows.positions {
		clear(out[0].Data[row*size:][:size])
	}
	rows.add(c, out[0], values)
	return nil
}

// scatterNDAdd adds to the slice at each tuple of leading coordinates, or overwrites it.
type scatterNDAdd struct {
	update
	overwrite bool
}

var _ op.Overwriter = scatterNDAdd{}

func attachScatterNDAdd(a *op.Attacher) op.Operator {
	attachUpdate(a, "Index", "Updates")
	return scatterNDAdd{overwrite: a.Bool("overwrite", false)}
}

func (scatterNDAdd) Infer(in, out []*op.Tensor) error {
	var dims [2 * op.MaxRank]int
	want, err := tupleShape(dims[:0], in[0], in[1])
	if err != nil {
		return err
	}
	out[0].SetLike(in[0])
	if in[2].Len() == 1 && len(want) == 0 { // graphs from before rank 0 give [1]
		want = in[2].Shape
	}
	return cmp.Or(checkValues(in[0], in[2], true), checkValuesShape(in[2], want))
}

func (s scatterNDAdd) Run(c *compute.Context, in, out []*op.Tensor) error {
	target, err := byTuples(c, in[0], in[1])
	if err != nil {
		return err
	}
	if values := s.begin(c, out[0], in[0], in[2].Data); s.overwrite {
		target.assign(out[0], values)
	} else {
		target.add(c, out[0], values)
	}
	return nil
}

// indexAdd adds to slices along an axis.
type indexAdd struct {
	update
	axis int
}

var _ op.Overwriter = indexAdd{}

func attachIndexAdd(a *op.Attacher) op.Operator {
	attachUpdate(a, "Index", "AddValue")
	return indexAdd{axis: a.Int("axis", 0)}
}

func (s indexAdd) Infer(in, out []*op.Tensor) error {
	axis, err := axisOf(in[0], s.axis)
	if err != nil {
		return err
	}
	out[0].SetLike(in[0])
	var dims [op.MaxRank]int
	want := append(dims[:0], in[0].Shape...)
	want[axis] = in[1].Len()
	return cmp.Or(checkIndexList(in[1]), checkValues(in[0], in[2], true), checkValuesShape(in[2], want))
}

func (s indexAdd) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := axisOf(in[0], s.axis)
	if err != nil {
		return err
	}
	target, err := byList(c, in[0], in[1], axis)
	if err == nil {
		target.add(c, out[0], s.begin(c, out[0], in[0], in[2].Data))
	}
	return err
}
