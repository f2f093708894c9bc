package paddle

import (
	"errors"
	"fmt"
	"slices"
)

// convertBody converts a nested block, whose results are the operands of its closing yield.
func (r *pirReader) convertBody(block pirBlock, s *scope) error {
	s.block.Args = r.defineAll(block.args, s)
	ops, yield := block.ops, &pirOp{}
	if last := len(ops) - 1; last >= 0 && ops[last].source() == "cf.yield" {
		ops, yield = ops[:last], ops[last]
	}
	if err := r.convertOps(ops, s); err != nil {
		return err
	}
	yielded, err := r.operands(yield, s)
	s.block.Results = s.readAll(slices.Concat(yielded...))
	return err
}

func (r *pirReader) convertWhile(op *pirOp, operands [][]*variable, s *scope) error {
	initial := s.readAll(slices.Concat(operands...))
	if len(initial) == 0 || len(op.blocks) != 1 {
		return errors.New("it must have a condition and one block")
	}
	body := s.loop()
	if err := r.convertBody(op.blocks[0], body); err != nil {
		return err
	}
	node := newPIRNode("while", op)
	node.Inputs["Condition"], node.Inputs["X"] = initial[:1:1], initial[1:]
	node.Outputs["Out"] = r.defineAll(op.results, s)
	carried, args, yielded, results := len(initial)-1, len(body.block.Args), len(body.block.Results), len(node.Outputs["Out"])
	if args != carried || yielded != carried+1 || results != carried {
		return fmt.Errorf("it carries %d values, but has %d arguments, yields %d values and has %d results",
			carried, args, yielded, results)
	}
	s.addWhile(node, body)
	return nil
}

func (r *pirReader) convertIf(op *pirOp, operands [][]*variable, s *scope) error {
	node := newPIRNode("conditional_block", op)
	node.Inputs["Cond"] = s.readAll(slices.Concat(operands...))
	if len(node.Inputs["Cond"]) != 1 || len(op.blocks) < 1 || len(op.blocks) > 2 {
		return errors.New("it must have one condition and one or two blocks")
	}
	branches := [2]*scope{s.branch(), s.branch()}
	for i, block := range op.blocks {
		if err := r.convertBody(block, branches[i]); err != nil {
			return err
		}
	}
	node.Outputs["Out"] = r.defineAll(op.results, s)
	for _, branch := range branches {
		if args, yielded := len(branch.block.Args), len(branch.block.Results); args != 0 || yielded != len(node.Outputs["Out"]) {
			return fmt.Errorf("it has %d results, but a branch has %d arguments and yields %d values",
				len(node.Outputs["Out"]), args, yielded)
		}
	}
	s.addConditional(node, branches[0], branches[1])
	return nil
}
