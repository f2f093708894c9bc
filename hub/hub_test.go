package hub

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
	"github.com/tholepin/thole/internal/testing/testenv"
)

const model = "hf:acme/det"

var content = hubtest.Files{
	"inference.json":      `{"base_code": {}}`,
	"inference.pdiparams": strings.Repeat("0123456789abcdefg", 10_000),
	"inference.yml":       "Global: {}\n",
	"空 #1?%.txt":          "",
}

// childVariable makes the test binary a process that pulls the model.
const childVariable = "THOLE_TEST_PULL"

func TestMain(m *testing.M) {
	if name := os.Getenv(childVariable); name != "" {
		if _, err := Pull(context.Background(), name, Options{}); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	firstPause = time.Millisecond
	m.Run()
}

// child returns a process that pulls the model, started through the given words.
func child(t *testing.T, through ...string) *exec.Cmd {
	words := append(through, testenv.Self(t))
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Env = append(os.Environ(), childVariable+"="+model)
	return command
}

func start(t *testing.T) (server *hubtest.Server, commit string) {
	server = hubtest.Start(t)
	return server, server.Commit("acme/det", "main", content)
}

// pulled returns the files that Pull gives.
func pulled(t *testing.T, name string, options Options) hubtest.Files {
	t.Helper()
	dir, err := Pull(t.Context(), name, options)
	require.NoError(t, err)
	return hubtest.Folder(t, dir)
}

// refused returns the error of Pull, and checks that it has left nothing of the model.
func refused(t *testing.T, server *hubtest.Server, name string) error {
	t.Helper()
	_, err := Pull(t.Context(), name, Options{})
	require.Error(t, err)
	assertNothingIn(t, server.Cache)
	return err
}

func assertNothingIn(t *testing.T, cache string) {
	t.Helper()
	assert.Subset(t, []string{"hub/v1/acme--det/lock"}, slices.Collect(maps.Keys(hubtest.Folder(t, cache))))
}

func isWeights(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/storage/") }

// onWeights has answer stand in for the storage.
func onWeights(server *hubtest.Server, answer hubtest.Interceptor) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if isWeights(r) {
			answer(w, r, usual)
		} else {
			usual.ServeHTTP(w, r)
		}
	})
}

// stallWeights sends half of the weights and then nothing. The channel tells when it has.
func stallWeights(server *hubtest.Server) <-chan struct{} {
	stalled := make(chan struct{}, 100)
	onWeights(server, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		fmt.Fprint(w, content["inference.pdiparams"][:85_000])
		_ = http.NewResponseController(w).Flush()
		stalled <- struct{}{}
		<-r.Context().Done()
	})
	return stalled
}

func TestPullThenWorkWithoutTheNetwork(t *testing.T) {
	server, commit := start(t)
	var reports []Progress
	options := Options{Progress: func(p Progress) { reports = append(reports, p) }}
	assert.Equal(t, content, pulled(t, model, options))
	total := int64(len(strings.Join(slices.Collect(maps.Values(content)), "")))
	assert.Equal(t, Progress{model, "inference.json", 0, total}, reports[0])
	assert.Equal(t, total, reports[len(reports)-1].Done)
	assert.True(t, slices.IsSortedFunc(reports, func(a, b Progress) int { return int(a.Done - b.Done) }))

	server.Requests()
	reports = nil
	assert.Equal(t, content, pulled(t, model, options))
	assert.Equal(t, content, pulled(t, model+"@main", options))
	assert.Equal(t, content, pulled(t, model+"@"+commit, options))
	assert.Equal(t, content, pulled(t, model, Options{Offline: true, Refresh: true}))
	assert.Empty(t, server.Requests())
	assert.Empty(t, reports)
}

// Every later release must pass this test as it stands.
func TestVersion1OfTheCache(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	hubtest.Start(t)
	cache := t.TempDir()
	require.NoError(t, os.CopyFS(cache, fstest.MapFS{
		"hub/v1/Acme--det/commits/" + commit + "/inference.json": {Data: []byte("{}")},
		"hub/v1/Acme--det/revisions/refs%2f%56.1.json": {Data: []byte(`{"commit":"` + commit +
			`","files":[{"name":"inference.json","size":2,"hash":"9e26dfeeb6e641a33dae4961196235bdb965b21b"}],"later":1}`)},
	}))
	assert.Equal(t, hubtest.Files{"inference.json": "{}"}, pulled(t, "hf:Acme/det@refs/V.1", Options{CacheDir: cache, Offline: true}))
}

func TestHashesAreGitsAndSHA256(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "f"), []byte("hello\n"), 0o666))
	// From git hash-object and sha256sum.
	assert.True(t, file{Name: "f", Size: 6, Hash: "ce013625030ba8dba906f756967f9e9ca394464a"}.isIntact(dir))
	assert.True(t, file{Name: "f", Size: 6, Hash: "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"}.isIntact(dir))
}

func TestDefaultCacheFolder(t *testing.T) {
	start(t)
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, "")
	}
	t.Setenv("THOLE_CACHE", "")
	_, err := Pull(t.Context(), model, Options{})
	assert.ErrorContains(t, err, "set THOLE_CACHE")

	t.Setenv("HOME", t.TempDir())
	t.Setenv("LocalAppData", t.TempDir())
	user, err := os.UserCacheDir()
	require.NoError(t, err)
	dir, err := Pull(t.Context(), model, Options{})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(user, "thole", "hub", "v1", "acme--det", "commits"), filepath.Dir(dir))
}

func TestOfflineAndNotCached(t *testing.T) {
	server, _ := start(t)
	for _, value := range []string{"1", "TRUE", "yes", "On"} {
		t.Setenv("HF_HUB_OFFLINE", value)
		err := refused(t, server, model)
		assert.ErrorIs(t, err, ErrOffline)
		assert.ErrorContains(t, err, `"thole pull hf:acme/det"`)
	}
	assert.Empty(t, server.Requests())

	t.Setenv("HF_HUB_OFFLINE", "0")
	server.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	err := refused(t, server, model)
	assert.ErrorIs(t, err, ErrOffline)
	assert.ErrorContains(t, err, `"thole pull hf:acme/det"`)
}

func TestOnlyRefreshUpdates(t *testing.T) {
	server, first := start(t)
	pulled(t, model, Options{})
	newer := hubtest.Files{"inference.json": "{}", "inference.pdiparams": "newer"}
	server.Commit("acme/det", "main", newer)
	assert.Equal(t, content, pulled(t, model, Options{}))

	onWeights(server, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	_, err := Pull(t.Context(), model, Options{Refresh: true})
	require.Error(t, err)
	assert.Equal(t, content, pulled(t, model, Options{}), "a failed update loses nothing")

	server.Intercept(nil)
	assert.Equal(t, newer, pulled(t, model, Options{Refresh: true}))
	assert.Equal(t, newer, pulled(t, model, Options{Offline: true}))
	assert.Equal(t, content, pulled(t, model+"@"+first, Options{Offline: true}))
	server.Requests()
	pulled(t, model, Options{Refresh: true})
	assert.Len(t, server.Requests(), 1, "only the listing")
}

func TestBranchThatMovesDuringADownload(t *testing.T) {
	server, _ := start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(w, r)
		server.Commit("acme/det", "main", hubtest.Files{})
	})
	assert.Equal(t, content, pulled(t, model, Options{}))
}

func TestRevisionsAreKeptApart(t *testing.T) {
	server := hubtest.Start(t)
	revisions := []string{"v1", "V1", "refs/pr/1", "refs%2fpr%2f1", "版本 #1?"}
	for _, revision := range revisions {
		server.Commit("acme/det", revision, hubtest.Files{"inference.json": revision})
		pulled(t, model+"@"+revision, Options{})
	}
	for _, revision := range revisions {
		assert.Equal(t, revision, pulled(t, model+"@"+revision, Options{Offline: true})["inference.json"])
	}
}

func TestDamageToTheCacheIsMended(t *testing.T) {
	start(t)
	dir, err := Pull(t.Context(), model, Options{})
	require.NoError(t, err)
	weights := filepath.Join(dir, "inference.pdiparams")
	for _, damage := range []func() error{
		func() error { return os.Remove(weights) },
		func() error { return os.Truncate(weights, 5) },
		func() error { return os.RemoveAll(dir) },
		func() error { return os.Truncate(filepath.Join(dir, "..", "..", "revisions", "main.json"), 5) },
	} {
		require.NoError(t, damage())
		_, err := Pull(t.Context(), model, Options{Offline: true})
		assert.ErrorIs(t, err, ErrOffline)
		assert.Equal(t, content, pulled(t, model, Options{}))
	}
	require.NoError(t, os.WriteFile(weights, []byte(strings.ToUpper(content["inference.pdiparams"])), 0o666))
	assert.Equal(t, content, pulled(t, model, Options{Refresh: true}))
}

func TestManyAtOnceDownloadOnce(t *testing.T) {
	server, _ := start(t)
	var group sync.WaitGroup
	for _, process := range []*exec.Cmd{child(t), child(t)} {
		group.Go(func() { assert.NoError(t, process.Run()) })
	}
	for range 4 {
		group.Go(func() {
			_, err := Pull(t.Context(), model, Options{})
			assert.NoError(t, err)
		})
	}
	group.Wait()
	assert.Len(t, slices.DeleteFunc(server.Requests(), func(r *http.Request) bool { return !isWeights(r) }), 1)
	assert.Equal(t, content, pulled(t, model, Options{Offline: true}))
}

func TestKilledDownload(t *testing.T) {
	server, commit := start(t)
	stalled, process := stallWeights(server), child(t)
	require.NoError(t, process.Start())
	<-stalled
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := Pull(ctx, model, Options{})
	assert.ErrorIs(t, err, context.DeadlineExceeded, "the wait for another's download can be ended")
	require.NoError(t, process.Process.Kill())
	require.Error(t, process.Wait())

	repository := filepath.Join(server.Cache, "hub", "v1", "acme--det")
	assert.NoDirExists(t, filepath.Join(repository, "commits", commit))
	_, err = Pull(t.Context(), model, Options{Offline: true})
	assert.ErrorIs(t, err, ErrOffline)
	server.Intercept(nil)
	assert.Equal(t, content, pulled(t, model, Options{}))
	assert.NoDirExists(t, filepath.Join(repository, "partial"))
}

func TestCancelledDownload(t *testing.T) {
	server, _ := start(t)
	stallWeights(server)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Pull(ctx, model, Options{Progress: func(p Progress) {
		if p.Done > 1000 {
			cancel()
		}
	}})
	assert.ErrorIs(t, err, context.Canceled)
	assertNothingIn(t, server.Cache)
}

func TestDiskThatTakesNoMore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no limit on the size of files")
	}
	server, _ := start(t)
	message, err := child(t, "sh", "-c", `ulimit -f 20 && exec "$0"`).Output()
	require.Error(t, err)
	assert.Contains(t, string(message), "inference.pdiparams: file too large")
	assertNothingIn(t, server.Cache)
}

func TestCacheThatCannotBeWritten(t *testing.T) {
	start(t)
	_, err := Pull(t.Context(), model, Options{CacheDir: "hub_test.go"})
	assert.ErrorContains(t, err, "set THOLE_CACHE")
	assert.ErrorAs(t, err, new(*fs.PathError))
}
