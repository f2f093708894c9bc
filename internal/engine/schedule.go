package engine

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// schedule is a list of steps, and a place in an arena for each buffer that they write.
type schedule struct {
	steps  []step
	placed []*buffer
	size   int
}

func newSchedule(steps []step) schedule {
	s := schedule{steps: steps, placed: make([]*buffer, 0, len(steps))}
	for i := range steps {
		for b := range buffers(steps[i].in) {
			b.last = i
		}
		for b := range buffers(steps[i].out) {
			if b.first, b.last = i, i; !b.external {
				s.placed = append(s.placed, b)
			}
		}
	}
	for _, b := range s.placed {
		if b.kept {
			b.last = len(steps)
		}
	}
	for i := range steps {
		steps[i].overwriteInput(i)
	}
	s.place()
	return s
}

// mostCandidates bounds the inputs that overwriteInput tries, since it compares each with all others.
const mostCandidates = 16

// overwriteInput lets the output of the step at index take the memory of an input that dies there.
func (s *step) overwriteInput(index int) {
	if s.group != nil {
		return
	}
	overwriter, ok := s.node.Operator.(op.Overwriter)
	if !ok || s.out[0] == nil || s.out[0].buffer.external {
		return
	}
	out := s.out[0]
	for i, in := range s.in[:min(len(s.in), mostCandidates)] {
		if in == nil || in.buffer == nil || in.buffer.external || in.buffer.last != index ||
			in.DType != out.DType || in.buffer.size != out.buffer.size || !overwriter.MayOverwrite(i) {
			continue
		}
		readAgain := false
		for j, other := range s.in {
			readAgain = readAgain || j != i && other != nil && other.buffer == in.buffer
		}
		if readAgain {
			continue
		}
		owner := in.buffer
		if owner.overwrites != nil {
			owner = owner.overwrites
		}
		out.buffer.overwrites, owner.last = owner, out.buffer.last
		return
	}
}

// extent is a part of the arena that is taken up to and including a step.
type extent struct {
	start, end int64
	last       int
}

// mostExtents bounds the search for a free place. Real models have a few dozen tensors alive at once.
const mostExtents = 256

// place gives the buffers, in the order in which they are written, the lowest offset that is free
// for their lifetime. Low offsets are used most, and so are the likeliest to be in the cache.
func (s *schedule) place() {
	var live []extent // in order
	for _, b := range s.placed {
		if b.overwrites != nil {
			b.offset = b.overwrites.offset
			continue
		}
		live = slices.DeleteFunc(live, func(e extent) bool { return e.last < b.first })
		if len(live) == mostExtents {
			live = mergePairs(live)
		}
		at, start := 0, int64(0)
		for ; at < len(live) && start+int64(b.size) > live[at].start; at++ {
			start = live[at].end
		}
		live = slices.Insert(live, at, extent{start, start + int64(memory.RoundUp(b.size, memory.CacheLine)), b.last})
		// A size that saturates is above any limit, so the offsets are then never used.
		b.offset, s.size = int(start), max(s.size, int(min(start+int64(b.size), math.MaxInt)))
	}
}

// mergePairs joins neighbours, which then stay taken for as long as either is.
func mergePairs(live []extent) []extent {
	for i := range len(live) / 2 {
		low, high := live[2*i], live[2*i+1]
		live[i] = extent{low.start, high.end, max(low.last, high.last)}
	}
	return live[:len(live)/2]
}

// bind points the buffers into the arena or, when guarding, at scratch memory of their own.
func (s *schedule) bind(c *compute.Context, x *execution, arena []byte) {
	for _, b := range s.placed {
		switch {
		case b.overwrites != nil:
			b.bind(b.overwrites.slots.Data)
		case x.guard:
			b.bind(compute.Scratch[byte](c, b.size))
		default:
			b.bind(arena[b.offset : b.offset+b.size : b.offset+b.size])
		}
	}
}

// unbind keeps a cached plan from holding on to an arena that has been replaced.
func (s *schedule) unbind() {
	for _, b := range s.placed {
		b.bind(nil)
	}
}

func (s *schedule) run(c *compute.Context, x *execution) error {
	for i := range s.steps {
		if err := s.steps[i].run(c, x); err != nil {
			return err
		}
	}
	return nil
}
