package paddle

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
)

// pirReader converts a PIR program.
type pirReader struct {
	boundary
	limits limit.Limits
	// shadows are the values that shadow_output names: the outputs of a program that fetches none.
	shadows []port
	// bindings has what each id stands for: a variable, or those of a list. An absent value is nil.
	bindings   map[int64][]*variable
	parameters map[string]*graph.Value
	// mapped holds the nodes that a rule made, and literals the values that full and its kin write.
	mapped   []mappedNode
	literals map[*graph.Value]any
	// budget is how many more tensors and literal numbers operands may hold. It starts at the file's
	// length, because a long list that is read again and again would take memory out of all proportion.
	budget int
}

func readPIR(data []byte, limits limit.Limits) (program, error) {
	block, err := decodePIR(data, limits)
	if err != nil {
		return program{}, err
	}
	r := &pirReader{
		limits:     limits,
		bindings:   map[int64][]*variable{absentID: {nil}},
		parameters: map[string]*graph.Value{},
		literals:   map[*graph.Value]any{},
		budget:     len(data),
	}
	main := newScope()
	if err := r.convertOps(block.ops, main); err != nil {
		return program{}, err
	}
	// Only now is it known which values a loop leaves constant.
	for _, mapped := range r.mapped {
		if err := r.finish(mapped); err != nil {
			return program{}, fmt.Errorf("operator %s: %w", mapped.node.Source, err)
		}
	}
	if len(r.fetches) == 0 {
		r.fetches = r.shadows
	}
	g, err := r.graph(graph.PIR, main.block)
	return program{g, r.parameters}, err
}

// absentID is the operand that stands for an absent optional one.
const absentID = 0

var dialects = map[string]string{"0": "builtin.", "1": "", "2": "cf.", "3": "custom_op.", "4": "dist_op."}

// source returns the operator's name as users know it. Paddle's own dialect goes without saying.
func (op *pirOp) source() string {
	if op.name == parameterOp {
		return "builtin.parameter"
	}
	number, name, _ := strings.Cut(op.name, ".")
	if prefix, ok := dialects[number]; ok {
		return prefix + name
	}
	return op.name
}

func (r *pirReader) convertOps(ops []*pirOp, s *scope) error {
	if s.depth > r.limits.Nesting {
		return tooDeep(r.limits)
	}
	for _, op := range ops {
		if op.source() == "" {
			return errors.New("an operator has no name")
		}
		operands, err := r.operands(op, s)
		if err == nil {
			err = r.convertOp(op, operands, s)
		}
		switch {
		case err == nil:
		case errors.Is(err, limit.Err):
			return err
		default:
			return fmt.Errorf("operator %s: %w", op.source(), err)
		}
	}
	return nil
}

func (r *pirReader) convertOp(op *pirOp, operands [][]*variable, s *scope) error {
	switch op.source() {
	case "builtin.parameter":
		return r.convertParameter(op, parameterName, s)
	case "builtin.constant":
		return r.convertConstant(op, s)
	case "builtin.combine":
		return r.alias(op, slices.Concat(operands...))
	case "builtin.split":
		return r.alias(op, slices.Collect(slices.Chunk(slices.Concat(operands...), 1))...)
	case "builtin.slice":
		return r.convertListSlice(op, slices.Concat(operands...))
	case "builtin.set_parameter":
		return nil // It marks a value for saving after training.
	case "shadow_feed", "shadow_feed_tensors":
		return r.alias(op, operands...)
	case "data", "feed":
		return r.convertInput(op, s)
	case "fetch", "builtin.shadow_output":
		return r.convertOutput(op, slices.Concat(operands...), s)
	case "while":
		return r.convertWhile(op, operands, s)
	case "if":
		return r.convertIf(op, operands, s)
	}
	return r.convertByRule(op, operands, s)
}

// operands returns the variables of each operand.
func (r *pirReader) operands(op *pirOp, s *scope) ([][]*variable, error) {
	operands := make([][]*variable, len(op.operands))
	for i, id := range op.operands {
		variables, ok := r.bindings[id]
		if !ok || slices.ContainsFunc(variables, func(v *variable) bool { return v != nil && !s.sees(v) }) {
			return nil, fmt.Errorf("operand %%%d is not defined before it", id)
		}
		if err := r.spend(len(variables), "tensors"); err != nil {
			return nil, err
		}
		operands[i] = variables
	}
	return operands, nil
}

func (r *pirReader) spend(count int, things string) error {
	if r.budget -= count; r.budget < 0 {
		return fmt.Errorf("the operands hold more %s than the file has bytes", things)
	}
	return nil
}

func (r *pirReader) bind(id int64, variables []*variable) {
	if id != absentID {
		r.bindings[id] = variables
	}
}

// define binds a result or argument to new variables of s, and returns their first values.
func (r *pirReader) define(result pirValue, s *scope) []*graph.Value {
	types := []pirType{result.pirType}
	if result.isList {
		types = result.items
	}
	variables, values := make([]*variable, len(types)), make([]*graph.Value, len(types))
	for i, t := range types {
		v := &variable{declared: t.declare(result.id), owner: s}
		values[i] = s.write(v)
		if !t.isNull {
			variables[i] = v
		}
	}
	r.bind(result.id, variables)
	return values
}

func (r *pirReader) defineAll(results []pirValue, s *scope) []*graph.Value {
	var values []*graph.Value
	for _, result := range results {
		values = append(values, r.define(result, s)...)
	}
	return values
}

func (t pirType) declare(id int64) graph.Value {
	return graph.Value{Name: "%" + strconv.FormatInt(id, 10), DType: t.dtype, Shape: t.shape, LoDLevels: t.lodLevels}
}

// readAll returns the present values of variables, with nil for an absent one.
func (s *scope) readAll(variables []*variable) []*graph.Value {
	values := make([]*graph.Value, len(variables))
	for i, v := range variables {
		if v != nil {
			values[i] = s.read(v)
		}
	}
	return values
}

func newPIRNode(nodeType string, op *pirOp) *graph.Node {
	return &graph.Node{
		Type: nodeType, Source: op.source(), Version: graph.LatestVersion,
		Inputs: graph.Slots{}, Outputs: graph.Slots{}, Attrs: op.attrs,
	}
}
