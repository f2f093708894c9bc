package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tholepin/thole/internal/base/textfile"
)

const (
	readBytes = 256 << 10
	// maxLine has room for a picture of 3x640x640 as text.
	maxLine = 32 << 20
	// maxSpan is how far an open quote may reach over the ends of lines.
	maxSpan = 4 << 20
)

var (
	errLong     = fmt.Errorf("the line is longer than the limit of %d MiB", maxLine>>20)
	errUnclosed = errors.New(`a quote is not closed: inside a quoted cell, write it twice`)
)

// Row is a row that has not been split. Nothing ever overwrites its text.
type Row struct {
	Text []byte
	// Line is where it starts, counted from 1.
	Line  int
	fault error
}

// scanner finds where rows end. It is no [encoding/csv.Reader], because that splits each row as it finds
// it, on one core, changes the line ends in a cell, and reads all that follows an open quote.
type scanner struct {
	raw  *bufio.Reader
	text io.Reader
	rest []byte
	err  error // that ended the text
	// lines have been passed.
	lines int
	// afterCR and inLong say that rest may start with the end of the last line.
	afterCR, inLong bool
}

func newScanner(r io.Reader) scanner {
	raw := bufio.NewReaderSize(r, readBytes)
	return scanner{raw: raw, text: textfile.Decode(raw)}
}

// fill waits for the end of one more line, and also takes whatever else has arrived.
func (s *scanner) fill() {
	const longestCharacter = 4
	for ended := false; s.err == nil; {
		full := len(s.rest) == cap(s.rest)
		if ended && (full || s.raw.Buffered() < longestCharacter) {
			return
		}
		if full {
			s.rest = append(make([]byte, 0, min(2*len(s.rest), len(s.rest)+maxLine/2)+readBytes), s.rest...)
		}
		room := s.rest[len(s.rest):cap(s.rest)]
		var n int
		n, s.err = s.text.Read(room)
		s.rest, ended = s.rest[:len(s.rest)+n], ended || lineEnd(room[:n]) >= 0 || len(s.rest)+n > maxLine
	}
}

// peek returns the next row, blank or not, and leaves it there. It reports false at the end, and
// if it would have to wait and may not.
func (s *scanner) peek(f *Format, wait bool) (Row, bool) {
	for {
		s.dropLineEnd()
		final := errors.Is(s.err, io.EOF)
		if len(s.rest) > 0 {
			if end, fault := f.rowEnd(s.rest, final); end >= 0 {
				return Row{s.rest[:end:end], s.lines + 1, fault}, true
			}
		}
		if s.err != nil || !wait {
			return Row{}, false
		}
		s.fill()
	}
}

func (s *scanner) dropLineEnd() {
	if s.inLong {
		end := lineEnd(s.rest)
		if end < 0 {
			s.rest = s.rest[len(s.rest):]
			return
		}
		s.inLong, s.afterCR, s.rest = false, s.rest[end] == '\r', s.rest[end+1:]
	}
	if s.afterCR && len(s.rest) > 0 {
		s.afterCR, s.rest = false, bytes.TrimPrefix(s.rest, []byte{'\n'})
	}
}

// pass moves past the row that peek gave, and returns how many lines it has.
func (s *scanner) pass(row Row) (lines int) {
	lines = 1
	if lineEnd(row.Text) >= 0 {
		lines += bytes.Count(row.Text, []byte{'\n'}) + bytes.Count(row.Text, []byte{'\r'}) - bytes.Count(row.Text, []byte("\r\n"))
	}
	s.lines += lines
	s.rest, s.inLong = s.rest[len(row.Text):], true
	return lines
}

// lineEnd returns the index of the first LF or CR, or -1. It looks in short pieces, as a text may lack either.
func lineEnd(text []byte) int {
	const piece = 1024
	for at := 0; at < len(text); at += piece {
		part := text[at:min(at+piece, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return -1
}

// rowEnd returns the length of the first row, or -1 if more text must come first. A quoted cell goes
// on to further lines only if that gives a well-formed row. Otherwise the fault costs its own line alone.
func (f *Format) rowEnd(text []byte, final bool) (int, error) {
	first := lineEnd(text)
	switch {
	case first > maxLine, first < 0 && len(text) > maxLine:
		return 0, errLong
	case first < 0 && !final:
		return -1, nil
	case first < 0:
		first = len(text)
	}
	if f.json || bytes.IndexByte(text[:first], '"') < 0 {
		return first, nil
	}
	if reach := first + maxSpan; len(text) > reach {
		if end, fault := f.quotedRowEnd(text[:reach], first, false); end >= 0 {
			return end, fault
		}
		return first, errUnclosed
	}
	return f.quotedRowEnd(text, first, final)
}

func (f *Format) quotedRowEnd(text []byte, first int, final bool) (int, error) {
	end, cells := first, 1
	for at := 0; ; cells++ {
		if opening := at + quoteAt(text[at:end]); opening >= at {
			length := closingQuote(text[opening:])
			if length < 0 && final {
				return first, errUnclosed
			} else if length < 0 {
				return -1, nil
			}
			if at = opening + length + 1; at > end {
				if end = at + lineEnd(text[at:]); end < at && !final {
					return -1, nil
				} else if end < at {
					end = len(text)
				}
				if after := bytes.TrimLeft(text[at:end], " "); len(after) > 0 && after[0] != f.delimiter {
					return first, errUnclosed
				}
			}
		}
		next := bytes.IndexByte(text[at:end], f.delimiter)
		if end > first && f.Names != nil && (cells > len(f.Names)+f.padding || next < 0 && cells < len(f.Names)) {
			return first, errUnclosed
		}
		if next < 0 {
			return end, nil
		}
		at += next + 1
	}
}

// quoteAt returns the index of the quote that opens the first cell, or -1.
func quoteAt(text []byte) int {
	for i, c := range text {
		if c == '"' {
			return i
		} else if c != ' ' {
			break
		}
	}
	return -1
}

// closingQuote returns the index of the quote that closes the one at index 0, or -1.
func closingQuote(text []byte) int {
	for at := 1; ; at += 2 {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}
