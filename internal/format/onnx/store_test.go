package onnx_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/tensor"
)

var externalData = raw([]float32{1, 2, 3, 4})

// external is a tensor of two floats. The entries are keys and values in turn.
func external(name string, entries ...string) []byte {
	fields := varints(14, 1)
	for pair := range slices.Chunk(entries, 2) {
		fields = append(fields, nested(13, text(1, pair[0]), text(2, pair[1]))...)
	}
	return initializer(name, f32, []int{2}, fields)
}

// reading is a model whose outputs are the two halves of externalData, the later one first.
func reading(location string) []byte {
	return model(13, external("a", "location", location, "offset", "8", "length", "8"), external("b", "location", location), outputs("a b"))
}

func requireRead(t *testing.T, loaded *thole.Model, err error) {
	t.Helper()
	require.NoError(t, err)
	results := run(t, loaded)
	require.Equal(t, externalData, slices.Concat(results[1].Bytes(), results[0].Bytes()))
}

// inOrder has files that can only be read from start to end, as those of a zip archive.
type inOrder struct{ fs.FS }

func (f inOrder) Open(name string) (fs.File, error) {
	file, err := f.FS.Open(name)
	return struct{ fs.File }{file}, err
}

func TestExternalDataInAFileSystem(t *testing.T) {
	files := fstest.MapFS{"m/model.onnx": {Data: reading("./sub/data")}, "m/sub/data": {Data: externalData}}
	for _, fsys := range []fs.FS{files, inOrder{files}} {
		loaded, err := thole.LoadFS(fsys, "m/model.onnx")
		requireRead(t, loaded, err)
	}
	delete(files, "m/sub/data")
	_, err := thole.InspectFS(files, "m")
	require.NoError(t, err)
	_, err = thole.LoadFS(files, "m")
	require.ErrorIs(t, err, fs.ErrNotExist)

	files["m/sub"], files["other/data"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../other")}, &fstest.MapFile{Data: externalData}
	_, err = thole.LoadFS(files, "m")
	require.ErrorContains(t, err, "behind a link")
}

func TestExternalPlacesAreChecked(t *testing.T) {
	for cause, entries := range map[string][]string{
		"cut short":              {"location", "data", "offset", "12"},
		"needed from 9223372036": {"location", "data", "offset", "9223372036854775807"},
		"not a number of bytes":  {"location", "data", "offset", "-4"},
		"the tensor has 8 bytes": {"location", "data", "length", "16"},
		"not a regular file":     {"location", "."},
		"outside the model's":    {},
	} {
		files := folder(model(13, external("a", entries...), outputs("a")))
		files["data"] = &fstest.MapFile{Data: externalData}
		_, err := thole.LoadFS(files, ".")
		assert.ErrorContains(t, err, cause)
	}
}

func TestExternalDataStaysInTheFolder(t *testing.T) {
	root := t.TempDir()
	write := func(name string, data []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), data, 0o666))
	}
	link := func(name, target string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Skip(err)
		}
	}
	loaders := []func(string) (*thole.Model, error){
		func(name string) (*thole.Model, error) { return thole.Load(filepath.Join(root, name)) },
		// The pipelines wrap a folder, which hides its links from fs.Lstat.
		func(name string) (*thole.Model, error) {
			return thole.LoadFS(struct{ fs.FS }{os.DirFS(filepath.Join(root, name))}, ".")
		},
	}
	write("m2/private", externalData)
	write("m/sub/data", externalData)
	link("m/inner", "sub/data")
	link("m/file", "../m2/private")
	link("m/folder", "../m2")
	link("alias", "m")
	write("blobs/1", reading("data"))
	write("blobs/2", externalData)
	link("snapshots/a/model.onnx", "../../blobs/1")
	link("snapshots/a/data", "../../blobs/2")
	link("snapshots/b/model.onnx", "../../blobs/1")
	link("snapshots/b/data", "../../m2/private")

	for _, load := range loaders {
		write("m/model.onnx", reading("inner"))
		for _, name := range []string{"m", "alias", "snapshots/a"} {
			loaded, err := load(name)
			requireRead(t, loaded, err)
		}
		_, err := load("snapshots/b")
		require.ErrorIs(t, err, format.ErrOutside)
		for _, location := range []string{"../m2/private", "sub/../../m2/private", filepath.Join(root, "m2/private"), "file", "folder/private"} {
			write("m/model.onnx", reading(location))
			_, err := load("m")
			require.ErrorIs(t, err, format.ErrOutside, location)
		}
	}
}

// Large weights in a real file are read from it, and not copied from its mapping.
func TestLargeWeightsInAMappedFile(t *testing.T) {
	elements := make([]float32, 1<<16)
	for i := range elements {
		elements[i] = float32(i)
	}
	path, shape := filepath.Join(t.TempDir(), "large.onnx"), []int{len(elements) - 1}
	file := model(13, weights("a", elements[1:], shape...), initializer("b", f32, shape, nested(4, raw(elements[1:]))), outputs("a b"))
	require.NoError(t, os.WriteFile(path, file, 0o666))
	loaded, err := thole.Load(path)
	require.NoError(t, err)
	for _, result := range run(t, loaded) {
		got, err := tensor.Data[float32](result)
		require.NoError(t, err)
		require.Equal(t, elements[1:], got)
	}
}

func TestASmallFileCannotStandForManyWeights(t *testing.T) {
	const count = 1 << 18
	parts := [][]byte{outputs("w0")}
	for i := range 17 {
		place := nested(13, text(1, "location"), text(2, strings.Repeat("./", i)+"data"))
		parts = append(parts, initializer("w"+strconv.Itoa(i), f32, []int{count}, varints(14, 1), place))
	}
	files := folder(model(13, parts...))
	files["data"] = &fstest.MapFile{Data: make([]byte, 4*count)}
	_, err := thole.LoadFS(files, ".")
	require.ErrorIs(t, err, thole.ErrLimit)
}
