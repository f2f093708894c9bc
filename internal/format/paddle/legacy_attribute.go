package paddle

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/graph"
)

// The values of framework.proto's AttrType.
const (
	attrInt = iota
	attrFloat
	attrString
	attrInts
	attrFloats
	attrStrings
	attrBoolean
	attrBooleans
	attrBlock
	attrLong
	attrBlocks
	attrLongs
	attrFloat64s
	attrVar
	attrVars
	attrFloat64
	attrScalar
	attrScalars
)

// valueFields has the number of the field that holds each type's value.
var valueFields = [...]protowire.Number{
	attrInt: 3, attrFloat: 4, attrString: 5, attrInts: 6, attrFloats: 7, attrStrings: 8,
	attrBoolean: 10, attrBooleans: 11, attrBlock: 12, attrLong: 13, attrBlocks: 14, attrLongs: 15,
	attrFloat64s: 16, attrVar: 17, attrVars: 18, attrFloat64: 19, attrScalar: 20, attrScalars: 21,
}

// attribute adds an OpDesc.Attr to op: as an attribute, a block, or an input if it names variables.
func (d *protoDecoder) attribute(op *opDesc, message []byte) {
	rawName := d.find(message, 1).bytes
	if graph.Inert(string(rawName)) {
		return
	}
	name, kind := d.names.intern(rawName), d.find(message, 2).bits
	if kind >= uint64(len(valueFields)) {
		d.failf("attribute %q has the unknown type %d", name, kind)
		return
	}
	switch number := valueFields[kind]; kind {
	case attrBlock, attrBlocks:
		op.blocks = append(op.blocks, repeated(d, message, number, protowire.VarintType, protoField.int32)...)
	case attrVar, attrVars:
		if variables := d.texts(message, number); len(variables) > 0 {
			op.inputs = append(op.inputs, slotDesc{name, variables})
		}
	default:
		op.attrs[name] = d.attributeValue(message, kind, number)
	}
}

func (d *protoDecoder) attributeValue(message []byte, kind uint64, number protowire.Number) any {
	switch kind {
	case attrInts:
		return repeated(d, message, number, protowire.VarintType, protoField.int32)
	case attrLongs:
		return repeated(d, message, number, protowire.VarintType, protoField.int)
	case attrBooleans:
		return repeated(d, message, number, protowire.VarintType, protoField.bool)
	case attrFloats:
		return repeated(d, message, number, protowire.Fixed32Type, protoField.float32)
	case attrFloat64s:
		return repeated(d, message, number, protowire.Fixed64Type, protoField.float64)
	case attrStrings:
		return d.texts(message, number)
	case attrScalars:
		return d.scalars(message, number)
	}
	switch f := d.find(message, number); kind {
	case attrInt:
		return f.int32()
	case attrLong:
		return f.int()
	case attrBoolean:
		return f.bool()
	case attrFloat:
		return f.float32()
	case attrFloat64:
		return f.float64()
	case attrString:
		return d.names.intern(f.bytes)
	default:
		return d.scalar(f.bytes)
	}
}

// repeated returns the numbers in a message's fields of the given number.
func repeated[T any](d *protoDecoder, message []byte, number protowire.Number, wire protowire.Type, get func(protoField) T) []T {
	list := []T{}
	for f := range d.fields(message) {
		if f.number == number {
			list = appendRepeated(d, list, f, wire, get)
		}
	}
	return list
}

func (d *protoDecoder) scalars(message []byte, number protowire.Number) any {
	var scalars []any
	for f := range d.fields(message) {
		if f.number == number {
			scalars = append(scalars, d.scalar(f.bytes))
		}
	}
	list, _ := typedList(scalars) // Numbers always have a type in common.
	return list
}

// scalar decodes a Scalar, whose value is in the field that follows its type's number.
func (d *protoDecoder) scalar(message []byte) any {
	switch kind := d.find(message, 1).bits; kind {
	case 1:
		return d.find(message, 2).bool()
	case 2:
		return d.find(message, 3).int()
	case 3:
		return d.find(message, 4).float64()
	case 4:
		parts := d.find(message, 5).bytes
		return complex(d.find(parts, 1).float64(), d.find(parts, 2).float64())
	default:
		d.failf("a scalar has the unknown type %d", kind)
		return false
	}
}
