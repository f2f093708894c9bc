package batch

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/tholepin/thole/internal/pipeline/modeldir"
)

// Settings holds all that affects the records, under names that a user knows, such as "--det".
// Values are compared as JSON. Zero values are left out, so a release can add a setting whose zero
// value is the old behaviour, and still resume older outputs.
type Settings map[string]any

// File is a setting that stands for the content of the file at this path.
type File string

// Model is a setting that stands for the content of the model at this path: its [modeldir.Files].
// Other files in the folder, and the folder's place, do not count.
type Model string

// recorded is settings with their files found.
type recorded map[string]setting

type setting struct {
	value any
	files []string // of a File or a Model
}

func (s Settings) record() (recorded, error) {
	all := recorded{}
	for name, value := range s {
		if value == nil || reflect.ValueOf(value).IsZero() {
			continue
		}
		var files []string
		var err error
		switch value := value.(type) {
		case File:
			files = []string{string(value)}
		case Model:
			files, err = modeldir.Files(string(value))
		}
		if err != nil {
			return nil, fmt.Errorf("recording %s: %w", name, err)
		}
		all[name] = setting{value, files}
	}
	return all, nil
}

func (r recorded) files() (paths []string) {
	for _, s := range r {
		paths = append(paths, s.files...)
	}
	return paths
}

// encode returns the JSON of each setting.
func (r recorded) encode() (map[string]json.RawMessage, error) {
	encoded := map[string]json.RawMessage{}
	for name, s := range r {
		var err error
		if s.files != nil {
			encoded[name], err = digest(s.files)
		} else {
			encoded[name], err = json.Marshal(s.value)
		}
		if err != nil {
			return nil, fmt.Errorf("recording %s: %w", name, err)
		}
	}
	return encoded, nil
}

// uncovered reports whether saved is how the first release recorded this model, and returns the files
// that it left out: those that only the config names.
func (s setting) uncovered(saved json.RawMessage) (paths []string, ok bool) {
	model, ok := s.value.(Model)
	if !ok {
		return nil, false
	}
	usual, err := modeldir.UsualFiles(string(model))
	if err != nil {
		return nil, false
	}
	former, err := digest(usual)
	paths = slices.DeleteFunc(slices.Clone(s.files), func(path string) bool { return slices.Contains(usual, path) })
	return paths, err == nil && settingText(former) == settingText(saved)
}

// digest hashes the files' contents, one after another.
func digest(paths []string) (json.RawMessage, error) {
	hash := sha256.New()
	for _, path := range paths {
		if isPipe(path) { // The command has drained it already.
			return nil, fmt.Errorf("%s is not a regular file, so a resumed run could not check it", path)
		}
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
	return fmt.Appendf(nil, `"sha256:%x"`, hash.Sum(nil)), nil
}
