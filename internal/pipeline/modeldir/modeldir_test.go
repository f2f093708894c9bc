package modeldir

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/internal/testing/hubtest"
)

const digits = "../../../examples/digits/model"

// folder holds texts by name. A text that is the name of one of the digits model's files stands for it.
func folder(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "模型 a")
	require.NoError(t, os.Mkdir(dir, 0o777))
	for name, text := range files {
		data, err := os.ReadFile(filepath.Join(digits, text))
		if err != nil {
			data = []byte(text)
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o666))
	}
	return dir
}

func open(t *testing.T, source Source) *Dir {
	t.Helper()
	d, err := Open(t.Context(), source, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestEveryKindOfSource(t *testing.T) {
	hubtest.Start(t).Commit("owner/digits", "main", hubtest.Folder(t, digits))
	lent := open(t, Source{Path: digits}).Model
	for _, source := range []Source{
		{Path: digits + "/"},
		{Path: digits + "/inference.json"},
		{FS: os.DirFS(digits)},
		{FS: os.DirFS(digits), Path: "inference.json"},
		{FS: os.DirFS(digits + "/.."), Path: "./model/"},
		{Path: "hf:owner/digits"},
		{Path: folder(t, map[string]string{"inference.yml": "inference.yml"}), Model: lent},
	} {
		d := open(t, source)
		assert.Equal(t, "x", d.Model.Inputs()[0].Name)
		assert.Equal(t, recipe.Classification, d.Recipe.Task, source)
		assert.Equal(t, "inference.yml", filepath.Base(d.Config))
	}
	assert.Equal(t, new(recipe.Recipe), open(t, Source{Model: lent}).Recipe)
}

func TestConfigNamesTheFiles(t *testing.T) {
	dir := folder(t, map[string]string{
		"deploy.yaml": "Deploy: {model: b.json, params: weights.bin}", "labels.txt": "a", "notes.txt": "",
		"a.json": "inference.json", "b.json": "inference.json", "weights.bin": "inference.pdiparams",
	})
	open(t, Source{Path: dir})
	paths, err := Files(dir)
	require.NoError(t, err)
	for i, path := range paths {
		paths[i], _ = filepath.Rel(dir, path)
	}
	assert.Equal(t, []string{"b.json", "weights.bin", "deploy.yaml", "labels.txt"}, paths)

	open(t, Source{Path: folder(t, map[string]string{
		"deploy.yaml": "Deploy: {model: model.pdmodel, params: model.pdiparams}",
		"model.json":  "inference.json", "model.pdiparams": "inference.pdiparams",
	})})
}

func TestErrorsNameTheFile(t *testing.T) {
	for blamed, files := range map[string]map[string]string{
		"infer_cfg.yml": {"infer_cfg.yml": "Preprocess: [{type: WarpAffine}]"},
		"w":             {"deploy.yaml": "Deploy: {model: m.json, params: w}", "m.json": "inference.json", "w": "cut"},
		".":             {},
	} {
		dir := folder(t, files)
		_, err := Open(t.Context(), Source{Path: dir}, Options{})
		var fault *thole.FileError
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, filepath.Join(dir, blamed), fault.Path)
		assert.ErrorContains(t, err, fault.Path)
	}
	_, err := Open(t.Context(), Source{Path: "missing"}, Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Open(t.Context(), Source{}, Options{})
	assert.ErrorContains(t, err, "no model is given")
}

func TestNamesCannotLeaveTheFolder(t *testing.T) {
	outside, err := filepath.Abs(digits + "/../README.md")
	require.NoError(t, err)
	require.FileExists(t, outside)
	found, err := open(t, Source{Path: digits}).ReadFirst([]string{"../README.md", outside}, func(io.Reader) error { return nil })
	require.NoError(t, err)
	assert.Empty(t, found)
}
