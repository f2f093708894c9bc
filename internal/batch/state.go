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
)

const (
	stateSuffix = ".state"
	// formatVersion covers the state, the records and the rules by which they are resumed.
	formatVersion = 1
)

// state says what an output was made with. It is written before the first record, and never changes.
type state struct {
	Version  int                        `json:"version"`
	Settings map[string]json.RawMessage `json:"settings"`
}

func (s state) save(output string) error {
	return replace(output+stateSuffix, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(s)
	})
}

// Began reports whether an output has a state to resume, with these among its settings.
func Began(output string, some Settings) bool {
	saved, err := readState(followLinks(output))
	if err != nil {
		return false
	}
	encoded, err := some.encode()
	for name, value := range encoded {
		if settingText(saved.Settings[name]) != settingText(value) {
			return false
		}
	}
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

// check returns why the output cannot be continued with these settings, or nil.
func (s state) check(output string) error {
	saved, err := readState(output)
	if err != nil {
		return err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Settings)), maps.Keys(saved.Settings))
	slices.Sort(names)
	var changes []string
	for _, name := range slices.Compact(names) {
		if was, is := settingText(saved.Settings[name]), settingText(s.Settings[name]); was != is {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, was, is))
		}
	}
	if changes != nil {
		return fmt.Errorf("it was made with other models or settings: %s", strings.Join(changes, "; "))
	}
	return nil
}

func settingText(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Compact(&text, value) != nil {
		return "unset"
	}
	return text.String()
}
