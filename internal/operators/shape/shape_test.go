package shape_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

func onInput(name string, x *op.Tensor, attrs attrs) call {
	return call{Name: name, In: slots{"Input": {x}}, Attrs: attrs}
}

// firstAxis adds to the attributes a slice of axis 0.
func firstAxis(start, end int, attrs attrs) attrs {
	attrs["axes"], attrs["starts"], attrs["ends"] = []int{0}, []int{start}, []int{end}
	return attrs
}

func arange(start, end, step int) call {
	return call{Name: "range", In: slots{"Start": {vector(start)}, "End": {vector(end)}, "Step": {vector(step)}}}
}

func write(array *op.Tensor, i int, item *op.Tensor) call {
	return call{Name: "write_to_array", In: slots{"Array": {array}, "I": {vector(i)}, "X": {item}}}
}

func read(array *op.Tensor, i int) call {
	return call{Name: "read_from_array", In: slots{"X": {array}, "I": {vector(i)}}}
}

func TestBadAttributesFailAtLoad(t *testing.T) {
	x := floats(2, 3)
	for message, use := range map[string]call{
		"[0,0], which is not a permutation": onX("transpose2", x, attrs{"axis": []int{0, 0}}),
		"[0,2], which is not a permutation": onX("transpose2", x, attrs{"axis": []int{0, 2}}),
		"num is 3":                          several("split", attrs{"num": 3}, 2, x),
		`mode is "wrap"`:                    onX("pad3d", x, attrs{"mode": "wrap"}),
		"group must be positive":            onX("shuffle_channel", x, attrs{"group": 0}),
		"is not a number":                   {Name: "fill_constant", Attrs: attrs{"str_value": "one"}},
		"2 values do not fit the shape [3]": {Name: "assign_value", Attrs: attrs{"shape": []int{3}, "values": []int{1, 2}}},
		"num_rows is missing":               {Name: "eye"},
		"2 inputs and 1 outputs":            several("meshgrid", nil, 1, x, x),
	} {
		_, _, err := use.Attach()
		assert.ErrorIs(t, err, op.ErrAttribute, message)
		assert.ErrorContains(t, err, message)
	}
}

func TestBadShapes(t *testing.T) {
	x, image, huge := floats(2, 3), floats(1, 3, 2, 2), math.MaxInt
	gapped := write(nil, 1, x).Result(t)
	for message, use := range map[string]call{
		"does not fit rank 2":          onX("transpose2", x, attrs{"axis": []int{0}}),
		"do not fit the shape [4,-1]":  onX("reshape2", x, attrs{"shape": []int{4, -1}}),
		"do not fit the shape [2,3,0]": onX("reshape2", x, attrs{"shape": []int{2, 3, 0}}),
		"may have one -1":              onX("reshape2", x, attrs{"shape": []int{-1, -1}}),
		"is not a valid size":          onX("reshape2", x, attrs{"shape": []int{huge, huge, 6}}),
		"axis 2 is out of range":       onX("squeeze2", x, attrs{"axes": []int{2}}),
		"axis 3 is out of range":       onX("unsqueeze2", x, attrs{"axes": []int{3}}),
		"rank 10 is above the limit":   onX("unsqueeze2", x, attrs{"axes": make([]int, 8)}),
		"do not match the starts":      onInput("slice", x, attrs{"axes": []int{0}}),
		"but selects 0":                onInput("slice", x, firstAxis(2, 3, attrs{"decrease_axis": []int{0}})),
		"no axis to slice":             onInput("slice", floats(), firstAxis(0, 1, attrs{})),
		"include 0":                    onInput("strided_slice", x, firstAxis(0, 1, attrs{"strides": []int{0}})),
		"cannot be assigned":           onInput("set_value", x, firstAxis(0, 1, attrs{"values": []int{1, 2}})),
		"is not within the input":      onX("crop_tensor", x, attrs{"shape": []int{2, 2}, "offsets": []int{0, 2}}),
		"on an axis other than":        several("concat", nil, 1, x, floats(2, 4)),
		"differs in shape":             several("stack", nil, 1, x, floats(3, 2)),
		"into 2 equal parts":           several("split", attrs{"axis": 1, "num": 2}, 2, x),
		"the sections [2,2]":           several("split", attrs{"axis": 1, "sections": []int{2, 2}}, 2, x),
		"each of the 3 outputs":        several("unbind", nil, 3, x),
		"3 times -1":                   onX("tile", x, attrs{"repeat_times": []int{-1}}),
		"broadcast to [2,4]":           onX("expand_v2", x, attrs{"shape": []int{2, 4}}),
		"broadcast to [-1,2,3]":        onX("expand_v2", x, attrs{"shape": []int{-1, 2, 3}}),
		"[2] cannot be broadcast":      several("broadcast_tensors", nil, 2, x, floats(2)),
		"must have rank 0 or 1":        several("meshgrid", nil, 1, x),
		"want 4 paddings":              onX("pad", x, attrs{"paddings": []int{1, 1}}),
		"an axis of 3 cannot":          onX("pad", x, attrs{"paddings": []int{0, 0, huge, huge}}),
		"a reflected padding of 2":     onX("pad2d", image, attrs{"paddings": []int{2, 0, 0, 0}, "mode": "reflect"}),
		"an empty axis":                onX("pad2d", floats(1, 1, 0, 1), attrs{"paddings": []int{1, 0, 0, 0}, "mode": "edge"}),
		"must have rank 5":             onX("pad3d", image, attrs{"paddings": make([]int, 6)}),
		"the shifts [1,2]":             onX("roll", x, attrs{"shifts": []int{1, 2}}),
		"axis -3 is out of range":      onX("flip", x, attrs{"axis": []int{-3}}),
		"square of the factor":         onX("pixel_shuffle", image, attrs{"upscale_factor": 3}),
		"not multiples of the factor":  onX("pixel_unshuffle", image, attrs{"downscale_factor": 3}),
		"into 2 groups":                onX("shuffle_channel", image, attrs{"group": 2}),
		"rank 2 or more":               onX("tril_triu", floats(3), nil),
		"negative dimension":           {Name: "fill_constant", Attrs: attrs{"shape": []int{-1}}},
		"has no valid length":          arange(0, 3, 0),
		"the mask is 1":                {Name: "select_input", In: slots{"X": {x}, "Mask": {vector(1)}}},
		"index 2 is out of range":      read(gapped, 2),
		"item 0 of the array":          read(gapped, 0),
		"for a write to an array":      write(gapped, huge, x),
		"an array of 0 tensors":        onX("tensor_array_to_tensor", nil, nil),
	} {
		_, err := use.Evaluate()
		assert.ErrorIs(t, err, tensor.ErrShape, message)
		assert.ErrorContains(t, err, message)
	}
}

func TestBadTypes(t *testing.T) {
	x, whole := floats(2), vector(1, 2)
	for _, use := range []call{
		several("concat", nil, 1, x, whole),
		several("stack", nil, 1, x, whole),
		{Name: "set_value", In: slots{"Input": {x}, "ValueTensor": {whole}}},
		read(x, 0),
		write(nil, 0, write(nil, 0, x).Result(t)),
	} {
		_, err := use.Evaluate()
		assert.ErrorIs(t, err, tensor.ErrDType, use.Name)
	}
}

func TestExtremeBounds(t *testing.T) {
	x := vector(0, 1, 2, 3, 4)
	for _, c := range []struct {
		start, end, step int
		want             []int
	}{
		{3, 1, -2, []int{3}},
		{math.MinInt, math.MaxInt, 2, []int{0, 2, 4}},
		{math.MaxInt, math.MinInt, -3, []int{4, 1}},
		{1, math.MaxInt, math.MaxInt, []int{1}},
		{3, math.MinInt, math.MinInt, []int{3}},
	} {
		use := onInput("strided_slice", x, firstAxis(c.start, c.end, attrs{"strides": []int{c.step}}))
		requireSame(t, vector(c.want...), use.Result(t), "%+v", c)
	}
	requireSame(t, vector(math.MinInt, -1, math.MaxInt-1), arange(math.MinInt, math.MaxInt, math.MaxInt).Result(t))
}

func TestViewsShareMemory(t *testing.T) {
	x := floats(1, 3, 1, 4)
	for _, use := range []call{
		onX("transpose2", x, attrs{"axis": []int{2, 1, 3, 0}}),
		onX("squeeze2", x, nil),
		onX("share_data", x, nil),
		onX("concat", x, nil),
		onX("expand_v2", x, attrs{"shape": []int{1, 1, 3, 1, 4}}),
		onInput("slice", x, firstAxis(0, 1, attrs{"decrease_axis": []int{0}})),
	} {
		assert.Same(t, &x.Data[0], &use.Result(t).Data[0], use.Name)
	}
}

func TestShapeWaitsForItsData(t *testing.T) {
	unknown := &op.Tensor{DType: tensor.Int32, Shape: tensor.Shape{1}}
	node, in, err := call{Name: "reshape2", In: slots{"X": {floats(6)}, "ShapeTensor": {vector(2), unknown}}}.Attach()
	require.NoError(t, err)
	assert.ErrorIs(t, node.Infer(in, optest.Headers(node)), op.ErrNeedsData)
}

func TestStackMixesScalarsAndVectorsOfOne(t *testing.T) {
	got := several("stack", nil, 1, reshaped(vector(4)), vector(5)).Result(t)
	requireSame(t, reshaped(vector(4, 5), 2, 1), got)
}

// A decoder writes at its loop counter on every turn, which must not end a plan.
func TestSetValueInfersWithoutItsBounds(t *testing.T) {
	start := &op.Tensor{DType: tensor.Int64, Shape: tensor.Shape{1}}
	operands := slots{"Input": {floats(6)}, "ValueTensor": {floats(2)}, "StartsTensorList": {start}}
	node, in, err := call{Name: "set_value", In: operands, Attrs: firstAxis(0, 4, attrs{"steps": []int{1}})}.Attach()
	require.NoError(t, err)
	out := optest.Headers(node)
	require.NoError(t, node.Infer(in, out))
	assert.Equal(t, tensor.Shape{6}, out[0].Shape)

	start.Data, out[0] = vector(1).Data, floats(6)
	assert.ErrorContains(t, node.Run(compute.NewContext(kernel.Usable()[0]), in, out), "cannot be assigned")
}

func TestSetValueInPlaceFromItself(t *testing.T) {
	x := vector(1, 2, 3)
	reversal := firstAxis(2, -1, attrs{"steps": []int{-1}})
	node, in, err := call{Name: "set_value", In: slots{"Input": {x}, "ValueTensor": {x}}, Attrs: reversal}.Attach()
	require.NoError(t, err)
	require.NoError(t, node.Run(compute.NewContext(kernel.Usable()[0]), in, in[:1]))
	requireSame(t, vector(3, 2, 1), x)
}

func TestArraysAreValues(t *testing.T) {
	item := vector(1, 2)
	first := write(nil, 0, item).Result(t)
	clear(item.Data)
	second := write(first, 0, vector(3)).Result(t)
	clear(read(first, 0).Result(t).Data)

	requireSame(t, vector(1, 2), read(first, 0).Result(t))
	requireSame(t, vector(3), read(second, -1).Result(t))
	requireSame(t, vector(0), onX("lod_array_length", nil, nil).Result(t))
}

func TestSelectInputReadsOnlyItsChoice(t *testing.T) {
	use := call{Name: "select_input", In: slots{"X": {nil, vector(7)}, "Mask": {vector(1)}}}
	requireSame(t, vector(7), use.Result(t))

	use.In["Mask"][0] = vector(0)
	_, err := use.Evaluate()
	assert.ErrorContains(t, err, "input 0, which has not been set")
}

func TestTwoAppendsToOneArrayKeepApart(t *testing.T) {
	var array *op.Tensor
	for i := range 9 {
		one, other := write(array, i, vector(i)).Result(t), write(array, i, vector(-1)).Result(t)
		requireSame(t, vector(i), read(one, i).Result(t))
		requireSame(t, vector(-1), read(other, i).Result(t))
		assert.Greater(t, one.Bytes(), array.Bytes())
		assert.Equal(t, one.Bytes(), write(one, 0, vector(7)).Result(t).Bytes(), "an item that is replaced no longer counts")
		array = one
	}
}
