package paddle

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/format/wire"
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
	rawName := d.Find(message, 1).Bytes
	if graph.Inert(string(rawName)) {
		return
	}
	name, kind := d.names.Intern(rawName), d.Find(message, 2).Bits
	if kind >= uint64(len(valueFields)) {
		d.Failf("attribute %q has the unknown type %d", name, kind)
		return
	}
	switch number := valueFields[kind]; kind {
	case attrBlock, attrBlocks:
		op.blocks = append(op.blocks, repeated(d, message, number, protowire.VarintType, wire.Field.Int32)...)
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
		return repeated(d, message, number, protowire.VarintType, wire.Field.Int32)
	case attrLongs:
		return repeated(d, message, number, protowire.VarintType, wire.Field.Int)
	case attrBooleans:
		return repeated(d, message, number, protowire.VarintType, wire.Field.Bool)
	case attrFloats:
		return repeated(d, message, number, protowire.Fixed32Type, wire.Field.Float32)
	case attrFloat64s:
		return repeated(d, message, number, protowire.Fixed64Type, wire.Field.Float64)
	case attrStrings:
		return d.texts(message, number)
	case attrScalars:
		return d.scalars(message, number)
	}
	switch f := d.Find(message, number); kind {
	case attrInt:
		return f.Int32()
	case attrLong:
		return f.Int()
	case attrBoolean:
		return f.Bool()
	case attrFloat:
		return f.Float32()
	case attrFloat64:
		return f.Float64()
	case attrString:
		return d.names.Intern(f.Bytes)
	default:
		return d.scalar(f.Bytes)
	}
}

// repeated returns the numbers in a message's fields of the given number.
func repeated[T any](d *protoDecoder, message []byte, number protowire.Number, kind protowire.Type, get func(wire.Field) T) []T {
	list := []T{}
	for f := range d.Fields(message) {
		if f.Number == number {
			list = wire.AppendRepeated(&d.Decoder, list, f, kind, get)
		}
	}
	return list
}

func (d *protoDecoder) scalars(message []byte, number protowire.Number) any {
	var scalars []any
	for f := range d.Fields(message) {
		if f.Number == number {
			scalars = append(scalars, d.scalar(f.Bytes))
		}
	}
	list, _ := typedList(scalars) // Numbers always have a type in common.
	return list
}

// scalar decodes a Scalar, whose value is in the field that follows its type's number.
func (d *protoDecoder) scalar(message []byte) any {
	switch kind := d.Find(message, 1).Bits; kind {
	case 1:
		return d.Find(message, 2).Bool()
	case 2:
		return d.Find(message, 3).Int()
	case 3:
		return d.Find(message, 4).Float64()
	case 4:
		parts := d.Find(message, 5).Bytes
		return complex(d.Find(parts, 1).Float64(), d.Find(parts, 2).Float64())
	default:
		d.Failf("a scalar has the unknown type %d", kind)
		return false
	}
}
