package index

import (
	"math"
	"sort"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "searchsorted", Types: op.Numbers, Attach: attachSearchSorted})
}

// searchSorted finds where values belong in one ascending line, or in a line for each of their rows.
type searchSorted struct {
	// right puts a value after its equals.
	right bool
	dtype tensor.DType
}

func attachSearchSorted(a *op.Attacher) op.Operator {
	a.Input("SortedSequence")
	a.Input("Values")
	a.Output("Out")
	o := searchSorted{a.Bool("right", false), tensor.Int64}
	if a.Bool("out_int32", false) {
		o.dtype = tensor.Int32
	}
	return o
}

func (o searchSorted) Infer(in, out []*op.Tensor) error {
	lines, values, last := in[0].Shape, in[1].Shape, in[0].Rank()-1
	if last < 0 || last > 0 && (len(values) != len(lines) || !values[:last].Equal(lines[:last])) {
		return op.ShapeErrorf("the sorted sequence must be a vector, or differ from the values only in its last axis")
	}
	out[0].Set(o.dtype, values...)
	return op.SameType(in...)
}

func (o searchSorted) Run(c *compute.Context, in, out []*op.Tensor) error {
	switch in[0].DType {
	case tensor.Float32:
		search[float32](c, o.right, in, out[0])
	case tensor.Float64:
		search[float64](c, o.right, in, out[0])
	case tensor.Int32:
		search[int32](c, o.right, in, out[0])
	default:
		search[int64](c, o.right, in, out[0])
	}
	return nil
}

func search[T op.Real](c *compute.Context, right bool, in []*op.Tensor, out *op.Tensor) {
	lines, values := op.Data[T](in[0]), op.Data[T](in[1])
	count, length, _ := in[0].Around(in[0].Rank() - 1)
	perLine := len(values) / count
	for i, value := range values {
		c.PollAt(i)
		line, place := lines[i/perLine*length:][:length], length
		// Paddle puts NaN and both infinities at the end.
		if math.Abs(float64(value)) <= math.MaxFloat64 {
			place = sort.Search(length, func(j int) bool {
				below := line[j] < value
				return value < line[j] || !right && !below
			})
		}
		out.Store(i, op.IntNumber(int64(place)))
	}
}
