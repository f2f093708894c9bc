package index

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// oneHot turns each id into a row of zeros with a one at that index.
type oneHot struct {
	depth op.NumberParam
	dtype tensor.DType
	// lenient gives a row of zeros for an id that is out of range.
	lenient bool
	// column is set if the ids end in an axis of 1, which the rows replace.
	column bool
}

func attachOneHot(a *op.Attacher, column bool) op.Operator {
	a.Input("X")
	a.Output("Out")
	return oneHot{
		depth: a.NumberParam("depth", op.IntNumber(-1), "depth_tensor"), dtype: a.DType("dtype", tensor.Float32),
		lenient: a.Bool("allow_out_of_range", false), column: column,
	}
}

func (o oneHot) Infer(in, out []*op.Tensor) error {
	shape := in[0].Shape
	if o.column {
		if len(shape) < 2 || shape[len(shape)-1] != 1 {
			return op.ShapeErrorf("the ids need a rank of at least 2 and a last dimension of 1")
		}
		shape = shape[:len(shape)-1]
	}
	depth, err := o.depth.Get(in)
	if err != nil {
		return err
	}
	if depth.Int <= 0 {
		return op.ShapeErrorf("the depth is %d, want a positive number", depth.Int)
	}
	out[0].Set(o.dtype, shape...)
	out[0].Shape, out[0].LoD = append(out[0].Shape, depth.Index()), in[0].LoD
	return nil
}

func (o oneHot) Run(c *compute.Context, in, out []*op.Tensor) error {
	depth := out[0].Shape[out[0].Rank()-1]
	clear(out[0].Data)
	for row := range in[0].Len() {
		c.PollAt(row)
		switch id := in[0].At(row).Int; {
		case id >= 0 && id < int64(depth):
			out[0].Store(row*depth+int(id), op.IntNumber(1))
		case !o.lenient:
			return outOfRange(id, depth)
		}
	}
	return nil
}
