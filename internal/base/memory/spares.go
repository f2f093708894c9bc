package memory

import (
	"slices"
	"sync"
	"time"
)

// maxSpares is more than the requests that compute at once on any but the largest machines.
const maxSpares = 256

// spareLifetime is long beside the few milliseconds that it takes to make working memory again.
const spareLifetime = 10 * time.Second

// Spares keeps values between uses. Unlike a sync.Pool it loses none to the garbage collector, so
// code that must not allocate can rely on it. The zero value is ready to use.
type Spares[T any] struct {
	// Expires lets go of the values that nothing has taken for one to two times spareLifetime.
	Expires bool
	// Discard, if set, is called on each value that is let go.
	Discard func(*T)

	mu     sync.Mutex
	values []*T
	// untouched counts the values, from the first, that have lain here since the timer was set.
	untouched int
	timer     *time.Timer
}

// Take returns the value that was put back last, or nil.
func (s *Spares[T]) Take() *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.values) - 1
	if last < 0 {
		return nil
	}
	value := s.values[last]
	s.values[last], s.values = nil, s.values[:last]
	s.untouched = min(s.untouched, last)
	return value
}

// Put keeps value, unless there are plenty already.
func (s *Spares[T]) Put(value *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.values) < maxSpares {
		s.values = append(s.values, value)
	} else {
		s.discard(value)
	}
	if s.Expires && s.timer == nil {
		s.watch()
	}
}

// Clear lets go of all values.
func (s *Spares[T]) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.discard(s.values...)
	s.values, s.untouched, s.timer = nil, 0, nil
}

func (s *Spares[T]) discard(values ...*T) {
	for i := 0; s.Discard != nil && i < len(values); i++ {
		s.Discard(values[i])
	}
}

func (s *Spares[T]) watch() {
	s.untouched, s.timer = len(s.values), time.AfterFunc(spareLifetime, s.expire)
}

func (s *Spares[T]) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard(s.values[:s.untouched]...)
	s.values, s.untouched, s.timer = slices.Delete(s.values, 0, s.untouched), 0, nil
	if len(s.values) > 0 {
		s.watch()
	}
}
