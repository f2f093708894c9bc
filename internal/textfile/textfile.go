// Package textfile reads the text that users supply: configs, dictionaries, labels and lists of paths.
package textfile

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and converts UTF-16 that has one to UTF-8. Other bytes pass unchanged.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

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
			if line == "" || !yield(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), nil) || err != nil {
				return
			}
		}
	}
}
