package thole_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
	"github.com/tholepin/thole/vision"
)

func TestIsInputError(t *testing.T) {
	second := func(_ any, err error) error { return err }
	zeros := func(dtype tensor.DType, shape ...int) *tensor.Tensor {
		x, err := tensor.Zeros(dtype, shape...)
		require.NoError(t, err)
		return x
	}
	run := func(model *thole.Model, x *tensor.Tensor) error {
		return second(model.Run(t.Context(), inputs{"x": x}))
	}
	edited := func(files fs.FS, pairs ...string) *thole.Model {
		graph, err := fs.ReadFile(files, "inference.json")
		require.NoError(t, err)
		return load(t, fstest.MapFS{"inference.json": {Data: []byte(strings.NewReplacer(pairs...).Replace(string(graph)))}})
	}
	files := os.DirFS("examples/digits/model")
	digits, closed, digit := load(t, files), load(t, files), zeros(tensor.Float32, 1, 1, 8, 8)
	require.NoError(t, closed.Close())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	quotient := edited(pir.OnX(pir.Op("floor_divide", 2, 1, 1)), "t_f32", "t_i64", "float32", "int64")
	misfit := edited(pir.OnX(pir.Full(3, "[5,7]", 1), pir.Op("add", 2, 1, 3)), "[-1,2]", "[1,2]")

	for name, err := range map[string]error{
		"name":    second(digits.Run(t.Context(), inputs{"y": digit})),
		"type":    run(digits, zeros(tensor.Int64, 1, 1, 8, 8)),
		"rank":    run(digits, zeros(tensor.Float32, 64)),
		"size":    run(digits, zeros(tensor.Float32, 1, 2, 8, 8)),
		"value":   run(quotient, zeros(tensor.Int64, 1, 2)),
		"memory":  run(load(t, sumOfX, thole.WithLimits(thole.Limits{Memory: 1 << 16})), zeros(tensor.Float32, 1<<16, 2)),
		"tensor":  second(tensor.New([]float32{1}, 2)),
		"format":  second(vision.Decode([]byte("text"), 0)),
		"damaged": second(vision.Decode([]byte("\x89PNG\r\n\x1a\n"), 0)),
	} {
		assert.True(t, thole.IsInputError(fmt.Errorf("wrapped: %w", err)), "%s: %v", name, err)
	}
	for name, err := range map[string]error{
		"missing file": second(thole.Load("no/such/model")),
		"damaged file": second(thole.LoadFS(fstest.MapFS{"inference.json": {Data: []byte("{")}}, ".")),
		"closed":       run(closed, digit),
		"cancelled":    second(digits.Run(cancelled, inputs{"x": digit})),
		"misfit":       run(misfit, zeros(tensor.Float32, 1, 2)),
		"unsuitable":   fmt.Errorf("%w: %w", vision.ErrModel, thole.ErrInput),
		"setting":      ops.ErrAttribute,
	} {
		require.Error(t, err, name)
		assert.False(t, thole.IsInputError(err), "%s: %v", name, err)
	}
	assert.ErrorIs(t, run(misfit, zeros(tensor.Float32, 1, 2)), tensor.ErrShape)
	assert.False(t, thole.IsInputError(nil))
}

var sumOfX = pir.OnX(pir.Op("add", 2, 1, 1))
