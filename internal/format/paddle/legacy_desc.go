package paddle

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// The types in this file are the messages of Paddle's framework.proto, and the numbers in its
// switches those of their fields.

type programDesc struct {
	// blocks holds the encoded BlockDescs, which are decoded as they are converted.
	blocks     [][]byte
	opVersions map[string]int
}

type varDesc struct {
	declared    graph.Value
	kind        int64
	persistable bool
}

// The kinds of variable that are persistable and yet not stored.
const (
	kindFeedMinibatch = 9
	kindFetchList     = 10
	kindReader        = 15
	kindRaw           = 17
)

// isParameter reports whether the weights hold a record for the variable.
func (v *varDesc) isParameter() bool {
	switch v.kind {
	case kindFeedMinibatch, kindFetchList, kindReader, kindRaw:
		return false
	}
	return v.persistable
}

type tensorDesc struct {
	code  int64
	shape tensor.Shape
}

type opDesc struct {
	name            string
	inputs, outputs []slotDesc
	attrs           graph.Attrs
	// blocks has the indices of the blocks that the attributes name.
	blocks []int64
}

type slotDesc struct {
	name      string
	variables []string
}

func (d *protoDecoder) programDesc(message []byte, limits limit.Limits) programDesc {
	program := programDesc{opVersions: map[string]int{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			// Every block but the first belongs to an operator.
			if len(program.blocks) > limits.Operators {
				d.err = tooManyOperators(limits)
			}
			program.blocks = append(program.blocks, f.bytes)
		case 5:
			for pair := range d.fields(f.bytes) {
				name, version := d.find(pair.bytes, 1), d.find(d.find(pair.bytes, 2).bytes, 1)
				program.opVersions[string(name.bytes)] = int(version.int32())
			}
		}
	}
	return program
}

// find returns a message's first field of the given number, or a zero one.
func (d *protoDecoder) find(message []byte, number protowire.Number) protoField {
	for f := range d.fields(message) {
		if f.number == number {
			return f
		}
	}
	return protoField{}
}

// blockVars decodes the variables that a BlockDesc declares.
func (d *protoDecoder) blockVars(block []byte) []varDesc {
	count := 0
	for f := range d.fields(block) {
		if f.number == 3 {
			count++
		}
	}
	vars := make([]varDesc, 0, count)
	for f := range d.fields(block) {
		if f.number == 3 {
			vars = append(vars, d.varDesc(f.bytes))
		}
	}
	return vars
}

// eachOp calls visit on a BlockDesc's operators in turn, until it or the decoder fails.
// The opDesc and its lists of slots are reused for the next.
func (d *protoDecoder) eachOp(block []byte, visit func(*opDesc) error) error {
	op := new(opDesc)
	for f := range d.fields(block) {
		if f.number != 4 {
			continue
		}
		d.opDesc(op, f.bytes)
		if d.err != nil {
			break
		}
		if err := visit(op); err != nil {
			return err
		}
	}
	return d.err
}

func (d *protoDecoder) varDesc(message []byte) varDesc {
	var v varDesc
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.declared.Name = d.names.intern(f.bytes)
		case 2:
			d.varType(&v, f.bytes)
		case 3:
			v.persistable = f.bool()
		}
	}
	return v
}

func (d *protoDecoder) varType(v *varDesc, message []byte) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.kind = f.int32()
		case 3:
			desc := d.tensorDesc(d.find(f.bytes, 1).bytes)
			// A type that is not supported is an error only where a tensor of it must be made.
			v.declared.DType, _ = graph.DTypeOf(desc.code)
			v.declared.Shape = desc.shape
			if len(desc.shape) > maxDeclaredRank {
				d.err = tooManyDimensions(desc.shape)
			}
			v.declared.LoDLevels = int(d.find(f.bytes, 2).int32())
		}
	}
}

func (d *protoDecoder) tensorDesc(message []byte) tensorDesc {
	var desc tensorDesc
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			desc.code = f.int32()
		case 2:
			desc.shape = appendRepeated(d, desc.shape, f, protowire.VarintType, func(dim protoField) int {
				return dimension(dim.int())
			})
		}
	}
	return desc
}

// dimension returns a size from a file as an int: -1 if it is free, and saturated if it is huge.
func dimension(size int64) int { return int(max(min(size, math.MaxInt), -1)) }

func (d *protoDecoder) opDesc(op *opDesc, message []byte) {
	*op = opDesc{inputs: op.inputs[:0], outputs: op.outputs[:0], attrs: graph.Attrs{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			op.inputs = d.appendSlot(op.inputs, f.bytes)
		case 2:
			op.outputs = d.appendSlot(op.outputs, f.bytes)
		case 3:
			op.name = d.names.intern(f.bytes)
		case 4:
			d.attribute(op, f.bytes)
		}
	}
}

// appendSlot adds an OpDesc.Var to slots, unless it is empty.
func (d *protoDecoder) appendSlot(slots []slotDesc, message []byte) []slotDesc {
	variables := d.texts(message, 2)
	if len(variables) == 0 {
		return slots
	}
	return append(slots, slotDesc{d.names.intern(d.find(message, 1).bytes), variables})
}

// texts returns the strings in a message's fields of the given number.
func (d *protoDecoder) texts(message []byte, number protowire.Number) []string {
	var texts []string
	for f := range d.fields(message) {
		if f.number == number {
			texts = append(texts, d.names.intern(f.bytes))
		}
	}
	return texts
}
