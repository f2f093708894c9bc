// Package hubtest serves models to tests in the way that huggingface.co does.
package hubtest

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Files maps slash-separated names to contents.
type Files map[string]string

// Folder reads every file below dir.
func Folder(t testing.TB, dir string) Files {
	t.Helper()
	files, fsys := Files{}, os.DirFS(dir)
	require.NoError(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(fsys, name)
		files[name] = string(content)
		return err
	}))
	return files
}

// Server is a hub. It keeps .pdiparams and .onnx files in LFS, and redirects to Storage for them.
type Server struct {
	URL, Storage string
	// Cache is the test's cache folder.
	Cache string

	mu        sync.Mutex
	revisions map[string]string // from "repository@revision" to a commit
	commits   map[string]Files
	requests  []*http.Request
	intercept Interceptor
}

// Interceptor answers in place of the hub or its storage, and may call on the usual handler.
type Interceptor func(w http.ResponseWriter, r *http.Request, usual http.Handler)

// Start starts an empty hub, and points the environment at it and at an empty cache.
func Start(t testing.TB) *Server {
	s := &Server{Cache: t.TempDir(), revisions: map[string]string{}, commits: map[string]Files{}}
	routes, files, stored := http.NewServeMux(), http.NewServeMux(), http.NewServeMux()
	routes.HandleFunc("GET /api/models/{owner}/{name}/revision/{revision}", s.list)
	routes.Handle("/", files)
	files.HandleFunc("GET /{owner}/{name}/resolve/{revision}/{file...}", s.resolve)
	stored.HandleFunc("GET /storage/{commit}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		content := s.commits[r.PathValue("commit")][r.PathValue("file")]
		s.mu.Unlock()
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	})
	s.URL, s.Storage = s.listen(t, routes), s.listen(t, stored)
	for name, value := range map[string]string{
		"HF_ENDPOINT": s.URL, "THOLE_CACHE": s.Cache, "HF_TOKEN": "", "HF_HUB_OFFLINE": "", "HF_HUB_DOWNLOAD_TIMEOUT": "",
		"HF_HOME": t.TempDir(), "HF_TOKEN_PATH": "", "HUGGING_FACE_HUB_TOKEN": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	return s
}

func (s *Server) listen(t testing.TB, usual http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		intercept := s.intercept
		s.mu.Unlock()
		if intercept != nil {
			intercept(w, r, usual)
		} else {
			usual.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Commit makes files the content of a repository's branch, and returns the commit.
func (s *Server) Commit(repository, branch string, files Files) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	commit := fmt.Sprintf("%x", sha1.Sum([]byte(strconv.Itoa(len(s.commits)))))
	s.commits[commit] = maps.Clone(files)
	s.revisions[repository+"@"+branch], s.revisions[repository+"@"+commit] = commit, commit
	return commit
}

// Intercept hands later requests to f, or to nobody if f is nil.
func (s *Server) Intercept(f Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Requests returns those since the last call.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func (s *Server) find(r *http.Request) (commit string, files Files) {
	s.mu.Lock()
	defer s.mu.Unlock()
	commit = s.revisions[r.PathValue("owner")+"/"+r.PathValue("name")+"@"+r.PathValue("revision")]
	return commit, s.commits[commit]
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	commit, files := s.find(r)
	if commit == "" {
		http.NotFound(w, r)
		return
	}
	var siblings []map[string]any
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, sibling := files[name], map[string]any{"rfilename": name}
		if r.FormValue("blobs") == "true" {
			sibling["size"], sibling["blobId"] = len(content), blobID(content)
			if inLFS(name) {
				sibling["blobId"], sibling["lfs"] = blobID("a pointer"), map[string]any{"size": len(content), "sha256": lfsID(content)}
			}
		}
		siblings = append(siblings, sibling)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"sha": commit, "siblings": siblings})
}

func (s *Server) resolve(w http.ResponseWriter, r *http.Request) {
	commit, files := s.find(r)
	name := r.PathValue("file")
	switch content, found := files[name]; {
	case !found:
		http.NotFound(w, r)
	case inLFS(name):
		w.Header().Set("X-Linked-Etag", strconv.Quote(lfsID(content)))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, s.Storage+"/storage/"+commit+"/"+name+"?signature=secret", http.StatusFound)
	default:
		w.Header().Set("ETag", strconv.Quote(blobID(content)))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func inLFS(name string) bool {
	return strings.HasSuffix(name, ".pdiparams") || strings.HasSuffix(name, ".onnx")
}

func blobID(content string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

func lfsID(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
