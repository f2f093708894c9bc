// Package wire walks protobuf messages in place, without reflection or allocation.
package wire

import (
	"fmt"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Decoder walks protobuf messages in place. It keeps the first fault, after which every
// message is empty.
type Decoder struct {
	// Subject names the outermost message in a fault.
	Subject string
	Err     error
}

// Field is one field of a message. A number is in Bits, and anything else in Bytes.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	Bits   uint64
	Bytes  []byte
}

// Int returns an int64.
func (f Field) Int() int64 { return int64(f.Bits) }

// Int32 also takes the five-byte form that some writers give a negative number.
func (f Field) Int32() int64 { return int64(int32(f.Bits)) }

// Bool returns a bool.
func (f Field) Bool() bool { return f.Bits != 0 }

// Float32 returns a float, widened.
func (f Field) Float32() float64 { return float64(math.Float32frombits(uint32(f.Bits))) }

// Float64 returns a double.
func (f Field) Float64() float64 { return math.Float64frombits(f.Bits) }

// Fields yields the fields of a message in order.
func (d *Decoder) Fields(message []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for rest := message; len(rest) > 0; {
			var f Field
			if rest = d.field(&f, rest); d.Err != nil || !yield(f) {
				return
			}
		}
	}
}

// Find returns the first field with the number, or a zero one.
func (d *Decoder) Find(message []byte, number protowire.Number) Field {
	for f := range d.Fields(message) {
		if f.Number == number {
			return f
		}
	}
	return Field{}
}

// field reads the field at the start of data into f, and returns what follows it.
func (d *Decoder) field(f *Field, data []byte) []byte {
	// Nearly every field has a tag of one byte, and a value or a length of one more.
	if len(data) >= 2 && data[0]|data[1] < 0x80 && data[0] >= 1<<3 {
		f.Number, f.Type = protowire.DecodeTag(uint64(data[0]))
		switch n, rest := int(data[1]), data[2:]; {
		case f.Type == protowire.VarintType:
			f.Bits = uint64(n)
			return rest
		case f.Type == protowire.BytesType && n <= len(rest):
			f.Bytes = rest[:n]
			return rest[n:]
		}
	}
	var n int
	f.Number, f.Type, n = protowire.ConsumeTag(data)
	return d.value(f, d.skip(data, n))
}

func (d *Decoder) value(f *Field, data []byte) []byte {
	var n int
	switch f.Type {
	case protowire.VarintType:
		f.Bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.Bits = uint64(bits)
	case protowire.Fixed64Type:
		f.Bits, n = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.Bytes, n = protowire.ConsumeBytes(data)
	default:
		d.Failf("field %d has wire type %d", f.Number, f.Type)
	}
	return d.skip(data, n)
}

// skip passes over n bytes, where a negative n is protowire's code for a fault.
func (d *Decoder) skip(data []byte, n int) []byte {
	if n < 0 {
		d.Failf("%v", protowire.ParseError(n))
		return nil
	}
	return data[n:]
}

// Failf reports damage, unless there is a fault already.
func (d *Decoder) Failf(format string, args ...any) {
	if d.Err == nil {
		d.Err = fmt.Errorf("the %s is damaged or cut short: %s", d.Subject, fmt.Sprintf(format, args...))
	}
}

// AppendRepeated adds the numbers of a repeated field to list, whether or not they are packed.
func AppendRepeated[T any](d *Decoder, list []T, f Field, wire protowire.Type, get func(Field) T) []T {
	if f.Type != protowire.BytesType {
		return append(list, get(f))
	}
	for rest := f.Bytes; len(rest) > 0 && d.Err == nil; {
		element := Field{Type: wire}
		rest = d.value(&element, rest)
		list = append(list, get(element))
	}
	return list
}

// Names makes one string for all the occurrences of a name. The zero value is ready to use.
type Names map[string]string

// Intern returns the string with the given text.
func (t *Names) Intern(text []byte) string {
	name, ok := (*t)[string(text)]
	if !ok {
		if *t == nil {
			*t = Names{}
		}
		name = string(text)
		(*t)[name] = name
	}
	return name
}
