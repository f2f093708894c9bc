package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/nn"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

type (
	attrs = optest.Attrs
	slots = optest.In
)

var random = optest.Random

func call(name, output string, in slots, attributes attrs) optest.Call {
	return optest.Call{Name: name, In: in, Attrs: attributes, Out: []string{output}}
}

func onX(name string, x *op.Tensor, attributes attrs) optest.Call {
	return call(name, "Out", slots{"X": {x}}, attributes)
}

func norm(name string, x *op.Tensor, parameters int, attributes attrs) optest.Call {
	variance := random(parameters)
	for i, v := range variance.Float32s() {
		variance.Float32s()[i] = v + 2
	}
	scale := random(parameters)
	return call(name, "Y", slots{"X": {x}, "Scale": {scale}, "Bias": {variance}, "Mean": {scale}, "Variance": {variance}}, attributes)
}

func deform(x, offset, filter *op.Tensor, attributes attrs) optest.Call {
	return call("deformable_conv", "Output", slots{"Input": {x}, "Offset": {offset}, "Filter": {filter}}, attributes)
}

func embed(name string, ids *op.Tensor) optest.Call {
	return call(name, "Out", slots{"Ids": {ids}, "W": {random(10, 64)}}, nil)
}

func sampleGrid(x, grid *op.Tensor, attributes attrs) optest.Call {
	return call("grid_sampler", "Output", slots{"X": {x}, "Grid": {grid}}, attributes)
}

// The inputs are large enough to be cut into blocks and spread over threads.
func TestLargeInputs(t *testing.T) {
	x := random(2, 36, 45, 42)
	calls := map[string]optest.Call{
		"layer_norm":    norm("layer_norm", x, 42, attrs{"begin_norm_axis": 3}),
		"instance_norm": norm("instance_norm", x, 36, nil),
		"lrn":           onX("lrn", x, attrs{"alpha": 0.5}),
		"grid_sampler":  sampleGrid(x, random(2, 30, 25, 2), nil),
		"affine_grid":   call("affine_grid", "Output", slots{"Theta": {random(2, 2, 3)}}, attrs{"output_shape": []int{2, 1, 90, 70}}),
		"unfold":        call("unfold", "Y", slots{"X": {x}}, attrs{"kernel_sizes": []int{2, 3}, "strides": []int{3, 2}}),
		"embedding":     embed("lookup_table_v2", optest.Zeros(tensor.Int32, 3, 700)),
	}
	for layout, channels := range map[string]int{"NCHW": 36, "NHWC": 42} {
		pool := func(kind string, size []int, adaptive bool) optest.Call {
			return onX("pool2d", x, attrs{"data_format": layout, "pooling_type": kind, "ksize": size, "adaptive": adaptive})
		}
		calls["max "+layout] = pool("max", []int{3, 2}, false)
		calls["global "+layout] = pool("avg", []int{1, 1}, true)
		calls["adaptive "+layout] = pool("avg", []int{7, 5}, true)
		calls["batch_norm "+layout] = norm("batch_norm", x, channels, attrs{"data_layout": layout})
		calls["batch statistics "+layout] = norm("batch_norm", x, channels, attrs{"data_layout": layout, "is_test": false})
		calls["group_norm "+layout] = norm("group_norm", x, channels, attrs{"data_layout": layout, "groups": 3})
		for _, method := range []string{"nearest", "bilinear", "bicubic"} {
			calls[method+" "+layout] = onX(method+"_interp_v2", x, attrs{"data_layout": layout, "out_h": 77, "out_w": 20})
		}
	}
	for name, c := range calls {
		t.Run(name, func(t *testing.T) {
			optest.CheckContract(t, c)
			optest.CheckAgainstFloat64(t, c, 2e-5)
		})
	}
	t.Run("deformable_conv", func(t *testing.T) {
		optest.CheckContract(t, deform(x, random(2, 36, 43, 41), random(6, 18, 3, 2), attrs{"groups": 2, "deformable_groups": 3}))
	})
}

func TestRandomWindowsAndSizes(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	upTo := func(n int) int { return 1 + source.IntN(n) }
	either := func() bool { return source.IntN(2) == 0 }
	for i := range 60 {
		x, layout := random(upTo(2), 3+upTo(9), 3+upTo(9), 3+upTo(17)), []string{"NHWC", "NHWC", "NCHW"}[i%3]
		size := []int{upTo(4), upTo(4)}
		pool := onX("pool2d", x, attrs{
			"data_format": layout, "pooling_type": []string{"max", "avg"}[i%2], "ksize": size,
			"strides": []int{upTo(size[0]), upTo(size[1])}, "paddings": []int{upTo(size[0]) - 1, 0, upTo(size[1]) - 1, 0},
			"exclusive": either(), "ceil_mode": either(), "adaptive": i%10 == 1,
		})
		resize := onX([]string{"nearest", "bilinear", "bicubic"}[source.IntN(3)]+"_interp_v2", x, attrs{
			"data_layout": layout, "out_h": upTo(30), "out_w": upTo(30), "align_corners": either(), "align_mode": upTo(2) - 1,
		})
		for _, c := range []optest.Call{pool, resize} {
			t.Run(fmt.Sprint(c.Name, x, c.Attrs), func(t *testing.T) {
				optest.CheckContract(t, c)
				optest.CheckAgainstFloat64(t, c, 1e-5)
			})
		}
	}
}

func TestWindowsBeyondTheMap(t *testing.T) {
	for stride, shape := range map[int]tensor.Shape{2: {1, 4, 4, 1}, 4: {1, 3, 3, 1}} {
		c := onX("pool2d", random(1, 6, 7, 1), attrs{
			"data_format": "NHWC", "pooling_type": "avg", "ksize": []int{1, 1}, "strides": []int{stride, stride}, "ceil_mode": true,
		})
		require.Equal(t, shape, c.Result(t).Shape)
		optest.CheckContract(t, c)
	}
}

func TestPositionsThatAreNotFinite(t *testing.T) {
	grid := optest.Zeros(tensor.Float32, 1, 1, 2, 2)
	copy(grid.Float32s(), []float32{float32(math.NaN()), 0, 0, float32(math.Inf(-1))})
	for _, padding := range []string{"zeros", "border", "reflection"} {
		nearest := sampleGrid(random(1, 1, 3, 3), grid, attrs{"mode": "nearest", "padding_mode": padding}).Result(t)
		require.Zero(t, nearest.Float32s()[0], padding)
	}
	grid.Shape = tensor.Shape{1, 2, 1, 2}
	require.Equal(t, []float32{0, 0}, deform(random(1, 1, 1, 2), grid, random(1, 1, 1, 1), nil).Result(t).Float32s())
}

func TestErrors(t *testing.T) {
	x, size := random(1, 4, 5, 6), attrs{"out_h": 2, "out_w": 2}
	resizeBy := func(slot string, given *op.Tensor) optest.Call {
		return call("nearest_interp_v2", "Out", slots{"X": {x}, slot: {given}}, nil)
	}
	for _, c := range []struct {
		call optest.Call
		kind error
		text string
	}{
		{norm("batch_norm", x, 3, nil), tensor.ErrShape, "4 elements"},
		{norm("batch_norm", random(), 1, nil), tensor.ErrShape, "rank 0"},
		{norm("batch_norm", optest.Cast(x, tensor.Float64), 4, nil), tensor.ErrDType, "mix"},
		{norm("batch_norm", x, 4, attrs{"data_layout": "CHWN"}), op.ErrAttribute, "data_layout"},
		{norm("batch_norm", x, 4, attrs{"fuse_with_relu": true}), op.ErrAttribute, "fuse_with_relu"},
		{norm("layer_norm", x, 6, attrs{"begin_norm_axis": 4}), tensor.ErrShape, "begin_norm_axis"},
		{norm("layer_norm", x, 6, attrs{"begin_norm_axis": 2}), tensor.ErrShape, "30 elements"},
		{norm("group_norm", x, 4, attrs{"groups": 3}), tensor.ErrShape, "3 groups"},
		{norm("group_norm", x, 4, nil), op.ErrAttribute, "groups"},
		{norm("instance_norm", random(4), 4, nil), tensor.ErrShape, "channel axis"},
		{onX("lrn", x, attrs{"n": 4}), op.ErrAttribute, "odd"},
		{onX("lrn", random(2, 2), nil), tensor.ErrShape, "rank 4"},
		{onX("pool2d", x, attrs{"ksize": []int{2}}), op.ErrAttribute, "ksize"},
		{onX("pool2d", x, attrs{"ksize": []int{2, 2}, "strides": []int{0, 1}}), op.ErrAttribute, "strides"},
		{onX("pool2d", x, attrs{"ksize": []int{2, 2}, "pooling_type": "lp"}), op.ErrAttribute, "pooling_type"},
		{onX("pool2d", x, attrs{"ksize": []int{9, 2}}), tensor.ErrShape, "does not fit"},
		{onX("pool2d", random(1, 2, 3), attrs{"ksize": []int{1, 1}}), tensor.ErrShape, "rank 4"},
		{onX("pool2d", random(1, 2, 0, 3), attrs{"global_pooling": true}), tensor.ErrShape, "0x3"},
		{onX("pool2d", optest.Ints(1), attrs{"ksize": []int{1, 1}}), tensor.ErrDType, "int64"},
		{call("pool2d", "Out", slots{"X": {x}, "ksize": {optest.Ints(0, 1)}}, nil), tensor.ErrShape, "ksize"},
		{onX("nearest_interp_v2", x, nil), tensor.ErrShape, "resized to 0"},
		{onX("nearest_interp_v2", x, attrs{"scale": []float64{2, -1}}), op.ErrAttribute, "scale"},
		{onX("nearest_interp_v2", x, attrs{"scale": []float64{1e30, 1}}), tensor.ErrShape, "cannot be resized"},
		{onX("nearest_interp_v2", x, attrs{"interp_method": "bilinear"}), op.ErrAttribute, "interp_method"},
		{onX("bilinear_interp_v2", random(1, 2, 3), size), tensor.ErrShape, "rank 3"},
		{onX("bicubic_interp_v2", random(1, 1, 0, 3), size), tensor.ErrShape, "side of 0"},
		{resizeBy("OutSize", optest.Ints(3)), tensor.ErrShape, "2 elements"},
		{resizeBy("SizeTensor", optest.Ints(3, -1)), tensor.ErrShape, "-1"},
		{resizeBy("Scale", optest.Zeros(tensor.Float32, 2)), tensor.ErrShape, "positive"},
		{resizeBy("Scale", random(0)), tensor.ErrShape, "elements"},
		{sampleGrid(x, random(2, 3, 3, 2), nil), tensor.ErrShape, "batch size"},
		{sampleGrid(x, random(1, 3, 3, 2), attrs{"mode": "bicubic"}), op.ErrAttribute, "mode"},
		{call("affine_grid", "Output", slots{"Theta": {random(1, 2, 2)}}, nil), tensor.ErrShape, "Theta"},
		{call("affine_grid", "Output", slots{"Theta": {random(1, 2, 3)}}, attrs{"output_shape": []int{2, 2}}), tensor.ErrShape, "4 elements"},
		{call("unfold", "Y", slots{"X": {x}}, attrs{"kernel_sizes": []int{7, 1}}), tensor.ErrShape, "positions"},
		{call("unfold", "Y", slots{"X": {x}}, nil), op.ErrAttribute, "kernel_sizes"},
		{deform(x, random(1, 2, 5, 5), random(2, 4, 1, 1), nil), tensor.ErrShape, "Offset must have shape [1,2,5,6]"},
		{deform(x, random(1, 2, 5, 6), random(2, 3, 1, 1), nil), tensor.ErrShape, "4 channels"},
		{deform(x, random(1, 2, 5, 6), random(2, 4, 1, 1), attrs{"deformable_groups": 3}), tensor.ErrShape, "3 deformable groups"},
		{embed("lookup_table", optest.Ints(1, 2)), tensor.ErrShape, "last dimension"},
		{embed("lookup_table_v2", random(2)), tensor.ErrDType, "float32"},
		{embed("lookup_table_v2", optest.Ints(3, 10)), nil, "id 10 is out of range for a table of 10 rows"},
		{embed("lookup_table_v2", optest.Ints(-1)), nil, "id -1 is out of range"},
	} {
		_, err := c.call.Evaluate()
		require.ErrorContains(t, err, c.text, c.call.Name)
		if c.kind != nil {
			require.ErrorIs(t, err, c.kind)
		}
	}
}
