package engine

import (
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	op.Register(
		op.Definition{
			Name:   "while",
			Limits: "Only inside a model. The trips of a run are limited, and a loop whose condition can no longer change is an error.",
			Attach: func(a *op.Attacher) op.Operator {
				a.Input("Condition")
				carried, blocks := a.OptionalInputs("X").Len(), a.Node().Blocks
				if a.Outputs("Out").Len() != carried || len(blocks) != 1 ||
					len(blocks[0].Args) != carried || len(blocks[0].Results) != 1+carried {
					a.Failf("a loop needs one body, with an argument, a result and an output for each of its %d values", carried)
				}
				return loop{}
			},
		},
		op.Definition{
			Name:   "conditional_block",
			Limits: "Only inside a model. The condition is a single value.",
			Attach: func(a *op.Attacher) op.Operator {
				a.Input("Cond")
				outputs, blocks := a.Outputs("Out").Len(), a.Node().Blocks
				if len(blocks) != 2 {
					a.Failf("a branch needs two blocks, got %d", len(blocks))
				}
				for _, block := range blocks {
					if len(block.Args) != 0 || len(block.Results) != outputs {
						a.Failf("a block must have no arguments, and a result for each of the %d outputs", outputs)
					}
				}
				return branch{}
			},
		},
	)
}

// controlFlow is an operator that runs bodies of code. It replaces the entries of out.
type controlFlow interface {
	steer(f *frame, in, out []*op.Tensor) error
}

// steered gives control flow the methods of an operator.
type steered struct{}

var _ op.ListReader = steered{}

func (steered) ReadsLists() {}

func (steered) Infer(_, _ []*op.Tensor) error { return op.ErrValueDependent }

func (steered) Run(_ *compute.Context, _, _ []*op.Tensor) error {
	return errors.New("control flow runs only inside a model")
}

type loop struct{ steered }

func (loop) steer(f *frame, in, out []*op.Tensor) error {
	condition, args := in[0], slices.Clone(in[1:])
	// A turn reads the results of the turn before, so two sets of them take turns.
	results := [2]collector{make(collector, 1+len(out)), make(collector, 1+len(out))}
	for turn, endless := 0, false; ; turn++ {
		again, err := holds(condition)
		if err != nil || !again {
			copy(out, args)
			return err
		}
		if endless {
			return limit.Errorf("the loop would never end: trip %d changed nothing on which its condition depends", turn)
		}
		next := results[turn%2]
		if err := f.trip(args, next); err != nil {
			return err
		}
		// Comparing at powers of two costs next to nothing, and at most doubles the wait.
		endless = turn&(turn-1) == 0 && unchanged(f.deciding, args, next[1:])
		condition = next[0]
		copy(args, next[1:])
	}
}

// trip runs a loop's body once. The results of the trip before are still held meanwhile.
func (f *frame) trip(args []*op.Tensor, results collector) error {
	if most := f.parent.options.Limits.LoopTrips; f.x.trips == most {
		return limit.Errorf("the run's loops make more than %d trips", most)
	}
	f.x.trips++
	defer f.c.Refund(f.c.Claimed())
	if err := f.c.Claim(bytesOf(args[:len(results)-1])); err != nil {
		return err
	}
	return f.run(0, args, results)
}

type branch struct{ steered }

func (branch) steer(f *frame, in, out []*op.Tensor) error {
	taken, err := holds(in[0])
	if err != nil {
		return err
	}
	body := 1
	if taken {
		body = 0
	}
	return f.run(body, in[1:], out)
}

func holds(condition *op.Tensor) (bool, error) {
	if condition == nil {
		return false, errors.New("the condition has not been set")
	}
	value, err := condition.Scalar()
	return value.Bool(), err
}

// frame is where a control-flow operator runs its bodies.
type frame struct {
	parent *runner
	c      *compute.Context
	x      *execution
	*instruction
}

func (f *frame) run(body int, args []*op.Tensor, results collector) error {
	if err := f.c.Err(); err != nil {
		return err
	}
	parent, inner := f.parent, f.bodies[body]
	if parent.bodies[inner] == nil {
		if parent.bodies == nil {
			parent.bodies = map[*code]*runner{}
		}
		parent.bodies[inner] = &runner{code: inner, options: parent.options}
	}
	return parent.bodies[inner].run(f.c, f.x, args, results)
}

// collector is a Sink that keeps results in memory of its own, which it reuses.
type collector []*op.Tensor

func (results collector) Accept(i int, t *op.Tensor) ([]byte, error) {
	if t == nil {
		results[i] = nil
		return nil, nil
	}
	if results[i] == nil {
		results[i] = new(op.Tensor)
	}
	kept := results[i]
	kept.SetLike(t)
	kept.List, kept.Items, kept.ItemBytes = t.List, t.Items, t.ItemBytes
	if size := t.Len() * t.DType.Size(); t.List {
		kept.Data = nil
	} else if kept.Data == nil || len(kept.Data) != size {
		kept.Data = memory.New(size)
	}
	return kept.Data, nil
}
