package paddle

import (
	"fmt"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// protoDecoder walks protobuf messages in place. It keeps the first fault, after which every
// message is empty.
type protoDecoder struct {
	err   error
	names nameTable
}

// protoField is one field of a message. A number is in bits, and anything else in bytes.
type protoField struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	bytes  []byte
}

func (f protoField) int() int64 { return int64(f.bits) }

// int32 also takes the five-byte form that some writers give a negative number.
func (f protoField) int32() int64 { return int64(int32(f.bits)) }

func (f protoField) bool() bool { return f.bits != 0 }

func (f protoField) float32() float64 { return float64(math.Float32frombits(uint32(f.bits))) }

func (f protoField) float64() float64 { return math.Float64frombits(f.bits) }

func (d *protoDecoder) fields(message []byte) iter.Seq[protoField] {
	return func(yield func(protoField) bool) {
		for rest := message; len(rest) > 0; {
			var f protoField
			if rest = d.field(&f, rest); d.err != nil || !yield(f) {
				return
			}
		}
	}
}

// field reads the field at the start of data into f, and returns what follows it.
func (d *protoDecoder) field(f *protoField, data []byte) []byte {
	// Nearly every field has a tag of one byte, and a value or a length of one more.
	if len(data) >= 2 && data[0]|data[1] < 0x80 && data[0] >= 1<<3 {
		f.number, f.wire = protowire.DecodeTag(uint64(data[0]))
		switch n, rest := int(data[1]), data[2:]; {
		case f.wire == protowire.VarintType:
			f.bits = uint64(n)
			return rest
		case f.wire == protowire.BytesType && n <= len(rest):
			f.bytes = rest[:n]
			return rest[n:]
		}
	}
	var n int
	f.number, f.wire, n = protowire.ConsumeTag(data)
	return d.value(f, d.skip(data, n))
}

func (d *protoDecoder) value(f *protoField, data []byte) []byte {
	var n int
	switch f.wire {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(data)
	default:
		d.failf("field %d has wire type %d", f.number, f.wire)
	}
	return d.skip(data, n)
}

// skip passes over n bytes, where a negative n is protowire's code for a fault.
func (d *protoDecoder) skip(data []byte, n int) []byte {
	if n < 0 {
		d.failf("%v", protowire.ParseError(n))
		return nil
	}
	return data[n:]
}

func (d *protoDecoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("the ProgramDesc is damaged or cut short: "+format, args...)
	}
}

// appendRepeated adds the numbers of a repeated field to list, whether or not they are packed.
func appendRepeated[T any](d *protoDecoder, list []T, f protoField, wire protowire.Type, get func(protoField) T) []T {
	if f.wire != protowire.BytesType {
		return append(list, get(f))
	}
	for rest := f.bytes; len(rest) > 0 && d.err == nil; {
		element := protoField{wire: wire}
		rest = d.value(&element, rest)
		list = append(list, get(element))
	}
	return list
}

// nameTable makes one string for all the occurrences of a name. The zero value is ready to use.
type nameTable map[string]string

func (t *nameTable) intern(text []byte) string {
	name, ok := (*t)[string(text)]
	if !ok {
		if *t == nil {
			*t = nameTable{}
		}
		name = string(text)
		(*t)[name] = name
	}
	return name
}
