package batch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
)

// Settings holds all that affects the records, under names that a user knows, such as "--det".
// Values are compared as JSON. Zero values are left out, so a release can add a setting whose zero
// value is the old behaviour, and still resume older outputs.
type Settings map[string]any

// encode returns the JSON of each setting.
func (s Settings) encode() (map[string]json.RawMessage, error) {
	encoded := map[string]json.RawMessage{}
	for name, value := range s {
		if value == nil || reflect.ValueOf(value).IsZero() {
			continue
		}
		text, err := json.Marshal(value)
		if cause, ok := errors.AsType[*json.MarshalerError](err); ok {
			err = cause.Err
		}
		if err != nil {
			return nil, fmt.Errorf("recording %s: %w", name, err)
		}
		encoded[name] = text
	}
	return encoded, nil
}

// File is a setting that stands for the content of the file at this path.
type File string

func (f File) MarshalText() ([]byte, error) {
	if isPipe(string(f)) { // The command has drained it already.
		return nil, fmt.Errorf("%s is not a regular file, so a resumed run could not check it", f)
	}
	return digest(string(f))
}

// Model is a setting that stands for the content of the model at this path: its graph, its weights
// and its companions. Other files in the folder, and the folder's place, do not count.
type Model string

// companions are the files beside a model that the pipelines read. The list is part of the state's format.
var companions = []string{
	"inference.yml", "infer_cfg.yml", "deploy.yaml", "inference.yaml", "infer_cfg.yaml", "deploy.yml",
	"dict.txt", "labels.txt", "label_list.txt",
}

func (m Model) MarshalText() ([]byte, error) {
	folder, graph := string(m), "."
	if !isFolder(folder) {
		folder, graph = filepath.Dir(folder), filepath.Base(folder)
	}
	files := watchedFS{os.DirFS(folder).(fs.StatFS), map[string]bool{}}
	// The command has loaded the model already, within the user's limits.
	widest := limit.Limits{Memory: math.MaxInt64, GraphBytes: math.MaxInt64, Operators: math.MaxInt, Nesting: math.MaxInt}
	if _, err := format.FromFS(files, graph).Within(widest.Resolved()).Read(); err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range append(slices.Sorted(maps.Keys(files.opened)), companions...) {
		if info, err := files.Stat(name); err == nil && info.Mode().IsRegular() {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return digest(paths...)
}

// watchedFS notes the names that are opened.
type watchedFS struct {
	fs.StatFS
	opened map[string]bool
}

func (w watchedFS) Open(name string) (fs.File, error) {
	w.opened[name] = true
	return w.StatFS.Open(name)
}

// digest hashes the files' contents, one after another.
func digest(paths ...string) ([]byte, error) {
	hash := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(hash, file)
		_ = file.Close()
		if err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, "sha256:%x", hash.Sum(nil)), nil
}
