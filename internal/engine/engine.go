// Package engine plans a program for the shapes of its inputs, and runs it.
package engine

import (
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Options say how an engine runs.
type Options struct {
	// Reorder lets plans run a batch sample by sample, and large maps in strips.
	Reorder bool
	// Guard gives each tensor and scratch buffer a NaN-filled allocation between guard pages.
	Guard  bool
	Limits limit.Limits
	// Label, if not empty, is the model's name in pprof's labels, and turns them on.
	Label  string
	Layers Layers
}

// Engine runs one program, for any number of goroutines at once.
type Engine struct {
	code    *code
	options Options
	// Callers hold a pool token, or have lent it while they take turns, which bounds the number of sessions.
	idle memory.Spares[session]
}

// session is the plans and arenas of one running request.
type session struct {
	runner
	execution
}

func (s *session) free() { s.endRequest((*memory.Block).Free) }

// New returns an engine for the program, which must not change afterwards.
func New(program *op.Program, options Options) *Engine {
	options.Limits = options.Limits.Resolved()
	return &Engine{code: compile(program), options: options, idle: memory.Spares[session]{Expires: true, Discard: (*session).free}}
}

// Release lets go of the plans and arenas that are not in use.
func (e *Engine) Release() { e.idle.Clear() }

// Run computes the program's results from args and hands them to sink.
func (e *Engine) Run(c *compute.Context, args []*op.Tensor, sink Sink) error {
	if e.options.Label == "" {
		return e.run(c, args, sink, nil)
	}
	o := observe(c, &e.options, nil)
	defer o.close()
	return e.run(c, args, sink, &profile{observer: o})
}

// Profile is Run, and also returns what each node took, in the order in which they first ran.
// It adds to the request's Trace, if there is one.
func (e *Engine) Profile(c *compute.Context, args []*op.Tensor, sink Sink) ([]Timing, error) {
	trace, _ := c.Request().Value(traceKey{}).(*Trace)
	p := &profile{timed: true, observer: observe(c, &e.options, trace)}
	defer p.close()
	err := e.run(c, args, sink, p)
	return p.timings, err
}

func (e *Engine) run(c *compute.Context, args []*op.Tensor, sink Sink, p *profile) (err error) {
	if e.options.Guard {
		c.Guard()
	}
	c.LimitMemory(e.options.Limits.Memory)
	s := e.idle.Take()
	if s == nil {
		s = &session{runner: runner{code: e.code, options: &e.options}}
	}
	defer func() {
		if value := recover(); value != nil {
			err = compute.Recovered(value)
			s.free()
			return
		}
		s.endRequest((*memory.Block).Settle)
		e.idle.Put(s)
	}()
	s.execution = execution{guard: e.options.Guard, profile: p, arenasMade: s.arenasMade, spare: s.spare}
	if s.spare.bytes > 0 {
		c.CountCache(&s.spare, s.spare.bytes)
	}
	return s.run(c, &s.execution, args, sink)
}
