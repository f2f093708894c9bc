// Package record has the JSON Lines that the picture commands write: the fields that each gives a page,
// and the envelope that names the file and the page. docs/batch.md states the format, which is only added to.
package record

import (
	"bytes"
	"encoding/json"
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

// Path returns the name as the file system has it.
func (n fileName) Path() string {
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

// Page is what was found on a page.
type Page struct {
	width, height int
	fields        []byte // a JSON object and a newline
}

// NewPage encodes a page's fields: a struct, such as [OCR], whose keys follow those of the envelope.
func NewPage(width, height int, fields any) (Page, error) {
	encoded, err := jsonline.Marshal(fields)
	return Page{width, height, encoded}, err
}

// Len returns the bytes that the page holds.
func (p Page) Len() int { return len(p.fields) }

// Encode returns the lines of a file: one for each page, and then one for the failure, if any.
func Encode(path string, pages []Page, failure error) []byte {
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

// Envelope is what a record that is read back says of its file. It has a Page or an Error.
type Envelope struct {
	fileName
	Page  *int    `json:"page"`
	More  bool    `json:"more"`
	Error *string `json:"error"`
}

// Parse reads a line's envelope, and reports whether the line is a whole record.
func Parse(line []byte) (envelope Envelope, ok bool) {
	err := json.Unmarshal(line, &envelope)
	return envelope, err == nil && (envelope.Page != nil || envelope.Error != nil)
}
