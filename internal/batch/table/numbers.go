package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode"

	"github.com/tholepin/thole/internal/base/numeral"
)

// ErrEmpty is the error of a cell with nothing in it.
var ErrEmpty = errors.New("there is no value")

// Numbers appends those of a cell to elements, and returns the sizes of its array until the next call,
// or nil for a lone number. With bare, a list needs no brackets.
func (p *Parser) Numbers(elements, cell []byte, kind numeral.Type, bare bool) (_ []byte, sizes []int, err error) {
	if p.json || p.pointIsDecimal() {
		if parsed, err := kind.Parse(elements, cell); err == nil {
			return parsed, nil, nil
		}
	}
	if p.json && len(cell) > 1 && cell[0] == '"' {
		cell = cell[1 : len(cell)-1]
	}
	switch cell = bytes.TrimSpace(cell); {
	case len(cell) == 0 || p.json && string(cell) == "null":
		return elements, nil, ErrEmpty
	case cell[0] == '[':
		p.list = list{kind: kind, elements: elements, sizes: p.list.sizes[:0]}
		rest, err := p.list.read(cell, 0)
		if err == nil && len(rest) > 0 {
			err = errList
		}
		return p.list.elements, p.list.sizes, err
	case !bare:
		elements, err = p.number(elements, cell, kind)
		return elements, nil, err
	}
	commasPart, count := kind.IsInteger(), 0
	if !commasPart && bytes.IndexByte(cell, ',') >= 0 && !bytes.ContainsFunc(cell, unicode.IsSpace) {
		if !p.stated && localNumber.Match(cell) {
			return elements, nil, fmt.Errorf("%.40q may be one number or a list: add --decimal comma for a number, or --decimal point for a list", cell)
		}
		commasPart = !p.stated || p.decimal == '.'
	}
	for word := range bytes.FieldsSeq(cell) {
		word = bytes.TrimSuffix(word, []byte{','})
		for more := true; more; count++ {
			part := word
			if more = false; commasPart {
				part, word, more = bytes.Cut(word, []byte{','})
			}
			if elements, err = p.number(elements, part, kind); err != nil {
				return elements, nil, err
			}
		}
	}
	p.list.sizes = append(p.list.sizes[:0], count)
	return elements, p.list.sizes, nil
}

// localNumber matches a number with a decimal comma, or with commas between its thousands.
var localNumber = regexp.MustCompile(`^[-+−]?((\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)$`)

// pointIsDecimal reports whether 1.234 is less than two. Semicolons often go with points between thousands.
func (f *Format) pointIsDecimal() bool {
	return f.decimal == '.' || f.decimal == 0 && f.delimiter != ';'
}

// grouped matches the whole part of a number with a mark between its thousands.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+|([ '’\x{a0}\x{202f}\x{2009}]\d{3})+)$`)

// number reads a number with either decimal mark, and with or without marks between its thousands.
func (p *Parser) number(elements, cell []byte, kind numeral.Type) ([]byte, error) {
	p.plain = p.plain[:0]
	text, negative := bytes.CutPrefix(cell, []byte("−"))
	if negative {
		p.plain = append(p.plain, '-')
	}
	at, doubtful := decimalMark(text)
	switch {
	case at < 0:
	case p.stated && text[at] != p.decimal:
		at = -1
	case doubtful && text[at] != p.decimal && (text[at] == ',' || !p.pointIsDecimal()):
		return elements, fmt.Errorf("%q may have decimals or thousands: add --decimal point or --decimal comma", cell)
	}
	whole := text
	if at >= 0 {
		whole = text[:at]
	}
	switch {
	case len(whole) > len("1000") && !isDigits(whole[1:]) && grouped.Match(whole) && (!p.stated || bytes.IndexByte(whole, p.decimal) < 0):
		for _, c := range whole {
			if c == '-' || isDigit(c) {
				p.plain = append(p.plain, c)
			}
		}
	case at < 0 && p.stated && bytes.ContainsAny(whole, ".,"):
		return elements, fmt.Errorf("%.40q is not a number with the decimal mark %q", cell, p.decimal)
	default:
		p.plain = append(p.plain, whole...)
	}
	if at >= 0 {
		p.plain = append(append(p.plain, '.'), text[at+1:]...)
	}
	elements, err := kind.Parse(elements, p.plain)
	if err != nil {
		return elements, fmt.Errorf("%.40q %w", cell, err)
	}
	return elements, nil
}

// decimalMark returns the index of a number's point or comma, or -1. It is doubtful if it may as well part thousands.
func decimalMark(text []byte) (at int, doubtful bool) {
	at = len(text) - 1
	for at >= 0 && text[at] != '.' && text[at] != ',' {
		at--
	}
	if at < 0 || bytes.IndexByte(text, text[at]) < at {
		return -1, false
	}
	whole, fraction := text[:at], text[at+1:]
	if len(whole) > 0 && (whole[0] == '-' || whole[0] == '+') {
		whole = whole[1:]
	}
	return at, len(fraction) == 3 && 0 < len(whole) && len(whole) <= 3 && whole[0] != '0' && isDigits(whole) && isDigits(fraction)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return !isDigit(c) })
}

// learnDecimal takes the mark that most of the inputs' numbers have beyond doubt, in the first rows that have any.
func (r *Reader) learnDecimal(rows []Row) {
	f := &r.Format
	if f.decimal != 0 || f.json {
		return
	}
	const enough = 256
	var cells [][]byte
	var points, commas, doubtAt int
	for _, row := range rows {
		mayHaveCommas := bytes.IndexByte(row.Text, ',') >= 0 && (f.delimiter != ',' || bytes.IndexByte(row.Text, '"') >= 0)
		if points+commas >= enough || !mayHaveCommas && bytes.IndexByte(row.Text, '.') < 0 {
			continue
		}
		if cells = f.split(cells[:0], row.Text); len(cells) < len(f.Names) {
			continue
		}
		for _, input := range f.Inputs {
			for _, column := range input {
				cell := bytes.TrimSpace(cells[column])
				switch at, doubtful := decimalMark(cell); {
				case doubtful && cell[at] == '.' && f.pointIsDecimal():
					doubtAt = cmp.Or(doubtAt, row.Line)
				case at < 0 || doubtful || cell[0] == '[' || !numbers.Match(cell):
				case cell[at] == '.':
					points++
				default:
					commas++
				}
			}
		}
	}
	switch {
	case points > commas:
		f.decimal = '.'
	case points == commas:
		r.assumedAt = cmp.Or(r.assumedAt, doubtAt)
	default:
		if f.decimal = ','; r.assumedAt > 0 {
			r.notifyf("from line %d, points were read as decimal marks, but later numbers have commas: if the points part thousands, start again with --decimal comma", r.assumedAt)
		}
	}
}

var (
	errList   = errors.New("want a list of numbers, such as [1, 2.5]")
	errRagged = errors.New("the lists inside the list differ in length or depth")
)

// list reads nested arrays as JSON and Python write them, or with spaces alone as NumPy does.
type list struct {
	kind     numeral.Type
	elements []byte
	sizes    []int
	// settled is set by the first number, which fixes the depth.
	settled bool
}

func (l *list) read(text []byte, depth int) (rest []byte, err error) {
	const deepest = 32
	if depth == len(l.sizes) {
		if l.settled || depth == deepest {
			return nil, errRagged
		}
		l.sizes = append(l.sizes, -1)
	}
	count, commas := 0, 0
	for text = skipSpace(text[1:]); len(text) > 0 && text[0] != ']'; count++ {
		if count > 0 && text[0] == ',' {
			text, commas = skipSpace(text[1:]), commas+1
		}
		if len(text) > 0 && text[0] == '[' {
			text, err = l.read(text, depth+1)
		} else {
			text, err = l.number(text, depth)
		}
		if err != nil {
			return nil, err
		}
		text = skipSpace(text)
	}
	switch {
	case len(text) == 0 || commas > 0 && commas != count-1: // Commas and spaces by turns would be decimal commas.
		return nil, errList
	case l.sizes[depth] >= 0 && l.sizes[depth] != count:
		return nil, errRagged
	}
	l.sizes[depth] = count
	return text[1:], nil
}

func (l *list) number(text []byte, depth int) (rest []byte, err error) {
	if l.settled = true; depth != len(l.sizes)-1 {
		return nil, errRagged
	}
	end := 0
	for end < len(text) && text[end] != ',' && text[end] != ']' && !isSpace(text[end]) {
		end++
	}
	word := text[:end]
	if end > 2 && word[0] == '"' && word[end-1] == '"' {
		word = word[1 : end-1]
	}
	if l.elements, err = l.kind.Parse(l.elements, word); err != nil {
		return nil, fmt.Errorf("%.40q %w", word, err)
	}
	return text[end:], nil
}
