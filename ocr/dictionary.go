package ocr

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/textfile"
)

// maxDictionaryBytes bounds a file. One with 18,000 characters has 75 kB.
const maxDictionaryBytes = 4 << 20

// dictionary is a recogniser's characters, and what messages call them.
type dictionary struct {
	name    string
	entries []string
}

func findDictionary(n *network, config *Config) (dict dictionary, err error) {
	read := func(file io.Reader) (err error) {
		dict.entries, err = readEntries(file)
		return err
	}
	switch {
	case len(config.Characters) > 0:
		return dictionary{"the dictionary", config.Characters}, nil
	case config.Dict != "":
		dict.name, err = config.Dict, readFile(config.Dict, read)
	case len(n.Recipe.Characters) > 0:
		return dictionary{"the character_dict of " + n.Config, n.Recipe.Characters}, nil
	default:
		if dict.name, err = n.ReadFirst([]string{"dict.txt"}, read); dict.name == "" {
			err = n.unsuitable("has no dictionary: give the one that it was trained with, or put that beside it as dict.txt")
		}
	}
	dict.name = "the dictionary " + dict.name
	return dict, err
}

func readFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		err = read(file)
	}
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &thole.FileError{Path: path, Err: err}
}

// readEntries returns a file's lines. It trims nothing, as an entry can be a space.
func readEntries(file io.Reader) ([]string, error) {
	var entries []string
	limited := &io.LimitedReader{R: file, N: maxDictionaryBytes + 1}
	for entry, err := range textfile.Lines(limited) {
		switch {
		case err != nil:
			return nil, err
		case limited.N == 0:
			return nil, fmt.Errorf("the dictionary is above the limit of %d MiB", maxDictionaryBytes>>20)
		case !utf8.ValidString(entry) || strings.ContainsAny(entry, "\x00\r"):
			return nil, fmt.Errorf("entry %d of the dictionary is not a line of UTF-8 text: save the file as UTF-8, with LF or CRLF", len(entries)+1)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// alphabet fits the entries to a model's classes, which are the blank, the entries and, in most models,
// a space. Empty entries at the end count only if they are needed. If nothing fits, the result is zero.
func (d dictionary) alphabet(classes int) alphabet {
	needed := len(d.entries)
	for needed > 0 && d.entries[needed-1] == "" {
		needed--
	}
	var a alphabet
	switch spaced := classes - 2; {
	case needed == 0:
	case needed <= spaced && spaced <= len(d.entries):
		a.classes = slices.Concat([]string{""}, d.entries[:spaced], []string{" "})
	case needed == classes-1:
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
