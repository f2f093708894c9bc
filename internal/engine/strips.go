package engine

import (
	"slices"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

const (
	// A smaller map passes through the caches faster than strips would save: they cost rows computed
	// twice, windows moved, and shorter calls.
	leastStreamedBytes = 1536 << 10
	// Strips are made as tall as keeps a chain's rows and weights within stripBytes. A chain takes
	// in no further step once even its shortest strip would exceed chainBytes.
	stripBytes = 768 << 10
	chainBytes = 3 << 20
	// Threads share a chain by strips, so there must be enough of them.
	leastStrips = 4
	// Planning a chain takes time and tables in proportion to the sides of its maps.
	longestSide = 1 << 16
	// Finding a chain takes time in the cube of its length, and in the square of a link's inputs.
	mostLinks      = 64
	mostLinkInputs = 64
)

// groupStrips finds steps that pass large maps to one another, and replaces them with chains.
// A chain grows backwards from its last step and runs in that step's place.
func groupStrips(steps []step) []step {
	countReads(steps)
	f := chainFinder{steps: steps, taken: make([]bool, len(steps))}
	for last := len(steps) - 1; last > 0; last-- {
		if f.taken[last] || len(steps[last].in) > mostLinkInputs {
			continue
		}
		if members, ch := f.grow(last); ch != nil {
			for _, member := range members[:len(members)-1] {
				f.taken[member] = true
			}
			steps[last] = ch.asStep()
		}
	}
	grouped := steps[:0]
	for i := range steps {
		if !f.taken[i] {
			grouped = append(grouped, steps[i])
		}
	}
	return grouped
}

type chainFinder struct {
	steps   []step
	taken   []bool
	streams map[int]*op.Stream
}

// stream returns how the step computes rows, or nil.
func (f *chainFinder) stream(index int) *op.Stream {
	stream, ok := f.streams[index]
	if s := &f.steps[index]; !ok && s.group == nil && len(s.in) <= mostLinkInputs && len(s.out) == 1 && isMap(s.outs[0]) {
		if streamer, ok := s.node.Operator.(op.Streamer); ok {
			stream = streamer.Stream(s.args, s.outs)
		}
		if f.streams == nil {
			f.streams = map[int]*op.Stream{}
		}
		f.streams[index] = stream
	}
	return stream
}

func isMap(t *op.Tensor) bool {
	return t != nil && t.DType == tensor.Float32 && t.Rank() == 4 && t.Shape[0] == 1 && max(t.Shape[1], t.Shape[2]) <= longestSide
}

// grow returns the longest worthwhile chain that ends at the given step, and its steps in order.
func (f *chainFinder) grow(last int) ([]int, *chain) {
	members, before := []int{last}, last
	var ch *chain
	for len(members) < mostLinks {
		// Taking the latest writer first means that all the readers of its map have been considered.
		latest := -1
		for _, member := range members {
			for b := range buffers(f.steps[member].in) {
				if b.writer < before && b.size >= leastStreamedBytes && !b.kept {
					latest = max(latest, b.writer)
				}
			}
		}
		if latest < 0 {
			break
		}
		if before = latest; !f.mayJoin(latest, members) {
			continue
		}
		longer := slices.Insert(slices.Clone(members), 0, latest)
		if candidate := f.link(longer); candidate.bytes(candidate.unit()) <= chainBytes {
			members, ch = longer, candidate
		}
	}
	if ch != nil {
		ch.chooseStrips()
	}
	return members, ch
}

// mayJoin reports whether the members alone read the writer's map, all by rows, and whether the map
// is one worth keeping out of memory. At a map that is smaller than those on both sides of it, a
// chain is better cut: storing that one costs least.
func (f *chainFinder) mayJoin(writer int, members []int) bool {
	if f.taken[writer] || f.stream(members[len(members)-1]) == nil || f.stream(writer) == nil {
		return false
	}
	written := f.steps[writer].out[0]
	reads, shrinks, grows := 0, false, true
	for _, member := range members {
		s := &f.steps[member]
		for i, in := range s.in {
			if in != nil && in.buffer == written.buffer && readsRows(f.stream(member), i) && in.Shape.Equal(written.Shape) {
				reads++
				grows = grows && s.out[0].buffer.size > written.buffer.size
			}
		}
	}
	for b := range buffers(f.steps[writer].in) {
		shrinks = shrinks || b.size > written.buffer.size
	}
	return reads == written.buffer.reads && (!shrinks || !grows)
}

func readsRows(stream *op.Stream, input int) bool {
	return input < len(stream.Reads) && stream.Reads[input] != nil
}

func (f *chainFinder) link(members []int) *chain {
	ch := &chain{links: make([]link, len(members))}
	for i, member := range members {
		s := f.steps[member]
		shape := s.outs[0].Shape
		l := link{step: s, Stream: f.stream(member), height: shape[1], row: shape[2] * shape[3], sources: make([]int, len(s.in))}
		for input, in := range s.in {
			l.sources[input] = outside
			if in != nil && in.buffer != nil {
				l.sources[input] = slices.Index(members, in.buffer.writer)
			}
		}
		ch.links[i] = l
	}
	return ch
}

// unit is the height of the shortest strip.
func (ch *chain) unit() int { return max(ch.last().Align, 1) }

// bytes estimates the memory that a strip of the given height goes through.
func (ch *chain) bytes(height int) int {
	needs := make([]rows, len(ch.links))
	middle := ch.last().height / 2 / height * height
	ch.trace(needs, make([]window, len(ch.links)), middle, min(middle+height, ch.last().height))
	total := 0
	for i, l := range ch.links {
		total += (needs[i].hi-needs[i].lo)*l.row*tensor.Float32.Size() + l.Resident
	}
	return total
}

// chooseStrips sets the height of the strips, and the rows that each link must be able to hold.
func (ch *chain) chooseStrips() {
	height := ch.last().height
	for ch.strip = ch.unit(); 2*ch.strip*leastStrips <= height && ch.bytes(2*ch.strip) <= stripBytes; {
		ch.strip *= 2
	}
	needs, empty := make([]rows, len(ch.links)), make([]window, len(ch.links))
	for lo := 0; lo < height; lo += ch.strip {
		ch.trace(needs, empty, lo, min(lo+ch.strip, height))
		for i := range ch.links {
			ch.links[i].capacity = max(ch.links[i].capacity, needs[i].hi-needs[i].lo)
		}
	}
	for _, l := range ch.links {
		ch.cost += int64(l.Cost) * int64(l.height) * int64(ch.strip) / int64(height)
	}
}

func (ch *chain) asStep() step {
	s := step{group: ch, out: ch.last().out}
	for _, l := range ch.links {
		for input, source := range l.sources {
			if source == outside {
				s.in = append(s.in, l.in[input])
			}
		}
	}
	return s
}
