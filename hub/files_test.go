package hub

import (
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/hubtest"
	"github.com/tholepin/thole/tensor"
)

func TestBadNames(t *testing.T) {
	server := hubtest.Start(t)
	for _, name := range []string{
		"", "acme/det", "hf:", "hf:det", "hf:acme/", "hf:/det", "hf://acme", "hf://datasets/acme/det", "hf:///acme/det", "hf://acme/det@a%2f..%2f..", "hf:../det", "hf:acme/..",
		`hf:acme/a\b`, "hf:a--b/det", "hf:acme/det?x", "hf:acme/det\n", "hf:acme/det@", "hf:acme/det@.", "hf:acme/det@..",
		"hf:acme/det@../../x", "hf:acme/det@/x", `hf:acme/det@..\x`, "hf:acme/det@a\x00",
		"hf:acme/det//", "hf:acme/det//x", "hf:acme/det/.", "hf:acme/det/../x", `hf:acme/det/a\b`, "hf:acme/det/x@",
	} {
		assert.ErrorIs(t, refused(t, server, name), ErrName, name)
	}
	assert.Empty(t, server.Requests())
	assert.True(t, IsName("hf:x"))
	assert.False(t, IsName("./hf:acme/det"))
}

func named(names ...string) hubtest.Files {
	files := hubtest.Files{}
	for _, name := range names {
		files[name] = name
	}
	return files
}

func TestOnlyTheModelIsFetched(t *testing.T) {
	const other = " .gitattributes README.md config.json demo.jpg model.safetensors model_state.pdparams onnx/model.onnx data/train.txt"
	for needed, unneeded := range map[string]string{
		"inference.json inference.pdiparams inference.yml":       "inference.pdiparams.info other.pdiparams LICENSE v2/inference.json",
		"model.pdmodel model.pdiparams infer_cfg.yml labels.txt": "params",
		"net.json net.pdiparams deploy.yaml":                     "model.json",
		"__model__ __params__":                                   "fc_0.w_0",
		"__model__ fc_0.w_0 conv1_weights scope/bias dict.txt":   "",
		"inference.json": "",
	} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", named(strings.Fields(needed+" "+unneeded+other)...))
		assert.ElementsMatch(t, strings.Fields(needed), slices.Collect(maps.Keys(pulled(t, model, Options{}))))
	}
	files, _, err := modelFiles(name{}, []file{{Name: "inference.json"}, {Name: "corpus.txt", Size: 1 << 30}})
	assert.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestNameThatIsNotOneModel(t *testing.T) {
	for _, test := range []struct{ path, files, message string }{
		{"", "config.json model.safetensors vocab.txt .hidden.onnx", "the repository holds no "},
		{"", "det/model.pdmodel rec/model.onnx", `in 2 folders: name one, as in "hf:acme/det/det"`},
		{"@v2", "onnx/encoder.onnx onnx/decoder.onnx", `("decoder.onnx, encoder.onnx"): name one, as in "hf:acme/det/onnx/FILE@v2"`},
		{"/onn", "onnx/model.onnx", `no file or folder "onn"`},
		{"/data", "model.onnx data/train.txt", "the folder holds no "},
		{"/vocab.txt", "model.onnx vocab.txt", "the file is no "},
	} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", named(strings.Fields(test.files)...))
		server.Commit("acme/det", "v2", named(strings.Fields(test.files)...))
		err := refused(t, server, model+test.path)
		assert.ErrorIs(t, err, ErrNotFound)
		assert.ErrorContains(t, err, test.message)
		assert.Len(t, server.Requests(), 1)
	}
}

// Each file's content is its path in the repository.
func TestWhatANameChooses(t *testing.T) {
	const variants = "vocab.txt config.json onnx/model.onnx onnx/model_int8.onnx onnx/model_q4.onnx onnx/model_q4.onnx_data"
	const pair = "labels.txt det/a.pdmodel det/a.pdiparams det/b.pdmodel det/b.pdiparams det/deploy.yaml rec/v1/net.onnx"
	for _, test := range []struct{ path, files, want string }{
		{"", "dict.txt lite/rec.nb", "dict.txt lite/rec.nb"},
		{"", "model.onnx model.nb", "model.onnx"},
		{"", "lite/model.nb onnx/model.onnx", "onnx/model.onnx"},
		{"", "inference.json inference.onnx inference.yml", "inference.onnx inference.yml"},
		{"", "inference.json inference.pdiparams inference.onnx", "inference.json inference.pdiparams"},
		{"", "net.onnx old/net.onnx", "net.onnx"},
		{"", "dict.txt onnx/model.onnx onnx/dict.txt", "onnx/model.onnx onnx/dict.txt"},
		{"", variants, "onnx/model.onnx vocab.txt"},
		{"/", variants, "onnx/model.onnx vocab.txt"},
		{"/onnx", variants, "onnx/model.onnx"},
		{"/onnx/@main", variants, "onnx/model.onnx"},
		{"/onnx/model_int8.onnx@main", variants, "onnx/model_int8.onnx"},
		{"/det", pair, "det/a.pdmodel det/a.pdiparams det/b.pdmodel det/b.pdiparams det/deploy.yaml"},
		{"/det/b.pdmodel", pair, "det/b.pdmodel det/b.pdiparams det/deploy.yaml"},
		{"/rec", pair, "rec/v1/net.onnx"},
		{"/a", "a/__model__ a/fc_0.w_0 b/fc_1.w_0 LICENSE", "a/__model__ a/fc_0.w_0"},
	} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", named(strings.Fields(test.files)...))
		want := hubtest.Files{}
		for source := range strings.FieldsSeq(test.want) {
			want[path.Base(source)] = source
		}
		assert.Equal(t, want, pulled(t, model+test.path, Options{}), "%s of %s", test.path, test.files)
	}
}

func TestPathsAreKeptApart(t *testing.T) {
	server := hubtest.Start(t)
	commit := server.Commit("acme/det", "main", named("model.onnx", "small.onnx", "v2/model.onnx", "V2/model.onnx"))
	check := func(revision string, options Options) {
		for suffix, source := range map[string]string{
			"": "model.onnx", "/small.onnx": "small.onnx", "/v2": "v2/model.onnx", "/V2": "V2/model.onnx",
		} {
			assert.Equal(t, hubtest.Files{path.Base(source): source}, pulled(t, model+suffix+revision, options))
		}
	}
	check("", Options{})
	check("", Options{Offline: true})
	check("@"+commit, Options{Offline: true})
	// From sha256sum. Every later release must find the path here.
	assert.DirExists(t, filepath.Join(server.Cache, "hub/v1/acme--det/paths/fb04dcb6970e4c3d/commits", commit))
}

func TestListedNamesStayInTheirFolder(t *testing.T) {
	for _, name := range []string{"a/../../../x", "/x", `a\..\..\x`, "C:x", "a//x", "x\x1b", ""} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", named("__model__", name))
		assert.ErrorContains(t, refused(t, server, model), "unsafe name", name)
	}
}

// scripts/hub_fixture.py made the model, which adds 7 from three files of external data.
func TestExternalData(t *testing.T) {
	server, want := hubtest.Start(t), hubtest.Folder(t, "testdata/external")
	files := named("two.bin", "onnx/other.bin", "onnx/model_q4.onnx", "onnx/model_q4.onnx_data")
	var total int64
	for name, content := range want {
		files["onnx/"+name] = content
		total += int64(len(content))
	}
	server.Commit("acme/det", "main", files)
	for _, name := range []string{model, model + "/onnx/model.onnx"} {
		var last Progress
		dir, err := Pull(t.Context(), name, Options{Progress: func(p Progress) { last = p }})
		require.NoError(t, err)
		assert.Equal(t, want, hubtest.Folder(t, dir))
		assert.Equal(t, []int64{total, total}, []int64{last.Done, last.Total})

		require.NoError(t, os.Remove(filepath.Join(dir, "weights", "four")))
		_, err = Pull(t.Context(), name, Options{Offline: true})
		require.ErrorIs(t, err, ErrOffline)
		assert.Equal(t, want, pulled(t, name, Options{}), "mended")

		loaded, err := thole.Load(dir)
		require.NoError(t, err)
		x, err := tensor.New([]float32{0, 10}, 2)
		require.NoError(t, err)
		outputs, err := loaded.Run(t.Context(), map[string]*tensor.Tensor{"x": x})
		require.NoError(t, err)
		y, err := tensor.Data[float32](outputs[0])
		require.NoError(t, err)
		assert.Equal(t, []float32{7, 17}, y)
		require.NoError(t, loaded.Close())
	}
}

func TestExternalDataThatFailsLeavesNoModel(t *testing.T) {
	server := hubtest.Start(t)
	server.Commit("acme/det", "main", hubtest.Folder(t, "testdata/external"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if path.Base(r.URL.Path) == "two.bin" {
			usual = http.NotFoundHandler()
		}
		usual.ServeHTTP(w, r)
	})
	assert.ErrorContains(t, refused(t, server, model), "two.bin")
}
