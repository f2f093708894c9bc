package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{Name: "eye", Attach: attachEye},
		op.Definition{Name: "tril_triu", Attach: attachTriangle},
	)
}

type eye struct {
	rows, cols op.NumberParam
	dtype      tensor.DType
}

func attachEye(a *op.Attacher) op.Operator {
	a.Output("Out")
	if !a.Has("num_rows") {
		a.Failf("num_rows is missing")
	}
	return &eye{
		rows:  a.NumberParam("num_rows", op.Number{}),
		cols:  a.NumberParam("num_columns", op.IntNumber(-1)),
		dtype: a.DType("dtype", tensor.Float32),
	}
}

func (e *eye) Infer(in, out []*op.Tensor) error {
	rows, err := e.rows.Get(in)
	if err != nil {
		return err
	}
	cols, err := e.cols.Get(in)
	if cols.Int == -1 {
		cols = rows
	}
	out[0].Set(e.dtype, rows.Index(), cols.Index())
	return err
}

func (*eye) Run(c *compute.Context, _, out []*op.Tensor) error {
	y := out[0]
	core.Fill(c, y, op.Number{})
	ones := strided.Block{Dst: y.Data, Src: scratchElements(c, y.DType, op.IntNumber(1)), Size: y.DType.Size()}
	ones.Add(min(y.Shape[0], y.Shape[1]), y.Shape[1]+1, 0)
	ones.Copy(c)
	return nil
}

// triangle keeps a diagonal of each matrix and what is on one side of it, and zeroes the rest.
type triangle struct {
	diagonal op.NumberParam
	lower    bool
}

var (
	_ op.Overwriter     = triangle{}
	_ op.SampleSplitter = triangle{}
)

func attachTriangle(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return triangle{a.NumberParam("diagonal", op.Number{}), a.Bool("lower", false)}
}

func (triangle) Infer(in, out []*op.Tensor) error {
	if in[0].Rank() < 2 {
		return op.ShapeErrorf("the input must have rank 2 or more")
	}
	out[0].SetLike(in[0])
	return nil
}

type triangleJob struct {
	lower            bool
	diagonal         int
	dst, src         []byte
	rows, cols, size int
}

func (t triangle) Run(c *compute.Context, in, out []*op.Tensor) error {
	x := in[0]
	rows, cols := x.Shape[x.Rank()-2], x.Shape[x.Rank()-1]
	diagonal, err := t.diagonal.Get(in)
	if err != nil {
		return err
	}
	job := triangleJob{t.lower, min(max(diagonal.Index(), -rows), cols), out[0].Data, x.Data, rows, cols, x.DType.Size()}
	compute.Parallel(c, x.Len()/cols, strided.CopyCost(cols*job.size), job, triangleRows)
	return nil
}

func triangleRows(_ *compute.Context, j *triangleJob, lo, hi int) {
	width := j.cols * j.size
	for row := lo; row < hi; row++ {
		dst, src := j.dst[row*width:][:width], j.src[row*width:][:width]
		column := row%j.rows + j.diagonal
		if j.lower {
			edge := min(max(column+1, 0), j.cols) * j.size
			copy(dst[:edge], src)
			clear(dst[edge:])
		} else {
			edge := min(max(column, 0), j.cols) * j.size
			clear(dst[:edge])
			copy(dst[edge:], src[edge:])
		}
	}
}

func (triangle) MayOverwrite(input int) bool { return input == 0 }

func (triangle) SplitInputs(in, _ []*op.Tensor) []int { return firstInputIf(in[0].Rank() > 2) }
