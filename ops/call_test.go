package ops_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
)

func TestAttributesAreOrdinaryGoValues(t *testing.T) {
	x := ops.Slots{"X": {wave(2, 3)}}
	for _, shape := range []any{[]int{3, 2}, []int32{3, -1}, []uint8{3, 2}, [2]int64{3, 2}, tensor.Shape{3, 2}, []float32{3, 2}} {
		out, err := ops.Call(t.Context(), "reshape2", x, ops.Attrs{"shape": shape, "use_mkldnn": false})
		require.NoError(t, err, "%T", shape)
		assert.Equal(t, tensor.Shape{3, 2}, out["Out"][0].Shape())
	}
	for _, dtype := range []any{tensor.Int32, "int32", 2} {
		out, err := ops.Call(t.Context(), "arg_max", x, ops.Attrs{"axis": int8(1), "dtype": dtype})
		require.NoError(t, err)
		assert.Equal(t, tensor.Int32, out["Out"][0].DType())
	}
	for _, axis := range []any{nil, struct{}{}, [][]int{{1}}, new(int), "1", 0.5, []int{0, 1}} {
		_, err := ops.Call(t.Context(), "softmax", x, ops.Attrs{"axis": axis})
		assert.ErrorIs(t, err, ops.ErrAttribute, "%T", axis)
		assert.ErrorContains(t, err, "axis")
	}
}

func TestATensorCanGiveAnAttribute(t *testing.T) {
	x := of([]float32{1, 2, 4, 3}, 2, 2)
	out, err := ops.Call(t.Context(), "arg_max", ops.Slots{"X": {x}, "axis": {of([]int32{1})}}, nil)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 0}, data[int64](out["Out"][0]))

	out, err = ops.Call(t.Context(), "reshape2", ops.Slots{"X": {x}, "Shape": {of([]int32{4}, 1)}}, ops.Attrs{"shape": []int{-1, 1}})
	require.NoError(t, err)
	assert.Equal(t, tensor.Shape{4}, out["Out"][0].Shape())
}

func TestMistakesAreNamed(t *testing.T) {
	x := ops.Slots{"X": {wave(2, 4)}}
	for _, test := range []struct {
		name   string
		inputs ops.Slots
		attrs  ops.Attrs
		option ops.Option
		want   error
		text   string
	}{
		{"sofmax", x, nil, nil, ops.ErrUnknownOperator, "sofmax"},
		{"arg_min", x, ops.Attrs{"keepdim": true}, nil, ops.ErrAttribute, `"keepdim"; the attributes are: axis, dtype, flatten, keepdims`},
		{"conj", x, ops.Attrs{"axis": 1}, nil, ops.ErrAttribute, "the attributes are: none"},
		{"reduce_sum", x, ops.Attrs{"axis": 1}, nil, ops.ErrAttribute, "dim"},
		{"matmul_v2", ops.Slots{"x": x["X"]}, nil, nil, ops.ErrAttribute, `"x"; the inputs are: X, Y`},
		{"matmul_v2", x, nil, nil, ops.ErrAttribute, "Y is missing"},
		{"softmax", ops.Slots{"X": {nil}}, nil, nil, ops.ErrNilTensor, "input X"},
		{"softmax", x, ops.Attrs{"axis": 2}, nil, tensor.ErrShape, "float32[2,4]"},
		{"softmax", x, nil, ops.WithOutput("Y", 1), ops.ErrAttribute, "the outputs are: Out"},
		{"softmax", x, nil, ops.WithOutput("Out", 0), ops.ErrAttribute, "Out is missing"},
		{"split", x, ops.Attrs{"num": 2}, nil, ops.ErrAttribute, `WithOutput("Out", n)`},
		{"split", x, ops.Attrs{"num": 2}, ops.WithOutput("Out", -1), ops.ErrAttribute, "-1"},
	} {
		_, err := ops.Call(t.Context(), test.name, test.inputs, test.attrs, test.option)
		assert.ErrorIs(t, err, test.want)
		assert.ErrorContains(t, err, test.text)
		var fault *ops.OperatorError
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, test.name, fault.Operator)
	}
}

func TestOutputsBelongToTheCaller(t *testing.T) {
	x := wave(2, 3, 4)
	out, err := ops.Call(t.Context(), "flatten2", ops.Slots{"X": {x}}, nil)
	require.NoError(t, err)
	assert.Equal(t, x.Bytes(), out["Out"][0].Bytes())
	assert.False(t, memory.Overlap(x.Bytes(), out["Out"][0].Bytes()))
	assert.Equal(t, tensor.Shape{0, 2, 3, 4}, out["XShape"][0].Shape())

	out, err = ops.Call(t.Context(), "flatten2", ops.Slots{"X": {x}}, nil, ops.WithOutput("XShape", 0))
	require.NoError(t, err)
	assert.NotContains(t, out, "XShape")
}

func TestCallStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := ops.Call(ctx, "softmax", ops.Slots{"X": {wave(2)}}, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestInfer(t *testing.T) {
	x := ops.Spec{DType: tensor.Float32, Shape: tensor.Shape{5, 3}, LoD: tensor.LoD{{0, 2, 5}}}
	out, err := ops.Infer("fill_constant_batch_size_like", ops.Specs{"Input": {x}}, ops.Attrs{"shape": []int{-1, 7}})
	require.NoError(t, err)
	assert.Equal(t, ops.Specs{"Out": {{DType: tensor.Float32, Shape: tensor.Shape{2, 7}}}}, out)

	_, err = ops.Infer("where_index", ops.Specs{"Condition": {x}}, nil)
	assert.ErrorIs(t, err, ops.ErrNeedsData)
	_, err = ops.Infer("arg_max", ops.Specs{"X": {x}, "axis": {{DType: tensor.Int64}}}, nil)
	assert.ErrorIs(t, err, ops.ErrNeedsData)
	_, err = ops.Infer("softmax", ops.Specs{"X": {{DType: tensor.Float32, Shape: tensor.Shape{-1}}}}, nil)
	assert.ErrorIs(t, err, tensor.ErrShape)
	_, err = ops.Infer("softmax", ops.Specs{"X": {{}}}, nil)
	assert.ErrorIs(t, err, tensor.ErrDType)
}

func TestNoOperatorFailsInternallyOnCarelessCalls(t *testing.T) {
	names := ops.Names()
	require.True(t, slices.IsSorted(names))
	require.Contains(t, names, "softmax")
	x := []*tensor.Tensor{wave(2, 3)}
	for _, name := range names {
		for _, inputs := range []ops.Slots{nil, {"X": x}, {"X": x, "Y": x}, {"Input": x}, {"Cond": x}, {"Condition": x, "X": x}} {
			for _, option := range []ops.Option{nil, ops.WithOutput("Out", 1)} {
				if _, err := ops.Call(t.Context(), name, inputs, nil, option); err != nil {
					_, named := errors.AsType[*ops.OperatorError](err)
					assert.True(t, named, err)
					assert.NotContains(t, err.Error(), "internal error")
				}
			}
		}
	}
}
