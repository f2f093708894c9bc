package paddle

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mailru/easyjson/jlexer"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// The types in this file are a PIR file as it is written. Keys may come in any order.

type pirBlock struct {
	args []pirValue
	ops  []*pirOp
}

type pirOp struct {
	// name has the dialect's number as a prefix, as in "1.conv2d".
	name     string
	operands []int64
	results  []pirValue
	attrs    graph.Attrs
	// blocks has the blocks of all regions.
	blocks []pirBlock
	// Both flags are unset if the file does not say whether the result is stored.
	persistable, transient bool
}

// pirValue declares a result or a block's argument.
type pirValue struct {
	id int64
	pirType
}

type pirType struct {
	dtype     tensor.DType
	shape     tensor.Shape
	lodLevels int
	// isList marks a list of tensors, whose types are in items.
	isList bool
	items  []pirType
	// isNull marks the placeholder for an absent value.
	isNull bool
}

// parameterOp is the short name under which builtin.parameter is written.
const parameterOp = "p"

// decodePIR returns the main block of a file.
func decodePIR(data []byte, limits limit.Limits) (pirBlock, error) {
	d := &jsonDecoder{Lexer: jlexer.Lexer{Data: data}, limits: limits}
	var isPIR bool
	var module pirOp
	for key := range d.members() {
		switch key {
		case "base_code":
			isPIR = d.isPIRHeader()
		case "program":
			d.pirOp(&module)
		default:
			d.skip()
		}
	}
	switch err := d.finish(); {
	case err != nil:
		return pirBlock{}, err
	case !isPIR:
		return pirBlock{}, errors.New(`the JSON is not a Paddle graph: it has no "base_code" with the magic "pir"`)
	case len(module.blocks) != 1:
		return pirBlock{}, fmt.Errorf("the program has %d blocks, want one", len(module.blocks))
	}
	return module.blocks[0], nil
}

// isPIRHeader ignores the version: later ones only widen attributes' types and add attributes.
func (d *jsonDecoder) isPIRHeader() (isPIR bool) {
	for key := range d.members() {
		if key == "magic" {
			isPIR = d.UnsafeString() == "pir"
		} else {
			d.skip()
		}
	}
	return isPIR
}

func (d *jsonDecoder) pirOp(op *pirOp) {
	if d.operators > d.limits.Operators { // The count includes the module that holds them.
		d.AddError(tooManyOperators(d.limits))
	}
	d.operators++
	op.attrs = graph.Attrs{}
	for key := range d.members() {
		switch key {
		case "#":
			op.name = d.name()
		case "A":
			d.pirAttributes(op.attrs)
		case "I":
			for range d.elements() {
				op.operands = append(op.operands, d.pirValue().id)
			}
		case "O":
			op.results = d.pirValues()
		case "OA":
			d.resultFlags(op)
		case "regions":
			for range d.elements() {
				op.blocks = d.appendRegion(op.blocks)
			}
		default:
			d.skip()
		}
	}
}

// resultFlags reads the flags of an operator's results. They matter only for data and parameters,
// but the name may be yet to come. A parameter's are bare numbers, of which persistable is first.
func (d *jsonDecoder) resultFlags(op *pirOp) {
	if op.name != "" && op.name != "1.data" && op.name != parameterOp && op.name != "0.parameter" {
		d.skip()
		return
	}
	flags := graph.Attrs{}
	for i := range d.elements() {
		switch {
		case d.at('{'):
			d.pirAttribute(flags)
		case i == 0:
			flags["persistable"] = []bool{d.bareValue() != int64(0)}
		default:
			d.skip()
		}
	}
	if persistable, _ := flags["persistable"].([]bool); len(persistable) > 0 {
		op.persistable, op.transient = persistable[0], !persistable[0]
	}
}

func (d *jsonDecoder) appendRegion(blocks []pirBlock) []pirBlock {
	for key := range d.members() {
		if key != "blocks" {
			d.skip()
			continue
		}
		for range d.elements() {
			blocks = append(blocks, d.pirBlock())
		}
	}
	return blocks
}

func (d *jsonDecoder) pirBlock() pirBlock {
	var block pirBlock
	for key := range d.members() {
		switch key {
		case "args":
			block.args = d.pirValues()
		case "ops":
			for range d.elements() {
				op := &pirOp{}
				d.pirOp(op)
				block.ops = append(block.ops, op)
			}
		default:
			d.skip()
		}
	}
	return block
}

// pirValues reads a list of values, or the lone one that a parameter has in its place.
func (d *jsonDecoder) pirValues() []pirValue {
	if d.at('{') {
		return []pirValue{d.pirValue()}
	}
	var values []pirValue
	for range d.elements() {
		values = append(values, d.pirValue())
	}
	return values
}

func (d *jsonDecoder) pirValue() pirValue {
	var value pirValue
	for key := range d.members() {
		switch key {
		case "%", "#":
			value.id = d.Int64()
		case "TT":
			value.pirType = d.pirType()
		default:
			d.skip()
		}
	}
	return value
}

var pirElementTypes = map[string]tensor.DType{
	"0.t_bool": tensor.Bool, "0.t_i8": tensor.Int8, "0.t_ui8": tensor.Uint8, "0.t_i16": tensor.Int16,
	"0.t_i32": tensor.Int32, "0.t_i64": tensor.Int64, "0.t_index": tensor.Int64,
	"0.t_f16": tensor.Float32, "0.t_bf16": tensor.Float32, "0.t_f32": tensor.Float32,
	"0.t_f64": tensor.Float64, "0.t_c64": tensor.Complex64, "0.t_c128": tensor.Complex128,
}

func (d *jsonDecoder) pirType() pirType {
	var tag string
	var t pirType
	for key := range d.members() {
		switch {
		case key == "#":
			tag = d.UnsafeString()
		case key == "D" && d.at('['):
			t = d.pirTypeFields()
		default:
			d.skip()
		}
	}
	switch {
	case tag == "0.t_vec":
		return pirType{isList: true, items: t.items}
	case tag == "0.t_dtensor" && len(t.items) > 0:
		return pirType{dtype: t.items[0].dtype, shape: t.shape, lodLevels: t.lodLevels}
	}
	return pirType{dtype: pirElementTypes[tag], isNull: strings.EqualFold(tag, "NULL")}
}

// pirTypeFields reads a list's types, or a tensor's element type, dimensions, layout, LoD and offset.
func (d *jsonDecoder) pirTypeFields() pirType {
	const dimensions, lod = 1, 3
	var t pirType
	for i := range d.elements() {
		switch {
		case d.at('{'):
			t.items = append(t.items, d.pirType())
		case i == dimensions && d.at('['):
			t.shape = make(tensor.Shape, 0, 4)
			for range d.elements() {
				t.shape = append(t.shape, dimension(d.Int64()))
			}
			if len(t.shape) > maxDeclaredRank {
				d.AddError(tooManyDimensions(t.shape))
			}
		case i == lod && d.at('['):
			for range d.elements() {
				t.lodLevels++
				d.skip()
			}
		default:
			d.skip()
		}
	}
	return t
}
