package quant_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/quant"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

const trained = "fake_quantize_dequantize_moving_average_abs_max"

func scales(n int) *op.Tensor {
	t := optest.Random(n)
	for i, value := range t.Float32s() {
		t.Float32s()[i] = 0.75 + value/2
	}
	return t
}

func linear(name string, x, scale *op.Tensor, attrs optest.Attrs) optest.Call {
	return optest.Call{Name: name, In: optest.In{"X": {x}, "Scale": {scale}}, Attrs: attrs, Out: []string{"Y"}}
}

// The shapes put the ends of blocks inside rows, at their ends, and across the last channel.
func TestChannelsAcrossBlocks(t *testing.T) {
	for _, shape := range [][]int{{3, 5, 4099}, {7, 300, 9}, {900, 13, 1}, {3, 5000, 1}, {2, 1, 6000}, {1, 1, 1}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			x, scale := optest.Random(shape...), scales(shape[1])
			call := linear("quantize_linear", x, scale, optest.Attrs{"quant_axis": 1, "round_type": 1})
			want := make([]float32, x.Len())
			for i, value := range x.Float32s() {
				s := scale.Float32s()[i/shape[2]%shape[1]]
				want[i] = float32(math.Round(float64(127 * (1 / s) * min(max(value, -s), s))))
			}
			require.Equal(t, want, call.Result(t).Float32s())
			optest.CheckContract(t, call)
		})
	}
}

func TestContract(t *testing.T) {
	maps, one := optest.Random(2, 23, 31, 17), scales(1)
	for _, call := range []optest.Call{
		{Name: trained, In: optest.In{"X": {maps}, "InScale": {one}}, Attrs: optest.Attrs{"is_test": true}},
		{Name: "fake_quantize_abs_max", In: optest.In{"X": {maps}}, Out: []string{"Out", "OutScale"}},
		{Name: "fake_channel_wise_quantize_dequantize_abs_max", In: optest.In{"X": {maps}}, Attrs: optest.Attrs{"quant_axis": 1}},
		{
			Name: "fake_channel_wise_dequantize_max_abs", In: optest.In{"X": {maps}, "Scales": {scales(17), one}},
			Attrs: optest.Attrs{"quant_bits": []int{8, 8}, "x_num_col_dims": 3},
		},
		linear("quantize_linear", maps, one, optest.Attrs{"quant_axis": -1}),
	} {
		t.Run(call.Name, func(t *testing.T) { optest.CheckContract(t, call) })
	}
}

func TestChannelsLastMovesTheAxis(t *testing.T) {
	x, scale := optest.Random(2, 3, 4, 5), scales(5)
	node, in, err := linear("dequantize_linear", x, scale, optest.Attrs{"quant_axis": 1}).Attach()
	require.NoError(t, err)
	layout, ok := node.Operator.(op.LayoutChanger).ChannelsLast()
	require.True(t, ok)
	node.Operator = layout.Operator
	out := optest.Headers(node)
	require.NoError(t, node.Evaluate(compute.NewContext(kernel.Usable()[0]), in, out))
	for i, value := range x.Float32s() {
		require.Equal(t, value*scale.Float32s()[i%5]/127, out[0].Float32s()[i])
	}
}

func TestEmptyInputHasScaleZero(t *testing.T) {
	out, err := optest.Call{Name: "fake_quantize_abs_max", In: optest.In{"X": {optest.Random(0, 3)}}, Out: []string{"Out", "OutScale"}}.Evaluate()
	require.NoError(t, err)
	assert.Equal(t, tensor.Shape{0, 3}, out[0].Shape)
	assert.Equal(t, []float32{0}, out[1].Float32s())
}

func TestErrors(t *testing.T) {
	x, one := optest.Random(2, 3), scales(1)
	stored := func(scale *op.Tensor, attrs optest.Attrs) optest.Call {
		return optest.Call{Name: trained, In: optest.In{"X": {x}, "InScale": {scale}}, Attrs: attrs}
	}
	inference := optest.Attrs{"is_test": true}
	for message, call := range map[string]optest.Call{
		"is_test is false":                 stored(one, nil),
		"1 bits are outside":               stored(one, optest.Attrs{"is_test": true, "bit_length": 1}),
		"round_type is 2":                  stored(one, optest.Attrs{"is_test": true, "round_type": 2}),
		"the scale -2 is negative":         stored(optest.Cast(optest.Ints(-2), tensor.Float32), inference),
		"got 3 scales, want 1":             stored(scales(3), inference),
		"the scales are int64":             stored(optest.Ints(1), inference),
		"got 2 scales, want 3":             linear("dequantize_linear", x, scales(2), optest.Attrs{"quant_axis": 1}),
		"channel axis 2 is out of range":   linear("quantize_linear", x, one, optest.Attrs{"quant_axis": 2}),
		"float8":                           linear("quantize_linear", x, one, optest.Attrs{"qmax": 448}),
		"qmax is 0":                        linear("dequantize_linear", x, one, optest.Attrs{"qmax": 0}),
		"max_range is missing":             {Name: "fake_dequantize_max_abs", In: optest.In{"X": {x}, "Scale": {one}}},
		"quant_bits for each, got 2 and 1": {Name: "fake_channel_wise_dequantize_max_abs", In: optest.In{"X": {x}, "Scales": {one, one}}},
		"quant_axis is -1":                 {Name: "fake_channel_wise_quantize_abs_max", In: optest.In{"X": {x}}, Attrs: optest.Attrs{"quant_axis": -1}},
		"float64 is not one of":            {Name: "fake_quantize_abs_max", In: optest.In{"X": {optest.Cast(x, tensor.Float64)}}},
	} {
		_, err := call.Evaluate()
		assert.ErrorContains(t, err, message)
	}
}
