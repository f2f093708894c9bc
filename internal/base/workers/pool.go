// Package workers shares the process's cores among running requests.
//
// GOMAXPROCS does not bound goroutines that are inside C, so the pool does: it has that many
// tokens, and every goroutine that computes holds one. A request's own goroutine waits for its
// token. Helpers take only spare ones, and give them up as soon as a request is waiting.
package workers

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// sizeLifetime is how long a reading of GOMAXPROCS is trusted. Reading it takes the scheduler's
// lock, which is too slow for every small request, and it can change with a container's quota.
const sizeLifetime = time.Millisecond

type tokenPool struct {
	size    atomic.Int32
	sizedAt atomic.Int64 // since start
	kept    atomic.Int32 // those of GOMAXPROCS that get no token
	held    atomic.Int32
	waiting atomic.Int32 // len(queue), readable without mu
	due     atomic.Int64 // that of the first in the queue, or 0

	mu     sync.Mutex
	queue  []waiter // requests that wait for a token, oldest first
	parked []*helper
}

type waiter struct {
	granted chan struct{}
	// due is the time since start from which others give way to the request, or 0 if it does not take turns.
	due time.Duration
}

var (
	pool  tokenPool
	start = time.Now()
)

// Size returns the number of tokens: the most goroutines that compute at once.
func Size() int {
	now := int64(time.Since(start))
	if pool.size.Load() == 0 || now-pool.sizedAt.Load() > int64(sizeLifetime) {
		pool.measure()
		pool.sizedAt.Store(now)
	}
	return int(pool.size.Load())
}

// Resize sets GOMAXPROCS, and with it the number of tokens at once.
func Resize(n int) {
	runtime.GOMAXPROCS(n)
	pool.measure()
}

func (p *tokenPool) measure() { p.size.Store(max(int32(runtime.GOMAXPROCS(0))-p.kept.Load(), 1)) }

// KeepResponsive raises GOMAXPROCS by one that gets no token, until undo is called. With every P computing, Go looks
// at the network only every 10 ms. It is for a process's owner: GOMAXPROCS then no longer follows a container's quota.
func KeepResponsive() (undo func()) {
	pool.kept.Add(1)
	Resize(runtime.GOMAXPROCS(0) + 1)
	return func() {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) - 1)
		pool.kept.Add(-1)
		pool.measure()
	}
}

// Acquire waits until the calling goroutine has a token, or ctx ends.
func Acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	Size()
	return pool.acquire(ctx)
}

// Release returns the token that Acquire gave.
func Release() { pool.release() }

func (p *tokenPool) take() bool {
	for {
		held := p.held.Load()
		if held >= p.size.Load() {
			return false
		}
		if p.held.CompareAndSwap(held, held+1) {
			return true
		}
	}
}

// takeSpare takes a token that no request is waiting for.
func (p *tokenPool) takeSpare() bool { return p.waiting.Load() == 0 && p.take() }

func (p *tokenPool) acquire(ctx context.Context) error {
	if p.takeSpare() {
		return nil
	}
	granted := make(chan struct{})
	var due time.Duration
	if TakesTurns(ctx) {
		due = max(time.Since(start), 1)
	}
	p.mu.Lock()
	p.enqueue(waiter{granted, due})
	p.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		p.withdraw(granted)
		return ctx.Err()
	}
}

// enqueue adds a request to the queue. The caller holds mu.
func (p *tokenPool) enqueue(w waiter) {
	p.queue = append(p.queue, w)
	p.waiting.Add(1)
	p.grant()
}

// withdraw takes a request out of the queue, or returns the token that it has just been granted.
func (p *tokenPool) withdraw(granted chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.queue, func(w waiter) bool { return w.granted == granted }); i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
		p.waiting.Add(-1)
	} else {
		p.held.Add(-1)
	}
	p.grant()
}

func (p *tokenPool) release() {
	p.held.Add(-1)
	if p.waiting.Load() > 0 {
		p.mu.Lock()
		p.grant()
		p.mu.Unlock()
	}
}

// grant hands free tokens to waiting requests. The caller holds mu.
func (p *tokenPool) grant() {
	for len(p.queue) > 0 && p.take() {
		close(p.queue[0].granted)
		p.queue = p.queue[1:]
		p.waiting.Add(-1)
	}
	var due time.Duration
	if len(p.queue) > 0 {
		due = p.queue[0].due
	}
	p.due.Store(int64(due))
}
