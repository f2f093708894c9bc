// Package table reads CSV, TSV and JSON Lines as people save them. A [Reader] only finds the rows, so
// that a [Parser] on each core can split them and read their numbers.
package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
)

// mostRows bounds what one call of [Reader.Next] returns.
const mostRows = 4096

// Options say what to take from a table.
type Options struct {
	Selection
	NoHeader bool
	// JSON is set if the text is known to be JSON Lines. Otherwise its first character decides.
	JSON bool
	// Decimal is the decimal mark, '.' or ',', or 0 to go by the numbers.
	Decimal byte
	// Check, if not nil, says why the columns of a line will not do, so that it is not the header.
	Check func(*Format) error
	// Notify is told what the reader assumes or leaves out.
	Notify func(message string)
}

// Format is how a table's rows are read.
type Format struct {
	Columns
	// Lists is set for JSON if the row that gave the columns has an array.
	Lists bool

	json bool
	// delimiter is noDelimiter if there is one column.
	delimiter byte
	// padding is how many empty cells may follow the last column.
	padding int
	// decimal is the mark that was stated, or else the one that the numbers have shown, or else 0.
	decimal byte
	stated  bool
}

// IsJSON reports whether cells are JSON values.
func (f *Format) IsJSON() bool { return f.json }

// Reader finds the rows of a table.
type Reader struct {
	// Format may learn more in a call of Next, so rows go with a copy that is made after it.
	Format Format

	scanner
	options Options
	ahead   []Row
	last    Row
	// assumedAt is the first line in which a number such as 1.234 was taken for decimals with nothing to show it.
	assumedAt int
	// spanning rows have several lines. The one with the most has longest, from the line longestAt.
	spanning, longest, longestAt int
}

// Open reads as far as the header. It returns [io.EOF] if all the lines are blank.
func Open(text io.Reader, options Options) (*Reader, error) {
	r := &Reader{scanner: newScanner(text), options: options}
	err := r.readHeader()
	if err != nil && r.err != nil && !errors.Is(r.err, io.EOF) {
		return nil, r.err
	} else if err != nil {
		return nil, err
	}
	r.Format.decimal, r.Format.stated = options.Decimal, options.Decimal != 0
	return r, nil
}

// Next returns the rows that have arrived, less blank ones, and waits only if there are none. The end is [io.EOF].
func (r *Reader) Next() ([]Row, error) {
	rows := r.ahead
	r.ahead = nil
	for len(rows) < mostRows {
		if r.last.Line == 0 && !r.Format.json {
			r.learnPadding()
		}
		row, ok := r.peek(&r.Format, len(rows) == 0)
		if !ok {
			break
		}
		lines := r.pass(row)
		if r.Format.isBlank(row) {
			continue
		}
		if rows == nil {
			rows = make([]Row, 0, min(1+len(r.rest)/(len(row.Text)+1)*5/4, mostRows))
		}
		rows = append(rows, row)
		if lines > 1 {
			r.spanning++
		}
		if lines > r.longest {
			r.longest, r.longestAt = lines, row.Line
		}
		r.last = row
	}
	if len(rows) > 0 {
		r.learnDecimal(rows)
		return rows, nil
	}
	r.tellDoubts()
	return nil, r.err
}

// totals matches the start of the row that a spreadsheet adds below a table.
var totals = regexp.MustCompile(`(?i)^[\s",;|]*((grand |sub)?totals?|sum|summe|gesamt|合计|总计):?"?[\t,;|]`)

// tellDoubts names the rows that are well formed, and yet may not be what was meant.
func (r *Reader) tellDoubts() {
	if totals.Match(r.last.Text) {
		r.notifyf("line %d looks like a row of totals, and is read as any other", r.last.Line)
	}
	if r.spanning > 0 {
		r.notifyf("quoted cells hold line breaks in %d of the rows: the longest is lines %d to %d",
			r.spanning, r.longestAt, r.longestAt+r.longest-1)
	}
}

func (r *Reader) notifyf(format string, args ...any) {
	if r.options.Notify != nil {
		r.options.Notify(fmt.Sprintf(format, args...))
	}
}

// isBlank is also true of the row of delimiters that a spreadsheet writes for an empty one.
// In a table of one column, "" is an empty cell.
func (f *Format) isBlank(row Row) bool {
	for _, c := range row.Text {
		const endOfFile = 0x1a // DOS tools append it.
		if c != ' ' && c != '\t' && c != endOfFile && (f.delimiter == noDelimiter || c != f.delimiter && c != '"') {
			return false
		}
	}
	return row.fault == nil
}

// learnPadding allows every row the empty cells that end the first. In a later row alone, they may
// mean that a stray delimiter has shifted the others.
func (r *Reader) learnPadding() {
	f, wide := &r.Format, r.Format
	wide.padding = mostColumns
	if first, ok := r.peek(&wide, true); ok && !f.isBlank(first) {
		if cells := wide.split(nil, first.Text); len(withoutPadding(cells)) <= len(f.Names) {
			f.padding = max(f.padding, len(cells)-len(f.Names))
		}
	}
}
