package paddle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
)

// emptyVariable stands in a slot for a tensor that is absent.
const emptyVariable = "@EMPTY@"

// legacyReader converts a ProgramDesc.
type legacyReader struct {
	boundary
	limits     limit.Limits
	opVersions map[string]int
	// eachOp calls visit on a block's operators in turn, until it fails.
	eachOp func(block int64, visit func(*opDesc) error) error
	// vars has each block's declarations, and used marks the blocks that have been converted.
	vars [][]varDesc
	used []bool
	// parameters are visible in every block, whichever declares them.
	parameters map[string]*graph.Value
	main       *legacyScope
}

// legacyScope is a block and the variables that it declares, which hide outer ones of their names.
type legacyScope struct {
	*scope
	outer     *legacyScope
	variables map[string]*variable
}

func readLegacy(data []byte, limits limit.Limits) (program, error) {
	d := new(protoDecoder)
	d.Subject = "ProgramDesc"
	desc := d.programDesc(data, limits)
	if err := d.checkSize(desc, limits); err != nil {
		return program{}, err
	}
	r := &legacyReader{limits: limits, opVersions: desc.opVersions}
	r.eachOp = func(block int64, visit func(*opDesc) error) error { return d.eachOp(desc.blocks[block], visit) }
	for _, block := range desc.blocks {
		r.vars = append(r.vars, d.blockVars(block))
	}
	if d.Err != nil {
		return program{}, d.Err
	}
	return r.convert()
}

func (r *legacyReader) convert() (program, error) {
	r.parameters = map[string]*graph.Value{}
	r.used = make([]bool, len(r.vars))
	r.main = &legacyScope{scope: newScope(), variables: map[string]*variable{}}
	r.declareParameters()
	if err := r.convertBlock(0, r.main); err != nil {
		return program{}, err
	}
	g, err := r.graph(graph.Legacy, r.main.block)
	return program{g, r.parameters}, err
}

// checkSize counts operators and variables, which take far more room decoded than in the file.
func (d *protoDecoder) checkSize(desc programDesc, limits limit.Limits) error {
	const variablesEach = 8
	operators, variables := 0, 0
	for _, block := range desc.blocks {
		for f := range d.Fields(block) {
			switch f.Number {
			case 3:
				variables++
			case 4:
				operators++
			}
			if operators > limits.Operators || variables/variablesEach > limits.Operators {
				return fmt.Errorf("%w, or %d variables for each", tooManyOperators(limits), variablesEach)
			}
		}
	}
	return nil
}

func (r *legacyReader) declareParameters() {
	for _, vars := range r.vars {
		for _, desc := range vars {
			if name := desc.declared.Name; desc.isParameter() && r.parameters[name] == nil {
				r.parameters[name] = r.main.write(r.main.declare(desc.declared))
			}
		}
	}
}

func (s *legacyScope) declare(declared graph.Value) *variable {
	v := &variable{declared: declared, owner: s.scope}
	s.variables[declared.Name] = v
	return v
}

// lookup returns the variable that a name means in s. One that no block declares belongs to main.
func (s *legacyScope) lookup(name string) *variable {
	if v := s.variables[name]; v != nil {
		return v
	}
	if s.outer == nil {
		return s.declare(graph.Value{Name: name})
	}
	return s.outer.lookup(name)
}

func (r *legacyReader) convertBlock(index int64, s *legacyScope) error {
	switch {
	case index < 0 || index >= int64(len(r.used)):
		return fmt.Errorf("block %d does not exist", index)
	case r.used[index]:
		return fmt.Errorf("block %d is used twice", index)
	case s.depth > r.limits.Nesting:
		return tooDeep(r.limits)
	}
	r.used[index] = true
	for _, desc := range r.vars[index] {
		name := desc.declared.Name
		if isStored := desc.persistable || s == r.main; !isStored || r.parameters[name] == nil {
			s.declare(desc.declared)
		}
	}
	return r.eachOp(index, func(op *opDesc) error { return r.convertOp(op, s) })
}

// convertNested converts a block of op into inner, which is a branch or a loop of s.
func (r *legacyReader) convertNested(index int64, s *legacyScope, inner *scope) error {
	return r.convertBlock(index, &legacyScope{scope: inner, outer: s, variables: map[string]*variable{}})
}

func (r *legacyReader) convertOp(op *opDesc, s *legacyScope) error {
	if op.isAlias {
		return s.convertAlias(op)
	}
	switch op.name {
	case "":
		return errors.New("an operator has no type")
	case "feed", "fetch":
		return r.convertPort(op, s)
	case "while":
		return r.convertWhile(op, s)
	case "conditional_block", "conditional_block_infer":
		if isScalar, _ := asInt(op.attrs["is_scalar_condition"]); isScalar != 0 {
			return r.convertConditional(op, s)
		}
		op.name += " without is_scalar_condition"
	case "write_to_array":
		op.inputs = append(op.inputs, slotDesc{"Array", slotVariables(op.outputs, "Out")})
	case "fake_channel_wise_quantize_abs_max":
		readStoredScales(op)
	}
	node := r.newNode(op)
	for _, slot := range op.inputs {
		node.Inputs[slot.name] = s.slotValues(slot, s.read)
	}
	for _, index := range op.blocks {
		nested := s.branch()
		if err := r.convertNested(index, s, nested); err != nil {
			return err
		}
		node.Type, node.Blocks = unknownType(op.name), append(node.Blocks, nested.block)
	}
	for _, slot := range op.outputs {
		if !r.isFrozen(op, slot) {
			node.Outputs[slot.name] = s.slotValues(slot, s.write)
		}
	}
	s.add(node)
	return nil
}

func (r *legacyReader) newNode(op *opDesc) *graph.Node {
	return &graph.Node{
		Type: op.name, Source: cmp.Or(op.source, op.name), Version: r.opVersions[op.name],
		Inputs: graph.Slots{}, Outputs: graph.Slots{}, Attrs: op.attrs,
	}
}

// slotValues reads or writes each variable of a slot.
func (s *legacyScope) slotValues(slot slotDesc, access func(*variable) *graph.Value) []*graph.Value {
	values := make([]*graph.Value, len(slot.variables))
	for i, name := range slot.variables {
		if name != emptyVariable {
			values[i] = access(s.lookup(name))
		}
	}
	return values
}

// trainedStatistics has the outputs through which operators update their statistics in training.
var trainedStatistics = func() map[string][]string {
	moments, scales := []string{"MeanOut", "VarianceOut"}, []string{"OutScale", "OutScales", "OutState", "OutAccum"}
	return map[string][]string{
		"batch_norm":      moments,
		"sync_batch_norm": moments,

		"fake_quantize_dequantize_moving_average_abs_max": scales,
		"fake_quantize_moving_average_abs_max":            scales,
		"fake_quantize_range_abs_max":                     scales,
		"moving_average_abs_max_scale":                    scales,
		"quantize_linear":                                 scales,
		"dequantize_linear":                               scales,
	}
}()

// isFrozen reports whether an output names a statistic that inference leaves as it is. Later
// operators go on reading the same value, which stays a constant if it was one.
func (r *legacyReader) isFrozen(op *opDesc, output slotDesc) bool {
	if !slices.Contains(trainedStatistics[op.name], output.name) {
		return false
	}
	name := output.variables[0]
	return r.parameters[name] != nil ||
		slices.ContainsFunc(op.inputs, func(input slotDesc) bool { return slices.Contains(input.variables, name) })
}

// readStoredScales makes an input of OutScale, from which a quantiser reads at inference.
func readStoredScales(op *opDesc) {
	if isTest, _ := asInt(op.attrs["is_test"]); isTest != 0 {
		op.inputs = append(op.inputs, slotDesc{"InScale", slotVariables(op.outputs, "OutScale")})
		op.outputs = slices.DeleteFunc(op.outputs, func(slot slotDesc) bool { return slot.name == "OutScale" })
	}
}

func slotVariables(slots []slotDesc, name string) []string {
	for _, slot := range slots {
		if slot.name == name {
			return slot.variables
		}
	}
	return nil
}

// onlyVariable returns the variable in a slot that must hold exactly one.
func (s *legacyScope) onlyVariable(op *opDesc, slots []slotDesc, slot string) (*variable, error) {
	names := slotVariables(slots, slot)
	if len(names) != 1 {
		return nil, fmt.Errorf("operator %s has %d variables in %s, want one", op.name, len(names), slot)
	}
	return s.lookup(names[0]), nil
}

func (r *legacyReader) convertPort(op *opDesc, s *legacyScope) error {
	if s != r.main {
		return fmt.Errorf("operator %s is inside a nested block", op.name)
	}
	if op.name == "feed" {
		v, err := s.onlyVariable(op, op.outputs, "Out")
		if err == nil {
			r.feed(s.write(v), op.attrs)
		}
		return err
	}
	v, err := s.onlyVariable(op, op.inputs, "X")
	if err == nil {
		r.fetch(v.declared.Name, s.read(v), op.attrs)
	}
	return err
}

// controlNode starts the node of an operator that has one block and its condition in a slot.
// What the block reads and writes is found from its operators, as the file's lists are unreliable.
func (r *legacyReader) controlNode(op *opDesc, s *legacyScope, slot string, inner *scope) (*graph.Node, *variable, error) {
	condition, err := s.onlyVariable(op, op.inputs, slot)
	if err != nil {
		return nil, nil, err
	}
	if len(op.blocks) != 1 {
		return nil, nil, fmt.Errorf("operator %s has %d blocks, want one", op.name, len(op.blocks))
	}
	node := r.newNode(op)
	node.Inputs[slot] = []*graph.Value{s.read(condition)}
	return node, condition, r.convertNested(op.blocks[0], s, inner)
}

func (r *legacyReader) convertWhile(op *opDesc, s *legacyScope) error {
	body := s.loop()
	node, condition, err := r.controlNode(op, s, "Condition", body)
	if err != nil {
		return err
	}
	body.block.Results = []*graph.Value{body.read(condition)}
	s.addWhile(node, body)
	return nil
}

func (r *legacyReader) convertConditional(op *opDesc, s *legacyScope) error {
	ifTrue := s.branch()
	node, _, err := r.controlNode(op, s, "Cond", ifTrue)
	if err != nil {
		return err
	}
	node.Type = "conditional_block"
	s.addConditional(node, ifTrue, s.branch())
	return nil
}
