// Package textfile reads the text that users supply: configs, dictionaries, labels and lists of paths.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and converts UTF-16 that has one to UTF-8. Other bytes pass unchanged.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// MaxBytes bounds a text that is read whole. A config with a dictionary of 18,000 characters has 150 kB.
const MaxBytes = 4 << 20

// ReadAll returns the decoded text.
func ReadAll(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(Decode(r), MaxBytes+1))
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file is above the limit of %d MiB", MaxBytes>>20)
	}
	return text, err
}

// ReadLines returns all the [Lines] of a list, which must be valid text.
func ReadLines(r io.Reader) ([]string, error) {
	text, err := ReadAll(r)
	if err != nil {
		return nil, err
	}
	var lines []string
	for ended := range bytes.Lines(text) {
		line := trimEnd(string(ended))
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\r") {
			return nil, fmt.Errorf("line %d is not a line of UTF-8 text: save the file as UTF-8, with LF or CRLF", len(lines)+1)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func trimEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// Lines yields each decoded line as it arrives, less its LF or CRLF and nothing else: a line of a
// dictionary can be one space. The last line needs no newline. An error ends the sequence.
func Lines(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		text := bufio.NewReader(Decode(r))
		for {
			line, err := text.ReadString('\n')
			if err != nil && !errors.Is(err, io.EOF) {
				yield("", err)
				return
			}
			if line == "" || !yield(trimEnd(line), nil) || err != nil {
				return
			}
		}
	}
}
