package paddle

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/wire"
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
	// source and isAlias are set only for an [Op].
	source  string
	isAlias bool
}

type slotDesc struct {
	name      string
	variables []string
}

// protoDecoder reads the messages of a ProgramDesc.
type protoDecoder struct {
	wire.Decoder
	names wire.Names
}

func (d *protoDecoder) programDesc(message []byte, limits limit.Limits) programDesc {
	program := programDesc{opVersions: map[string]int{}}
	for f := range d.Fields(message) {
		switch f.Number {
		case 1:
			// Every block but the first belongs to an operator.
			if len(program.blocks) > limits.Operators {
				d.Err = tooManyOperators(limits)
			}
			program.blocks = append(program.blocks, f.Bytes)
		case 5:
			for pair := range d.Fields(f.Bytes) {
				name, version := d.Find(pair.Bytes, 1), d.Find(d.Find(pair.Bytes, 2).Bytes, 1)
				program.opVersions[string(name.Bytes)] = int(version.Int32())
			}
		}
	}
	return program
}

// blockVars decodes the variables that a BlockDesc declares.
func (d *protoDecoder) blockVars(block []byte) []varDesc {
	count := 0
	for f := range d.Fields(block) {
		if f.Number == 3 {
			count++
		}
	}
	vars := make([]varDesc, 0, count)
	for f := range d.Fields(block) {
		if f.Number == 3 {
			vars = append(vars, d.varDesc(f.Bytes))
		}
	}
	return vars
}

// eachOp calls visit on a BlockDesc's operators in turn, until it or the decoder fails.
// The opDesc and its lists of slots are reused for the next.
func (d *protoDecoder) eachOp(block []byte, visit func(*opDesc) error) error {
	op := new(opDesc)
	for f := range d.Fields(block) {
		if f.Number != 4 {
			continue
		}
		d.opDesc(op, f.Bytes)
		if d.Err != nil {
			break
		}
		if err := visit(op); err != nil {
			return err
		}
	}
	return d.Err
}

func (d *protoDecoder) varDesc(message []byte) varDesc {
	var v varDesc
	for f := range d.Fields(message) {
		switch f.Number {
		case 1:
			v.declared.Name = d.names.Intern(f.Bytes)
		case 2:
			d.varType(&v, f.Bytes)
		case 3:
			v.persistable = f.Bool()
		}
	}
	return v
}

func (d *protoDecoder) varType(v *varDesc, message []byte) {
	for f := range d.Fields(message) {
		switch f.Number {
		case 1:
			v.kind = f.Int32()
		case 3:
			desc := d.tensorDesc(d.Find(f.Bytes, 1).Bytes)
			// A type that is not supported is an error only where a tensor of it must be made.
			v.declared.DType, _ = graph.DTypeOf(desc.code)
			v.declared.Shape = desc.shape
			if len(desc.shape) > maxDeclaredRank {
				d.Err = tooManyDimensions(desc.shape)
			}
			v.declared.LoDLevels = int(d.Find(f.Bytes, 2).Int32())
		}
	}
}

func (d *protoDecoder) tensorDesc(message []byte) tensorDesc {
	var desc tensorDesc
	for f := range d.Fields(message) {
		switch f.Number {
		case 1:
			desc.code = f.Int32()
		case 2:
			desc.shape = wire.AppendRepeated(&d.Decoder, desc.shape, f, protowire.VarintType, func(dim wire.Field) int {
				return dimension(dim.Int())
			})
		}
	}
	return desc
}

// dimension returns a size from a file as an int: -1 if it is free, and saturated if it is huge.
func dimension(size int64) int { return int(max(min(size, math.MaxInt), -1)) }

func (d *protoDecoder) opDesc(op *opDesc, message []byte) {
	*op = opDesc{inputs: op.inputs[:0], outputs: op.outputs[:0], attrs: graph.Attrs{}}
	for f := range d.Fields(message) {
		switch f.Number {
		case 1:
			op.inputs = d.appendSlot(op.inputs, f.Bytes)
		case 2:
			op.outputs = d.appendSlot(op.outputs, f.Bytes)
		case 3:
			op.name = d.names.Intern(f.Bytes)
		case 4:
			d.attribute(op, f.Bytes)
		}
	}
}

// appendSlot adds an OpDesc.Var to slots, unless it is empty.
func (d *protoDecoder) appendSlot(slots []slotDesc, message []byte) []slotDesc {
	variables := d.texts(message, 2)
	if len(variables) == 0 {
		return slots
	}
	return append(slots, slotDesc{d.names.Intern(d.Find(message, 1).Bytes), variables})
}

// texts returns the strings in a message's fields of the given number.
func (d *protoDecoder) texts(message []byte, number protowire.Number) []string {
	var texts []string
	for f := range d.Fields(message) {
		if f.Number == number {
			texts = append(texts, d.names.Intern(f.Bytes))
		}
	}
	return texts
}
