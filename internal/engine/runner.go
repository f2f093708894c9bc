package engine

import (
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// maxPlans bounds the plans that a runner keeps. Making one again takes microseconds.
const maxPlans = 8

// mostMappable bounds a session's arenas outside the heap. Each takes whole huge pages, far more than
// a small one is counted as, and a graph may have an arena for each of thousands of stops.
const mostMappable = 16

// Sink takes a run's results.
type Sink interface {
	// Accept is called once for each result, perhaps before it has been computed, and returns the
	// memory for its elements. It must not keep t, which is nil for a result that is unset.
	Accept(result int, t *op.Tensor) ([]byte, error)
}

// runner runs one piece of code for one request at a time.
type runner struct {
	code    *code
	options *Options
	plans   []*plan // the most recently used first
	// arenas has one for the first plan of a run, and one for each that follows a stop.
	arenas []memory.Block
	bodies map[*code]*runner
	// bound lists the plans of the current run.
	bound []*plan
	// planBytes is the bound plans' own memory, and counted is the most that it has been in this request.
	planBytes, counted int64
	// values is the planner's table of slots by number. It is blank between plans, and numbers lists
	// the entries that have been set.
	values  []*slot
	numbers []int
}

func (r *runner) run(c *compute.Context, x *execution, args []*op.Tensor, sink Sink) error {
	defer r.release(c, c.Mark(), c.Claimed())
	p, err := r.firstPlan(c, x, args)
	for err == nil {
		if err = r.runPlan(c, x, p, args, sink); err != nil || p.stop == nil {
			break
		}
		args = p.stop.handed
		p, err = r.passStop(c, x, p.stop)
	}
	return err
}

func (r *runner) firstPlan(c *compute.Context, x *execution, args []*op.Tensor) (p *plan, err error) {
	switch i := slices.IndexFunc(r.plans, func(p *plan) bool { return p.fits(args) }); {
	case i == 0:
		return r.plans[0], nil
	case i > 0:
		p = r.plans[i]
		r.plans = slices.Delete(r.plans, i, i+1)
	default:
		if p, err = r.newPlan(c, entry{args: r.code.args}, args); err != nil {
			return nil, err
		}
	}
	r.plans = slices.Insert(r.plans[:min(len(r.plans), maxPlans-1)], 0, p)
	x.spare.recount(c, r)
	return p, nil
}

func (r *runner) runPlan(c *compute.Context, x *execution, p *plan, args []*op.Tensor, sink Sink) error {
	if len(r.arenas) == len(r.bound) {
		r.arenas = append(r.arenas, memory.Block{Mappable: x.arenasMade < mostMappable})
		x.arenasMade++
	}
	if err := r.hold(c, p); err != nil {
		return err
	}
	var arena []byte
	err := c.Claim(p.resultBytes)
	if err == nil && !x.guard {
		arena, err = c.Reserve(&r.arenas[len(r.bound)], p.size)
	}
	if err != nil {
		return err
	}
	p.bind(c, x, arena)
	r.bound = append(r.bound, p)
	for i, s := range p.args {
		if s != nil {
			s.Items, s.ItemBytes = args[i].Items, args[i].ItemBytes
			s.buffer.bind(x.protect(c, args[i].Data))
		}
	}
	for i, s := range p.results {
		if !p.direct[i] {
			continue
		}
		if x.guard {
			s.buffer.bind(compute.Scratch[byte](c, s.buffer.size))
			continue
		}
		data, err := sink.Accept(i, &s.Tensor)
		if err != nil {
			return err
		}
		s.buffer.bind(data)
	}
	if err := p.run(c, x); err != nil {
		return err
	}
	for i, s := range p.results {
		if p.direct[i] && !x.guard {
			continue
		}
		if err := deliver(sink, i, s); err != nil {
			return err
		}
	}
	return nil
}

// hold counts a plan's own memory until the request ends, since the plan outlasts the runner's run.
func (r *runner) hold(c *compute.Context, p *plan) error {
	if r.planBytes += p.ownBytes; r.planBytes <= r.counted {
		return nil
	}
	more := r.planBytes - r.counted
	r.counted = r.planBytes
	return c.Hold(more)
}

// protect returns data or, when guarding, a copy of it between guard pages.
func (x *execution) protect(c *compute.Context, data []byte) []byte {
	if !x.guard {
		return data
	}
	guarded := compute.Scratch[byte](c, len(data))
	copy(guarded, data)
	return guarded
}

func deliver(sink Sink, result int, s *slot) error {
	if s == nil {
		_, err := sink.Accept(result, nil)
		return err
	}
	data, err := sink.Accept(result, &s.Tensor)
	copy(data, s.Data)
	return err
}

// passStop runs the instruction at which a plan stopped, and returns the plan for what follows.
func (r *runner) passStop(c *compute.Context, x *execution, s *stop) (*plan, error) {
	out := s.handed[:len(s.out)]
	for i, number := range s.out {
		if number != absent {
			out[i] = new(op.Tensor)
		}
	}
	var err error
	if flow, ok := s.node.Operator.(controlFlow); ok {
		if err = flow.steer(&frame{r, c, x, s.instruction}, s.args, out); err == nil {
			err = c.Claim(bytesOf(out))
		}
		err = s.node.Fault(nil, err)
	} else {
		started := x.profile.begin(c, s.node)
		err = s.node.Evaluate(c, s.args, out)
		x.profile.end(c, s.node, s.args, out, 1, started)
	}
	if err != nil {
		return nil, err
	}
	if s.next == nil || !s.next.fits(s.handed) {
		s.next, err = r.newPlan(c, s.resume, s.handed)
	}
	return s.next, err
}

// release drops every reference to the request's memory.
func (r *runner) release(c *compute.Context, mark compute.Mark, claimed int64) {
	for _, p := range r.bound {
		p.unbind()
		for _, s := range p.args {
			if s != nil {
				s.Items = nil
				s.buffer.bind(nil)
			}
		}
		for i, s := range p.results {
			if p.direct[i] {
				s.buffer.bind(nil)
			}
		}
		if p.stop != nil {
			clear(p.stop.handed[:len(p.stop.out)])
		}
	}
	clear(r.bound)
	r.bound, r.planBytes = r.bound[:0], 0
	c.Release(mark)
	c.Refund(claimed)
}

// endRequest visits each arena, and those of the bodies too, whether or not the request entered them.
func (r *runner) endRequest(visit func(*memory.Block)) {
	r.counted = 0
	for i := range r.arenas {
		visit(&r.arenas[i])
	}
	for _, body := range r.bodies {
		body.endRequest(visit)
	}
}

func bytesOf(tensors []*op.Tensor) (total int64) {
	for _, t := range tensors {
		total += t.Bytes()
	}
	return total
}
