package thole_test

import (
	"bytes"
	"context"
	"io/fs"
	"math"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/tensor"
)

// sumFiles is a model whose outputs are x+y, that same sum again, and x.
var sumFiles = pir.Files(
	pir.Input("x", 1), pir.Input("y", 2), pir.Op("add", 3, 1, 2),
	pir.Fetch("sum", 0, 3), pir.Fetch("again", 1, 3), pir.Fetch("same", 2, 1),
)

func load(t *testing.T, files fs.FS, options ...thole.Option) *thole.Model {
	t.Helper()
	model, err := thole.LoadFS(files, ".", options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	return model
}

func matrix(t *testing.T, values ...float32) *tensor.Tensor {
	t.Helper()
	m, err := tensor.New(values, len(values)/2, 2)
	require.NoError(t, err)
	return m
}

func elements(t *testing.T, x *tensor.Tensor) []float32 {
	t.Helper()
	values, err := tensor.Data[float32](x)
	require.NoError(t, err)
	return values
}

type inputs = map[string]*tensor.Tensor

func TestSignature(t *testing.T) {
	model := load(t, sumFiles)
	assert.Equal(t, thole.TensorInfo{Name: "y", DType: tensor.Float32, Shape: tensor.Shape{-1, 2}}, model.Inputs()[1])
	assert.Equal(t, "again", model.Outputs()[1].Name)
	model.Inputs()[0].Shape[0] = 7
	assert.Equal(t, -1, model.Inputs()[0].Shape[0], "callers get a copy")
}

func TestOutputsAliasNothing(t *testing.T) {
	model, x := load(t, sumFiles), matrix(t, 1, 2)
	first, err := model.Run(t.Context(), inputs{"x": x, "y": matrix(t, 10, 20)})
	require.NoError(t, err)
	_, err = model.Run(t.Context(), inputs{"x": x, "y": x})
	require.NoError(t, err)
	assert.Equal(t, []float32{11, 22}, elements(t, first[0]))
	clear(elements(t, first[0]))
	clear(elements(t, first[2]))
	assert.Equal(t, []float32{11, 22}, elements(t, first[1]))
	assert.Equal(t, []float32{1, 2}, elements(t, x))
}

func TestRunIntoReusesWhatFits(t *testing.T) {
	model, in := load(t, sumFiles), inputs{"x": matrix(t, 1, 2), "y": matrix(t, 10, 20)}
	fits, tooLarge := matrix(t, 0, 0), matrix(t, 0, 0, 0, 0)
	outputs := []*tensor.Tensor{fits, tooLarge, nil}
	require.NoError(t, model.RunInto(t.Context(), in, outputs))
	assert.Same(t, fits, outputs[0])
	assert.Equal(t, []float32{11, 22}, elements(t, outputs[1]))
	assert.Equal(t, []float32{0, 0, 0, 0}, elements(t, tooLarge))

	var err error
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = model.RunInto(context.Background(), in, outputs) }))
	require.NoError(t, err)
	assert.ErrorIs(t, model.RunInto(t.Context(), in, outputs[:2]), thole.ErrInput)
}

func TestRunIntoNeverWritesAnInputOrOneTensorTwice(t *testing.T) {
	model, x, shared := load(t, sumFiles), matrix(t, 1, 2), matrix(t, 0, 0)
	outputs := []*tensor.Tensor{x, shared, shared}
	require.NoError(t, model.RunInto(t.Context(), inputs{"x": x, "y": x}, outputs))
	assert.Equal(t, []float32{1, 2}, elements(t, x))
	for i, want := range [][]float32{{2, 4}, {2, 4}, {1, 2}} {
		assert.Equal(t, want, elements(t, outputs[i]))
	}
}

func TestWrongInputs(t *testing.T) {
	model, x := load(t, sumFiles), matrix(t, 1, 2)
	integers, _ := tensor.Zeros(tensor.Int64, 1, 2)
	vector, _ := tensor.Zeros(tensor.Float32, 2)
	for message, in := range map[string]inputs{
		`"y" is missing; the model's inputs are ["x", "y"]`: {"x": x},
		`"y" is missing, "Y" is unknown`:                    {"x": x, "Y": x},
		`"z" is unknown`:                                    {"x": x, "y": x, "z": x},
		`"x" is missing`:                                    {"x": nil, "y": x},
		`"x" is a zero tensor.Tensor`:                       {"x": {}, "y": x},
		`"y" is int64, want float32`:                        {"x": x, "y": integers},
		`"y" has shape [2], want rank 2`:                    {"x": x, "y": vector},
	} {
		_, err := model.Run(t.Context(), in)
		assert.ErrorIs(t, err, thole.ErrInput)
		assert.ErrorContains(t, err, message)
	}

	_, err := model.Run(t.Context(), inputs{"x": matrix(t, 1, 2, 3, 4), "y": matrix(t, 1, 2, 3, 4, 5, 6)})
	var fault *thole.OperatorError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, []string{"float32[2,2]", "float32[3,2]"}, fault.Inputs)
	assert.ErrorIs(t, err, tensor.ErrShape)
}

func TestAnOperatorsErrorStaysShort(t *testing.T) {
	files := pir.OnX(pir.Full(3, "[3]", 1), pir.List(4, append(slices.Repeat([]int{1}, 5000), 3)...), pir.Op("add_n", 2, 4))
	_, err := load(t, files).Run(t.Context(), single(1))
	require.ErrorContains(t, err, "operator add_n")
	assert.ErrorContains(t, err, "float32[3]: wrong shape: the terms must have one shape")
	assert.Less(t, len(err.Error()), 3000)
}

func TestOneErrorListsEveryMissingOperator(t *testing.T) {
	files := pir.Files(pir.Input("x", 1), pir.Op("zig", 2, 1), pir.Op("relu", 3, 2),
		pir.Op("zag", 4, 3), pir.Op("zig", 5, 4), pir.Fetch("y", 0, 5))
	_, err := thole.LoadFS(files, ".")
	var unsupported *thole.UnsupportedError
	require.ErrorAs(t, err, &unsupported)
	assert.Equal(t, []string{"zag", "zig"}, unsupported.Operators)

	summary, err := thole.InspectFS(files, ".")
	require.NoError(t, err)
	assert.Equal(t, unsupported.Operators, summary.Unsupported)
	assert.Equal(t, map[string]int{"relu": 1, "zag": 1, "zig": 2}, summary.Operators)
}

func TestBadOptions(t *testing.T) {
	_, err := thole.LoadFS(sumFiles, ".", thole.WithBackend("sse"))
	assert.ErrorIs(t, err, thole.ErrBackend)
	assert.ErrorContains(t, err, "purego")
	_, err = thole.LoadFS(sumFiles, ".", thole.WithThreads(-1))
	assert.ErrorContains(t, err, "negative")
	assert.Equal(t, "purego", load(t, sumFiles, thole.WithBackend("purego")).Backend())
}

func TestCancellingEndsALoopAndLeavesTheModelUsable(t *testing.T) {
	model := load(t, countdown, thole.WithLimits(thole.Limits{LoopTrips: math.MaxInt}))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := model.Run(ctx, single(0.5))
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	outputs, err := model.Run(t.Context(), single(3))
	require.NoError(t, err)
	assert.Equal(t, []float32{0}, elements(t, outputs[0]))
}

func TestProfile(t *testing.T) {
	files := pir.Files(pir.Input("x", 1), pir.Op("matmul", 2, 1, 1), pir.Fetch("y", 0, 2))
	steps, err := load(t, files).Profile(t.Context(), inputs{"x": matrix(t, 1, 2, 3, 4)})
	require.NoError(t, err)
	require.Len(t, steps, 1)
	assert.NotEmpty(t, steps[0].Layer)
	steps[0].Time, steps[0].Layer = 0, ""
	assert.Equal(t, thole.Step{Name: "matmul", Shape: tensor.Shape{2, 2}, FLOPs: 16, Bytes: 3 * 16}, steps[0])
}

func TestErrorsEscapeNamesFromTheModel(t *testing.T) {
	const name = "op\u009b2J"
	for _, files := range []fs.FS{pir.OnX(pir.Op("NAME", 2, 1)), pir.OnX(pir.Op("NAME", 2, 9))} {
		graph, err := fs.ReadFile(files, "inference.json")
		require.NoError(t, err)
		_, err = thole.LoadFS(fstest.MapFS{"inference.json": {Data: bytes.Replace(graph, []byte("NAME"), []byte(name), 1)}}, ".")
		assert.ErrorContains(t, err, `op\u009b2J`)
	}
}
