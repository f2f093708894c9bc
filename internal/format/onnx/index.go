package onnx

import "slices"

func init() {
	define("Gather", 2, 2, func(b *builder) value { return b.gather(b.in[0], b.in[1], b.int("axis", 0)) }, "")
}

func (b *builder) gather(x, index value, axis int64) value {
	var shape []int
	if i, ok := within(axis, rank(x)); ok && index.Shape != nil {
		shape = append(slices.Concat([]int{}, x.Shape[:i], index.Shape), x.Shape[i+1:]...)
		shape = append([]int{}, shape...)
	}
	attributes := attrs{"axis": axis, "keep_index_shape": true}
	return b.emit("gather", slots{"X": {x}, "Index": {index}}, attributes, "Out", x.DType, shape)
}

func (b *builder) scatterAlong(x, index, updates value, axis int64, reduction string) value {
	in := slots{"Input": {x}, "Index": {index}, "Value": {updates}}
	return b.emit("put_along_axis", in, attrs{"Axis": axis, "Reduce": reduction}, "Result", x.DType, x.Shape)
}
