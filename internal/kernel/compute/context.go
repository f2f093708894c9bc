// Package compute gives work what it runs with: a table of kernels, threads, and scratch memory that
// is counted against a limit. Operators and picture code share it, and it knows neither.
package compute

import (
	"context"
	"runtime"
	"time"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel"
)

// Context is one request's kernels, scratch memory and threads. It belongs to one
// goroutine at a time, and is reused from request to request.
type Context struct {
	Kernels *kernel.Table

	request context.Context
	done    <-chan struct{}

	// team is nil in a context that runs everything on the calling goroutine.
	team *workers.Team
	// seats has the context in which each of the team's seats works.
	seats []*Context
	seat  int
	// inParallel is set in those contexts.
	inParallel bool
	// spent is the cost of the request's work so far.
	spent int64
	// yielded is when the goroutine last gave way in this context.
	yielded time.Time

	// budget is shared with the seats.
	budget  *budget
	scratch scratch
	jobs    map[any]any
}

// NewContext returns a context that runs on the calling goroutine, outside any request.
func NewContext(kernels *kernel.Table) *Context {
	return &Context{Kernels: kernels, request: context.Background(), budget: &budget{limit: limit.DefaultMemory()}}
}

// idle holds the contexts between requests: one for each token, and for each request that has given way.
var idle = memory.Spares[Context]{Expires: true, Discard: (*Context).free}

// ReleaseIdle lets go of the idle contexts now, so that a measure of memory does not see them expire.
func ReleaseIdle() { idle.Clear() }

// Borrow starts a request: it waits for one of the pool's tokens and returns a reused context, in
// which Parallel uses up to threads goroutines, or all of the pool's if threads is 0.
// The caller must call Return.
func Borrow(ctx context.Context, kernels *kernel.Table, threads int) (*Context, error) {
	if err := workers.Acquire(ctx); err != nil {
		return nil, err
	}
	c := idle.Take()
	if c == nil {
		c = &Context{team: new(workers.Team), budget: new(budget)}
		c.scratch.block.Mappable = true
	}
	c.Kernels, c.request, c.done, c.spent = kernels, ctx, ctx.Done(), 0
	*c.budget = budget{limit: limit.DefaultMemory()}
	c.team.Begin(threads)
	return c, nil
}

// Return finishes the request that Borrow started.
func (c *Context) Return() {
	c.team.End()
	c.budget.slab, c.budget.cache = nil, nil
	c.reset()
	for _, seat := range c.seats {
		seat.reset()
	}
	idle.Put(c)
	workers.Release()
}

func (c *Context) reset() {
	c.request, c.done = context.Background(), nil
	c.scratch.reset()
}

func (c *Context) free() {
	c.scratch.block.Free()
	for _, seat := range c.seats {
		seat.free()
	}
}

// Guard gives each scratch buffer a guarded allocation of its own until Return. It is slow.
func (c *Context) Guard() { c.scratch.guard = new(memory.Guard) }

// Request returns the context that Borrow was given.
func (c *Context) Request() context.Context { return c.request }

// Observe has the request's helpers report to o until Return.
func (c *Context) Observe(o workers.Observer) {
	if c.team != nil {
		c.team.Observer = o
	}
}

// Err returns the request's error once it has been cancelled. Parallel checks it between pieces;
// an operator with a long loop of its own checks it there.
func (c *Context) Err() error {
	if c.done == nil {
		return nil
	}
	select {
	case <-c.done:
		return c.request.Err()
	default:
		return nil
	}
}

// Poll is Err for a long loop that returns no error. It ends the operator, as Refuse does.
func (c *Context) Poll() {
	c.GiveWay()
	if err := c.Err(); err != nil {
		Refuse(err)
	}
}

// PollEvery is the number of simple steps between two polls: some tens of microseconds.
const PollEvery = 1 << 14

// PollAt is Poll for step i of a loop whose steps are too short to poll at each.
func (c *Context) PollAt(i int) {
	if uint(i)%PollEvery == PollEvery-1 {
		c.Poll()
	}
}

// GiveWay is [workers.GiveWay] for the request's own goroutine. Parallel calls it between pieces.
func (c *Context) GiveWay() {
	if c.seat == 0 {
		workers.GiveWay(c.request)
	}
}

// yieldInTime gives way to other goroutines now and then. After 10 ms the scheduler would force
// that, by taking the P from under a kernel, and would then watch the process closely for a while.
func (c *Context) yieldInTime() {
	if time.Since(c.yielded) > 4*time.Millisecond {
		runtime.Gosched()
		c.yielded = time.Now()
	}
}

// Threads returns the most goroutines that Parallel may use. It may decide how work is divided,
// and never what is computed.
func (c *Context) Threads() int {
	if c.team == nil {
		return 1
	}
	return max(c.team.Limit(), 1)
}

// Seat returns the index, below the parent's Threads, of a context that Parallel handed out.
func (c *Context) Seat() int { return c.seat }

// prepareSeats readies the contexts of the first width seats for the current request.
func (c *Context) prepareSeats(width int) {
	for len(c.seats) < width {
		seat := &Context{seat: len(c.seats), inParallel: true, budget: c.budget}
		seat.scratch.block.Mappable = true
		c.seats = append(c.seats, seat)
	}
	for _, seat := range c.seats[:width] {
		if seat.Kernels != c.Kernels || seat.done != c.done {
			seat.Kernels, seat.request, seat.done = c.Kernels, c.request, c.done
		}
		if c.scratch.guard != nil && seat.scratch.guard == nil {
			seat.Guard()
		}
	}
}
