package sequence

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "sequence_mask", Types: op.Numbers, Attach: attachMask})
}

// mask turns each length into a row that starts with that many ones.
type mask struct {
	// width is negative if the rows are as long as the greatest length.
	width op.NumberParam
	dtype tensor.DType
}

func attachMask(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Y")
	return &mask{a.NumberParam("maxlen", op.IntNumber(-1), "MaxLenTensor"), a.DType("out_dtype", tensor.Int64)}
}

func (o *mask) Infer(in, out []*op.Tensor) error {
	x := in[0]
	given, err := o.width.Get(in)
	if err != nil {
		return err
	}
	width := given.Index()
	if width < 0 {
		if !x.Known() {
			return op.ErrNeedsData
		}
		width = 0
		for i := range x.Len() {
			width = max(width, x.At(i).Index())
		}
	}
	out[0].Set(o.dtype, x.Shape...)
	out[0].Shape = append(out[0].Shape, width)
	return nil
}

func (o *mask) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	width, size := y.Shape[y.Rank()-1], o.dtype.Size()
	clear(y.Data)
	for i := range x.Len() {
		c.PollAt(i)
		length := op.FloatNumber(math.Ceil(x.At(i).Float)).Index()
		if length <= 0 {
			continue
		}
		y.Store(i*width, op.IntNumber(1))
		ones := y.Data[i*width*size:][:min(length, width)*size]
		for done := size; done < len(ones); done *= 2 {
			copy(ones[done:], ones[:done])
		}
	}
	return nil
}
