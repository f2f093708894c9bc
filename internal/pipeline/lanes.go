package pipeline

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tholepin/thole/internal/base/workers"
)

// These are a lane's refusals. A bound on a queue's length alone would, with slow work, keep clients until they time out.
var (
	ErrFull = errors.New("too many requests are waiting")
	ErrLate = errors.New("the server is too busy: the request waited too long for its turn")
)

// Lanes admits the work of a service by its size in bytes. Small, medium and large work each have a place for
// each core and a queue of their own, so none waits for the end of much larger work. It is for requests that are
// [workers.TakingTurns], whose number it bounds.
type Lanes struct {
	small, medium int64
	// room is the size of a lane. Work that is larger than a core's share of it takes the shares of others.
	room, share int64
	mostWaiting int64
	longestWait time.Duration
	lanes       [3]lane
	running     atomic.Int64
}

type lane struct {
	places  *semaphore.Weighted
	waiting atomic.Int64
}

// NewLanes returns lanes for work of up to small bytes, up to medium, and more.
func NewLanes(small, medium, room int64, mostWaiting int, longestWait time.Duration) *Lanes {
	cores := int64(workers.Size())
	l := &Lanes{small: small, medium: medium, share: max(room/cores, 1), mostWaiting: int64(mostWaiting), longestWait: longestWait}
	l.room = l.share * cores
	for i := range l.lanes {
		l.lanes[i].places = semaphore.NewWeighted(l.room)
	}
	return l
}

// Share returns the size of the largest work that takes one place of the large.
func (l *Lanes) Share() int64 { return max(l.share, l.medium+1) }

// Enter waits for a place, in order of arrival, and returns the function that leaves it. It returns [ErrFull]
// or [ErrLate] at the queue's bounds, unless the work continues a request that has begun.
func (l *Lanes) Enter(ctx context.Context, size int64, begun bool) (leave func(), err error) {
	chosen := &l.lanes[0]
	if size > l.medium {
		chosen = &l.lanes[2]
	} else if size > l.small {
		chosen = &l.lanes[1]
	}
	weight := min(max(size, l.share), l.room)
	if !chosen.places.TryAcquire(weight) {
		defer chosen.waiting.Add(-1)
		if chosen.waiting.Add(1) > l.mostWaiting && !begun {
			return nil, ErrFull
		}
		wait := ctx
		if !begun {
			var cancel context.CancelFunc
			wait, cancel = context.WithTimeout(ctx, l.longestWait)
			defer cancel()
		}
		if chosen.places.Acquire(wait, weight) != nil {
			return nil, cmp.Or(ctx.Err(), ErrLate)
		}
	}
	l.running.Add(1)
	return func() {
		l.running.Add(-1)
		chosen.places.Release(weight)
	}, nil
}

// Waiting counts the work that waits for a place.
func (l *Lanes) Waiting() (count int64) {
	for i := range l.lanes {
		count += l.lanes[i].waiting.Load()
	}
	return count
}

// Running counts the work that has one.
func (l *Lanes) Running() int64 { return l.running.Load() }
