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
	Node  *op.Node
	Layer string
	// Shape is that of the first output the first time that the node ran, as it is stored.
	Shape tensor.Shape
	Time  time.Duration
	FLOPs float64
	// Bytes is the size of the inputs, prepared weights and outputs.
	Bytes float64
}

// profile follows the nodes of one run. A nil profile does nothing.
type profile struct {
	*observer
	// timed says to add up timings.
	timed   bool
	mu      sync.Mutex
	timings []Timing
	index   map[*op.Node]int
}

// begin is called by the goroutine that is about to compute node, or some rows of it.
func (p *profile) begin(c *compute.Context, node *op.Node) time.Time {
	if p == nil {
		return time.Time{}
	}
	return p.start(c, node)
}

// end follows begin, once a share of node's outputs has been computed.
func (p *profile) end(c *compute.Context, node *op.Node, in, out []*op.Tensor, share float64, started time.Time) {
	if p != nil {
		p.record(c, node, in, out, share, started)
	}
}

func (p *profile) record(c *compute.Context, node *op.Node, in, out []*op.Tensor, share float64, started time.Time) {
	timing := Timing{Node: node, Time: time.Since(started)}
	p.finish(c, node, started)
	if !p.timed {
		return
	}
	timing.Layer = p.layers.name(node)
	if len(out) > 0 && out[0] != nil {
		timing.Shape = out[0].Shape
	}
	if timing.Shape != nil {
		cost := node.Cost(in, out)
		timing.FLOPs = share * cost.FLOPs
		timing.Bytes = share * float64(bytesOf(in)+bytesOf(out)+int64(cost.WeightBytes))
	}
	p.merge(timing)
}

func (p *profile) merge(timing Timing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i, ok := p.index[timing.Node]; ok {
		p.timings[i].Time += timing.Time
		p.timings[i].FLOPs += timing.FLOPs
		p.timings[i].Bytes += timing.Bytes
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
	if s.group == nil {
		defer p.end(c, s.node, s.args, s.outs, 1, p.begin(c, s.node))
		return s.execute(c, x)
	}
	if !p.timed {
		return s.execute(c, x)
	}
	started, parts := time.Now(), &profile{timed: true, observer: p.observer}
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
