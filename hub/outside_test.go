package hub

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

// The facts in this file are those of huggingface_hub 2.8.

func TestTheHubsURIsAreNames(t *testing.T) {
	for uri, same := range map[string]string{
		"hf://acme/det":                     "hf:acme/det",
		"hf://models/acme/det/":             "hf:acme/det",
		"hf://acme/det@v1/onnx/model.onnx":  "hf:acme/det/onnx/model.onnx@v1",
		"hf://acme/det@refs/pr/3/onnx":      "hf:acme/det/onnx@refs/pr/3",
		"hf://acme/det@feature%2Fx":         "hf:acme/det@feature/x",
		"hf://acme/det/onnx/model.onnx@old": "hf:acme/det/onnx/model.onnx@old",
	} {
		got, err := parseName(uri)
		require.NoError(t, err, uri)
		want, _ := parseName(same)
		want.text = uri
		assert.Equal(t, want, got)
	}
}

func TestRateLimitHeader(t *testing.T) {
	for header, pause := range map[string]time.Duration{
		`"api";r=0;t=55`: 56 * time.Second, `"pages";r=9;t=1, "api" ; r = 0 ; t = 0`: time.Second, `"api";r=10;t=55`: 0, "": 0,
	} {
		assert.Equal(t, pause, limitReset(&http.Response{Header: http.Header{"Ratelimit": {header}}}), header)
	}
	server, _ := start(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("RateLimit", `"api";r=0;t=239`)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	assert.ErrorContains(t, refused(t, server, model), "try again later (in 4m0s)")
	assert.Len(t, server.Requests(), 1)
}

func TestTheSavedTokenIsFound(t *testing.T) {
	hubtest.Start(t)
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "HF_HOME": "", "XDG_CACHE_HOME": ""} {
		t.Setenv(name, value)
	}
	for _, name := range []string{".cache/huggingface/token", "xdg/huggingface/token", "hf/token", "named"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(name+"\r\n"), 0o600))
	}
	for _, step := range [][3]string{ // Each overrides those before it.
		{"HF_TOKEN", "", ".cache/huggingface/token"},
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/token"},
		{"HF_HOME", "~/hf", "hf/token"},
		{"HF_TOKEN_PATH", "$HOME/named", "named"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""},
		{"HUGGING_FACE_HUB_TOKEN", "older", "older"},
		{"HF_TOKEN", "newer", "newer"},
	} {
		t.Setenv(step[0], step[1])
		token, _ := findToken("")
		assert.Equal(t, step[2], token)
	}
}

func TestASavedTokenOpensPrivateModelsAndClosesNoPublicOne(t *testing.T) {
	for _, accepted := range []string{"Bearer hf_saved", ""} {
		server, _ := start(t)
		require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("hf_saved"), 0o600))
		server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
			if sent := r.Header.Get("Authorization"); "http://"+r.Host == server.Storage {
				assert.Empty(t, sent)
			} else if sent != accepted {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			usual.ServeHTTP(w, r)
		})
		assert.Equal(t, content, pulled(t, model, Options{}))
	}
}

func TestARedirectsLengthIsNotTheFiles(t *testing.T) {
	server, commit := start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if r.URL.RawQuery = ""; r.Method != http.MethodHead || filepath.Ext(r.URL.Path) != ".pdiparams" {
			usual.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		usual.ServeHTTP(answer, r)
		w.Header().Set(linkedHash, answer.Header().Get(linkedHash))
		w.Header().Set("Content-Length", "77")
		http.Redirect(w, r, server.Storage+"/storage/"+commit+"/inference.pdiparams", http.StatusFound)
	})
	assert.Equal(t, content, pulled(t, model, Options{}))
}

func TestRefreshRefusesAGraphWithoutWeights(t *testing.T) {
	server, whole := hubtest.Start(t), hubtest.Folder(t, "../examples/digits/model")
	bare := hubtest.Files{"inference.json": whole["inference.json"]}
	server.Commit("acme/det", "main", whole)
	assert.Equal(t, whole, pulled(t, model, Options{Refresh: true}))
	server.Commit("acme/det", "main", bare)
	_, err := Pull(t.Context(), model, Options{Refresh: true})
	assert.ErrorIs(t, err, ErrNotFound)
	assert.ErrorContains(t, err, "without its weights: inference.pdiparams")
	assert.Equal(t, whole, pulled(t, model, Options{}), "the copy that works stays")

	server.Commit("acme/bare", "main", bare)
	assert.Equal(t, bare, pulled(t, "hf:acme/bare", Options{}), "it can be inspected")
	_, err = Pull(t.Context(), "hf:acme/bare", Options{Refresh: true, Offline: true})
	assert.ErrorIs(t, err, ErrNotFound)

	server.Commit("acme/constant", "main", hubtest.Folder(t, "../ocr/testdata/det"))
	assert.NotEmpty(t, pulled(t, "hf:acme/constant", Options{Refresh: true}), "it has no parameters")
}
