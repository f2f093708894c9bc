package workers

import (
	"context"
	"runtime"
	"runtime/pprof"
	"time"
)

// patience is how long a helper spins for its team's next job before it parks. Waking it again
// costs tens of microseconds, which is the length of many layers.
const patience = 200 * time.Microsecond

// spinsPerCheck is the number of polls between two looks at the clock, about a microsecond's worth.
const spinsPerCheck = 1000

// helper is a goroutine that works for one team at a time and is parked in between.
type helper struct {
	calls chan call
}

type call struct {
	team *Team
	seat int
}

// dispatch sends a parked or new helper to a seat. The caller has taken a token for it.
func dispatch(team *Team, seat int) {
	var h *helper
	pool.mu.Lock()
	if last := len(pool.parked) - 1; last >= 0 {
		h, pool.parked = pool.parked[last], pool.parked[:last]
	}
	pool.mu.Unlock()
	if h == nil {
		h = &helper{calls: make(chan call, 1)}
		go h.serve()
	}
	h.calls <- call{team, seat}
}

func (h *helper) serve() {
	// A helper outlives the request that started it, whose labels it has inherited.
	pprof.SetGoroutineLabels(context.Background())
	for call := range h.calls {
		call.team.assist(call.seat)
		pool.mu.Lock()
		pool.parked = append(pool.parked, h)
		pool.mu.Unlock()
		call.team.seats[call.seat].taken.Store(false)
		pool.release()
	}
}

// assist works on the team's jobs until they stop coming or the token is wanted elsewhere.
func (t *Team) assist(seat int) {
	var last uint64
	for {
		job, ok := t.awaitJob(seat, last)
		if !ok {
			return
		}
		// The owner closes a job and then waits for inside to be 0, so after this check the job
		// cannot be replaced under the helper.
		t.inside.Add(1)
		if t.open.Load() == job && seat < t.width {
			t.help(seat)
		}
		t.inside.Add(-1)
		last = job
	}
}

func (t *Team) awaitJob(seat int, last uint64) (job uint64, ok bool) {
	since := time.Now()
	for seat < int(t.limit.Load()) && pool.waiting.Load() == 0 && time.Since(since) < patience {
		for range spinsPerCheck {
			if job = t.open.Load(); job != 0 && job != last {
				return job, true
			}
		}
	}
	return 0, false
}

// awaitHelpers returns when no helper is inside the job. They are at most one piece from its end,
// unless the system has descheduled one, and then this goroutine must not keep it from a core.
func (t *Team) awaitHelpers() {
	var since time.Time
	for spins := 1; t.inside.Load() != 0; spins++ {
		switch {
		case spins%spinsPerCheck != 0:
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > 10*patience:
			time.Sleep(patience / 4)
		case time.Since(since) > patience:
			runtime.Gosched()
		}
	}
}
