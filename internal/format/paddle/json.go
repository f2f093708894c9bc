package paddle

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/mailru/easyjson/jlexer"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/wire"
)

// jsonDecoder walks JSON in place. The lexer keeps the first fault, after which every object and
// array is empty.
type jsonDecoder struct {
	jlexer.Lexer
	limits           limit.Limits
	depth, operators int
	names            wire.Names
}

// members yields the keys of an object, which do not outlive the data. The loop reads each value.
func (d *jsonDecoder) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for d.enter('{'); d.more('}'); d.WantComma() {
			key := d.UnsafeFieldName(false)
			d.WantColon()
			if !yield(key) {
				return
			}
		}
	}
}

// elements yields the indices of an array. The loop reads each value.
func (d *jsonDecoder) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		d.enter('[')
		for i := 0; d.more(']') && yield(i); i++ {
			d.WantComma()
		}
	}
}

func (d *jsonDecoder) enter(opening byte) {
	d.Delim(opening)
	// A block takes six levels, and its attributes a few more.
	most := 6*d.limits.Nesting + 32
	if d.depth++; d.depth > most {
		d.AddError(limit.Errorf("values are nested more than %d deep", most))
	}
}

// more reports whether an object or array goes on, and leaves it otherwise.
func (d *jsonDecoder) more(closing byte) bool {
	if !d.IsDelim(closing) {
		return true
	}
	d.Delim(closing)
	d.depth--
	return false
}

// at reports whether the next value is an object or array with the given opening.
func (d *jsonDecoder) at(opening byte) bool {
	return d.CurrentToken() == jlexer.TokenDelim && d.IsDelim(opening)
}

// skip passes over a value. The lexer's own SkipRecursive would scan it twice.
func (d *jsonDecoder) skip() {
	switch {
	case d.at('{'):
		for range d.members() {
			d.skip()
		}
	case d.at('['):
		for range d.elements() {
			d.skip()
		}
	case d.CurrentToken() == jlexer.TokenDelim:
		d.Null() // A closing delimiter is no value, which this reports.
	default:
		d.Skip()
	}
}

func (d *jsonDecoder) name() string { return d.names.Intern(d.UnsafeBytes()) }

// number returns an int64 if the number is written as one, to keep it exact, and else a float64.
func (d *jsonDecoder) number() any {
	text := d.Raw()
	if isInteger(text) {
		if value, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return value
		}
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		d.AddError(fmt.Errorf("%.32q is not a number that a float64 holds", text))
	}
	return value
}

func isInteger(number []byte) bool {
	for _, c := range number {
		if c == '.' || c == 'e' || c == 'E' {
			return false
		}
	}
	return true
}

// finish returns the first fault, or one for anything but spaces after the value that was read.
func (d *jsonDecoder) finish() error {
	d.Consumed()
	err := d.Error()
	if err == nil || errors.Is(err, limit.Err) {
		return err
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the JSON is cut short")
	}
	if syntax, ok := errors.AsType[*jlexer.LexerError](err); ok {
		return fmt.Errorf("the JSON is damaged or cut short at byte %d: %.80s", syntax.Offset, syntax.Reason)
	}
	return fmt.Errorf("the JSON is not a valid PIR graph: %w", err)
}
