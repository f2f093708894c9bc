package onnx

import (
	"slices"

	"github.com/tholepin/thole/tensor"
)

func init() {
	define("Gather", 2, 2, func(b *builder) value { return b.gather(b.in[0], b.in[1], b.int("axis", 0)) }, "")
	define("GatherElements", 2, 2, func(b *builder) value { return b.gatherAlong(b.in[0], b.in[1], b.int("axis", 0)) }, "")
	define("GatherND", 2, 2, lowerGatherND, "")
	define("Scatter", 3, 3, lowerScatterElements, "")
	define("ScatterElements", 3, 3, lowerScatterElements, "")
	define("ScatterND", 3, 3, lowerScatterND, "The reduction is none or add.")
	define("OneHot", 3, 3, lowerOneHot, "")
	define("NonZero", 1, 1, func(b *builder) value { return b.transpose(b.nonZero(b.in[0]), 1, 0) }, "")
	define("Compress", 2, 2, func(b *builder) value {
		x := b.in[0]
		if !b.has("axis") {
			x = b.reshape(x, fixed(-1))
		}
		return b.gather(x, b.squeeze(b.nonZero(b.in[1]), fixed(1)), b.int("axis", 0))
	}, "")
	define("ReverseSequence", 2, 2, lowerReverseSequence, "")
	define("TopK", 1, 2, lowerTopK, "A NaN is greater than every number.")
	define("Unique", 1, 1, lowerUnique, "Along an axis, the result must be sorted.")
}

func (b *builder) gather(x, index value, axis int64) value {
	var shape []int
	if i, ok := within(axis, rank(x)); ok && index.Shape != nil {
		shape = slices.Replace(slices.Clone(x.Shape), i, i+1, index.Shape...)
	}
	attributes := attrs{"axis": axis, "keep_index_shape": true}
	return b.emit("gather", slots{"X": {x}, "Index": {index}}, attributes, "Out", x.DType, shape)
}

func (b *builder) gatherAlong(x, index value, axis int64) value {
	return b.emit("take_along_axis", slots{"Input": {x}, "Index": {index}}, attrs{"Axis": axis}, "Result", x.DType, index.Shape)
}

// lowerGatherND turns each batch axis into one more coordinate of the tuples.
func lowerGatherND(b *builder) value {
	x, index := b.in[0], b.in[1]
	if batch := b.int("batch_dims", 0); batch != 0 {
		b.check(batch > 0 && batch < int64(b.rankOf(index)), "batch_dims is out of range")
		zeros := b.fillLike(b.cut(index, -1, 0, 1), index.DType, 0)
		var coordinates []value
		for axis := range batch {
			coordinates = append(coordinates, b.alongAxis("elementwise_add", zeros, b.upTo(b.sizeAlong(index, axis)), axis))
		}
		index = b.concat(-1, append(coordinates, index)...)
	}
	var shape []int
	if depth := size(index, -1); depth >= 0 && depth <= rank(x) {
		shape = append(slices.Clone(index.Shape[:rank(index)-1]), x.Shape[depth:]...)
	}
	return b.emit("gather_nd", slots{"X": {x}, "Index": {index}}, nil, "Out", x.DType, shape)
}

// alongAxis is binary for a y that lines up with the axes of x from the given one on.
func (b *builder) alongAxis(name string, x, y value, axis int64) value {
	return b.emit(name, slots{"X": {x}, "Y": {y}}, attrs{"axis": axis}, "Out", x.DType, x.Shape)
}

func lowerScatterElements(b *builder) value {
	reductions := map[string]string{"none": "assign", "add": "add", "mul": "mul", "max": "amax", "min": "amin"}
	reduction := reductions[b.choice("reduction", "none", "add", "mul", "max", "min")]
	return b.scatterAlong(b.in[0], b.in[1], b.in[2], b.int("axis", 0), reduction)
}

func (b *builder) scatterAlong(x, index, updates value, axis int64, reduction string) value {
	in := slots{"Input": {x}, "Index": {index}, "Value": {updates}}
	return b.emit("put_along_axis", in, attrs{"Axis": axis, "Reduce": reduction}, "Result", x.DType, x.Shape)
}

func lowerScatterND(b *builder) value {
	x := b.widened(b.in[0])
	in := slots{"X": {x}, "Index": {b.in[1]}, "Updates": {b.widened(b.in[2])}}
	attributes := attrs{"overwrite": b.choice("reduction", "none", "add") == "none"}
	return b.cast(b.emit("scatter_nd_add", in, attributes, "Out", x.DType, x.Shape), b.in[0].DType)
}

// widened casts the types of fewer than four bytes, which some operators lack, to int32.
func (b *builder) widened(x value) value {
	if x.DType != 0 && x.DType.Size() < tensor.Int32.Size() {
		return b.cast(x, tensor.Int32)
	}
	return x
}

func lowerOneHot(b *builder) value {
	ids, depth, values := b.cast(b.in[0], tensor.Int64), b.cast(b.scalar(b.in[1]), tensor.Int64), b.in[2]
	ids = b.where(b.compare("less_than", ids, b.index(0)), b.add(ids, depth), ids)
	var shape []int
	if ids.Shape != nil {
		shape = append(slices.Clone(ids.Shape), -1)
	}
	attributes := attrs{"depth": depth, "dtype": tensor.Bool, "allow_out_of_range": true}
	hot := b.moveAxis(b.emit("one_hot_v2", slots{"X": {ids}}, attributes, "Out", tensor.Bool, shape), -1, b.int("axis", -1))
	return b.where(hot, b.gather(values, b.index(1), 0), b.gather(values, b.index(0), 0))
}

// nonZero has a row of coordinates for each element that is not zero.
func (b *builder) nonZero(x value) value {
	return b.emit("where_index", slots{"Condition": {x}}, nil, "Out", tensor.Int64, []int{-1, rank(x)})
}

func lowerReverseSequence(b *builder) value {
	x, time, batch := b.in[0], b.int("time_axis", 0), b.int("batch_axis", 1)
	b.check(time+batch == 1 && (time == 0 || time == 1), "the axes must be 0 and 1")
	return b.reverseSequences(x, b.in[1], time)
}

// reverseSequences takes the steps along axis 0 or 1, and the sequences along the other.
func (b *builder) reverseSequences(x, lengths value, time int64) value {
	steps := b.unsqueeze(b.upTo(b.sizeAlong(x, time)), fixed(1-time))
	lengths = b.unsqueeze(b.cast(lengths, tensor.Int64), fixed(time))
	sources := b.where(b.compare("less_than", steps, lengths), b.sub(b.sub(lengths, b.index(1)), steps), steps)
	return b.gatherAlong(x, b.alongAxis("elementwise_add", b.fillLike(x, tensor.Int64, 0), sources, 0), time)
}

func lowerTopK(b *builder) value {
	b.ignore("sorted") // Without it the order is free.
	x, k, axis := b.widened(b.in[0]), b.input(1), b.int("axis", -1)
	if b.opset < 10 {
		k = b.index(b.int("k", -1))
	}
	b.check(k != nil, "K is missing")
	length := -1
	if n, ok := numberOf(k); ok {
		length = fixed(n.Int).sizes()[0]
	}
	values, indices := b.fresh(x.DType, resized(x.Shape, axis, length)), b.fresh(tensor.Int64, resized(x.Shape, axis, length))
	attributes := attrs{"k": k, "axis": axis, "largest": b.flag("largest", true), "stable": true}
	b.node("top_k_v2", slots{"X": {x}}, attributes, slots{"Out": {values}, "Indices": {indices}})
	b.set(1, indices)
	return b.cast(values, b.in[0].DType)
}

func lowerUnique(b *builder) value {
	x, sorted, shape := b.widened(b.in[0]), b.flag("sorted", true), unknown(1)
	attributes := attrs{"is_sorted": sorted}
	if b.has("axis") {
		b.only("sorted", true)
		attributes["axis"], shape = []int64{b.int("axis", 0)}, unknown(rank(x))
	}
	y := b.fresh(x.DType, shape)
	out := slots{"Out": {y}}
	for i, slot := range []string{"Indices", "Index", "Counts"} {
		out[slot] = []value{b.fresh(tensor.Int64, unknown(1))}
		b.set(1+i, out[slot][0])
	}
	b.node("unique", slots{"X": {x}}, attributes, out)
	return b.cast(y, b.in[0].DType)
}
