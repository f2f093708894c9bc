package nn

import (
	"fmt"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	ids := []tensor.DType{tensor.Int32, tensor.Int64}
	op.Register(
		op.Definition{Name: "lookup_table", Types: ids, Attach: embedding{idsInColumn: true}.attach},
		op.Definition{Name: "lookup_table_v2", Types: ids, Attach: embedding{}.attach},
	)
}

// embedding replaces each id with that row of a table.
type embedding struct {
	// padding is the id that gives zeros, unless it is noPadding.
	padding int64
	// idsInColumn is set if the ids have a last axis of length 1, which the rows replace.
	idsInColumn bool
}

var _ op.SampleSplitter = (*embedding)(nil)

const noPadding = -1

func (o embedding) attach(a *op.Attacher) op.Operator {
	a.Input("Ids")
	a.Input("W")
	a.Output("Out")
	o.padding = a.Number("padding_idx", op.IntNumber(noPadding)).Int
	return &o
}

func (o *embedding) Infer(in, out []*op.Tensor) error {
	ids, table := in[0], in[1]
	if err := needRank("W", table, 2); err != nil {
		return err
	}
	shape := ids.Shape
	if o.idsInColumn {
		if len(shape) == 0 || shape[len(shape)-1] != 1 {
			return op.ShapeErrorf("the last dimension of Ids must be 1")
		}
		shape = shape[:len(shape)-1]
	}
	out[0].Set(table.DType, shape...)
	out[0].Shape, out[0].LoD = append(out[0].Shape, table.Shape[1]), ids.LoD
	return nil
}

func (o *embedding) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Int32 {
		return lookUp(c, out[0], in[1], op.Data[int32](in[0]), o.padding)
	}
	return lookUp(c, out[0], in[1], op.Data[int64](in[0]), o.padding)
}

func (o *embedding) SplitInputs(in, out []*op.Tensor) []int {
	if out[0].Rank() < 2 {
		return nil
	}
	return firstInput
}

type lookUpJob[I int32 | int64] struct {
	dst, table []byte
	ids        []I
	row        int
	padding    int64
}

func (j *lookUpJob[I]) isPadding(id I) bool { return int64(id) == j.padding && j.padding != noPadding }

func lookUp[I int32 | int64](c *compute.Context, y, table *op.Tensor, ids []I, padding int64) error {
	job := lookUpJob[I]{y.Data, table.Data, ids, table.Shape[1] * table.DType.Size(), padding}
	for _, id := range ids {
		if rows := table.Shape[0]; (id < 0 || int64(id) >= int64(rows)) && !job.isPadding(id) {
			return fmt.Errorf("id %d is out of range for a table of %d rows", id, rows)
		}
	}
	compute.Share(c, len(ids), compute.Cost(job.row/4, compute.CostStream)+compute.CostScalar, job)
	return nil
}

func (j *lookUpJob[I]) Work(_ *compute.Context, lo, hi int) {
	for i := lo; i < hi; i++ {
		if row := j.dst[i*j.row:][:j.row]; j.isPadding(j.ids[i]) {
			clear(row)
		} else {
			copy(row, j.table[int(j.ids[i])*j.row:])
		}
	}
}
