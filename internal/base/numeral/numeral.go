// Package numeral turns the elements of tensors into JSON, and text into elements. JSON has no numbers
// that are not finite, so those are the strings "NaN", "Infinity" and "-Infinity".
package numeral

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Type is a type of element. Elements are bytes in the machine's order.
type Type struct {
	name string
	kind byte // the first letter of the name
	// Size is the bytes in an element.
	Size int
}

// TypeOf takes NumPy's name for a type, such as "uint8", and its size.
func TypeOf(name string, size int) Type { return Type{name, name[0], size} }

// Part is the type of the real and imaginary parts of a complex type, and otherwise t.
func (t Type) Part() Type {
	if t.kind != 'c' {
		return t
	}
	return Type{"float" + strconv.Itoa(4*t.Size), 'f', t.Size / 2}
}

// IsInteger is false of bool.
func (t Type) IsInteger() bool { return t.kind == 'i' || t.kind == 'u' }

// AppendList appends elements as a JSON array.
func (t Type) AppendList(text, elements []byte) []byte {
	text = append(text, '[')
	for at := 0; at < len(elements); at += t.Size {
		if at > 0 {
			text = append(text, ',')
		}
		text = t.Append(text, elements[at:])
	}
	return append(text, ']')
}

// Append appends the first of the elements as JSON. A complex number is an array of its two parts.
func (t Type) Append(text, elements []byte) []byte {
	switch t.kind {
	case 'c':
		return t.Part().AppendList(text, elements[:t.Size])
	case 'b':
		return strconv.AppendBool(text, elements[0] != 0)
	case 'u':
		return strconv.AppendUint(text, t.load(elements), 10)
	case 'i':
		spare := 64 - 8*t.Size
		return strconv.AppendInt(text, int64(t.load(elements))<<spare>>spare, 10)
	}
	value := math.Float64frombits(t.load(elements))
	if t.Size == 4 {
		value = float64(math.Float32frombits(binary.NativeEndian.Uint32(elements)))
	}
	switch {
	case math.IsNaN(value):
		return append(text, `"NaN"`...)
	case math.IsInf(value, 1):
		return append(text, `"Infinity"`...)
	case math.IsInf(value, -1):
		return append(text, `"-Infinity"`...)
	}
	return strconv.AppendFloat(text, value, 'g', -1, 8*t.Size)
}

// ErrSyntax is the error of text that is no number at all. Like the other errors of [Type.Parse], it follows the text.
var ErrSyntax = errors.New("is not a number")

var errFraction = errors.New("is not a whole number")

// Parse appends the element that text stands for. Nothing may be lost but a float's precision: an
// integer may be written 3.0 or 3e2, and keeps every digit. True and false, in any case, are 1 and 0.
// The type must not be complex.
func (t Type) Parse(elements, text []byte) ([]byte, error) {
	var bits uint64
	var err error
	if t.kind == 'f' {
		bits, err = t.parseFloat(text)
	} else {
		bits, err = t.parseInteger(text)
	}
	switch {
	case err == nil:
		return t.store(elements, bits), nil
	case strings.EqualFold(string(text), "true"):
		return t.Parse(elements, []byte{'1'})
	case strings.EqualFold(string(text), "false"):
		return t.Parse(elements, []byte{'0'})
	}
	return elements, err
}

func (t Type) rangeError() error { return fmt.Errorf("is beyond the range of %s", t.name) }

func (t Type) load(element []byte) uint64 {
	switch t.Size {
	case 1:
		return uint64(element[0])
	case 2:
		return uint64(binary.NativeEndian.Uint16(element))
	case 4:
		return uint64(binary.NativeEndian.Uint32(element))
	}
	return binary.NativeEndian.Uint64(element)
}

func (t Type) store(elements []byte, bits uint64) []byte {
	switch t.Size {
	case 1:
		return append(elements, byte(bits))
	case 2:
		return binary.NativeEndian.AppendUint16(elements, uint16(bits))
	case 4:
		return binary.NativeEndian.AppendUint32(elements, uint32(bits))
	}
	return binary.NativeEndian.AppendUint64(elements, bits)
}
