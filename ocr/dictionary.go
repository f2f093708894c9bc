package ocr

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
)

// dictionary is a recogniser's characters, and what messages call them.
type dictionary struct {
	name    string
	entries []string
	// spaceless allows a model that has no class for a space. The count alone cannot tell that from
	// a dictionary with a line too many, which would shift every character.
	spaceless bool
	fromFile  bool
}

func findDictionary(n *network, config *Config) (dict dictionary, err error) {
	dict.spaceless = config.NoSpace
	embedded := n.Model.Metadata()["character"]
	switch {
	case len(config.Characters) > 0:
		dict.name, dict.entries = "the dictionary", config.Characters
	case config.Dict != "":
		dict.fromFile = true
		dict.name = "the dictionary " + config.Dict
		dict.entries, err = modeldir.ReadFile(config.Dict, textfile.ReadLines)
	case len(n.Recipe.Characters) > 0: // It was exported with the model, and does not say whether that has a space.
		dict = dictionary{name: "the character_dict of " + n.Config, entries: n.Recipe.Characters, spaceless: true}
	case embedded != "": // So was this.
		dict.name, dict.spaceless = "the list in its metadata", true
		if dict.entries, err = textfile.ReadLines(strings.NewReader(embedded)); err != nil {
			err = n.unsuitable("has a bad list of characters in its metadata: %w", err)
		}
	default:
		dict.fromFile = true
		var path string
		path, err = n.ReadFirst([]string{"dict.txt"}, func(file io.Reader) (err error) {
			dict.entries, err = textfile.ReadLines(file)
			return err
		})
		if dict.name = "the dictionary " + path; path == "" {
			err = n.unsuitable("has no dictionary: give the one that it was trained with, or put that beside it as dict.txt")
		}
	}
	if i := slices.IndexFunc(dict.entries, func(entry string) bool { return unpadded(entry) != entry }); i >= 0 && dict.fromFile {
		config.notify(fmt.Sprintf("line %d of %s is %q: the blanks around entries are left out", i+1, dict.name, dict.entries[i]))
		for i, entry := range dict.entries {
			dict.entries[i] = unpadded(entry)
		}
	}
	return dict, err
}

// unpadded drops the spaces and tabs around an entry, which no editor shows. Of blanks alone, the first is the entry.
func unpadded(entry string) string {
	return cmp.Or(strings.Trim(entry, " \t"), entry[:min(len(entry), 1)])
}

// alphabet fits the entries to a model's classes, which are the blank, the entries and, in most models,
// a space. Blank entries at the end count only if they are needed. If nothing fits, the result is zero.
func (d dictionary) alphabet(classes int) alphabet {
	needed := len(d.entries)
	for needed > 0 && strings.Trim(d.entries[needed-1], " \t") == "" {
		needed--
	}
	var a alphabet
	switch spaced := classes - 2; {
	case needed == 0:
	case needed <= spaced && spaced <= len(d.entries):
		a.classes = slices.Concat([]string{""}, d.entries[:spaced], []string{" "})
	case needed == classes-1 && d.spaceless:
		a.classes = slices.Concat([]string{""}, d.entries[:needed])
	}
	// PaddleOCR goes by the name of the file. Dictionaries of many scripts have a few Arabic signs too.
	arabic := 0
	for _, entry := range a.classes {
		if isArabic(entry) {
			arabic++
		}
	}
	a.arabic = arabic > len(a.classes)/10
	return a
}
