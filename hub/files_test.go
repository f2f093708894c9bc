package hub

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

func TestBadNames(t *testing.T) {
	server := hubtest.Start(t)
	for _, name := range []string{
		"", "acme/det", "hf:", "hf:det", "hf:acme/", "hf:/det", "hf://acme/det", "hf:acme/det/x", "hf:../det", "hf:acme/..",
		`hf:acme/a\b`, "hf:a--b/det", "hf:acme/det?x", "hf:acme/det\n", "hf:acme/det@", "hf:acme/det@.", "hf:acme/det@..",
		"hf:acme/det@../../x", "hf:acme/det@/x", `hf:acme/det@..\x`, "hf:acme/det@a\x00",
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
	files, err := modelFiles([]file{{Name: "inference.json"}, {Name: "corpus.txt", Size: 1 << 30}})
	assert.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestRepositoryWithoutAModel(t *testing.T) {
	for message, files := range map[string]hubtest.Files{
		"holds no Paddle graph":       named("config.json", "model.safetensors", "vocab.txt"),
		`such as "det/model.pdmodel"`: named("det/model.pdmodel", "det/model.pdiparams"),
	} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", files)
		err := refused(t, server, model)
		assert.ErrorIs(t, err, ErrNotFound)
		assert.ErrorContains(t, err, message)
		assert.Len(t, server.Requests(), 1)
	}
}

func TestListedNamesStayInTheirFolder(t *testing.T) {
	for _, name := range []string{"a/../../../x", "/x", `a\..\..\x`, "C:x", "a//x", "x\x1b", ""} {
		server := hubtest.Start(t)
		server.Commit("acme/det", "main", named("__model__", name))
		assert.ErrorContains(t, refused(t, server, model), "unsafe name", name)
	}
}
