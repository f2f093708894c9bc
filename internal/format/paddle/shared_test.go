package paddle

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
)

// eachShared runs test on every entry of a folder of real files.
func eachShared(t *testing.T, folder string, test func(t *testing.T, path string)) {
	t.Helper()
	folder = testenv.Shared(t, folder)
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) { test(t, filepath.Join(folder, entry.Name())) })
	}
}

func TestRealModelsRead(t *testing.T) {
	eachShared(t, "models", func(t *testing.T, path string) {
		if lite, _ := filepath.Glob(filepath.Join(path, "*.nb")); len(lite) > 0 {
			return
		}
		g, err := format.FromOS(path).Read()
		require.NoError(t, err)
		parameters := requireWellFormed(t, g)
		require.NotEmpty(t, parameters)
		for _, parameter := range parameters {
			require.NotNil(t, parameter.Const, parameter.Name)
		}
	})
}

func TestRealGraphsRead(t *testing.T) {
	eachShared(t, "graphs", func(t *testing.T, path string) {
		g, err := format.FromOS(path).ReadGraph()
		require.NoError(t, err)
		for _, parameter := range requireWellFormed(t, g) {
			require.Nil(t, parameter.Const)
			require.NotZero(t, parameter.DType, parameter.Name)
			require.NotNil(t, parameter.Shape, parameter.Name)
		}
	})
}

func TestRealModelWithAnotherModelsWeights(t *testing.T) {
	read := func(elem ...string) []byte {
		data, err := os.ReadFile(testenv.Shared(t, elem...))
		require.NoError(t, err)
		return data
	}
	_, err := combined(read("models", "ch_PP-OCRv3_det", "inference.pdmodel"),
		read("models", "ch_ppocr_mobile_v2.0_cls", "inference.pdiparams")).Read()
	requireFault(t, err, "m.pdiparams", "another model's weights")
}

func BenchmarkReadGraph(b *testing.B) {
	for _, name := range []string{"PP-OCRv5_mobile_det.json", "ch_PP-OCRv4_det.pdmodel", "SLANet.pdmodel"} {
		b.Run(name, func(b *testing.B) {
			source := format.FromOS(testenv.Shared(b, "graphs", name))
			b.ReportAllocs()
			for b.Loop() {
				_, err := source.ReadGraph()
				require.NoError(b, err)
			}
		})
	}
}
