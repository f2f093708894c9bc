package onnx

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// rule lowers one operator.
type rule struct {
	// The operator has from least to most inputs, of which the first least must be present.
	least, most int
	// lower returns the first output, and gives any others to builder.set.
	lower func(b *builder) value
	// limits tells users, in a sentence or two, what is refused or differs from ONNX Runtime.
	limits string
}

// many is the most inputs of an operator that takes a list.
const many = math.MaxInt

var rules = make(map[string]rule, 256)

// define adds a rule. It is called only from init functions.
func define(name string, least, most int, lower func(*builder) value, limits string) {
	rules[name] = rule{least, most, lower, limits}
}

// Operator describes an operator that is read.
type Operator struct {
	Name   string `json:"name"`
	Limits string `json:"limits,omitempty"`
}

// Operators lists the operators that are read, sorted by name.
func Operators() []Operator {
	var all []Operator
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		all = append(all, Operator{name, rules[name].limits})
	}
	return all
}

// builder is a NodeProto, with the means to add the nodes that stand for it.
type builder struct {
	*scope
	// source is the operator's name, and name that of its first output.
	source, name string
	// in has nil for an absent input, and outputs an empty name for an absent output.
	in         []value
	outputs    [][]byte
	out        []value
	attributes []attribute
}

// refusal carries, by panic, the form of an operator that is not implemented. It is empty if that
// may be only a consequence of an earlier refusal.
type refusal string

func (b *builder) refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// need refuses the node for want of something that inference has not found.
func (b *builder) need(known bool, what string) {
	if !known && b.refused {
		panic(refusal(""))
	}
	if !known {
		b.refuse("%s that is not known at load", what)
	}
}

// check reports a malformed node.
func (b *builder) check(ok bool, problem string) {
	if !ok {
		b.fail(fmt.Errorf("operator %.200s (writing %.200q): %w", b.source, b.name, errors.New(problem)))
	}
}

func (s *scope) lowerNode(index int) {
	message := s.nodes[index]
	s.nodes[index] = nil
	b := &builder{scope: s}
	standard := b.parse(message)
	r, known := rules[b.source]
	switch {
	case standard && s.opset == 0:
		s.fail(errNoOpset)
	case !standard || !known:
		s.list(b.source)
	case s.opset < FirstOpset || s.opset > LastOpset:
		s.list(fmt.Sprintf("opset %d (opsets %d to %d are read)", s.opset, FirstOpset, LastOpset))
	default:
		b.follow(r)
	}
	for i, name := range b.outputs {
		if len(name) == 0 {
			continue
		}
		if b.out[i] == nil {
			b.out[i] = new(graph.Value)
		}
		s.define(name, b.out[i])
	}
}

// parse reads the node, and reports whether its operator is of ONNX's own domain.
func (b *builder) parse(message []byte) bool {
	const mostAttributes = 64 // far above what any operator has
	var name, domain []byte
	for f := range b.Fields(message) {
		switch f.Number {
		case nodeInput:
			var v value
			if len(f.Bytes) > 0 {
				v = b.lookup(f.Bytes)
			}
			if b.in = append(b.in, v); len(b.in) > smallTensor {
				b.spend()
			}
		case nodeOutput:
			b.spend()
			b.outputs = append(b.outputs, f.Bytes)
		case nodeType:
			name = f.Bytes
		case nodeDomain:
			domain = f.Bytes
		case nodeAttribute:
			b.attributes = append(b.attributes, b.parseAttribute(f.Bytes))
			b.check(len(b.attributes) <= mostAttributes, "it has too many attributes")
		}
	}
	b.source, b.out = string(qualified(domain, name)), make([]value, len(b.outputs))
	b.check(b.source != "", "it has no type")
	if i := slices.IndexFunc(b.outputs, func(name []byte) bool { return len(name) > 0 }); i >= 0 {
		b.name = string(b.outputs[i])
	}
	return isStandard(domain)
}

// follow lowers the node. Whatever the rule does not ask for or give is refused.
func (b *builder) follow(r rule) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case refusal:
			if clear(b.out); caught != "" {
				b.list(fmt.Sprintf("%s (%.200s)", b.source, caught))
			}
		default:
			panic(caught)
		}
	}()
	b.check(len(b.in) >= r.least && !slices.Contains(b.in[:r.least], nil), "an input is missing")
	b.check(len(b.outputs) > 0, "it has no output")
	if len(b.in) > r.most {
		b.refuse("%d inputs", len(b.in))
	}
	b.out[0] = r.lower(b)
	for _, a := range b.attributes {
		if !a.read {
			b.refuse("attribute %s", a.name)
		}
	}
	for i, v := range b.out {
		if v == nil && b.wants(i) {
			b.refuse("output %d", i+1)
		}
	}
}

// input returns an optional input, or nil.
func (b *builder) input(i int) value {
	if i < len(b.in) {
		return b.in[i]
	}
	return nil
}

// all returns the inputs of an operator that takes a list.
func (b *builder) all() []value {
	b.check(!slices.Contains(b.in, nil), "an input is missing")
	return b.in
}

// wants reports whether the node has output i.
func (b *builder) wants(i int) bool { return i < len(b.outputs) && len(b.outputs[i]) > 0 }

// set gives output i its value, if the node has it.
func (b *builder) set(i int, v value) {
	if b.wants(i) {
		b.out[i] = v
	}
}

// setAll gives each output its value, and returns the first.
func (b *builder) setAll(values []value) value {
	b.check(len(values) >= len(b.outputs), "it has too many outputs")
	copy(b.out, values)
	return values[0]
}
