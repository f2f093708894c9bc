package batch

import (
	"bytes"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/base/jsonline"
)

// fileName starts every record.
type fileName struct {
	File string `json:"file"`
	// Exact is there only for a name that is not UTF-8, which JSON cannot hold.
	Exact []byte `json:"file_base64,omitempty"`
}

func nameOf(path string) fileName {
	if utf8.ValidString(path) {
		return fileName{File: path}
	}
	return fileName{path, []byte(path)}
}

func (n fileName) path() string {
	if n.Exact != nil {
		return string(n.Exact)
	}
	return n.File
}

type pageRecord struct {
	fileName
	Page   int `json:"page"`
	Width  int `json:"width"`
	Height int `json:"height"`
	// More says that another record of the file follows. It shows an output that was cut between pages.
	More bool `json:"more,omitempty"`
}

type errorRecord struct {
	fileName
	Error string `json:"error"`
}

// pageResult is a page that has been processed.
type pageResult struct {
	width, height int
	fields        []byte // a JSON object and a newline
	text          []string
}

// encodeRecords returns the lines of a file: one for each page, and then one for the failure, if any.
func encodeRecords(path string, pages []pageResult, failure error) []byte {
	var lines []byte
	name := nameOf(path)
	for i, page := range pages {
		more := i+1 < len(pages) || failure != nil
		line, _ := jsonline.Marshal(pageRecord{name, i, page.width, page.height, more}) // Strings and integers cannot fail.
		if bytes.HasPrefix(page.fields, []byte(`{"`)) {
			line = append(append(bytes.TrimSuffix(line, []byte("}\n")), ','), page.fields[1:]...)
		}
		lines = append(lines, line...)
	}
	if failure != nil {
		line, _ := jsonline.Marshal(errorRecord{name, failure.Error()})
		lines = append(lines, line...)
	}
	return lines
}
