package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Parser splits rows and reads their numbers. Each goroutine needs its own.
type Parser struct {
	*Format
	cells [][]byte
	keys  *finder
	list  list
	plain []byte // a number without its local marks
}

// NewParser returns a parser for the rows that go with a format.
func NewParser(f *Format) *Parser { return &Parser{Format: f} }

// Cells returns a cell for each column, until the next call. One that the row lacks is nil. Even with an
// error, it returns those that it can. A cell of JSON is its value as written, and any other has lost its quotes.
func (p *Parser) Cells(row Row) ([][]byte, error) {
	if p.json {
		err := p.values(row.Text)
		return p.cells, cmp.Or(row.fault, err)
	}
	p.cells = p.split(p.cells[:0], row.Text)
	count, want := len(p.cells), len(p.Names)
	for len(p.cells) < want {
		p.cells = append(p.cells, nil)
	}
	switch {
	case errors.Is(row.fault, errUnclosed) && count <= want:
		p.cells[count-1] = nil
		return p.cells, fmt.Errorf("%s: %w", p.Describe([]int{count - 1}), row.fault)
	case errors.Is(row.fault, errLong):
		clear(p.cells)
		return p.cells, row.fault
	case row.fault != nil:
		return p.cells, row.fault
	case count < want:
		return p.cells, fmt.Errorf("%s is missing: the row has %d of %d cells", p.Describe([]int{count}), count, want)
	case count > want+p.padding || len(withoutPadding(p.cells[want:])) > 0:
		return p.cells, fmt.Errorf("the row goes on after %s, the last of %d: a cell with %q in it needs quotes",
			p.Describe([]int{want - 1}), want, p.delimiter)
	}
	return p.cells, nil
}

// split appends the cells of a row, up to one more than it may have. A quote counts only at the start
// of a cell, and a cell that goes on after the closing one is taken as it stands.
func (f *Format) split(cells [][]byte, text []byte) [][]byte {
	for f.Names == nil || len(cells) <= len(f.Names)+f.padding {
		end, opening, closing := 0, quoteAt(text), -1
		if opening >= 0 {
			if closing = closingQuote(text[opening:]); closing < 0 {
				return append(cells, text)
			}
			closing += opening
			end = closing
		}
		for end < len(text) && text[end] != f.delimiter {
			end++
		}
		cell := text[:end]
		if closing >= 0 && len(bytes.TrimLeft(text[closing+1:end], " ")) == 0 {
			if cell = text[opening+1 : closing]; bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		}
		if cells = append(cells, cell); end == len(text) {
			break
		}
		text = text[end+1:]
	}
	return cells
}

func withoutPadding(cells [][]byte) [][]byte {
	for len(cells) > 0 && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (p *Parser) values(text []byte) error {
	p.cells = slices.Grow(p.cells[:0], len(p.Names))[:len(p.Names)]
	clear(p.cells)
	var repeated error
	next := 0
	err := members(text, func(key, value []byte) {
		column := next // Keys mostly keep their order.
		if column >= len(p.Names) || p.Names[column] != string(key) {
			if column = p.columnOf(key); column < 0 {
				return
			}
		}
		if p.cells[column] != nil {
			repeated = fmt.Errorf("%s is given twice", p.Describe([]int{column}))
		}
		p.cells[column], next = value, column+1
	})
	return cmp.Or(err, repeated)
}

func (p *Parser) columnOf(key []byte) int {
	if p.keys == nil {
		p.keys = newFinder(p.Names)
	}
	columns := p.keys.exact[string(key)]
	if columns == nil {
		columns = p.keys.matches(string(key))
	}
	if columns == nil {
		return -1
	}
	return columns[0]
}

var errObject = errors.New("the line is not one whole JSON object")

// members yields each key and value of an object. An array stands for an object with the key "1".
// It checks only where the values end, and leaves the rest to those who use them: so Python's bare NaN passes.
func members(text []byte, yield func(key, value []byte)) error {
	text = bytes.TrimSpace(text)
	if len(text) > 0 && text[0] == '[' && valueEnd(text) == len(text) {
		yield([]byte("1"), text)
		return nil
	}
	for opener := byte('{'); len(text) > 0 && text[0] == opener; opener = ',' {
		if text = skipSpace(text[1:]); string(text) == "}" {
			return nil
		}
		end := valueEnd(text)
		if end == 0 || text[0] != '"' {
			return errObject
		}
		key := text[1 : end-1]
		if bytes.IndexByte(key, '\\') >= 0 {
			var unescaped string
			if json.Unmarshal(text[:end], &unescaped) != nil {
				return errObject
			}
			key = []byte(unescaped)
		}
		if text = skipSpace(text[end:]); len(text) == 0 || text[0] != ':' {
			return errObject
		}
		text = skipSpace(text[1:])
		if end = valueEnd(text); end == 0 {
			return fmt.Errorf("column %.60q: %w", key, errObject)
		}
		yield(key, text[:end])
		if text = skipSpace(text[end:]); string(text) == "}" {
			return nil
		}
	}
	return errObject
}

// valueEnd returns the length of the value that starts a text, or 0 if it does not end.
func valueEnd(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 && i < len(text) {
				return i + 1
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth <= 0 {
				return i + 1 + depth
			}
		case ',', ' ', '\t':
			if depth == 0 {
				return i
			}
		}
	}
	return 0
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
