package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/mailru/easyjson/jlexer"

	"github.com/tholepin/thole/internal/base/limit"
)

// document walks a request's JSON in place. Bulk data is passed over or taken without a copy, and all else is
// bounded before it is decoded, since a list of empty objects would otherwise take forty times its size.
type document struct{ jlexer.Lexer }

// mostFieldBytes bounds a field that is not bulk data, and mostFields those of an object.
const mostFieldBytes, mostFields = 1 << 20, 1000

func newDocument(text []byte) *document {
	return &document{jlexer.Lexer{Data: bytes.TrimPrefix(text, []byte("\ufeff"))}}
}

// object calls visit, which must consume the value, for each field that is not null.
func (d *document) object(visit func(key string)) {
	d.Delim('{')
	for count := 0; !d.IsDelim('}'); count++ {
		if count == mostFields {
			d.AddError(fmt.Errorf("an object has over %d fields", mostFields))
		}
		key := d.UnsafeFieldName(false)
		if d.WantColon(); d.IsNull() {
			d.Skip()
		} else {
			visit(key)
		}
		d.WantComma()
	}
	d.Delim('}')
}

// list calls visit, which must consume it, for each item of a field.
func (d *document) list(key string, most int, visit func()) {
	if !d.IsDelim('[') {
		d.AddError(fmt.Errorf("%q must be a list", key))
	}
	d.Delim('[')
	for count := 0; !d.IsDelim(']'); count++ {
		if count == most {
			d.AddError(fmt.Errorf("%q has over %d items", key, most))
		}
		visit()
		d.WantComma()
	}
	d.Delim(']')
}

// decode reads a small field into a value.
func (d *document) decode(key string, into any) {
	switch text := d.Raw(); {
	case !d.Ok():
	case len(text) > mostFieldBytes:
		d.AddError(fmt.Errorf("%q is over the limit of %s", key, limit.Bytes(mostFieldBytes)))
	default:
		err := json.Unmarshal(text, into)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("want %v, got %.40s", wrong.Type, wrong.Value)
		}
		if err != nil {
			d.AddError(fmt.Errorf("%q: %w", key, err))
		}
	}
}

// end returns the first fault, as the client's.
func (d *document) end() error {
	d.Consumed()
	err := d.Error()
	if fault, ok := errors.AsType[*jlexer.LexerError](err); ok {
		// The lexer does not say what is wrong within a value that it passes over.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.Data, new(struct{}))); ok {
			return d.notJSON(syntax)
		}
		// Its own text may quote all the rest of the body.
		return badRequest("the body is not the JSON that is expected: %s, at or before byte %d", fault.Reason, fault.Offset)
	} else if errors.Is(err, io.EOF) {
		return badRequest("the body's JSON is empty or cut short")
	} else if err != nil {
		return badRequest("%v", err)
	}
	return nil
}

func (d *document) notJSON(fault *json.SyntaxError) error {
	var advice string
	if rest := d.Data[max(fault.Offset-1, 0):]; bytes.HasPrefix(rest, []byte("NaN")) || bytes.HasPrefix(rest, []byte("Infinity")) {
		advice = `; JSON has no such number, so write "NaN", "Infinity" or "-Infinity" in quotes`
	}
	return badRequest("the body is not JSON: %v, at byte %d%s", fault, fault.Offset, advice)
}
