// Package zoo tests the networks that scripts/zoo has exported to the folder that THOLE_ZOO names.
package zoo

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

func TestZoo(t *testing.T) {
	zoo := os.Getenv("THOLE_ZOO")
	if zoo == "" {
		t.Skip("`make zoo` exports the networks with Paddle and runs this test")
	}
	for _, network := range entries(t, zoo, "*") {
		for _, folder := range entries(t, network, "*") {
			t.Run(filepath.Base(network)+"/"+filepath.Base(folder), func(t *testing.T) {
				summary, err := thole.Inspect(folder)
				require.NoError(t, err)
				require.Equal(t, filepath.Base(folder), summary.Format)
				require.Empty(t, summary.Unsupported)
				t.Run("passes", func(t *testing.T) { checkModel(t, folder) })
				t.Run("plain", func(t *testing.T) { checkModel(t, folder, thole.WithoutPasses()) })
			})
		}
	}
}

// checkModel sends every request to one model, which so has to plan again for each batch size.
func checkModel(t *testing.T, folder string, options ...thole.Option) {
	model, err := thole.Load(folder, options...)
	require.NoError(t, err)
	defer model.Close()
	for _, request := range entries(t, folder, "batch*") {
		batch := filepath.Base(request)
		outputs, err := model.Run(t.Context(), tensors(t, filepath.Join(request, "inputs")))
		require.NoError(t, err, batch)
		want := tensors(t, filepath.Join(request, "outputs"))
		require.Len(t, outputs, len(want), batch)
		for i, got := range outputs {
			assert.NoError(t, fixture.Compare(fixture.Model, want[strconv.Itoa(i)], got), "%s, output %d", batch, i)
		}
	}
}

func tensors(t *testing.T, folder string) map[string]*tensor.Tensor {
	named := map[string]*tensor.Tensor{}
	for _, path := range entries(t, folder, "*.npy") {
		value, err := tensor.LoadNPY(path)
		require.NoError(t, err)
		named[strings.TrimSuffix(filepath.Base(path), ".npy")] = value
	}
	return named
}

// entries returns the paths in the folder that match the pattern, of which there must be some.
func entries(t *testing.T, folder, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "%s has no %s", folder, pattern)
	return paths
}
