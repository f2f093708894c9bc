package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const (
	// maxKnownBytes bounds what a step may compute while planning, and so what a plan holds on to.
	maxKnownBytes = 256 << 10
	// slotBytes is about what a plan takes for each value that it is handed.
	slotBytes = 256
	// A plan that follows a stop is often short, so it allocates its parts a few at a time.
	resumedChunk = 16
)

// plan is how to run a stretch of code on arguments of given types, shapes and LoDs.
//
// The stretch ends with the code, or at an instruction whose outputs' shapes depend on values. That
// one is run on its own, and another plan, made when the shapes are known, goes on from there.
type plan struct {
	args []*slot // nil for one that is unset
	schedule
	// results are the code's, if the plan reaches its end.
	results []*slot
	// direct tells which results are computed straight into the caller's memory.
	direct []bool
	// resultBytes is the memory that the sink gives to the results.
	resultBytes int64
	// ownBytes is the memory that planning took, mostly for the values that it computed.
	ownBytes int64
	stop     *stop
}

// stop is the instruction at which a plan ends early.
type stop struct {
	*instruction
	args []*op.Tensor
	// resume says where the next plan starts: its arguments are the instruction's outputs and then
	// the values that are still needed.
	resume entry
	handed []*op.Tensor
	// next is the plan that came next last time.
	next *plan
}

// entry is a point from which code can be planned.
type entry struct {
	start int
	args  []int
	// known has the values that are still needed, and that earlier plans have computed.
	known []knownValue
}

type knownValue struct {
	number int
	*op.Tensor
}

func (p *plan) fits(args []*op.Tensor) bool {
	for i, arg := range args {
		switch s := p.args[i]; {
		case s == nil || arg == nil:
			if s != nil || arg != nil {
				return false
			}
		case !sameHeader(&s.Tensor, arg):
			return false
		}
	}
	return true
}

func sameHeader(a, b *op.Tensor) bool {
	return a.List == b.List && a.DType == b.DType && a.Shape.Equal(b.Shape) && a.LoD.Equal(b.LoD)
}

type planner struct {
	builder
	c *compute.Context
	*runner
	steps []step
}

// newPlan takes time and memory for its own stretch and the values that cross it, and not for the
// rest of the code, which may have any number of stops.
func (r *runner) newPlan(c *compute.Context, from entry, args []*op.Tensor) (*plan, error) {
	code := r.code
	if r.values == nil {
		r.values = make([]*slot, len(code.constants))
	}
	claimed := c.Claimed()
	defer c.Refund(claimed) // Each run counts the plan's memory, whether or not it made the plan.
	if err := c.Claim(slotBytes * int64(len(args)+len(from.known))); err != nil {
		return nil, err
	}
	values, operands := len(code.constants), code.operands
	if from.start > 0 {
		values, operands = min(values, resumedChunk), min(operands, resumedChunk)
	}
	p := planner{
		builder: newBuilder(values, operands), c: c, runner: r,
		steps: make([]step, 0, min(len(code.instructions)-from.start, values, 256)),
	}
	defer p.forget()
	for _, known := range from.known {
		p.setKnown(known.number, known.Tensor)
	}
	made := &plan{args: make([]*slot, len(args))}
	for i, arg := range args {
		if arg == nil {
			continue
		}
		if err := op.CheckRank(arg.Rank(), r.options.Limits.Rank); err != nil {
			return nil, err
		}
		s := p.newSlot()
		s.SetLike(arg)
		s.List, s.LoD = arg.List, arg.LoD.Clone()
		p.own(s).external = true
		made.args[i] = s
		if number := from.args[i]; number != absent {
			p.set(number, s)
		}
	}
	for i := from.start; i < len(code.instructions) && made.stop == nil; i++ {
		next := &code.instructions[i]
		switch err := p.add(next); {
		case err == nil:
			i += next.fallback
		case next.fallback > 0 && errors.Is(err, op.ErrUnfused):
		case errors.Is(err, op.ErrNeedsData) || errors.Is(err, op.ErrValueDependent):
			made.stop = p.stopAt(i)
		default:
			return nil, err
		}
	}
	if made.stop == nil {
		p.finish(made)
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	steps := withoutUnread(p.steps)
	if r.options.Reorder {
		steps = groupStrips(groupSamples(steps))
	}
	made.schedule, made.ownBytes = newSchedule(steps), c.Claimed()-claimed
	return made, nil
}

// value returns the slot with the given number, or nil.
func (p *planner) value(number int) *slot {
	if number == absent {
		return nil
	}
	if constant := p.code.constants[number]; p.values[number] == nil && constant != nil {
		p.setKnown(number, constant)
	}
	return p.values[number]
}

func (p *planner) set(number int, s *slot) {
	if p.values[number] == nil {
		p.numbers = append(p.numbers, number)
	}
	p.values[number] = s
}

func (p *planner) setKnown(number int, t *op.Tensor) {
	s := p.newSlot()
	s.Tensor = *t
	p.set(number, s)
}

func (p *planner) forget() {
	for _, number := range p.numbers {
		p.values[number] = nil
	}
	p.numbers = p.numbers[:0]
}

// add infers an instruction's outputs, and makes them views, computes them now, or adds a step.
func (p *planner) add(next *instruction) error {
	s := p.newStep(next.node, len(next.in), len(next.out))
	shapeReader, _ := next.node.Operator.(op.ShapeReader)
	known := true
	for i, number := range next.in {
		in := p.value(number)
		if in == nil {
			continue
		}
		if in.List && next.fallback > 0 {
			return op.ErrUnfused
		}
		if in.List {
			return op.ErrValueDependent
		}
		s.args[i] = &in.Tensor
		if shapeReader == nil || !shapeReader.ReadsOnlyShape(i) {
			s.in[i], known = in, known && in.buffer == nil
		}
	}
	for i, number := range next.out {
		if number != absent {
			s.out[i] = p.newSlot()
			s.outs[i] = &s.out[i].Tensor
		}
	}
	if err := next.node.Infer(s.args, s.outs); err != nil {
		return err
	}

	var size int64
	for i, out := range s.out {
		if out == nil {
			continue
		}
		if err := cmp.Or(op.CheckRank(out.Rank(), p.options.Limits.Rank), out.CheckSize(p.options.Limits.Memory)); err != nil {
			return next.node.Fault(s.args, err)
		}
		p.set(next.out[i], out)
		size += out.Bytes()
	}
	view := next.node.IsView(s.args, s.outs)
	switch {
	case view && s.in[0].buffer != nil:
		s.in[0].buffer.add(s.out[0])
	case view || size == 0 || known && size <= maxKnownBytes:
		return next.node.Materialize(p.c, s.args, s.outs)
	default:
		for _, out := range s.out {
			if out != nil {
				p.own(out)
			}
		}
		p.steps = append(p.steps, s)
	}
	return nil
}

// keep returns the header of a value that is read after the last step, or nil if it is unset.
func (p *planner) keep(number int) *op.Tensor {
	s := p.value(number)
	if s == nil {
		return nil
	}
	if s.buffer != nil {
		s.buffer.kept = true
	}
	return &s.Tensor
}

func (p *planner) stopAt(index int) *stop {
	at := &p.code.instructions[index]
	s := &stop{
		instruction: at, handed: make([]*op.Tensor, len(at.out)),
		resume: entry{start: index + 1, args: slices.Clone(at.out)},
	}
	for _, number := range at.in {
		s.args = append(s.args, p.keep(number))
	}
	for _, number := range p.numbers {
		switch value := p.values[number]; {
		case p.code.lastRead[number] <= index || p.code.constants[number] != nil:
		case value.buffer == nil:
			s.resume.known = append(s.resume.known, knownValue{number, &value.Tensor})
		default:
			s.resume.args, s.handed = append(s.resume.args, number), append(s.handed, p.keep(number))
		}
	}
	return s
}

func (p *planner) finish(made *plan) {
	made.results, made.direct = make([]*slot, len(p.code.results)), make([]bool, len(p.code.results))
	for i, number := range p.code.results {
		p.keep(number)
		s := p.value(number)
		made.results[i] = s
		if s != nil && !s.List {
			made.resultBytes += s.Bytes()
		}
		if s != nil && s.buffer != nil && !s.buffer.external {
			s.buffer.external, made.direct[i] = true, true
		}
	}
}

// withoutUnread drops the steps whose outputs matter only for their shapes.
func withoutUnread(steps []step) []step {
	countReads(steps)
	end := len(steps)
	for i := len(steps) - 1; i >= 0; i-- {
		needed := false
		for b := range buffers(steps[i].out) {
			needed = needed || b.kept || b.reads > 0
		}
		if needed {
			end--
			steps[end] = steps[i]
			continue
		}
		for b := range buffers(steps[i].in) {
			b.reads--
		}
	}
	return steps[end:]
}
