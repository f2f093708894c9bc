package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

const (
	stateSuffix = ".state"
	// formatVersion covers the state, the records and the rules by which they are resumed.
	formatVersion = 1
)

// state says what an output was made with. It is written before the first record, and never changes,
// except that one of the first release is brought up to date when it is resumed.
type state struct {
	Version  int                        `json:"version"`
	Settings map[string]json.RawMessage `json:"settings"`
	// Tag marks the temporary files of the output's runs. The first release wrote none.
	Tag string `json:"tag,omitempty"`
	// Folder is the working folder of the first run, from which its relative paths start.
	Folder string `json:"folder,omitempty"`
}

func statePath(output string) string { return atomicfile.Target(output + stateSuffix) }

// save gives the file the permissions of old, which may be nil.
func (s state) save(output string, old fs.FileInfo) error {
	return replace(statePath(output), old, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(s)
	})
}

// Began reports whether an output has a state to resume, with these among its settings.
func Began(output string, some Settings) bool {
	saved, err := readState(atomicfile.Target(output))
	if err != nil {
		return false
	}
	settings, err := some.record()
	if err != nil {
		return false
	}
	encoded, err := settings.encode()
	if err != nil {
		return false
	}
	maps.DeleteFunc(saved.Settings, func(name string, _ json.RawMessage) bool { return encoded[name] == nil })
	_, err = saved.check(settings, encoded)
	return err == nil
}

func readState(output string) (saved state, err error) {
	path := output + stateSuffix
	text, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	err = json.Unmarshal(text, &saved) // It reads the version even if a later format has other types.
	switch {
	case saved.Version > formatVersion:
		return saved, fmt.Errorf("it has format version %d, and this release of Thole knows only up to %d", saved.Version, formatVersion)
	case err != nil || saved.Version < 1:
		return saved, &fs.PathError{Op: "read", Path: path, Err: errors.New("damaged, or not a state file")}
	}
	return saved, nil
}

// check returns why the output cannot be continued with these settings, or else the files of
// theirs that the state is too old to know of.
func (s state) check(settings recorded, encoded map[string]json.RawMessage) (unchecked []string, err error) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(encoded)), maps.Keys(s.Settings))
	slices.Sort(names)
	var changes []string
	for _, name := range slices.Compact(names) {
		was, is := settingText(s.Settings[name]), settingText(encoded[name])
		if was == is {
			continue
		}
		if s.Tag == "" {
			if paths, ok := settings[name].uncovered(s.Settings[name]); ok {
				unchecked = append(unchecked, paths...)
				continue
			}
		}
		changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, was, is))
	}
	if changes != nil {
		return nil, fmt.Errorf("it was made with other models or settings: %s", strings.Join(changes, "; "))
	}
	return unchecked, nil
}

func settingText(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Compact(&text, value) != nil {
		return "unset"
	}
	return text.String()
}
