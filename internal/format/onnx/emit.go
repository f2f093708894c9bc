package onnx

import (
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

type (
	attrs = graph.Attrs
	slots = graph.Slots
)

// fresh returns a value that a node is about to write.
func (b *builder) fresh(dtype tensor.DType, shape []int) value {
	v := &graph.Value{Name: b.name, DType: dtype}
	if shape != nil && len(shape) <= limit.MostRank {
		v.Shape = make(tensor.Shape, len(shape))
		for i, size := range shape {
			v.Shape[i] = max(size, -1)
		}
	}
	return v
}

// node adds a node. A nil input is left out, and an attribute may be a list or a value, which
// becomes an input in the slot of that name unless it is fixed.
func (b *builder) node(name string, in slots, attributes attrs, out slots) *graph.Node {
	b.spend()
	for slot, values := range in {
		if len(values) == 1 && values[0] == nil {
			delete(in, slot)
		}
	}
	for key, given := range attributes {
		switch given := given.(type) {
		case list:
			if attributes[key] = given.ints; !given.isFixed() {
				in[key] = []value{given.tensor}
				delete(attributes, key)
			}
		case value:
			n, ok := numberOf(given)
			switch {
			case !ok:
				in[key] = []value{given}
				delete(attributes, key)
			case isFloat(given.DType):
				attributes[key] = n.Float
			default:
				attributes[key] = n.Int
			}
		}
	}
	node := &graph.Node{Type: name, Source: b.source, Version: graph.LatestVersion, Inputs: in, Outputs: out, Attrs: attributes}
	b.block.Nodes = append(b.block.Nodes, node)
	return node
}

// emit adds a node that writes one value to the given slot.
func (b *builder) emit(name string, in slots, attributes attrs, slot string, dtype tensor.DType, shape []int) value {
	v := b.fresh(dtype, shape)
	b.node(name, in, attributes, slots{slot: {v}})
	return v
}

// apply adds an operator from X to Out that keeps the element type.
func (b *builder) apply(name string, x value, attributes attrs, shape []int) value {
	return b.emit(name, slots{"X": {x}}, attributes, "Out", x.DType, shape)
}

// unary is apply for an operator that also keeps the shape.
func (b *builder) unary(name string, x value, attributes attrs) value {
	return b.apply(name, x, attributes, x.Shape)
}

// binary adds an operator of two operands that broadcast.
func (b *builder) binary(name string, x, y value) value {
	// The passes want a constant second, since Paddle's operators take their LoD from the first.
	if x.Const != nil && y.Const == nil && x.DType == y.DType && (name == "elementwise_add" || name == "elementwise_mul") {
		x, y = y, x
	}
	return b.pairwise(name, x, y, x.DType, attrs{})
}

func (b *builder) compare(name string, x, y value) value {
	return b.pairwise(name, x, y, tensor.Bool, attrs{})
}

func (b *builder) pairwise(name string, x, y value, dtype tensor.DType, attributes attrs) value {
	attributes["axis"] = int64(-1)
	return b.emit(name, slots{"X": {x}, "Y": {y}}, attributes, "Out", dtype, broadcast(x.Shape, y.Shape))
}

func (b *builder) add(x, y value) value { return b.binary("elementwise_add", x, y) }
func (b *builder) sub(x, y value) value { return b.binary("elementwise_sub", x, y) }
func (b *builder) mul(x, y value) value { return b.binary("elementwise_mul", x, y) }
func (b *builder) div(x, y value) value { return b.binary("elementwise_div", x, y) }

func (b *builder) where(condition, x, y value) value {
	shape := broadcast(condition.Shape, broadcast(x.Shape, y.Shape))
	return b.emit("where", slots{"Condition": {condition}, "X": {x}, "Y": {y}}, nil, "Out", x.DType, shape)
}

// unknown returns a shape of which only the rank is known, or nil if that is negative or too high.
func unknown(rank int) []int {
	if rank < 0 || rank > limit.MostRank {
		return nil
	}
	shape := make([]int, rank)
	for i := range shape {
		shape[i] = -1
	}
	return shape
}

// rank is -1 if it is not known.
func rank(v value) int {
	if v.Shape == nil {
		return -1
	}
	return len(v.Shape)
}

// rankOf is rank for a lowering that cannot do without it.
func (b *builder) rankOf(v value) int {
	b.need(v.Shape != nil, "a rank")
	return len(v.Shape)
}

// size returns that of an axis, which may count from the end, or -1.
func size(v value, axis int64) int {
	if i, ok := within(axis, len(v.Shape)); ok {
		return v.Shape[i]
	}
	return -1
}

// within returns an axis as an index, if it is one of so many.
func within(axis int64, rank int) (int, bool) {
	if axis < 0 {
		axis += int64(rank)
	}
	return int(axis), axis >= 0 && axis < int64(rank)
}

// axis is within for an axis that must be in range.
func (b *builder) axis(axis int64, rank int) int {
	i, ok := within(axis, rank)
	b.check(ok, "an axis is out of range")
	return i
}

// resized returns a shape with another size along one axis, or nil if it has no such axis.
func resized(shape []int, axis int64, size int) []int {
	i, ok := within(axis, len(shape))
	if !ok {
		return nil
	}
	shape = slices.Clone(shape)
	shape[i] = size
	return shape
}

func broadcast(x, y []int) []int {
	if x == nil || y == nil {
		return nil
	}
	if len(x) < len(y) {
		x, y = y, x
	}
	shape := slices.Clone(x)
	for i, other := range y {
		if at := &shape[len(x)-len(y)+i]; *at == 1 || *at < 0 && other != 1 {
			*at = other
		}
	}
	return shape
}

// product returns the number of elements, or -1.
func product(shape []int) int {
	if n, err := tensor.Shape(shape).ByteLen(tensor.Uint8); err == nil {
		return n
	}
	return -1
}

// span lists the integers from first up to end.
func span(first, end int) []int64 {
	ints := make([]int64, max(end-first, 0))
	for i := range ints {
		ints[i] = int64(first + i)
	}
	return ints
}
