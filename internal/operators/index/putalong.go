package index

import (
	"cmp"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// reduction is how a value joins the element that it is put on.
type reduction int

const (
	reduceAssign reduction = iota
	reduceAdd
	reduceMultiply
	reduceMean
	reduceMax
	reduceMin
)

var reductions = map[string]reduction{
	"assign": reduceAssign, "add": reduceAdd, "mul": reduceMultiply, "multiply": reduceMultiply,
	"mean": reduceMean, "amax": reduceMax, "amin": reduceMin,
}

// putAlongAxis writes the elements that along describes. Without includeSelf, the first value put
// on an element replaces it.
type putAlongAxis struct {
	update
	axis        int
	reduction   reduction
	includeSelf bool
}

var _ op.Overwriter = putAlongAxis{}

func attachPutAlongAxis(a *op.Attacher) op.Operator {
	attachLookup(a, "Input", "Result")
	a.Input("Value")
	name := a.Choice("Reduce", "assign", "add", "mul", "multiply", "mean", "amax", "amin")
	return putAlongAxis{axis: a.Int("Axis", 0), reduction: reductions[name], includeSelf: a.Bool("Include_self", true)}
}

func (p putAlongAxis) Infer(in, out []*op.Tensor) error {
	const noAxis = -1
	out[0].SetLike(in[0])
	return cmp.Or(checkAlong(in[0], in[1], p.axis), checkFits(in[1], in[2], noAxis), checkValues(in[0], in[2], p.reduction != reduceAssign))
}

func (p putAlongAxis) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, index, size := in[0], in[1], in[0].DType.Size()
	pairs, err := newAlong(x, index, p.axis, true)
	if err != nil {
		return err
	}
	positions, values := compute.Scratch[int](c, index.Len()), in[2].Data
	if !in[2].Shape.Equal(index.Shape) {
		frame := frameWithin(index, in[2])
		loop := frame.Loop()
		walk(positions, &loop, 0)
		values = compute.Scratch[byte](c, len(positions)*size)
		moveRuns(pick, values, in[2].Data, positions, size)
	}
	pairs.locate(positions, 0)
	values = p.begin(c, out[0], x, values)
	switch {
	case p.reduction == reduceAssign:
		moveRuns(put, values, out[0].Data, positions, size)
	case x.DType == tensor.Float32:
		reduceInto[float32](c, p, out[0], values, positions)
	case x.DType == tensor.Float64:
		reduceInto[float64](c, p, out[0], values, positions)
	case x.DType == tensor.Int32:
		reduceInto[int32](c, p, out[0], values, positions)
	default:
		reduceInto[int64](c, p, out[0], values, positions)
	}
	return nil
}

func reduceInto[T op.Real](c *compute.Context, p putAlongAxis, out *op.Tensor, values []byte, positions []int) {
	elements, counts := op.Data[T](out), compute.Scratch[int](c, out.Len())
	clear(counts)
	for i, value := range memory.As[T](values) {
		c.PollAt(i)
		element, count := &elements[positions[i]], &counts[positions[i]]
		switch {
		case *count == 0 && !p.includeSelf,
			p.reduction == reduceMax && value > *element,
			p.reduction == reduceMin && value < *element:
			*element = value
		case p.reduction == reduceAdd, p.reduction == reduceMean:
			*element += value
		case p.reduction == reduceMultiply:
			*element *= value
		}
		*count++
	}
	if p.reduction != reduceMean {
		return
	}
	integral := out.DType == tensor.Int32 || out.DType == tensor.Int64
	for i, count := range counts {
		if count == 0 {
			continue
		}
		if p.includeSelf {
			count++
		}
		mean := elements[i] / T(count)
		if integral && mean*T(count) > elements[i] {
			mean--
		}
		elements[i] = mean
	}
}
