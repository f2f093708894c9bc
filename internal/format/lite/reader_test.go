package lite

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func sourceOf(data []byte) format.Source {
	return format.FromFS(fstest.MapFS{"m.nb": {Data: data}}, "m.nb")
}

func TestIsFoundByFolderPrefixAndContent(t *testing.T) {
	file := &fstest.MapFile{Data: sample(t, "residuals/meta1.nb")}
	require.EqualValues(t, 1, file.Data[0])
	files := fstest.MapFS{"a/Det.NB": file, "b/rec.nb": file, "c/renamed.bin": file}
	for _, path := range []string{"a", "b/rec", "c/renamed.bin"} {
		g, err := format.FromFS(files, path).Read()
		require.NoError(t, err, path)
		assert.Equal(t, graph.Lite, g.Format)
		assert.EqualValues(t, 4*(4*4*3*3+4*4*4+5*4), g.WeightBytes)
	}
}

func TestOutputsLoseTheOptimisersSuffixes(t *testing.T) {
	g, err := sourceOf(sample(t, "residuals/opencl.nb")).ReadGraph()
	require.NoError(t, err)
	for _, name := range g.OutputNames {
		assert.NotContains(t, name, "_trans")
	}
}

func TestResultsThatShareANameKeepTheirRanks(t *testing.T) {
	g, err := sourceOf(sample(t, "residuals/arm.nb")).ReadGraph()
	require.NoError(t, err)
	for _, node := range g.Main.Nodes {
		assert.Len(t, first(node.Outputs, "Out", "Output").Shape, 4, node.Type)
	}
}

func TestRefusals(t *testing.T) {
	good := sample(t, "residuals/arm.nb")
	for want, data := range map[string][]byte{
		"meta version 0":                   slices.Concat([]byte{0}, good[1:]),
		`3, from Paddle Lite "v2.12"`:      slices.Concat([]byte{3}, good[1:]),
		"made for Kunlunxin's XPU":         bytes.ReplaceAll(good, []byte("def/4/1/1"), []byte("def/9/1/1")),
		"made for Metal":                   bytes.ReplaceAll(good, []byte("def/4/1/1"), []byte("de/17/1/1")),
		"does not end with its last param": slices.Concat(good, []byte{0}),
	} {
		_, err := sourceOf(data).Read()
		assert.ErrorContains(t, err, want)
	}
}

func TestFilesThatAreCutShort(t *testing.T) {
	for _, name := range []string{"residuals/arm.nb", "residuals/meta1.nb"} {
		data := sample(t, name)
		for size := 3; size < len(data)-8; size += 61 {
			_, err := sourceOf(data[:size]).Read()
			require.ErrorIs(t, err, errDamaged, "%s at %d bytes", name, size)
		}
	}
}

func TestLimits(t *testing.T) {
	data := sample(t, "residuals/arm.nb")
	graphBytes := int64(littleEndian(data[lengthAt:graphAt]))
	_, err := sourceOf(data).Within(limit.Limits{GraphBytes: graphBytes}).Read()
	require.NoError(t, err, "weights are no graph bytes")
	for _, limits := range []limit.Limits{{GraphBytes: graphBytes - 1}, {Operators: 5}} {
		_, err = sourceOf(data).Within(limits).Read()
		assert.ErrorContains(t, err, "the graph has")
	}
}

func TestSharedVectorsAreCharged(t *testing.T) {
	b := newBuffer(slices.Concat([]byte{0, 0, 0, 0, 100, 0, 0, 0}, make([]byte, 100)))
	vector := table{b, 4}
	require.Len(t, vector.elements(1), 100)
	vector.elements(1)
	assert.Empty(t, vector.elements(1))
	assert.ErrorIs(t, b.err, errDamaged)
}

// FuzzRead checks that any file gives a *format.FileError, or a graph whose values are each written once.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"residuals/meta1.nb", "residuals/opencl.nb", "control/arm.nb", "quantized/arm.nb", "products/arm_int8.nb"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := sourceOf(data).Read()
		if err != nil {
			require.ErrorAs(t, err, new(*format.FileError))
			return
		}
		require.LessOrEqual(t, g.WeightBytes, 4*int64(len(data)))
		written := map[*graph.Value]bool{}
		g.Main.Walk(func(node *graph.Node) {
			for _, values := range node.Outputs {
				for _, value := range values {
					require.False(t, value != nil && (written[value] || value.Const != nil))
					written[value] = true
				}
			}
		})
	})
}
