package engine

import (
	"slices"
	"sync/atomic"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const (
	// A stretch whose maps are all smaller than this, per sample, has too little work in each step.
	leastSampleBytes = 16 << 10
	// Every sample reads the weights again. A step whose weights exceed both this and its maps is
	// left to read them once for the whole batch.
	heavyWeightBytes = 1 << 20
)

// samples runs a stretch of steps on one sample of the batch after another. A sample's maps stay in
// the cache from step to step, and threads take a sample each and never wait for one another.
type samples struct {
	steps []step
	// split lists, for each step, the inputs that have a batch axis.
	split [][]int
	count int
	// whole has the buffers that exist for the whole batch, because other steps write or read them.
	whole map[*buffer]bool
	// lanes has a copy of the steps for each seat that has worked on a sample.
	lanes   []*lane
	failure atomic.Pointer[error]
}

// lane is the steps for one sample.
type lane struct {
	schedule
	parts []samplePart
	// shared has the computed inputs that every sample reads whole. The lane has headers of its own
	// for them, so that it is planned without this request's data.
	shared []samplePart
}

// samplePart is a buffer that is one sample's part of another.
type samplePart struct{ part, whole *buffer }

// groupSamples replaces each stretch of steps that treat samples independently with a group.
func groupSamples(steps []step) []step {
	countReads(steps)
	grouped := steps[:0]
	for start := 0; start < len(steps); {
		g := stretchFrom(steps, start)
		if g == nil {
			grouped = append(grouped, steps[start])
			start++
			continue
		}
		if g.worthwhile() {
			g.steps = slices.Clone(g.steps)
			grouped = append(grouped, g.asStep(start))
		} else {
			grouped = append(grouped, g.steps...)
		}
		start += len(g.steps)
	}
	return grouped
}

func stretchFrom(steps []step, start int) *samples {
	first := steps[start].outs[0]
	if first == nil || first.Rank() == 0 || first.Shape[0] < 2 {
		return nil
	}
	count := first.Shape[0]
	var splits [][]int
	for i := start; i < len(steps); i++ {
		split := steps[i].splitInputs(count, start)
		if split == nil {
			break
		}
		splits = append(splits, split)
	}
	if splits == nil {
		return nil
	}
	return &samples{steps: steps[start : start+len(splits)], split: splits, count: count}
}

// splitInputs returns the inputs that have a batch axis of the given size, or nil if the step
// cannot join the stretch that begins at start.
func (s *step) splitInputs(count, start int) []int {
	splitter, ok := s.node.Operator.(op.SampleSplitter)
	if !ok {
		return nil
	}
	split := splitter.SplitInputs(s.args, s.outs)
	batched := func(t *slot) bool { return t != nil && t.buffer != nil && t.Rank() > 0 && t.Shape[0] == count }
	maps := 0
	for _, out := range s.out {
		if out != nil && !batched(out) {
			return nil
		}
	}
	for b := range buffers(s.out) {
		maps += b.size / count
	}
	for i, in := range s.in {
		switch {
		case !isSplit(split, i):
			if in != nil && in.buffer != nil && in.buffer.writer >= start {
				return nil
			}
		case !batched(in):
			return nil
		default:
			maps += in.buffer.size / count
		}
	}
	if s.node.Cost(s.args, s.outs).WeightBytes > max(heavyWeightBytes, maps) {
		return nil
	}
	return split
}

// isSplit spares a search for each of many inputs, since a long list has them all in order.
func isSplit(split []int, input int) bool {
	return input < len(split) && split[input] == input || slices.Contains(split, input)
}

func (g *samples) worthwhile() bool {
	for i := 0; len(g.steps) > 1 && i < len(g.steps); i++ {
		for b := range buffers(g.steps[i].out) {
			if b.size/g.count >= leastSampleBytes {
				return true
			}
		}
	}
	return false
}

func (g *samples) asStep(start int) step {
	s := step{group: g}
	g.whole = map[*buffer]bool{}
	inside := map[*buffer]int{}
	for _, member := range g.steps {
		for _, in := range member.in {
			switch {
			case in == nil || in.buffer == nil:
			case in.buffer.writer >= start:
				inside[in.buffer]++
			default:
				s.in, g.whole[in.buffer] = append(s.in, in), true
			}
		}
	}
	for _, member := range g.steps {
		for _, out := range member.out {
			if out != nil && (out.buffer.kept || out.buffer.reads > inside[out.buffer]) {
				s.out, g.whole[out.buffer] = append(s.out, out), true
			}
		}
	}
	return s
}

func (g *samples) newLane() *lane {
	l, b := new(lane), newBuilder(2*len(g.steps), 4*len(g.steps))
	parts := make(map[*buffer]*buffer, len(g.steps))
	sampleOf := func(whole *slot) (*slot, *op.Tensor) {
		s := b.newSlot()
		s.Set(whole.DType, whole.Shape...)
		s.Shape[0] = 1
		if part := parts[whole.buffer]; part != nil {
			part.add(s)
			return s, &s.Tensor
		}
		parts[whole.buffer] = b.own(s)
		if g.whole[whole.buffer] {
			s.buffer.external, s.buffer.kept = true, true
			l.parts = append(l.parts, samplePart{s.buffer, whole.buffer})
		}
		return s, &s.Tensor
	}
	steps := make([]step, len(g.steps))
	for i, member := range g.steps {
		s := b.newStep(member.node, len(member.in), len(member.out))
		for input, in := range member.in {
			switch {
			case isSplit(g.split[i], input):
				s.in[input], s.args[input] = sampleOf(in)
			case in != nil && in.buffer != nil:
				same := b.newSlot()
				same.SetLike(&in.Tensor)
				s.args[input], l.shared = &same.Tensor, append(l.shared, samplePart{b.own(same), in.buffer})
			default:
				s.args[input] = member.args[input]
			}
		}
		for output, out := range member.out {
			if out != nil {
				s.out[output], s.outs[output] = sampleOf(out)
			}
		}
		steps[i] = s
	}
	l.schedule = newSchedule(groupStrips(steps))
	return l
}

func (g *samples) run(c *compute.Context, x *execution) error {
	type job struct {
		*samples
		x *execution
	}
	threads := c.Threads()
	for len(g.lanes) < threads {
		g.lanes = append(g.lanes, nil)
	}
	// The samples that do not fill a last round have all threads to themselves, one at a time.
	apart := 0
	if threads > 1 {
		apart = g.count - g.count%threads
	}
	compute.Parallel(c, apart, compute.CostWhole, job{g, x}, func(c *compute.Context, j *job, lo, hi int) {
		if err := j.runSamples(c, j.x, c.Seat(), lo, hi); err != nil {
			failure := err
			j.failure.Store(&failure)
		}
	})
	if failure := g.failure.Swap(nil); failure != nil {
		return *failure
	}
	return g.runSamples(c, x, 0, apart, g.count)
}

func (g *samples) runSamples(c *compute.Context, x *execution, seat, lo, hi int) error {
	if lo == hi {
		return nil
	}
	if g.lanes[seat] == nil {
		g.lanes[seat] = g.newLane()
	}
	l := g.lanes[seat]
	l.bind(c, x, compute.Scratch[byte](c, l.size))
	defer l.release()
	for _, p := range l.shared {
		p.part.bind(p.whole.slots.Data)
	}
	for sample := lo; sample < hi; sample++ {
		for _, p := range l.parts {
			start, end := sample*p.part.size, (sample+1)*p.part.size
			p.part.bind(p.whole.slots.Data[start:end:end])
		}
		if err := l.run(c, x); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) release() {
	l.unbind()
	for _, p := range l.parts {
		p.part.bind(nil)
	}
	for _, p := range l.shared {
		p.part.bind(nil)
	}
}
