package operators_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
)

func TestUnknownNamesAreListed(t *testing.T) {
	x := []*graph.Value{{Name: "x"}}
	product := &graph.Node{
		Type: "matmul_v2", Source: "matmul", Inputs: graph.Slots{"X": x, "Y": x, "Residual": x, "Empty": nil},
		Attrs: graph.Attrs{
			"trans_x": true, "mode": "odd", "axis": int64(1), "is_test": true, "X0_threshold": 1.0,
			"fused_reshape_X": []int64{}, "fused_reshape_Out": []int64{2},
		},
	}
	loop := &graph.Node{Type: "unsupported", Attrs: graph.Attrs{"any": true}, Blocks: []*graph.Block{{Nodes: []*graph.Node{product, product}}}}
	assert.Equal(t,
		[]string{"matmul (attribute axis)", "matmul (attribute fused_reshape_Out)", "matmul (attribute mode)", "matmul (input Residual)"},
		op.Ignored(&graph.Graph{Main: &graph.Block{Nodes: []*graph.Node{loop}}}))
}

func TestNothingInAFixtureIsUnknown(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.fixtures")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		cases, err := fixture.Load(path)
		require.NoError(t, err)
		for _, c := range cases {
			summary, err := thole.InspectFS(c.FS(), ".")
			require.NoError(t, err)
			assert.Empty(t, summary.Ignored, c.String())
		}
	}
}

func TestNothingInARealModelIsUnknown(t *testing.T) {
	if testing.Short() {
		t.Skip("it parses every real graph")
	}
	for _, folder := range []string{"models", "graphs"} {
		require.NoError(t, filepath.WalkDir(testenv.Shared(t, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && (slices.Contains([]string{".json", ".pdmodel"}, filepath.Ext(path)) || entry.Name() == "__model__") {
				summary, err := thole.Inspect(path)
				require.NoError(t, err)
				assert.Empty(t, summary.Ignored, path)
			}
			return err
		}))
	}
}
