package sequence

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// recurrence runs a cell over a batch, all sequences a step at a time.
type recurrence[T op.Float] struct {
	cell    cell[T]
	batch   batch
	reverse bool
	// gates has the projected input of each element. It is overwritten if the batch is full.
	gates block[T]
	// hidden and memory get the state after each element. memory may have no data.
	hidden, memory block[T]
	// initial and final hold the hidden state and the memory of each sequence. Any may be empty.
	initial, final [2][]T
}

// run stops early if the request is cancelled.
func (r *recurrence[T]) run(c *compute.Context) {
	defer c.Release(c.Mark())
	running, size := r.batch.members, r.cell.size
	s := state[T]{
		hidden: r.load(c, r.initial[0]), memory: r.load(c, r.initial[1]),
		work: scratchBlock[T](c, len(running), r.gates.cols),
	}
	gathered := scratchBlock[T](c, len(running), r.gates.cols)
	for step := 0; c.Err() == nil; step++ {
		for len(running) > 0 && running[len(running)-1].length <= step {
			running = running[:len(running)-1]
		}
		if len(running) == 0 {
			break
		}
		if r.batch.full {
			first := r.rowOf(running[0], step)
			r.cell.step(c, r.gates.lines(first, len(running)), &s)
			r.hidden.lines(first, len(running)).activate(c, kernel.Activation{}, s.hidden)
			continue
		}
		for i, m := range running {
			copy(gathered.line(i), r.gates.line(r.rowOf(m, step)))
		}
		r.cell.step(c, gathered.lines(0, len(running)), &s)
		for i, m := range running {
			copy(r.hidden.line(r.rowOf(m, step)), s.hidden.line(i))
			if r.memory.data != nil {
				copy(r.memory.line(r.rowOf(m, step)), s.memory.line(i))
			}
		}
	}
	for part, last := range [2]block[T]{s.hidden, s.memory} {
		for i := 0; i < last.rows && len(r.final[part]) > 0; i++ {
			copy(r.final[part][r.batch.members[i].index*size:], last.line(i))
		}
	}
}

// load returns a state in the order of the batch's members, or zeros if none is given.
func (r *recurrence[T]) load(c *compute.Context, given []T) block[T] {
	loaded := scratchBlock[T](c, len(r.batch.members), r.cell.size)
	if len(given) == 0 {
		clear(loaded.data)
		return loaded
	}
	for i, m := range r.batch.members {
		copy(loaded.line(i), given[m.index*r.cell.size:])
	}
	return loaded
}

// rowOf returns the row that a sequence reads and writes at a step.
func (r *recurrence[T]) rowOf(m member, step int) int {
	if r.reverse {
		step = m.length - 1 - step
	}
	return m.first + step*r.batch.stride
}
