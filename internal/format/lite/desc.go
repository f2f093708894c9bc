package lite

import (
	"fmt"
	"math"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// The slots of the tables in Paddle Lite's framework.fbs.
const (
	programBlocks = 0

	blockVars = 2
	blockOps  = 3

	opType    = 0
	opInputs  = 1
	opOutputs = 2
	opAttrs   = 3

	slotName      = 0
	slotVariables = 1

	attrName = 0
	attrType = 1

	varName        = 0
	varType        = 1
	varPersistable = 2

	typeKind      = 0
	typeLoDTensor = 2

	lodTensorDesc   = 0
	lodTensorLevels = 1

	tensorCode = 0
	tensorDims = 1
)

const (
	kindLoDTensor = 7
	// maxRank is far above what can run. A declaration is copied for each use.
	maxRank = 64
	// variablesEach is how many variables are allowed for each operator that is.
	variablesEach = 8
)

// programDesc is the graph as the file has it.
type programDesc struct {
	blocks [][]paddle.Op
	// declared has the variables of all blocks, since Paddle Lite keeps them in one scope.
	declared map[string]declaration
}

type declaration struct {
	graph.Value
	persistable bool
}

func readProgram(data []byte, limits limit.Limits) (programDesc, error) {
	b := newBuffer(data)
	p, operators := programDesc{declared: map[string]declaration{}}, 0
	checkSize := func() {
		if b.err == nil && max(operators, len(p.blocks), len(p.declared)/variablesEach) > limits.Operators {
			b.err = limit.Errorf("the graph has more than %d operators, or %d variables for each", limits.Operators, variablesEach)
		}
	}
	for block := range b.root().children(programBlocks) {
		for v := range block.children(blockVars) {
			d := readDeclaration(v)
			if _, known := p.declared[d.Name]; !known {
				p.declared[d.Name] = d
			}
			checkSize()
		}
		var ops []paddle.Op
		for op := range block.children(blockOps) {
			ops = append(ops, readOp(op))
			operators++
			checkSize()
		}
		checkSize()
		p.blocks = append(p.blocks, ops)
	}
	return p, b.err
}

func readDeclaration(v table) declaration {
	d := declaration{Value: graph.Value{Name: v.text(varName)}}
	kind := v.child(varType)
	if kind.int32(typeKind) != kindLoDTensor {
		return d
	}
	d.persistable = v.scalar(varPersistable, 1) != 0
	d.LoDLevels = int(kind.child(typeLoDTensor).int32(lodTensorLevels))
	// The variables that the optimiser adds have no dimensions, and a type that means nothing.
	desc := kind.child(typeLoDTensor).child(lodTensorDesc)
	if shape := readShape(desc, tensorDims); len(shape) > 0 {
		d.Shape = shape
		d.DType, _ = graph.DTypeOf(desc.int32(tensorCode)) // One that is not supported is as good as unknown.
	}
	return d
}

func readShape(t table, slot int64) tensor.Shape {
	shape := numbers(t, slot, 8, func(bits uint64) int { return int(max(min(int64(bits), math.MaxInt), -1)) })
	if len(shape) > maxRank {
		t.err = limit.Errorf("a tensor is declared with %d dimensions, and the limit is %d", len(shape), maxRank)
	}
	return shape
}

func readOp(t table) paddle.Op {
	op := paddle.Op{Type: t.text(opType), Inputs: readSlots(t, opInputs), Outputs: readSlots(t, opOutputs), Attrs: graph.Attrs{}}
	op.Source = op.Type
	for attr := range t.children(opAttrs) {
		name := attr.text(attrName)
		if name == "op_callstack" { // It is most of some files.
			continue
		}
		op.Attrs[name] = readAttribute(attr, name)
	}
	if block, ok := op.Attrs["sub_block"].(int64); ok {
		op.Blocks = []int64{block}
		delete(op.Attrs, "sub_block")
	}
	return op
}

func readSlots(op table, field int64) paddle.Slots {
	slots := paddle.Slots{}
	for slot := range op.children(field) {
		if variables := slot.texts(slotVariables); len(variables) > 0 {
			slots[slot.text(slotName)] = variables
		}
	}
	return slots
}

// readAttribute goes by the values of AttrType, each of which has a slot of its own.
func readAttribute(attr table, name string) any {
	switch kind := attr.int32(attrType); kind {
	case 0:
		return attr.int32(2)
	case 1:
		return asFloat32(attr.scalar(3, 4))
	case 2:
		return attr.text(4)
	case 3:
		return numbers(attr, 5, 4, asInt32)
	case 4:
		return numbers(attr, 6, 4, asFloat32)
	case 5:
		return attr.texts(7)
	case 6:
		return asBool(attr.scalar(8, 1))
	case 7:
		return numbers(attr, 9, 1, asBool)
	case 8: // a block
		return attr.int32(10)
	case 9:
		return asInt64(attr.scalar(11, 8))
	case 10: // blocks
		return numbers(attr, 12, 4, asInt32)
	case 11:
		return numbers(attr, 13, 8, asInt64)
	case 12:
		return numbers(attr, 15, 8, math.Float64frombits)
	case 15:
		return math.Float64frombits(attr.scalar(14, 8))
	default:
		attr.err = fmt.Errorf("attribute %.100q has the unknown type %d", name, kind)
		return false
	}
}

func asBool(bits uint64) bool       { return bits != 0 }
func asInt32(bits uint64) int64     { return int64(int32(bits)) }
func asInt64(bits uint64) int64     { return int64(bits) }
func asFloat32(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }
