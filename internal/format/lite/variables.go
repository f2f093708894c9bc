package lite

import (
	"fmt"

	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
)

// checkParameters fails if an operator reads a parameter that is neither stored nor computed.
func checkParameters(desc programDesc, stored map[string]graph.Value) error {
	for name, u := range usesOf(desc.blocks) {
		if _, ok := stored[name]; !ok && u.writes == 0 && desc.declared[name].persistable {
			return fmt.Errorf("%w: parameter %.200q is not in it", errDamaged, name)
		}
	}
	return nil
}

// use is what a program does with a variable.
type use struct {
	// block is the only one that needs it, or else the main one.
	block  int
	writes int
	isFed  bool
}

func usesOf(blocks [][]paddle.Op) map[string]*use {
	uses := map[string]*use{}
	note := func(slots paddle.Slots, block, writes int, isFed bool) {
		for _, names := range slots {
			for _, name := range names {
				u := uses[name]
				if u == nil {
					u = &use{block: block * writes} // One that is read first has its value from outside.
					uses[name] = u
				}
				if u.block != block {
					u.block = 0
				}
				u.writes, u.isFed = u.writes+writes, u.isFed || isFed
			}
		}
	}
	for i, ops := range blocks {
		for _, op := range ops {
			if op.Type != "feed" {
				note(op.Inputs, i, 0, false)
			}
			if op.Type != "fetch" {
				note(op.Outputs, i, 1, op.Type == "feed")
			}
		}
	}
	return uses
}

// declareVariables gives each variable to a block. To save memory, the optimiser has unrelated results share
// a name, so a declaration is believed only of an input or of a variable that is written once.
func declareVariables(p paddle.Program, declared map[string]declaration, parameters map[string]graph.Value) {
	blocks := make([][]paddle.Op, len(p.Blocks))
	for i, block := range p.Blocks {
		blocks[i] = block.Ops
	}
	for name, u := range usesOf(blocks) {
		if _, ok := parameters[name]; ok {
			continue
		}
		var v graph.Value
		if u.isFed || u.writes == 1 && !isQuantized(declared[name].Value) {
			v = declared[name].Value
		}
		v.Name = name
		p.Blocks[u.block].Variables = append(p.Blocks[u.block].Variables, v)
	}
}
