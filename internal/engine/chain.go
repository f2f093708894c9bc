package engine

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// outside is the source of an input that no link of the chain writes.
const outside = -1

// chain computes its last link's map in strips of rows. The other links' maps never exist whole:
// each thread holds a window of their rows, which slides down from strip to strip.
type chain struct {
	links []link
	strip int
	cost  int64 // of one strip
	seats []*cursor
}

type link struct {
	step
	*op.Stream
	// sources has, for each input, the index of the link that writes it.
	sources []int
	// The map has height rows of row elements, and a window holds up to capacity rows.
	height, row, capacity int
}

type rows struct{ lo, hi int }

// window holds some rows of a map, the first at the start of data.
type window struct {
	rows
	data []float32
}

// cursor is one thread's place in a chain.
type cursor struct {
	// next is the strip that the windows are ready for.
	next    int
	windows []window
	needs   []rows
	bands   []op.Band
}

func (ch *chain) last() *link { return &ch.links[len(ch.links)-1] }

// trace sets needs to the rows of each map that must be at hand for the last one's rows [lo, hi),
// given the rows that the windows already hold.
func (ch *chain) trace(needs []rows, windows []window, lo, hi int) {
	for i := range needs {
		needs[i] = rows{math.MaxInt, 0}
	}
	needs[len(needs)-1] = rows{lo, hi}
	for i := len(ch.links) - 1; i >= 0; i-- {
		l, need := &ch.links[i], &needs[i]
		need.lo = min(need.lo, l.height)
		need.hi = max(need.hi, need.lo)
		if l.Align > 1 {
			*need = rows{need.lo / l.Align * l.Align, min(memory.RoundUp(need.hi, l.Align), l.height)}
		}
		first := max(need.lo, windows[i].hi)
		for input, source := range l.sources {
			if source == outside || first == l.height {
				continue
			}
			// A link with no rows to compute now still holds on to those that its next row reads.
			from, to := l.Reads[input](first, max(need.hi, first+1))
			needs[source].lo = min(needs[source].lo, from)
			if need.hi > first {
				needs[source].hi = max(needs[source].hi, to)
			}
		}
	}
}

func (ch *chain) run(c *compute.Context, x *execution) error {
	type job struct {
		*chain
		x       *execution
		threads int
	}
	for len(ch.seats) < c.Threads() {
		ch.seats = append(ch.seats, &cursor{windows: make([]window, len(ch.links)), needs: make([]rows, len(ch.links))})
	}
	elements := 0
	for i := range ch.links[:len(ch.links)-1] {
		elements += ch.links[i].capacity * ch.links[i].row
	}
	compute.ExpectScratch[float32](c, elements*c.Threads())
	for _, at := range ch.seats[:c.Threads()] {
		at.next = -1
		for i := range ch.links[:len(ch.links)-1] {
			at.windows[i].data = compute.Scratch[float32](c, ch.links[i].capacity*ch.links[i].row)
		}
	}
	defer ch.release()
	strips := (ch.last().height + ch.strip - 1) / ch.strip
	compute.Parallel(c, strips, int(min(ch.cost, compute.CostWhole)), job{ch, x, c.Threads()}, func(c *compute.Context, j *job, lo, hi int) {
		// Inside another parallel job there is one cursor, whichever seat that job has given us.
		at := j.seats[min(c.Seat(), j.threads-1)]
		for strip := lo; strip < hi; strip++ {
			j.runStrip(c, j.x, at, strip)
		}
	})
	return nil
}

func (ch *chain) release() {
	for _, at := range ch.seats {
		clear(at.windows)
		clear(at.bands[:cap(at.bands)])
	}
}

func (ch *chain) runStrip(c *compute.Context, x *execution, at *cursor, strip int) {
	if strip != at.next {
		for i := range at.windows {
			at.windows[i].rows = rows{}
		}
	}
	at.next = strip + 1
	last := len(ch.links) - 1
	ch.trace(at.needs, at.windows, strip*ch.strip, min((strip+1)*ch.strip, ch.last().height))
	for i := range ch.links {
		l, w, need := &ch.links[i], &at.windows[i], at.needs[i]
		out := op.Band{Lo: max(need.lo, w.hi), Hi: need.hi}
		if out.Lo >= out.Hi {
			continue
		}
		if i == last {
			out.Data = l.outs[0].Float32s()[out.Lo*l.row : out.Hi*l.row]
		} else {
			out.Data = w.slide(need, l.row)
		}
		at.bands = at.bands[:0]
		for input := range l.sources {
			at.bands = append(at.bands, ch.band(at, l, input, out))
		}
		mark, started := c.Mark(), x.profile.begin(c, l.node)
		l.Run(c, at.bands, out)
		x.profile.end(c, l.node, l.args, l.outs, float64(out.Hi-out.Lo)/float64(l.height), started)
		c.Release(mark)
	}
}

// slide makes the window cover need, keeps the rows that it already has, and returns the new ones.
func (w *window) slide(need rows, row int) []float32 {
	kept := max(w.hi-need.lo, 0)
	if kept > 0 && need.lo > w.lo {
		copy(w.data, w.data[(need.lo-w.lo)*row:(w.hi-w.lo)*row])
	}
	w.rows = need
	return w.data[kept*row : (need.hi-need.lo)*row]
}

// band returns the part of a link's input from which it computes out.
func (ch *chain) band(at *cursor, l *link, input int, out op.Band) op.Band {
	t := l.args[input]
	if t == nil || t.DType != tensor.Float32 {
		return op.Band{}
	}
	if !readsRows(l.Stream, input) {
		return op.Band{Data: t.Float32s()}
	}
	lo, hi := l.Reads[input](out.Lo, out.Hi)
	if lo >= hi {
		return op.Band{Lo: lo, Hi: lo}
	}
	from, row := window{data: t.Float32s()}, t.Shape[2]*t.Shape[3]
	if source := l.sources[input]; source != outside {
		from = at.windows[source]
	}
	return op.Band{Data: from.data[(lo-from.lo)*row : (hi-from.lo)*row], Lo: lo, Hi: hi}
}
