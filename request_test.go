package thole_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/tensor"
)

func TestAWrongSizeIsBlamedOnItsInput(t *testing.T) {
	x, err := tensor.Zeros(tensor.Float32, 4, 2, 8, 8)
	require.NoError(t, err)
	_, err = load(t, os.DirFS("examples/digits/model")).Run(t.Context(), inputs{"x": x})
	require.IsType(t, new(thole.OperatorError), err)
	assert.ErrorIs(t, err, tensor.ErrShape)
	assert.Regexp(t, `^input "x" has shape \[4,2,8,8\], but the model declares \[-1,1,8,8\]: operator `, err.Error())
}

func TestIDsNeedNoLastAxis(t *testing.T) {
	graph, err := fs.ReadFile(pir.Files(pir.Input("ids", 1), pir.Op("add", 2, 1, 1), pir.Fetch("twice", 0, 2)), "inference.json")
	require.NoError(t, err)
	column := strings.NewReplacer("t_f32", "t_i64", "float32", "int64", "[-1,2]", "[-1,1]").Replace(string(graph))
	model := load(t, fstest.MapFS{"inference.json": {Data: []byte(column)}})
	for _, count := range []int{3, 3, 2} {
		ids, err := tensor.New([]int64{1, 2, 3}[:count], -1)
		require.NoError(t, err)
		outputs, err := model.Run(t.Context(), inputs{"ids": ids})
		require.NoError(t, err)
		want, _ := tensor.New([]int64{2, 4, 6}[:count], count, 1)
		assert.Equal(t, want, outputs[0])
		assert.Equal(t, tensor.Shape{count}, ids.Shape())
	}
}
