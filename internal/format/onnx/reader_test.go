package onnx_test

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// classifier is a small network, with an exporter's clutter.
func classifier() []byte {
	return slices.Concat(model(13,
		input("x", f32, -1, 1, -1, -1), input("w", f32, 2, 1, 1, 1), info(12, "y", f32, []int{-1, 2}),
		weights("w", []float32{1, -1}, 2, 1, 1, 1), weights("b", []float32{0, 1}, 2), ints("rest", -1),
		node("Constant", "", "zero", attr("value", stored(slices.Concat(varints(2, i64), varints(7, 0))))),
		node("Constant", "", "first", attr("value_ints", []int{0})),
		node("Conv", "x w b", "c"), node("Identity", "c", "d"), node("Cast", "d", "e", attr("to", f32)),
		node("ReduceMean", "e", "m", attr("axes", []int{-1, 2})),
		node("Shape", "m", "s"), node("Gather", "s zero", "n"), node("Unsqueeze", "n first", "u"),
		node("Concat", "u rest", "target", attr("axis", 0)), node("Reshape", "m target", "r"), node("Relu", "r", "y"),
	), nested(14, text(1, "character"), text(2, "a\nb")), nested(8, text(1, "com.unused"), varints(2, 1)))
}

func TestAModelIsDescribedAsItsFileHasIt(t *testing.T) {
	summary, err := thole.InspectFS(folder(classifier()), ".")
	require.NoError(t, err)
	assert.Equal(t, &thole.Summary{
		Format:  "onnx",
		Inputs:  []thole.TensorInfo{{Name: "x", DType: tensor.Float32, Shape: tensor.Shape{-1, 1, -1, -1}}},
		Outputs: []thole.TensorInfo{{Name: "y", DType: tensor.Float32, Shape: tensor.Shape{-1, 2}}},
		Operators: map[string]int{
			"Constant": 2, "Conv": 1, "Identity": 1, "Cast": 1, "ReduceMean": 1, "Shape": 1, "Gather": 1, "Unsqueeze": 1,
			"Concat": 1, "Reshape": 1, "Relu": 1,
		},
		Metadata: map[string]string{"character": "a\nb"},
	}, summary)

	loaded, err := thole.LoadFS(folder(classifier()), "model.onnx")
	require.NoError(t, err)
	defer loaded.Close()
	clear(loaded.Metadata())
	assert.Equal(t, summary.Metadata, loaded.Metadata())
	expect(t, classifier(), given(picture(.25, .75)), of([]float32{.5, .5}, 1, 2))
}

func TestNodesArePlainAndValuesHaveRanks(t *testing.T) {
	g, err := format.FromFS(folder(classifier()), ".").Read()
	require.NoError(t, err)
	var nodes []string
	g.Main.Walk(func(n *graph.Node) {
		for _, values := range n.Outputs {
			nodes = append(nodes, n.Type+" "+values[0].DType.String()+values[0].Shape.String())
		}
	})
	assert.Equal(t, []string{
		"conv2d float32[-1,2,-1,-1]", "elementwise_add float32[-1,2,-1,-1]", "pool2d float32[-1,2,1,1]", "shape64 int64[4]",
		"gather int64[]", "unsqueeze2 int64[1]", "concat int64[2]", "reshape2 float32[-1,-1]", "relu float32[-1,2]",
	}, nodes)
}

func TestEveryWayToStoreElements(t *testing.T) {
	pair := []int{2}
	for name, test := range map[string]struct {
		stored []byte
		want   *tensor.Tensor
	}{
		"packed floats":   {initializer("y", f32, pair, nested(4, raw([]float32{1, -2}))), vector[float32](1, -2)},
		"unpacked floats": {initializer("y", f32, pair, floats(4, 1, -2)), vector[float32](1, -2)},
		"doubles":         {initializer("y", f64, pair, nested(10, raw([]float64{1, -2}))), vector[float64](1, -2)},
		"packed bytes":    {initializer("y", u8, pair, nested(5, []byte{1, 0xff, 1})), vector[uint8](1, 255)},
		"negative int32":  {initializer("y", i32, pair, varints(5, 1, -2)), vector[int32](1, -2)},
		"raw bools":       {initializer("y", boolean, pair, nested(9, []byte{7, 0})), vector(true, false)},
		"raw float16":     {initializer("y", f16, pair, nested(9, raw([]uint16{0x3c00, 0xc000}))), vector[float32](1, -2)},
		"listed float16":  {initializer("y", f16, pair, varints(5, 0x3c00, 0xc000)), vector[float32](1, -2)},
		"raw bfloat16":    {initializer("y", bf16, pair, nested(9, raw([]uint16{0x3f80, 0xc000}))), vector[float32](1, -2)},
		"nothing":         {initializer("y", f32, []int{0}), vector[float32]()},
	} {
		t.Run(name, func(t *testing.T) { expect(t, model(13, test.stored, outputs("y")), nil, test.want) })
	}
}

func TestAllThatIsUnknownIsRefusedByName(t *testing.T) {
	files := folder(model(20, input("x", f32, 1, 1, 2, 2), input("big", u64), info(11, "any", f32, nil), outputs("x"),
		node("Det", "x", "a"), node("Transpose", "a", "consequence"),
		node("Relu", "x", "b", text(7, "com.example")), node("Relu", "x", "c", attr("alpha", 1.0)),
		node("Pad", "x x", "d", attr("mode", "mirror")), node("Cast", "x", "e", attr("to", 8)),
		node("BatchNormalization", "x x x x x", "f mean"),
		node("If", "x", "g",
			attr("then_branch", subgraph{node("STFT", "x", "h"), outputs("h")}), attr("else_branch", subgraph{outputs("x")})),
	))
	want := []string{
		"BatchNormalization (output 2)", "Cast (type string)", "Det", "Pad (mode mirror)", "Relu (attribute alpha)", "STFT",
		"com.example.Relu", "type uint64",
	}
	summary, err := thole.InspectFS(files, ".")
	require.NoError(t, err)
	assert.Equal(t, want, summary.Unsupported)
	_, err = thole.LoadFS(files, ".")
	var unsupported *thole.UnsupportedError
	require.ErrorAs(t, err, &unsupported)
	assert.Equal(t, want, unsupported.Operators)
}

func TestBadFilesGetTheirCause(t *testing.T) {
	x, whole := input("x", f32, 1), classifier()
	relu := slices.Concat(x, node("Relu", "x", "y"), outputs("y"))
	for cause, file := range map[string][]byte{
		"opset 6 ":                 model(6, relu),
		"opset 23 ":                model(23, relu),
		"names no opset":           slices.Concat(varints(1, 8), nested(7, relu)),
		"has 0 graphs":             varints(1, 8),
		"damaged or cut short":     whole[:len(whole)/2],
		"Git LFS pointer":          []byte("version https://git-lfs.github.com/spec/v1\n"),
		"or an ONNX model":         []byte("<!DOCTYPE html>"),
		`"y" is written twice`:     model(13, relu, node("Relu", "x", "y")),
		`"y" is read, but nothing`: model(13, node("Relu", "z", "y"), node("Relu", "y", "z"), outputs("y")),
		"an input is missing":      model(13, x, node("Add", "x -", "y"), outputs("y")),
		"axis has the wrong type":  model(13, x, node("Softmax", "x", "y", attr("axis", 1.0)), outputs("y")),
		"a rank that is not known": model(13, info(11, "x", f32, nil), node("Transpose", "x", "y"), outputs("y")),
		`"few": its elements`:      model(13, initializer("few", f32, []int{1 << 28}, floats(4, 1)), outputs("few")),
		`"many": its elements`:     model(13, initializer("many", i64, []int{1}, varints(7, 1, 2)), outputs("many")),
		`"raw": its elements`:      model(13, weights("raw", []float32{1}, 2), outputs("raw")),
		"has no outputs":           model(13, x),
	} {
		_, err := thole.LoadFS(folder(file), ".")
		assert.ErrorContains(t, err, cause)
	}
}

func TestLimits(t *testing.T) {
	load := func(file []byte, limits thole.Limits) error {
		loaded, err := thole.LoadFS(folder(file), ".", thole.WithLimits(limits))
		if err == nil {
			_ = loaded.Close()
		}
		return err
	}
	const count = 1 << 14
	large, small := make([]float32, count), thole.Limits{GraphBytes: 1000}
	constant := stored(slices.Concat(varints(1, count), varints(2, f32), nested(9, raw(large))))
	heavy := [][]byte{weights("w", large, count), node("Constant", "", "c", attr("value", constant)), outputs("w c")}
	require.NoError(t, load(model(13, heavy...), small), "weights are not graph bytes")

	nest := subgraph{outputs("c")}
	for range 3 {
		nest = subgraph{node("If", "c", "y", attr("then_branch", nest), attr("else_branch", nest)), outputs("y")}
	}
	deep := model(13, append(nest, input("c", boolean))...)
	require.NoError(t, load(deep, thole.Limits{Nesting: 3, Operators: 7}))

	padding := bytes.Repeat([]byte{' '}, 1000)
	terms := string(bytes.Repeat([]byte("x "), 2000))
	backwards := [][]byte{input("x0", f32), outputs("x10002")}
	for i := 10_001; i >= 0; i-- {
		backwards = append(backwards, node("Identity", "x"+strconv.Itoa(i), "x"+strconv.Itoa(i+1)))
	}
	require.NoError(t, load(model(13, slices.Concat(backwards[:1], backwards[len(backwards)-9:], [][]byte{outputs("x9")})...), small))

	for name, err := range map[string]error{
		"disorder":           load(model(13, backwards...), thole.Limits{}),
		"bytes in the graph": load(model(13, append(heavy, nested(10, padding))...), small),
		"bytes outside it":   load(append(model(13, heavy...), nested(6, padding)...), small),
		"nesting":            load(deep, thole.Limits{Nesting: 2}),
		"operators":          load(deep, thole.Limits{Operators: 6}),
		"operands":           load(model(13, input("x", f32), node("Sum", terms, "y"), outputs("y")), thole.Limits{Operators: 5}),
		"rank":               load(model(13, input("x", f32, make([]int, 10)...), outputs("x")), thole.Limits{}),
	} {
		assert.ErrorIs(t, err, thole.ErrLimit, name)
	}
}

func TestWhichFileOfAFolderIsRead(t *testing.T) {
	for _, test := range []struct {
		files []string
		want  string
	}{
		{[]string{"README.md", "net.ONNX"}, "net.ONNX"},
		{[]string{"inference.json", "inference.onnx", "inference.pdiparams"}, "inference.json"},
		{[]string{"__model__", "model.onnx"}, "__model__"},
		{[]string{"inference.json"}, "inference.json"},
	} {
		// The files are empty, so the one that is chosen gets the blame.
		files := fstest.MapFS{}
		for _, name := range test.files {
			files[name] = &fstest.MapFile{}
		}
		_, err := thole.LoadFS(files, ".")
		assert.EqualError(t, err, test.want+": the file is empty")
		chosen, err := format.Choose(format.FromFS(files, "."), test.files)
		require.NoError(t, err)
		assert.Equal(t, []string{test.want}, chosen)
	}
	// A Paddle graph without its weights gives way. Package paddle tests that for a load.
	both := fstest.MapFS{"inference.json": {}, "inference.onnx": {}}
	chosen, err := format.Choose(format.FromFS(both, "."), []string{"inference.json", "inference.onnx"})
	require.NoError(t, err)
	assert.Equal(t, []string{"inference.onnx"}, chosen)

	_, err = thole.LoadFS(fstest.MapFS{"det.onnx": {}, "rec.onnx": {}}, ".")
	assert.ErrorContains(t, err, "several graphs (det.onnx, rec.onnx)")
}

func TestAPatternFusesWithItsConstantsFirst(t *testing.T) {
	loaded, err := thole.LoadFS(folder(model(13, input("x", f32, 2, 3), weights("k", []float32{1.702}), outputs("y"),
		node("Mul", "k x", "scaled"), node("Sigmoid", "scaled", "gate"), node("Mul", "x gate", "y"))), ".")
	require.NoError(t, err)
	steps, err := loaded.Profile(t.Context(), map[string]*tensor.Tensor{"x": of(make([]float32, 6), 2, 3)})
	require.NoError(t, err)
	require.Len(t, steps, 1)
	assert.Equal(t, "swish", steps[0].Name)
}
