package engine

import (
	"context"
	"runtime/pprof"
	"time"

	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Span is a stretch of time in which one thread worked on one node.
type Span struct {
	Node       *op.Node
	Layer      string
	Start, End time.Time
}

// Trace has the spans of one run for each seat, in order. Seat 0 is the caller's.
type Trace [workers.MaxSeats][]Span

type traceKey struct{}

// WithTrace returns a context in which Profile adds to t.
func WithTrace(ctx context.Context, t *Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, t)
}

// observer tells pprof and a trace which node each thread of one run is working on.
type observer struct {
	owner  *compute.Context
	layers Layers
	// labels has the caller's and the model's. It is nil if there are to be none, and so is trace.
	labels context.Context
	trace  *Trace
	// shared is the node that the owner runs, and helpers join. It is nil while a group is shared out,
	// since each thread then starts nodes of its own.
	shared       *op.Node
	sharedLabels context.Context
	entered      [workers.MaxSeats]time.Time
}

var _ workers.Observer = (*observer)(nil)

func observe(c *compute.Context, options *Options, trace *Trace) *observer {
	o := &observer{owner: c, layers: options.Layers, trace: trace}
	if options.Label != "" {
		o.labels = pprof.WithLabels(c.Request(), pprof.Labels("model", options.Label))
		o.sharedLabels = o.labels
	}
	o.show(o.labels)
	c.Observe(o)
	return o
}

func (o *observer) close() { o.show(o.owner.Request()) }

func (o *observer) show(labels context.Context) {
	if o.labels != nil {
		pprof.SetGoroutineLabels(labels)
	}
}

func (o *observer) start(c *compute.Context, node *op.Node) time.Time {
	labels := o.labels
	if labels != nil {
		labels = pprof.WithLabels(labels, pprof.Labels("operator", MainOperator(node.Name), "step", o.layers.name(node)+" "+node.Name))
	}
	if c == o.owner {
		o.shared, o.sharedLabels = node, labels
	}
	o.show(labels)
	return time.Now()
}

func (o *observer) finish(c *compute.Context, node *op.Node, started time.Time) {
	o.addSpan(c.Seat(), node, started)
	if c == o.owner {
		o.shared, o.sharedLabels = nil, o.labels
	}
	o.show(o.labels)
}

func (o *observer) Enter(seat int) {
	o.show(o.sharedLabels)
	o.entered[seat] = time.Now()
}

func (o *observer) Leave(seat int) {
	o.addSpan(seat, o.shared, o.entered[seat])
	o.show(context.Background())
}

func (o *observer) addSpan(seat int, node *op.Node, started time.Time) {
	if o.trace != nil && node != nil {
		o.trace[seat] = append(o.trace[seat], Span{node, o.layers.name(node), started, time.Now()})
	}
}
