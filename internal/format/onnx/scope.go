package onnx

import (
	"fmt"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

type value = *graph.Value

// scope is a GraphProto on its way to being a block.
type scope struct {
	*model
	outer  *scope
	block  *graph.Block
	values map[string]value
	// inputs leaves out those that are initializers too, which count as constants.
	inputs, outputs [][]byte
	// nodes has nil for each one whose lowering has begun.
	nodes [][]byte
	// writers has the node that writes each name. It is made only for a graph that is out of order.
	writers map[string]int
}

// open reads a graph's initializers, and lists the rest of it.
func (m *model) open(message []byte, outer *scope) *scope {
	s := &scope{model: m, outer: outer, block: new(graph.Block)}
	var initializers, inputs [][]byte
	for f := range m.Fields(message) {
		switch f.Number {
		case graphNode:
			s.nodes = append(s.nodes, f.Bytes)
		case graphInitializer:
			initializers = append(initializers, f.Bytes)
		case graphInput:
			inputs = append(inputs, f.Bytes)
		case graphOutput:
			s.outputs = append(s.outputs, f.Bytes)
		case graphSparse:
			s.list("sparse initializers")
			s.define(m.describe(m.Find(f.Bytes, 1).Bytes).name, new(graph.Value))
		default:
			continue
		}
		m.spend()
	}
	for _, initializer := range initializers {
		t := m.describe(initializer)
		if t.element.dtype() == 0 {
			s.list("type " + t.element.String())
			s.define(t.name, new(graph.Value))
			continue
		}
		s.define(t.name, m.load(t, string(t.name)))
	}
	for _, input := range inputs {
		if s.values[string(m.Find(input, infoName).Bytes)] == nil {
			s.inputs = append(s.inputs, input)
		}
	}
	return s
}

// list adds the node by which something that is refused shows among the unsupported operators.
func (s *scope) list(what string) {
	s.refused = true
	s.block.Nodes = append(s.block.Nodes, &graph.Node{Source: what})
}

func (s *scope) define(name []byte, v value) {
	if s.values == nil {
		s.values = make(map[string]value, len(s.nodes))
	}
	key := v.Name
	if key != string(name) {
		key = string(name)
	}
	if s.values[key] != nil {
		s.fail(fmt.Errorf("the value %.200q is written twice", name))
	}
	s.values[key] = v
}

// lookup returns a value of this graph or of one around it. ONNX wants nodes in order of
// execution, but some tools leave them otherwise, so a value's node may be lowered only now.
func (s *scope) lookup(name []byte) value {
	for at := s; at != nil; at = at.outer {
		if v := at.values[string(name)]; v != nil {
			return v
		}
	}
	for at := s; at != nil; at = at.outer {
		if i, ok := at.writerOf(name); ok && at.nodes[i] != nil {
			at.lowerEarly(i)
			return at.values[string(name)]
		}
	}
	s.fail(fmt.Errorf("the value %.200q is read, but nothing writes it first", name))
	return nil
}

// lowerEarly is lowerNode from within another node, so it bounds the stack.
func (s *scope) lowerEarly(index int) {
	const most = 10_000
	if s.waiting++; s.waiting > most {
		s.fail(limit.Errorf("a chain of more than %d nodes is out of order: sort the graph topologically", most))
	}
	s.lowerNode(index)
	s.waiting--
}

func (s *scope) writerOf(name []byte) (int, bool) {
	if s.writers == nil {
		s.writers = map[string]int{}
		for i, node := range s.nodes {
			for f := range s.Fields(node) {
				if f.Number == nodeOutput && len(f.Bytes) > 0 {
					s.spend()
					s.writers[string(f.Bytes)] = i
				}
			}
		}
	}
	i, ok := s.writers[string(name)]
	return i, ok
}

// lower adds the graph's nodes to the block, and makes its outputs the results.
func (s *scope) lower() {
	for i := range s.nodes {
		if s.nodes[i] != nil {
			s.lowerNode(i)
		}
	}
	for _, output := range s.outputs {
		s.block.Results = append(s.block.Results, s.lookup(s.Find(output, infoName).Bytes))
	}
}

// declared returns the type and shape in a ValueInfoProto, and lists a type that Thole lacks.
// Callers hold bfloat16 as its bits, so it cannot pass for float32 at the model's boundary.
func (s *scope) declared(info []byte) (dtype tensor.DType, shape tensor.Shape) {
	for f := range s.Fields(s.Find(info, infoType).Bytes) {
		const denotation = 6
		if f.Number != typeTensor && f.Number != denotation {
			s.list("sequences, maps and optional values")
		}
		if f.Number != typeTensor {
			continue
		}
		e := element(s.Find(f.Bytes, typeElement).Int32())
		if dtype = e.dtype(); dtype == 0 && e != 0 || e == bfloat16Element && s.outer == nil {
			s.list("type " + e.String())
		}
		if dims := s.Find(f.Bytes, typeShape); dims.Number != 0 {
			shape = s.declaredShape(dims.Bytes)
		}
	}
	return dtype, shape
}

func (s *scope) declaredShape(message []byte) tensor.Shape {
	shape := tensor.Shape{}
	for dim := range s.Fields(message) {
		if dim.Number != shapeDim {
			continue
		}
		size := -1
		if fixed := s.Find(dim.Bytes, dimValue); fixed.Number != 0 {
			size = sizeOf(fixed)
		}
		shape = append(shape, size)
		s.checkRank(len(shape))
	}
	return shape
}

// declareInput adds an input of the model.
func (s *scope) declareInput(info []byte) {
	name := s.Find(info, infoName).Bytes
	v := &graph.Value{Name: string(name)}
	v.DType, v.Shape = s.declared(info)
	s.define(name, v)
	s.block.Args = append(s.block.Args, v)
}

// declareOutput adds what the file says of an output to what has been worked out, which prevails.
func (s *scope) declareOutput(index int, info []byte) {
	v := s.block.Results[index]
	dtype, shape := s.declared(info)
	if v.DType == 0 && s.refused {
		v.DType = dtype
	}
	if v.Shape == nil && shape != nil {
		// Files are often wrong here, so no other node may see what this one says.
		b := builder{scope: s, source: "Identity", name: v.Name}
		s.block.Results[index] = b.apply("assign", v, nil, shape)
	}
	for i := 0; len(shape) == len(v.Shape) && i < len(shape); i++ {
		if v.Shape[i] < 0 {
			v.Shape[i] = shape[i]
		}
	}
}
