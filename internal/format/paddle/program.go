package paddle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
)

// Program is a legacy program that was read from another encoding than a ProgramDesc.
type Program struct {
	// Blocks starts with the main one.
	Blocks []Block
	// Parameters are visible in every block.
	Parameters []graph.Value
}

// Block is a list of operators, and the variables that are its own.
type Block struct {
	Variables []graph.Value
	Ops       []Op
}

// Op is an operator over variables, which may be written many times.
type Op struct {
	// Type and Source are those of its [graph.Node].
	Type, Source    string
	Inputs, Outputs Slots
	Attrs           graph.Attrs
	Blocks          []int64
	// IsAlias makes no node: the variable in Out takes the very value of that in X.
	IsAlias bool
}

// Slots maps the names of slots to those of their variables. None is empty.
type Slots map[string][]string

// Graph gives each write of a variable a value of its own.
func (p Program) Graph(limits limit.Limits) (*graph.Graph, error) {
	r := &legacyReader{limits: limits, vars: make([][]varDesc, len(p.Blocks))}
	for i, block := range p.Blocks {
		for _, declared := range block.Variables {
			r.vars[i] = append(r.vars[i], varDesc{declared: declared})
		}
	}
	if len(p.Blocks) == 0 {
		return nil, errNoOutputs
	}
	for _, declared := range p.Parameters {
		declared.Const = nil // A later write to the variable is no constant.
		r.vars[0] = append(r.vars[0], varDesc{declared: declared, persistable: true})
	}
	r.eachOp = func(block int64, visit func(*opDesc) error) error {
		for _, op := range p.Blocks[block].Ops {
			err := visit(&opDesc{
				name: op.Type, source: op.Source, inputs: op.Inputs.sorted(), outputs: op.Outputs.sorted(),
				attrs: op.Attrs, blocks: op.Blocks, isAlias: op.IsAlias,
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	converted, err := r.convert()
	if err != nil {
		return nil, err
	}
	for _, parameter := range p.Parameters {
		converted.parameters[parameter.Name].Const = parameter.Const
	}
	return converted.graph, nil
}

func (s Slots) sorted() []slotDesc {
	slots := make([]slotDesc, 0, len(s))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		slots = append(slots, slotDesc{name, s[name]})
	}
	return slots
}

func (s *legacyScope) convertAlias(op *opDesc) error {
	from, err := s.onlyVariable(op, op.inputs, "X")
	if err != nil {
		return err
	}
	to, err := s.onlyVariable(op, op.outputs, "Out")
	if err != nil {
		return err
	}
	value := s.read(from)
	if value == nil {
		return fmt.Errorf("operator %s reads %q, which nothing has written", op.name, from.declared.Name)
	}
	s.set(to, value)
	return nil
}
