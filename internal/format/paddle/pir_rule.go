package paddle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/graph"
)

// mappedNode is a node that a rule has been applied to, all but the step that finish takes.
type mappedNode struct {
	node *graph.Node
	rule *pirRule
}

// convertByRule converts an operator that computes. One that has no rule gets an unknown type.
func (r *pirReader) convertByRule(op *pirOp, operands [][]*variable, s *scope) error {
	name := op.source()
	rule := lookupPIR(name)
	known := rule != nil && len(op.blocks) == 0
	if !known {
		rule = &pirRule{legacy: unknownType(name)}
	}
	node := newPIRNode(rule.legacy, op)
	slots := strings.Fields(cmp.Or(rule.in, "X"))
	for i, variables := range operands {
		slot := slotName(slots, "operand", i)
		switch {
		case slot == "-", len(variables) == 1 && variables[0] == nil:
		case known && i >= len(slots):
			return fmt.Errorf("operand %d is not supported", i)
		default:
			node.Inputs[strings.TrimPrefix(slot, "@")] = s.readAll(variables)
		}
	}
	for _, block := range op.blocks {
		nested := s.branch()
		if err := r.convertBody(block, nested); err != nil {
			return err
		}
		node.Blocks = append(node.Blocks, nested.block)
	}

	slots = strings.Fields(cmp.Or(rule.out, "Out"))
	for i, result := range op.results {
		var values []*graph.Value
		if target := overwritten(name, operands); i == 0 && target != nil && !result.isList {
			values = r.overwrite(target, result, s)
		} else {
			values = r.define(result, s)
		}
		if literal, ok := literalOf(op); ok && len(values) == 1 {
			r.literals[values[0]] = literal
		}
		node.Outputs[slotName(slots, "result", i)] = values
	}
	rule.translateAttributes(node.Attrs)
	r.mapped = append(r.mapped, mappedNode{node, rule})
	s.add(node)
	return nil
}

// slotName returns the slot at a position, or past the end a name that no operator attaches.
func slotName(slots []string, kind string, position int) string {
	if position < len(slots) {
		return slots[position]
	}
	return kind + " " + strconv.Itoa(position)
}

// overwritten returns the operand that an operator's first result replaces, or nil.
func overwritten(name string, operands [][]*variable) *variable {
	twin, inPlace := strings.CutSuffix(name, "_")
	position := 0
	switch {
	case !inPlace, updatesOnlyState(twin):
		return nil
	case twin == "where", twin == "assign_out":
		position = 1
	}
	if position >= len(operands) || len(operands[position]) != 1 {
		return nil
	}
	return operands[position][0]
}

// updatesOnlyState reports whether an operator's in-place twin leaves its first operand alone, and
// overwrites only the statistics or random state that training keeps.
func updatesOnlyState(name string) bool {
	return trainedStatistics[name] != nil ||
		slices.Contains([]string{"rnn", "fused_batch_norm_act", "fused_bn_add_activation"}, name)
}

// overwrite makes a result the next value of a variable, so that both ids read it from now on.
func (r *pirReader) overwrite(target *variable, result pirValue, s *scope) []*graph.Value {
	value := s.write(target)
	*value = result.declare(result.id)
	r.bind(result.id, []*variable{target})
	return []*graph.Value{value}
}

func (rule *pirRule) translateAttributes(attrs graph.Attrs) {
	renamed := graph.Attrs{}
	for pair := range strings.FieldsSeq(rule.rename) {
		from, to, _ := strings.Cut(pair, "=")
		if value, ok := attrs[from]; ok {
			renamed[to] = value
			delete(attrs, from)
		}
	}
	maps.Copy(attrs, renamed)
	maps.Copy(attrs, rule.fixed)
}

// finish folds literal operands into the attributes that they stand for, and calls the rule's hook.
func (r *pirReader) finish(m mappedNode) error {
	for slot := range strings.FieldsSeq(m.rule.in) {
		attribute, isAttribute := strings.CutPrefix(slot, "@")
		values, given := m.node.Inputs[attribute]
		if !isAttribute || !given {
			continue
		}
		delete(m.node.Attrs, attribute)
		if value, ok := foldLiterals(values, r.literals); ok {
			list, _ := value.([]int64) // Only those of full_int_array can be long.
			if err := r.spend(len(list), "numbers"); err != nil {
				return err
			}
			m.node.Attrs[attribute] = value
			delete(m.node.Inputs, attribute)
		}
	}
	if m.rule.adjust == nil {
		return nil
	}
	return m.rule.adjust(m.node)
}
