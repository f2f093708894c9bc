package paddle

import (
	"errors"
	"fmt"

	"github.com/tholepin/thole/internal/graph"
)

// The operators in this file only name, pack and unpack values. None becomes a node that computes.

var errNested = errors.New("it is inside a nested block")

// alias binds each result to variables that exist already.
func (r *pirReader) alias(op *pirOp, variables ...[]*variable) error {
	if len(op.results) != len(variables) {
		return fmt.Errorf("it has %d results, want %d", len(op.results), len(variables))
	}
	for i, result := range op.results {
		if want := result.count(); len(variables[i]) != want {
			return fmt.Errorf("result %%%d is declared with %d tensors, and gets %d", result.id, want, len(variables[i]))
		}
		r.bind(result.id, variables[i])
	}
	return nil
}

// count returns the number of tensors in a value of the type.
func (t pirType) count() int {
	if t.isList {
		return len(t.items)
	}
	return 1
}

func (r *pirReader) convertListSlice(op *pirOp, list []*variable) error {
	index, ok := op.attrs["index"].(int64)
	if !ok || index < 0 || index >= int64(len(list)) {
		return fmt.Errorf("index %v is not in a list of %d", op.attrs["index"], len(list))
	}
	return r.alias(op, list[index:index+1])
}

// defineNamed defines the only result of op, under the name in one of its attributes.
func (r *pirReader) defineNamed(op *pirOp, attribute string, s *scope) (*variable, error) {
	name, _ := op.attrs[attribute].(string)
	switch {
	case name == "":
		return nil, fmt.Errorf("it has no %s", attribute)
	case len(op.results) != 1 || op.results[0].isList:
		return nil, errors.New("its result is not one tensor")
	}
	v := &variable{declared: op.results[0].declare(0), owner: s}
	v.declared.Name = name
	r.bind(op.results[0].id, []*variable{v})
	return v, nil
}

func (r *pirReader) convertParameter(op *pirOp, attribute string, s *scope) error {
	v, err := r.defineNamed(op, attribute, s)
	// The weights file lacks a transient parameter, such as an LSTM's dropout state. It stays unset.
	if err != nil || op.transient {
		return err
	}
	name := v.declared.Name
	if r.parameters[name] == nil {
		r.parameters[name] = v.newValue()
	}
	v.value = r.parameters[name]
	return nil
}

// convertConstant reads a tensor that Paddle folded and stored with the weights, or a bare number.
func (r *pirReader) convertConstant(op *pirOp, s *scope) error {
	if _, isName := op.attrs["value"].(string); isName {
		return r.convertParameter(op, "value", s)
	}
	if len(op.results) != 1 || op.attrs["value"] == nil {
		return errors.New("it must have one value and one result")
	}
	node := newPIRNode("fill_constant", op)
	node.Attrs["shape"], node.Attrs["dtype"] = []int64{}, op.results[0].dtype
	node.Outputs["Out"] = r.define(op.results[0], s)
	s.add(node)
	return nil
}

func (r *pirReader) convertInput(op *pirOp, s *scope) error {
	switch {
	case op.persistable:
		return r.convertParameter(op, "name", s)
	case s.parent != nil:
		return errNested
	}
	v, err := r.defineNamed(op, "name", s)
	if err == nil {
		r.feed(s.write(v), op.attrs)
	}
	return err
}

func (r *pirReader) convertOutput(op *pirOp, operands []*variable, s *scope) error {
	values := s.readAll(operands)
	if op.source() != "fetch" {
		if name, _ := op.attrs["output_name"].(string); s.parent == nil && len(values) == 1 {
			r.shadows = append(r.shadows, newPort(name, values[0], graph.Attrs{}, r.shadows))
		}
		return nil
	}
	switch {
	case s.parent != nil:
		return errNested
	case len(values) != 1:
		return fmt.Errorf("it has %d operands, want one", len(values))
	}
	name, _ := op.attrs["name"].(string)
	r.fetch(name, values[0], op.attrs)
	for _, result := range op.results {
		r.bind(result.id, operands)
	}
	return nil
}
