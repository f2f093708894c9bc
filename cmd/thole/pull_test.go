package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

const digitsName = "hf:acme/digits"

func serveDigits(t *testing.T) (*hubtest.Server, hubtest.Files) {
	server, files := hubtest.Start(t), hubtest.Folder(t, digitsModel)
	server.Commit("acme/digits", "main", files)
	return server, files
}

func TestCommandsTakeANameAndThenWorkOffline(t *testing.T) {
	for _, args := range [][]string{{"inspect"}, {"run", "-i", digitsInput}, {"bench", "--runs", "1"}} {
		server, _ := serveDigits(t)
		local := succeed(t, append(args, digitsModel)...)
		assert.Empty(t, server.Requests(), "a folder")
		if named := succeed(t, append(args, digitsName)...); args[0] != "bench" {
			assert.Equal(t, local, named)
		}
		assert.NotEmpty(t, server.Requests())
		succeed(t, append(args, digitsName)...)
		assert.Empty(t, server.Requests(), "a cached model")
		fail(t, exitUsage, "want hf:OWNER/NAME", append(args, "hf:digits")...)
		fail(t, exitFailure, "404", append(args, "hf:acme/absent")...)
	}
}

func TestPullUpdates(t *testing.T) {
	server, files := serveDigits(t)
	pull := func() hubtest.Files { return hubtest.Folder(t, strings.TrimSpace(succeed(t, "pull", digitsName))) }
	assert.Equal(t, files, pull())
	files["labels.txt"] = "new"
	server.Commit("acme/digits", "main", files)
	assert.Equal(t, files, pull())
	fail(t, exitUsage, "want hf:OWNER/NAME", "pull", "acme/digits")

	server.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	got := invokeIn(t.Context(), "pull", digitsName)
	assert.Zero(t, got.status)
	assert.Contains(t, got.stderr, "may not be the newest")
	t.Setenv("HF_HUB_OFFLINE", "1")
	assert.Equal(t, files, pull())
	fail(t, exitFailure, "unset HF_HUB_OFFLINE", "pull", "hf:acme/other")
}

func TestPullIntoAFolderDestroysNothing(t *testing.T) {
	server, files := serveDigits(t)
	folder := filepath.Join(t.TempDir(), "new", "手写 digits")
	assert.Equal(t, folder+"\n", succeed(t, "pull", digitsName, "-o", folder))
	require.NoError(t, os.RemoveAll(server.Cache))
	assert.Equal(t, files, hubtest.Folder(t, folder))

	graph := filepath.Join(folder, "inference.json")
	files["notes.txt"] = "mine"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "notes.txt"), []byte("mine"), 0o666))
	require.NoError(t, os.Remove(graph))
	succeed(t, "pull", digitsName, "-o", folder)
	assert.Equal(t, files, hubtest.Folder(t, folder))

	delete(files, "inference.json")
	files["inference.pdiparams"] = "my own weights"
	require.NoError(t, os.Remove(graph))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "inference.pdiparams"), []byte("my own weights"), 0o666))
	fail(t, exitFailure, "inference.pdiparams exists", "pull", digitsName, "-o", folder)
	fail(t, exitFailure, "notes.txt", "pull", digitsName, "-o", filepath.Join(folder, "notes.txt"))
	assert.Equal(t, files, hubtest.Folder(t, folder))
}

func TestCommandsTakeANameWithAPath(t *testing.T) {
	server, files := hubtest.Start(t), hubtest.Files{}
	for folder, local := range map[string]string{"digits/": digitsModel, "onnx/": "../../hub/testdata/external"} {
		for name, content := range hubtest.Folder(t, local) {
			files[folder+name] = content
		}
	}
	server.Commit("acme/zoo", "v1", files)
	const name = "hf:acme/zoo/onnx/model.onnx@v1"
	input := "x=" + saved(t, []float32{0, 10}, 2)
	for _, args := range [][]string{{"inspect"}, {"run", "-i", input}} {
		assert.Equal(t, succeed(t, append(args, "../../hub/testdata/external")...), succeed(t, append(args, name)...))
	}
	succeed(t, "bench", name, "--runs", "1")
	folder := t.TempDir()
	succeed(t, "pull", name, "-o", folder)
	assert.Equal(t, hubtest.Folder(t, "../../hub/testdata/external"), hubtest.Folder(t, folder))

	classified := invokeIn(t.Context(), "classify", "hf:acme/zoo/digits@v1", example+"/pictures/7.png", "--json")
	assert.Contains(t, classified.stdout, `"labels":[{"class":7,`, classified.stderr)
	fail(t, exitFailure, `name one, as in "hf:acme/zoo/digits@v1"`, "inspect", "hf:acme/zoo@v1")
}
