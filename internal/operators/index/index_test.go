package index_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/index"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// indices returns values in [-size, size).
func indices(size int, shape ...int) *op.Tensor {
	t := optest.Zeros(tensor.Int64, shape...)
	for i, value := range optest.Random(shape...).Float32s() {
		op.Data[int64](t)[i] = int64(value * float32(size))
	}
	return t
}

func shaped(t *op.Tensor, shape ...int) *op.Tensor {
	t.Shape = shape
	return t
}

func lookup(name string, x, index *op.Tensor, attrs optest.Attrs) optest.Call {
	return optest.Call{Name: name, In: optest.In{"X": {x}, "Index": {index}}, Attrs: attrs}
}

func take(x, index *op.Tensor, axis int) optest.Call {
	return optest.Call{Name: "take_along_axis", In: optest.In{"Input": {x}, "Index": {index}}, Attrs: optest.Attrs{"Axis": axis}, Out: []string{"Result"}}
}

func putAlong(x, index, value *op.Tensor, reduce string) optest.Call {
	call := take(x, index, 1)
	call.Name, call.In["Value"], call.Attrs["Reduce"] = "put_along_axis", []*op.Tensor{value}, reduce
	return call
}

func put(x, value *op.Tensor, indices ...*op.Tensor) optest.Call {
	return optest.Call{Name: "index_put", In: optest.In{"x": {x}, "value": {value}, "indices": indices}, Out: []string{"out"}}
}

func scatter(x, index, updates *op.Tensor, overwrite bool) optest.Call {
	return optest.Call{Name: "scatter", In: optest.In{"X": {x}, "Ids": {index}, "Updates": {updates}}, Attrs: optest.Attrs{"overwrite": overwrite}}
}

func addND(x, index, updates *op.Tensor) optest.Call {
	return optest.Call{Name: "scatter_nd_add", In: optest.In{"X": {x}, "Index": {index}, "Updates": {updates}}}
}

func unary(name string, x *op.Tensor, attrs optest.Attrs, out ...string) optest.Call {
	return optest.Call{Name: name, In: optest.In{"X": {x}}, Attrs: attrs, Out: out}
}

func TestContract(t *testing.T) {
	x := optest.Random(6, 70, 90)
	for _, call := range []optest.Call{
		lookup("gather", x, indices(70, 131), optest.Attrs{"axis": 1}),
		lookup("index_select", x, indices(90, 77), optest.Attrs{"dim": 2}),
		lookup("gather_nd", x, indices(6, 500, 2), nil),
		unary("repeat_interleave", x, optest.Attrs{"Repeats": 2, "dim": 1}),
		take(x, indices(70, 5, 71, 89), 1),
		putAlong(x, indices(70, 5, 9, 89), x, "mean"),
		put(x, optest.Random(90), indices(6, 4, 1), indices(70, 9)),
		put(x, optest.Random(1), optest.Cast(indices(2, 6, 70), tensor.Bool)),
		scatter(x, indices(6, 6), x, false),
		addND(x, indices(6, 11, 2), optest.Random(11, 90)),
		{Name: "index_add", In: optest.In{"X": {x}, "Index": {indices(70, 70)}, "AddValue": {x}}, Attrs: optest.Attrs{"axis": 1}},
		unary("one_hot_v2", optest.Ints(3, 0, 2), optest.Attrs{"depth": 4}),
		unary("top_k_v2", x, optest.Attrs{"k": 9, "axis": 1}, "Out", "Indices"),
		unary("argsort", x, optest.Attrs{"stable": true}, "Indices", "Out"),
	} {
		t.Run(call.Name, func(t *testing.T) { optest.CheckContract(t, call) })
	}
}

// These are large enough to be cut into pieces and blocks, which no fixture is.
func TestLargeGathers(t *testing.T) {
	const outer, length, inner, count = 5, 70, 3, 9001
	x, list, each := optest.Random(outer, length, inner), indices(length, count), indices(length, outer, count, inner)
	gathered, taken := lookup("gather", x, list, optest.Attrs{"axis": 1}).Result(t), take(x, each, 1).Result(t)
	wantGathered, wantTaken := make([]float32, each.Len()), make([]float32, each.Len())
	for i := range each.Len() {
		at := func(index op.Number) float32 {
			return x.Float32s()[(i/inner/count*length+(index.Index()+length)%length)*inner+i%inner]
		}
		wantGathered[i], wantTaken[i] = at(list.At(i/inner%count)), at(each.At(i))
	}
	assert.Equal(t, wantGathered, gathered.Float32s())
	assert.Equal(t, wantTaken, taken.Float32s())
}

func TestEmptyTensors(t *testing.T) {
	x, none := optest.Random(2, 3), optest.Zeros(tensor.Int64, 2, 0)
	assert.Equal(t, tensor.Shape{0, 2}, unary("top_k_v2", optest.Random(0, 4), optest.Attrs{"k": 2}).Result(t).Shape)
	assert.Equal(t, tensor.Shape{2, 0}, unary("top_k_v2", x, optest.Attrs{"k": 0}).Result(t).Shape)
	assert.Equal(t, tensor.Shape{2, 0}, take(x, none, 1).Result(t).Shape)
	assert.Equal(t, tensor.Shape{1, 0}, unary("unique", optest.Random(3, 0), optest.Attrs{"axis": []int{0}, "is_sorted": true}).Result(t).Shape)
	assert.Equal(t, x.Data, putAlong(x, none, x, "add").Result(t).Data)
	assert.Equal(t, x.Data, put(x, optest.Random(3), optest.Ints()).Result(t).Data)
	assert.Equal(t, x.Data, scatter(x, optest.Ints(), optest.Random(0, 3), false).Result(t).Data)
	selected := optest.Call{Name: "masked_select", In: optest.In{"X": {optest.Random(0, 3)}, "Mask": {optest.Zeros(tensor.Bool, 3)}}, Out: []string{"Y"}}
	assert.Equal(t, tensor.Shape{0}, selected.Result(t).Shape)
}

func TestUniqueCountsEachNaN(t *testing.T) {
	x, nan := optest.Zeros(tensor.Float32, 4), float32(math.NaN())
	copy(x.Float32s(), []float32{nan, 2, nan, 2})
	out, err := unary("unique", x, optest.Attrs{"is_sorted": true}, "Out", "Indices", "Index", "Counts").Evaluate()
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 0, 2}, op.Data[int64](out[1]))
	assert.Equal(t, []int64{1, 0, 2, 0}, op.Data[int64](out[2]))
	assert.Equal(t, []int64{2, 1, 1}, op.Data[int64](out[3]))
}

func TestIndicesOutOfRange(t *testing.T) {
	x := optest.Random(3, 3)
	for text, value := range map[string]int64{"3": 3, "-4": -4, "4294967296": 1 << 32, "-9223372036854775808": math.MinInt64} {
		index := func(shape ...int) *op.Tensor {
			t := optest.Zeros(tensor.Int64, shape...)
			t.Store(t.Len()-1, op.IntNumber(value))
			return t
		}
		for _, call := range []optest.Call{
			lookup("gather", x, index(2), nil), lookup("index_select", x, index(2), nil),
			lookup("gather_nd", x, index(2, 2), nil), lookup("index_sample", x, index(3, 1), nil),
			take(x, index(3, 2), 1), putAlong(x, index(3, 2), x, "assign"), put(x, optest.Random(1), optest.Ints(0), index(2)),
			scatter(x, index(3), x, true), addND(x, index(3, 1), x), unary("one_hot_v2", index(2), optest.Attrs{"depth": 3}),
		} {
			_, err := call.Evaluate()
			assert.ErrorContains(t, err, "index "+text+" is out of range for size 3", call.Name)
		}
	}
}

func TestErrors(t *testing.T) {
	x, flags := optest.Random(2, 3), optest.Zeros(tensor.Bool, 2, 3)
	repeat := func(counts *op.Tensor, attrs optest.Attrs) optest.Call {
		return optest.Call{Name: "repeat_interleave", In: optest.In{"X": {x}, "RepeatsTensor": {counts}}, Attrs: attrs}
	}
	masked := func(mask *op.Tensor) optest.Call {
		return optest.Call{Name: "masked_select", In: optest.In{"X": {x}, "Mask": {mask}}, Out: []string{"Y"}}
	}
	for message, call := range map[string]optest.Call{
		"the indices are float32":          lookup("gather", x, optest.Random(2), nil),
		"want a vector or a column":        lookup("gather", x, indices(2, 2, 2), nil),
		"axis 2 is out of range":           lookup("index_select", x, optest.Ints(0), optest.Attrs{"dim": 2}),
		"rank 0 cannot be indexed":         lookup("gather", optest.Random(), optest.Ints(0), nil),
		"index 0 is out of range":          lookup("gather", optest.Random(0, 2), optest.Ints(0), nil),
		"last dimension of at most 2":      lookup("gather_nd", x, optest.Ints(0, 0, 0), nil),
		"index -1 is out of range":         lookup("index_sample", x, shaped(optest.Ints(0, -1), 2, 1), nil),
		"the same number of rows":          lookup("index_sample", x, indices(1, 3, 1), nil),
		"[3,1] do not fit into [2,3]":      take(x, indices(1, 3, 1), 1),
		"[2,2] do not fit into [2,1]":      putAlong(x, indices(1, 2, 2), optest.Random(2, 1), "add"),
		`Reduce is "median"`:               putAlong(x, indices(1, 2, 2), x, "median"),
		"bool can only be assigned":        scatter(flags, optest.Ints(0, 1), flags, false),
		"mix float32 and bool":             scatter(x, optest.Ints(0, 1), flags, true),
		"updates are [1,3], want [2,3]":    scatter(x, optest.Ints(0, 1), optest.Random(1, 3), true),
		"updates are [2,3], want [1,3]":    addND(x, shaped(optest.Ints(0), 1, 1), x),
		"address more than 2 axes":         put(x, optest.Random(1), optest.Ints(0), optest.Ints(0), optest.Ints(0)),
		"mask [3] does not match":          put(x, optest.Random(1), optest.Zeros(tensor.Bool, 3)),
		"sizes 2 and 3 do not broadcast":   put(x, optest.Random(1), optest.Ints(0, 1), optest.Ints(0, 1, 2)),
		"value [2,3] does not broadcast":   put(x, x, optest.Ints(0)),
		"the mask is float32":              masked(x),
		"sizes 3 and 2 do not broadcast":   masked(optest.Zeros(tensor.Bool, 2)),
		"Repeats is 0":                     unary("repeat_interleave", x, nil),
		"repeats are too many":             unary("repeat_interleave", x, optest.Attrs{"Repeats": math.MaxInt}),
		"one for each of 2 slices":         repeat(optest.Ints(1), nil),
		"cannot be repeated -1 times":      repeat(optest.Ints(1, -1), nil),
		"add up to 3, but output_size":     repeat(optest.Ints(1, 2), optest.Attrs{"output_size": 4}),
		"the depth is -1":                  unary("one_hot_v2", optest.Ints(0), nil),
		"last dimension of 1":              unary("one_hot", optest.Ints(0, 1), optest.Attrs{"depth": 2}),
		"k is 4, but axis 1 has size 3":    unary("top_k_v2", x, optest.Attrs{"k": 4}),
		"axis -3 is out of range":          unary("argsort", x, optest.Attrs{"axis": -3}),
		"axis has 2 values":                unary("unique", x, optest.Attrs{"axis": []int{0, 1}, "is_sorted": true}),
		"dtype is float32, want int32 or ": unary("unique", x, optest.Attrs{"dtype": 5}),
	} {
		_, err := call.Evaluate()
		assert.ErrorContains(t, err, message)
	}
}
