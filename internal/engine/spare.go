package engine

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// sparePlans counts a session's plans for other shapes than the latest. They count against the limit
// on memory, and go before a request is refused for them.
type sparePlans struct {
	bytes   int64
	holders map[*runner]int64
}

// recount follows a change in the order of a runner's plans.
func (s *sparePlans) recount(c *compute.Context, r *runner) {
	var bytes int64
	for _, p := range r.plans[1:] {
		for ; p != nil; p = p.following() {
			bytes += p.ownBytes
		}
	}
	if s.holders == nil {
		s.holders = map[*runner]int64{}
	}
	s.bytes, s.holders[r] = s.bytes+bytes-s.holders[r], bytes
	c.CountCache(s, s.bytes)
}

// Drop implements compute.Cache.
func (s *sparePlans) Drop() {
	for r := range s.holders {
		r.plans = slices.Clone(r.plans[:1])
	}
	clear(s.holders)
	s.bytes = 0
}

// following returns the plan that came after this one's stop last time, or nil.
func (p *plan) following() *plan {
	if p.stop == nil {
		return nil
	}
	return p.stop.next
}
