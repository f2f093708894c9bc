package index

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// indexPut is NumPy's x[indices] = value, or += with accumulate. The indices address the leading
// axes and broadcast together. A mask covers as many axes as it has, and stands for the vector of
// its true positions.
type indexPut struct {
	update
	indices    op.Span
	accumulate bool
}

var _ op.Overwriter = indexPut{}

func attachIndexPut(a *op.Attacher) op.Operator {
	a.Input("x")
	a.Input("value")
	a.Output("out")
	return indexPut{indices: a.Inputs("indices"), accumulate: a.Bool("accumulate", false)}
}

// axesOf returns the number of axes that an index addresses.
func axesOf(index *op.Tensor) int {
	if index.DType == tensor.Bool {
		return index.Rank()
	}
	return 1
}

func (p indexPut) Infer(in, out []*op.Tensor) error {
	rest := in[0].Shape
	for _, index := range p.indices.Of(in) {
		axes := axesOf(index)
		switch {
		case axes > len(rest):
			return op.ShapeErrorf("the indices address more than %d axes", in[0].Rank())
		case index.DType != tensor.Bool:
			if err := checkIndexType(index); err != nil {
				return err
			}
		case axes == 0 || !index.Shape.Equal(rest[:axes]):
			return op.ShapeErrorf("the mask %v does not match the axes %v that it starts at", index.Shape, rest)
		}
		rest = rest[axes:]
	}
	out[0].SetLike(in[0])
	return checkValues(in[0], in[1], p.accumulate)
}

func (p indexPut) Run(c *compute.Context, in, out []*op.Tensor) error {
	x := in[0]
	list, positions, depth, err := combineIndices(c, x.Shape, p.indices.Of(in))
	if err != nil {
		return err
	}
	var values []byte
	if len(positions) > 0 {
		var dims [2 * op.MaxRank]int
		if values, err = expand(c, in[1], append(append(dims[:0], list.Shape()...), x.Shape[depth:]...)); err != nil {
			return err
		}
	}
	values = p.begin(c, out[0], x, values)
	if target := leading(x, depth, positions); p.accumulate {
		target.add(c, out[0], values)
	} else {
		target.assign(out[0], values)
	}
	return nil
}

// combineIndices returns the shape to which the indices broadcast, and for each of its elements the
// position within the first depth axes.
func combineIndices(c *compute.Context, shape tensor.Shape, indices []*op.Tensor) (list strided.Frame, positions []int, depth int, err error) {
	positions = compute.Scratch[int](c, 1)
	positions[0] = 0
	for _, index := range indices {
		dims, ownShape := shape[depth:depth+axesOf(index)], index.Shape
		var own []int
		if index.DType == tensor.Bool {
			own = nonzeroPositions(c, index.Data)
			ownShape = tensor.Shape{len(own)}
		} else if own, err = positionsOf(c, index, index.Len(), dims); err != nil {
			return list, nil, 0, err
		}
		if list, err = strided.Broadcast(strided.Trailing, list.Shape(), ownShape); err != nil {
			return list, nil, 0, err
		}
		if _, err = list.Shape().ByteLen(tensor.Int64); err != nil {
			return list, nil, 0, err
		}
		outer, inner, size := broadcastInts(c, &list, 0, positions), broadcastInts(c, &list, 1, own), dims.Len()
		for i := range outer {
			outer[i] = outer[i]*size + inner[i]
		}
		positions, depth = outer, depth+len(dims)
	}
	return list, positions, depth, nil
}

func broadcastInts(c *compute.Context, frame *strided.Frame, operand int, values []int) []int {
	return memory.As[int](elementsOf(c, frame, operand, memory.Bytes(values), memory.SizeOf[int]()))
}

// elementsOf returns an operand's elements, of size bytes each, for the whole of a frame.
func elementsOf(c *compute.Context, frame *strided.Frame, operand int, data []byte, size int) []byte {
	loop := frame.Loop()
	return loop.Elements(c, operand, data, size, 0, frame.Shape().Len())
}

// expand returns the elements of value, repeated to fill the given shape.
func expand(c *compute.Context, value *op.Tensor, shape tensor.Shape) ([]byte, error) {
	if err := op.CheckRank(len(shape), op.MaxRank); err != nil {
		return nil, err
	}
	if _, err := shape.ByteLen(value.DType); err != nil {
		return nil, err
	}
	frame, err := strided.Broadcast(strided.Trailing, value.Shape, shape)
	if err != nil || frame.Shape().Len() != shape.Len() {
		return nil, op.ShapeErrorf("the value %v does not broadcast to the %s that the indices select", value.Shape, shape.String())
	}
	return elementsOf(c, &frame, 0, value.Data, value.DType.Size()), nil
}
