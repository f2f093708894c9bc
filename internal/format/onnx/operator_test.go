package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

// example is a model, with answers that follow from ONNX's specification.
type example struct {
	file         []byte
	inputs, want []*tensor.Tensor
}

// single makes an example of one node. It reads a, b and so on, which are the inputs, and writes y.
func single(opset int, operation []byte, want *tensor.Tensor, inputs ...*tensor.Tensor) example {
	elements := map[tensor.DType]int{tensor.Float32: f32, tensor.Int32: i32, tensor.Int64: i64, tensor.Bool: boolean}
	parts := [][]byte{operation, outputs("y")}
	for i, t := range inputs {
		parts = append(parts, input(string(rune('a'+i)), elements[t.DType()], t.Shape()...))
	}
	return example{model(opset, parts...), inputs, given(want)}
}

func row(elements ...float32) *tensor.Tensor { return of(elements, 1, 1, len(elements)) }

func picture(elements ...float32) *tensor.Tensor { return of(elements, 1, 1, 1, len(elements)) }

// operatorExamples are mostly of the places where ONNX means something else than Paddle.
func operatorExamples() map[string]example {
	pool := func(name string, attributes ...[]byte) []byte {
		return node(name, "a", "y", append(attributes, attr("kernel_shape", []int{2}))...)
	}
	two := attr("strides", []int{2})
	return map[string]example{
		"Equal is exact": single(13, node("Equal", "a b", "y"), vector(false, true), vector[float32](1e-20, 0), one[float32](0)),
		"Div truncates":  single(13, node("Div", "a b", "y"), vector[int64](-3, 3), vector[int64](-7, 7), one[int64](2)),
		"Mod has the divisor's sign": single(13, node("Mod", "a b", "y"),
			vector[int32](2, -2), vector[int32](-7, 7), vector[int32](3, -3)),
		"fmod has the dividend's sign": single(13, node("Mod", "a b", "y", attr("fmod", 1)),
			vector[int32](-1, 1), vector[int32](-7, 7), vector[int32](3, -3)),
		"Max keeps NaN": single(13, node("Max", "a b", "y"), vector(nan, nan, 2), vector(nan, 1, 2), vector(1, nan, 1)),
		"Clip's upper bound prevails": single(13, node("Clip", "a b c", "y"),
			vector[float32](1, 1), vector[float32](0, 5), one[float32](2), one[float32](1)),
		"Clip's absent bound is finite": single(13, node("Clip", "a", "y"), vector[float32](math.MaxFloat32), vector(inf)),
		"Cast rounds to half precision": single(13, node("Cast", "a", "y", attr("to", f16)),
			vector(2048, 2052, inf, 0x1p-24, 0, nan), vector(2049, 2051, 65520, 0x1.4p-24, 0x1p-25, nan)),
		"LogSoftmax has no floor": single(13, node("LogSoftmax", "a", "y"), vector[float32](0, -200), vector[float32](200, 0)),
		"Log of Softmax has no floor": single(13, append(node("Softmax", "a", "s"), node("Log", "s", "y")...),
			vector[float32](0, -80), vector[float32](80, 0)),
		"nor has a Softmax that is read through a view": single(13,
			slices.Concat(node("Softmax", "a", "s"), node("Transpose", "s", "t"), node("Log", "t", "y")),
			vector[float32](0, -80), vector[float32](80, 0)),
		"old Softmax flattens": single(11, node("Softmax", "a", "y"),
			of([]float32{.25, .25, .25, .25}, 1, 2, 2), of([]float32{3, 3, 3, 3}, 1, 2, 2)),
		"ReduceSum keeps int32":       single(13, node("ReduceSum", "a", "y", attr("keepdims", 0)), one[int32](3), vector[int32](1, 2)),
		"ReduceMax of nothing":        single(13, node("ReduceMax", "a", "y"), vector(-inf), vector[float32]()),
		"ReduceLogSumExp of -Inf":     single(13, node("ReduceLogSumExp", "a", "y"), vector(-inf), vector(-inf, -inf)),
		"ArgMax takes the last tie":   single(13, node("ArgMax", "a", "y", attr("select_last_index", 1)), vector[int64](1), vector[float32](4, 4, 1)),
		"TopK takes the earlier ties": single(13, node("TopK", "a b", "- y"), vector[int64](3, 0, 2), vector[float32](1, 0, 1, 2, 1), vector[int64](3)),
		"Reshape copies 0 from an empty input": single(13, node("Reshape", "a b", "y"),
			of([]float32{}, 3, 0), of([]float32{}, 3, 0, 2), vector[int64](0, 0)),
		"Reshape allows 0": single(14, node("Reshape", "a b", "y", attr("allowzero", 1)),
			of([]float32{}, 0, 3), of([]float32{}, 3, 0), vector[int64](0, 3)),
		"Unsqueeze counts in the result": single(13, node("Unsqueeze", "a b", "y"),
			of([]float32{1, 2}, 1, 2, 1, 1), vector[float32](1, 2), vector[int64](-2, 0, 3)),
		"Expand broadcasts both ways": single(13, node("Expand", "a b", "y"),
			of([]float32{1, 2, 1, 2}, 2, 2), vector[float32](1, 2), vector[int64](2, 1)),
		"Slice goes backwards from before the start": single(13, node("Slice", "a b c d e", "y"), vector[float32](1),
			vector[float32](1, 2, 3), vector[int64](-9), vector[int64](math.MinInt64), vector[int64](-1), vector[int64](-1)),
		"Split leaves the last part short": single(18, node("Split", "a", "x y", attr("num_outputs", 2)),
			vector[float32](3), vector[float32](1, 2, 3)),
		"Pad wraps some axes": single(19, node("Pad", "a b - c", "y", attr("mode", "wrap")),
			row(3, 1, 2, 3, 1, 2), row(1, 2, 3), vector[int64](1, 2), vector[int64](-1)),
		"Gather takes the index's shape": single(13, node("Gather", "a b", "y"),
			of([]float32{7, 5}, 2, 1), vector[float32](5, 6, 7), of([]int64{-1, 0}, 2, 1)),
		"ScatterND overwrites": single(13, node("ScatterND", "a b c", "y"),
			vector[float32](5, 9), vector[float32](5, 6), of([]int64{-1}, 1, 1), vector[float32](9)),
		"SAME_LOWER pads the start": single(13, node("Conv", "a b", "y", attr("auto_pad", "SAME_LOWER"), two),
			row(10, 32), row(1, 2, 3), row(1, 10)),
		"SAME_UPPER allows for dilation": single(13,
			node("Conv", "a b", "y", attr("auto_pad", "SAME_UPPER"), two, attr("dilations", []int{2})),
			row(20, 2), row(1, 2, 3), row(1, 10)),
		"no window starts in the padding": single(13, pool("MaxPool", two, attr("ceil_mode", 1), attr("pads", []int{0, 1})),
			row(2, 4), row(1, 2, 3, 4)),
		"an average counts the padding after": single(13,
			pool("AveragePool", attr("count_include_pad", 1), attr("pads", []int{0, 1})), row(3, 2), row(2, 4)),
		"pooling is dilated": single(13, pool("MaxPool", attr("dilations", []int{2})), row(2, 9), row(1, 9, 2, 3)),
		"Resize takes pixels' centres": single(13, node("Resize", "a - b", "y", attr("mode", "linear")),
			picture(0, 1, 3, 4), picture(0, 4), vector[float32](1, 1, 1, 2)),
		"Resize rounds ties down": single(13, node("Resize", "a - - b", "y"),
			vector[float32](1, 3), vector[float32](1, 2, 3, 4), vector[int64](2)),
		"Resize antialiases": single(18,
			node("Resize", "a - - b", "y", attr("mode", "linear"), attr("antialias", 1), attr("exclude_outside", 1)),
			vector[float32](1, 3), vector[float32](0, 0, 7, 0), vector[int64](2)),
		"NonMaxSuppression takes any corners": single(13, node("NonMaxSuppression", "a b c d", "y"),
			of([]int64{0, 0, 1, 0, 0, 2}, 2, 3), of([]float32{0, 0, 2, 2, 2, 2, 0, 0, 5, 5, 6, 6}, 1, 3, 4), row(.5, .9, .1),
			vector[int64](9), vector[float32](.5)),
		// With z = r = 1/2, the candidate is tanh(h/2 + 1), where resetting afterwards would give tanh((h + 1)/2).
		"GRU resets before its product": single(13, node("GRU", "a b c d - e", "- y"),
			row(float32(math.Tanh(1.5)+1)/2), row(0), of([]float32{0, 0, 0}, 1, 3, 1), of([]float32{0, 0, 1}, 1, 3, 1),
			of([]float32{0, 0, 0, 0, 0, 1}, 1, 6), row(1)),
	}
}

func controlExamples() map[string]example {
	// counting adds the outer value step to x on each trip, and stacks x as it was.
	counting := attr("body", subgraph{
		input("i", i64), input("on", boolean), input("x", i64), outputs("again next x"),
		node("Add", "x step", "next"), node("Less", "next stop", "again"),
	})
	loop := model(16, input("trips", i64), input("step", i64), scalar("start", 1), scalar("stop", 10),
		node("Loop", "trips - start", "last all", counting), outputs("last all"))
	choice := model(11, input("c", boolean), input("x", f32, 2), outputs("y"),
		node("If", "c", "either",
			attr("then_branch", subgraph{outputs("x")}),
			attr("else_branch", subgraph{node("Unsqueeze", "x", "column", attr("axes", []int{1})), outputs("column")})),
		node("Softmax", "either", "y", attr("axis", 0)))
	zeros, halves := vector[float32](0, 0), []float32{.5, .5}
	return map[string]example{
		"a loop ends by its count":     {loop, given(one[int64](2), one[int64](3)), given(one[int64](7), vector[int64](1, 4))},
		"a loop ends by its condition": {loop, given(one[int64](9), one[int64](5)), given(one[int64](11), vector[int64](1, 6))},
		"a loop makes no trip":         {loop, given(one[int64](0), one[int64](5)), given(one[int64](1), vector[int64]())},
		"a branch gives rank 1":        {choice, given(one(true), zeros), given(of(halves, 2))},
		"a branch gives rank 2":        {choice, given(one(false), zeros), given(of(halves, 2, 1))},
		// The softmax would take the last axis if the loop kept the rank that it starts with.
		"a loop changes a rank": {
			model(11, input("x", f32, 2), scalar("once", 1), outputs("y"), node("Softmax", "last", "y", attr("axis", 0)),
				node("Loop", "once - x", "last", attr("body", subgraph{
					input("i", i64), input("on", boolean), info(11, "v", f32, nil), outputs("on w"),
					node("Unsqueeze", "v", "w", attr("axes", []int{1})),
				}))),
			given(zeros), given(of(halves, 2, 1)),
		},
		"a scan goes backwards": {
			model(16, input("x", i64, 3), scalar("zero", 0), outputs("sum sums"),
				node("Scan", "zero x", "sum sums", attr("num_scan_inputs", 1), attr("scan_input_directions", []int{1}),
					attr("body", subgraph{input("s", i64), input("term", i64), node("Add", "s term", "n"), outputs("n n")}))),
			given(vector[int64](1, 2, 4)), given(one[int64](7), vector[int64](4, 6, 7)),
		},
	}
}

func TestExamples(t *testing.T) {
	for _, examples := range []map[string]example{operatorExamples(), controlExamples()} {
		for name, e := range examples {
			t.Run(name, func(t *testing.T) { expect(t, e.file, e.inputs, e.want...) })
		}
	}
}

// Between two convolutions, a large map is resized channels-last and in strips.
func TestResizeInAChainOfLargeMaps(t *testing.T) {
	const channels, side = 16, 160
	elements := make([]float32, channels*side*side)
	for i := range elements {
		elements[i] = float32(i%251) + 300
	}
	for _, mode := range []string{"nearest", "linear", "cubic"} {
		file := model(13, input("x", f32, 1, channels, side, side), outputs("y"), ints("sizes", 1, channels, 230, 170),
			weights("w", elements[:channels*channels], channels, channels, 1, 1),
			node("Conv", "x w", "a"), node("Resize", "a - - sizes", "b", attr("mode", mode)), node("Conv", "b w", "y"))
		plain, err := thole.LoadFS(folder(file), ".", thole.WithoutPasses())
		require.NoError(t, err)
		x := of(elements, 1, channels, side, side)
		expect(t, file, given(x), run(t, plain, x)...)
	}
}
