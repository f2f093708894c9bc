package engine

import (
	"sync"
	"time"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// Timing is what one node took in one run.
type Timing struct {
	Node *op.Node
	// Shape is that of the first output the first time that the node ran, as it is stored.
	Shape tensor.Shape
	Time  time.Duration
	FLOPs float64
}

// profile adds up timings. A nil profile records nothing.
type profile struct {
	mu      sync.Mutex
	timings []Timing
	index   map[*op.Node]int
}

func (p *profile) now() time.Time {
	if p == nil {
		return time.Time{}
	}
	return time.Now()
}

// add records a whole run of node.
func (p *profile) add(node *op.Node, in, out []*op.Tensor, started time.Time) {
	p.addPart(node, in, out, 1, started)
}

// addPart records the computing of a share of node's outputs.
func (p *profile) addPart(node *op.Node, in, out []*op.Tensor, share float64, started time.Time) {
	if p == nil {
		return
	}
	timing := Timing{Node: node, Time: time.Since(started)}
	if len(out) > 0 && out[0] != nil {
		timing.Shape = out[0].Shape
	}
	if timing.Shape != nil {
		timing.FLOPs = share * node.Cost(in, out).FLOPs
	}
	p.merge(timing)
}

func (p *profile) merge(timing Timing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i, ok := p.index[timing.Node]; ok {
		p.timings[i].Time += timing.Time
		p.timings[i].FLOPs += timing.FLOPs
		return
	}
	if p.index == nil {
		p.index = map[*op.Node]int{}
	}
	p.index[timing.Node] = len(p.timings)
	p.timings = append(p.timings, timing)
}

// measure runs a step. The parts of a group run on several threads at once, so they share out the
// group's time in proportion to their own.
func (p *profile) measure(c *compute.Context, x *execution, s *step) error {
	started := time.Now()
	if s.group == nil {
		defer p.add(s.node, s.args, s.outs, started)
		return s.execute(c, x)
	}
	parts := new(profile)
	err := s.execute(c, &execution{guard: x.guard, profile: parts})
	elapsed, busy := time.Since(started), time.Duration(1)
	for _, part := range parts.timings {
		busy += part.Time
	}
	for _, part := range parts.timings {
		part.Time = time.Duration(float64(part.Time) * float64(elapsed) / float64(busy))
		p.merge(part)
	}
	return err
}
