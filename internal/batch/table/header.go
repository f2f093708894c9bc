package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// mostTitles is how many lines that are not blank may lie above the header.
	mostTitles = 100
	// mostColumns bounds the memory that a header takes.
	mostColumns = 1 << 20
	// noDelimiter is in no text.
	noDelimiter = 0
)

// delimiters come in the order of trial. A comma is likelier than a tab or a semicolon to be part of a cell.
var delimiters = []byte{'\t', ';', ',', '|'}

var (
	// excelHint names the delimiter.
	excelHint = regexp.MustCompile(`^"?(?i:sep)=([\t -~])"?[\t,; ]*$`)
	// jsonDocument is the first line of an array of objects, or of indented JSON.
	jsonDocument = regexp.MustCompile(`^\s*(\[\s*(\{|$)|\{\s*$)`)
	jsonRow      = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[-\d[].*\]\s*$)`)
)

// anyLine has a row on each line, whatever its quotes.
var anyLine = Format{json: true}

func (r *Reader) readHeader() error {
	first, ok := r.peekFilled(&anyLine)
	switch {
	case !ok:
		return io.EOF
	case first.fault != nil:
		return fmt.Errorf("line %d: %w", first.Line, first.fault)
	case bytes.ContainsFunc(first.Text, func(c rune) bool { return c < '\t' }):
		return errors.New("this is not text in UTF-8, or in UTF-16 with a byte order mark: unpack it, or save it as CSV")
	case jsonDocument.Match(first.Text):
		return errors.New("this is one JSON document, and not JSON Lines: write an object on each line, as jq -c '.[]' does")
	case r.options.JSON || jsonRow.Match(first.Text):
		return r.readKeys()
	}
	if hint := excelHint.FindSubmatch(first.Text); hint != nil {
		r.pass(first)
		return r.findHeader(hint[1])
	}
	return r.findHeader(delimiters)
}

// peekFilled passes over blank rows.
func (r *Reader) peekFilled(f *Format) (Row, bool) {
	for {
		row, ok := r.peek(f, true)
		if !ok || !f.isBlank(row) {
			return row, ok
		}
		r.pass(row)
	}
}

// candidate is a line that may be the header, as one delimiter divides it.
type candidate struct {
	Format
	row Row
}

// findHeader takes the first line in which the selection finds its columns. If there is none above
// the numbers, the error is that of the line with the most cells.
func (r *Reader) findHeader(delimiters []byte) error {
	failure, widest, lone := io.EOF, 0, 0
	for titles := 0; titles <= mostTitles; {
		line, ok := r.peekFilled(&anyLine)
		if !ok {
			break
		}
		for _, c := range r.candidates(delimiters) {
			cells := c.Names
			err := r.try(&c)
			if err == nil {
				r.accept(c, titles)
				return nil
			}
			if len(cells) > widest {
				failure, widest = fmt.Errorf("line %d: %w", line.Line, err), len(cells)
			}
			if mostlyNumbers(cells) {
				// One number on a line of its own may be the date of a title.
				if lone++; lone > 1 || len(cells) > 1 {
					return failure
				}
			}
		}
		r.pass(line)
		if len(bytes.Trim(line.Text, string(delimiters)+`" `)) > 0 {
			titles++
		}
		if widest == 0 && titles > 0 {
			failure = fmt.Errorf("line %d: %w", line.Line, errNoHeader)
		}
	}
	return failure
}

var errNoHeader = fmt.Errorf("no header was found: it needs closed quotes, and at most %d columns", mostColumns)

func (r *Reader) candidates(delimiters []byte) (all []candidate) {
	divided := false
	for _, delimiter := range append(slices.Clone(delimiters), noDelimiter) {
		c := candidate{Format: Format{delimiter: delimiter}}
		c.row, _ = r.peek(&c.Format, true)
		if c.row.fault != nil || bytes.Count(c.row.Text, []byte{delimiter}) >= mostColumns {
			divided = divided || bytes.IndexByte(c.row.Text, delimiter) >= 0
			continue
		}
		cells := c.split(nil, c.row.Text)
		if len(cells) == 1 && (delimiter != noDelimiter || divided) {
			continue
		}
		divided = true
		named := cells
		if !r.options.NoHeader {
			named = withoutPadding(cells)
		}
		for _, cell := range named {
			c.Names = append(c.Names, string(bytes.TrimSpace(cell)))
		}
		if c.padding = len(cells) - len(named); !c.isBlank(c.row) && len(named) > 0 {
			all = append(all, c)
		}
	}
	return all
}

// try finds the columns of a candidate, whose names are still its cells.
func (r *Reader) try(c *candidate) error {
	cells, names := c.Names, c.Names
	if r.options.NoHeader {
		if !hasNumber(cells) {
			return errors.New("there is no number in this line")
		}
		names = make([]string, len(cells))
		for i := range names {
			names[i] = strconv.Itoa(i + 1)
		}
	}
	err := r.choose(&c.Format, names)
	switch {
	case r.options.NoHeader:
	case c.guessed && isData(cells, c.Columns):
		return errors.New("want a header, but these are numbers: add --no-header, or if they are names, give them with --input")
	case err != nil && !utf8.Valid(c.row.Text):
		return fmt.Errorf("%w; the header is not UTF-8, so save the file as that", err)
	case err == nil && c.guessed && !r.fitsNextRow(c):
		return errors.New("no row of numbers follows this line, so it is not taken for the header: name the columns with --input")
	}
	return err
}

// choose sets a format's columns, even if they do not pass the check.
func (r *Reader) choose(f *Format, names []string) (err error) {
	if f.Columns, err = r.options.find(names, f.json); err != nil {
		f.guessed = true
	} else if r.options.Check != nil {
		err = r.options.Check(f)
	}
	return err
}

// fitsNextRow tells a header from a title where no name shows which it is. A line with as many cells
// as the model wants may be followed by a bad row, but not by one that looks like a header itself.
func (r *Reader) fitsNextRow(c *candidate) bool {
	row, ok := r.rowAfter(c)
	expected := len(c.Inputs[0]) > 1 && len(c.Inputs[0]) == r.options.Width
	if !ok {
		return expected || r.lines == 0
	}
	cells := c.split(nil, row.Text)
	if len(cells) < len(c.Names) || len(withoutPadding(cells)) > len(c.Names) {
		return expected
	}
	var used []string
	for _, column := range c.Inputs[0] {
		used = append(used, string(cells[column]))
	}
	if hasNumber(used) {
		return expected || !isCounting(strings.Split(used[0], ",")) // A title of one cell may lie above 0,1,2.
	}
	slices.Sort(used)
	return expected && (used[0] == "" || len(slices.Compact(used)) < len(c.Inputs[0]))
}

// rowAfter works on a copy of the scanner, which must stay before the candidate.
func (r *Reader) rowAfter(c *candidate) (Row, bool) {
	for {
		ahead := r.scanner
		for row, ok := c.row, true; ok; {
			ahead.pass(row)
			if row, ok = ahead.peek(&c.Format, false); ok && !c.isBlank(row) {
				return row, true
			}
		}
		if r.err != nil || len(r.rest) > maxSpan+maxLine {
			return Row{}, false
		}
		r.fill()
	}
}

func (r *Reader) accept(c candidate, titles int) {
	r.Format = c.Format
	if titles > 0 {
		r.notifyf("the table starts at line %d, and what is above it is skipped", c.row.Line)
	}
	if r.options.NoHeader {
		return
	}
	r.pass(c.row)
	if isData(c.Names, c.Columns) {
		r.notifyf("line %d is taken for the header, though it has numbers: if it is a row, add --no-header", c.row.Line)
	}
}

// numbers matches a cell that holds a number or a list of them, however it is written, or a word that stands in for one.
var numbers = regexp.MustCompile(`^[\s[]*[-+−]?([.,]?\d[-+\d.,eE\s[\]]*|(?i:nan|inf|infinity|true|false|null|#?n/?a)([\s,\]][-+\d.,\s[\]]*)?)$`)

func hasNumber(cells []string) bool { return slices.ContainsFunc(cells, numbers.MatchString) }

func mostlyNumbers(cells []string) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(cells), numbers.MatchString)) < len(cells)
}

// isData reports whether a line's cells, or those of them that feed the model, are numbers and not names.
func isData(cells []string, columns Columns) bool {
	if len(columns.Inputs) > 0 {
		cells = columns.namesOf(slices.Concat(columns.Inputs...))
	}
	return mostlyNumbers(cells) && !isCounting(cells)
}

// isCounting is true of 0, 1, 2 and so on, as pandas names the columns of an array.
func isCounting(cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return len(cells) > 2
}

// readKeys takes the columns from the first row that has them. Those before it stay rows.
func (r *Reader) readKeys() error {
	r.Format.json = true
	var failure error
	for len(r.ahead) <= mostTitles {
		row, ok := r.peekFilled(&r.Format)
		if !ok {
			break
		}
		r.pass(row)
		r.ahead = append(r.ahead, row)
		var keys []string
		r.Format.Lists = false
		err := members(row.Text, func(key, value []byte) {
			keys, r.Format.Lists = append(keys, string(key)), r.Format.Lists || value[0] == '['
		})
		if err = cmp.Or(row.fault, err); err == nil {
			err = r.choose(&r.Format, keys)
		}
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("line %d: %w", row.Line, err))
			continue
		}
		for _, name := range r.Format.Names[len(keys):] {
			r.notifyf("line %d has no key %q; it has %s", row.Line, name, listed(keys))
		}
		return nil
	}
	return failure
}
