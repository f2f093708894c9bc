package paddle

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/limit"
	_ "github.com/tholepin/thole/internal/format/onnx" // a second reader to choose
	"github.com/tholepin/thole/internal/graph"
)

var (
	defaults   = limit.Limits{}.Resolved()
	legacyFile = adder("w", encodeParameter("w", codeFloat32, 1, 2))
	pirFile    = jsonProgram(jsonParameter("2", "w"), jsonFetch("2"))
	// weightsFile suits both.
	weightsFile = encodeRecord(codeFloat32, []int64{1, 2}, []float32{1, 2})
)

// writeFolder returns a new folder that holds the files.
func writeFolder(t *testing.T, contents files) string {
	t.Helper()
	root := t.TempDir()
	for name, data := range contents {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, data, 0o644))
	}
	return root
}

func TestEveryNamingLoads(t *testing.T) {
	const folder = "my models/文本 检测"
	for _, naming := range []struct {
		graph, weights string
		format         graph.Format
	}{
		{"inference.json", "inference.pdiparams", graph.PIR},
		{"model.json", "model.pdiparams", graph.PIR},
		{"net.v2.json", "net.v2.pdiparams", graph.PIR},
		{"inference.pdmodel", "inference.pdiparams", graph.PIR},
		{"inference.pdmodel", "inference.pdiparams", graph.Legacy},
		{"model.pdmodel", "model.pdiparams", graph.Legacy},
		{"模型.pdmodel", "模型.pdiparams", graph.Legacy},
		{"__model__", "__params__", graph.Legacy},
		{"__model__", "params", graph.Legacy},
		{"__model__", "w", graph.Legacy},
		{"model", "params", graph.Legacy},
	} {
		graphFile := folder + "/" + naming.graph
		contents := files{
			graphFile:                     map[graph.Format][]byte{graph.Legacy: legacyFile, graph.PIR: pirFile}[naming.format],
			folder + "/" + naming.weights: weightsFile,
			folder + "/config.json":       []byte("{}"),
			folder + "/._other.pdmodel":   nil,
			folder + "/inference.onnx":    nil,
		}
		root := writeFolder(t, contents)
		for _, source := range []format.Source{
			contents.source(folder), contents.source("./" + folder + "/"), contents.source(graphFile),
			format.FromOS(filepath.Join(root, folder)), format.FromOS(filepath.Join(root, graphFile)),
			format.FromFS(os.DirFS(filepath.Join(root, folder)), ""),
		} {
			g, err := source.Read()
			require.NoError(t, err, naming)
			require.Equal(t, naming.format, g.Format)
			require.Equal(t, []float32{1, 2}, elements[float32](t, requireWellFormed(t, g)[0]))
		}
	}
}

func TestRelativePaths(t *testing.T) {
	t.Chdir(filepath.Join(writeFolder(t, files{"m/a.pdmodel": legacyFile, "m/a.pdiparams": weightsFile}), "m"))
	for _, path := range []string{".", "./", "../m", "a.pdmodel"} {
		_, err := format.FromOS(path).Read()
		require.NoError(t, err, path)
	}
}

func TestSymbolicLinksLoad(t *testing.T) {
	root := writeFolder(t, files{"blobs/1": legacyFile, "blobs/2": weightsFile})
	for _, names := range [][2]string{{"net.pdmodel", "net.pdiparams"}, {"__model__", "w"}} {
		snapshot := filepath.Join(root, "snapshot of "+names[0])
		require.NoError(t, os.Mkdir(snapshot, 0o755))
		if err := os.Symlink("../blobs/1", filepath.Join(snapshot, names[0])); err != nil {
			t.Skipf("no symbolic links here: %v", err)
		}
		require.NoError(t, os.Symlink("../blobs/2", filepath.Join(snapshot, names[1])))
		_, err := format.FromOS(snapshot).Read()
		require.NoError(t, err)
	}
}

func TestPIRIsPreferredToItsLegacyTwin(t *testing.T) {
	for _, name := range []string{"inference", "net"} {
		g, err := files{name + ".json": pirFile, name + ".pdmodel": legacyFile}.source(".").ReadGraph()
		require.NoError(t, err)
		require.Equal(t, graph.PIR, g.Format)
	}
}

func TestGraphWithoutParametersNeedsNoWeights(t *testing.T) {
	for name, data := range (files{"a.pdmodel": adder("x"), "a.json": jsonProgram(jsonFetch("1"))}) {
		_, err := files{name: data}.source(".").Read()
		require.NoError(t, err)
	}
}

func TestMissingFiles(t *testing.T) {
	for missing, source := range map[string]format.Source{
		"nothing":               files{}.source("nothing"),
		"m":                     files{"m/notes.txt": nil}.source("m"),
		"m/inference.pdiparams": files{"m/inference.json": pirFile, "m/other.pdiparams": weightsFile}.source("m"),
		"m/__params__":          files{"m/__model__": legacyFile}.source("m"),
	} {
		_, err := source.Read()
		requireFault(t, err, missing, "")
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	path := filepath.Join(t.TempDir(), "nothing")
	_, err := format.FromOS(path).ReadGraph()
	requireFault(t, err, path, "")
	require.ErrorIs(t, err, fs.ErrNotExist)

	_, err = format.FromFS(nil, "m").Read()
	requireFault(t, err, "m", "nil")
}

func TestFilesThatAreRefused(t *testing.T) {
	for _, test := range []struct{ name, content, cause string }{
		{"best.pdparams", "\x80\x04", "paddle.jit.save"},
		{"inference.pdiparams", "\x00\x00", "holds only weights"},
		{"inference.pdmodel", "", "the file is empty"},
		{"inference.json", "", "the file is empty"},
		{"inference.json", lfsPointer, "Git LFS pointer"},
		{"inference.json", "<!DOCTYPE html>", "not a Paddle graph"},
		{"__model__", "\x89PNG", "not a Paddle graph"},
	} {
		file := "m/" + test.name
		for _, path := range []string{"m", file} {
			_, err := files{file: []byte(test.content)}.source(path).ReadGraph()
			requireFault(t, err, file, test.cause)
		}
	}
}

func TestCheckpointInPlaceOfWeights(t *testing.T) {
	_, err := files{"net.pdmodel": legacyFile, "net.pdparams": nil}.source(".").Read()
	requireFault(t, err, "net.pdparams", "paddle.jit.save")
}

func TestSeveralGraphsInAFolder(t *testing.T) {
	_, err := files{"m/det.pdmodel": legacyFile, "m/rec.json": pirFile}.source("m").Read()
	requireFault(t, err, "m", "several graphs (det.pdmodel, rec.json)")
}

func TestOnlyRegularFilesAreRead(t *testing.T) {
	_, err := format.FromFS(fstest.MapFS{"pipe": {Data: pirFile, Mode: fs.ModeNamedPipe}}, "pipe").Read()
	requireFault(t, err, "pipe", "not a regular file")
}

func TestANameInPlaceOfAPathSaysWhatToDo(t *testing.T) {
	_, err := format.FromOS("").Read()
	require.ErrorContains(t, err, "path is empty")
	_, err = format.FromOS("hf:owner/name").Read()
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "hub.Pull")
}

// Only a graph whose weights are missing gives way to an ONNX file, which is damaged here.
func TestAGraphThatLoadsIsPreferredToAConversion(t *testing.T) {
	for name, folder := range map[string]files{
		"a file per parameter": {"net.pdmodel": legacyFile, "w": weightsFile},
		"no parameters":        {"inference.json": jsonProgram(jsonFetch("1"))},
	} {
		folder["inference.onnx"] = nil
		_, err := folder.source(".").Read()
		require.NoError(t, err, name)
	}
	_, err := files{"inference.json": pirFile, "inference.onnx": nil}.source(".").Read()
	requireFault(t, err, "inference.onnx", "empty")
}
