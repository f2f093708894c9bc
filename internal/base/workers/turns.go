package workers

import (
	"context"
	"time"
)

// pause is how long a request that has given way waits before it asks the same of the others. It is long beside
// the time that a core takes to refill its caches.
const pause = 5 * time.Millisecond

type turnsKey struct{}

// TakingTurns marks a request as one that shares tokens in slices of time, so that a short one need not wait for
// the end of a long one. A request keeps its working memory between slices, so the caller must bound their number.
func TakingTurns(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnsKey{}, true)
}

// TakesTurns reports whether ctx comes from [TakingTurns].
func TakesTurns(ctx context.Context) bool { return ctx.Value(turnsKey{}) != nil }

// GiveWay lends the caller's token to the request that has waited longest, if both take turns. The caller must hold
// a token and no lock. It holds one again on return, even if ctx has ended.
func GiveWay(ctx context.Context) {
	if pool.due.Load() != 0 {
		pool.giveWay(ctx)
	}
}

func (p *tokenPool) giveWay(ctx context.Context) {
	now := time.Since(start)
	if int64(now) < p.due.Load() || !TakesTurns(ctx) {
		return
	}
	granted := make(chan struct{})
	p.mu.Lock()
	p.held.Add(-1)
	p.enqueue(waiter{granted, now + pause})
	p.mu.Unlock()
	<-granted
}

// Polling returns ctx with an Err that gives way. It is for long work that holds a token on one goroutine, and
// knows of nothing but its context, as a decoder does.
func Polling(ctx context.Context) context.Context { return polling{ctx} }

type polling struct{ context.Context }

func (p polling) Err() error {
	GiveWay(p.Context)
	return p.Context.Err()
}
