package sequence

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
)

// cellKind selects the arithmetic of one recurrent step.
type cellKind int

const (
	simpleCell cellKind = iota
	// lstmCell has the gates i, f, g, o, and raggedLSTMCell has g, i, f, o.
	lstmCell
	raggedLSTMCell
	// gruCell has the gates r, z, n, and applies r after the hidden product.
	gruCell
	// raggedGRUCell has the gates z, r, n, and applies r before the hidden product.
	raggedGRUCell
)

// gates returns the number of gates.
func (k cellKind) gates() int {
	switch k {
	case lstmCell, raggedLSTMCell:
		return 4
	case gruCell, raggedGRUCell:
		return 3
	}
	return 1
}

// nonlinearity is an activation, which may first clamp its input.
type nonlinearity struct{ clamp, activation kernel.Activation }

var (
	sigmoid = nonlinearity{activation: kernel.Activation{Kind: kernel.Sigmoid}}
	tanh    = nonlinearity{activation: kernel.Activation{Kind: kernel.Tanh}}
	relu    = nonlinearity{activation: kernel.ReLU()}
)

// squash sets b to f(x).
func (b block[T]) squash(c *compute.Context, f nonlinearity, x block[T]) {
	if f.clamp.Kind != kernel.Identity {
		b.activate(c, f.clamp, x)
		x = b
	}
	b.activate(c, f.activation, x)
}

// cellForm is the part of a cell that attributes give.
type cellForm struct {
	kind                    cellKind
	gate, candidate, output nonlinearity
	// gateAdmits is set if a GRU's z weighs the candidate, and not the old state.
	gateAdmits bool
}

// cell is one direction of one recurrent layer.
type cell[T op.Float] struct {
	cellForm
	size int
	// recurrent multiplies the hidden state, and reset the state that raggedGRUCell has reset.
	recurrent, reset weights[T]
	// bias is added to the recurrent product. It may be empty.
	bias []T
	// peepholes, if any, weigh the memory for the gates i, f and o.
	peepholes []T
}

// state is what a cell carries from step to step, with a row for each sequence.
type state[T op.Float] struct {
	hidden, memory block[T]
	// work is as wide as the gates.
	work block[T]
}

// step advances the first rows of s. gates holds the projected inputs, and is overwritten.
func (l *cell[T]) step(c *compute.Context, gates block[T], s *state[T]) {
	hidden, memory, work := s.hidden.lines(0, gates.rows), s.memory.lines(0, gates.rows), s.work.lines(0, gates.rows)
	switch l.kind {
	case simpleCell:
		gates.multiply(c, hidden, &l.recurrent, l.bias, true)
		hidden.squash(c, l.candidate, gates)
	case lstmCell, raggedLSTMCell:
		l.stepLSTM(c, gates, hidden, memory, work.columns(0, l.size))
	case gruCell:
		l.stepGRU(c, gates, hidden, work)
	case raggedGRUCell:
		l.stepRaggedGRU(c, gates, hidden)
	}
}

// part returns gate i.
func (l *cell[T]) part(gates block[T], i int) block[T] { return gates.columns(i*l.size, l.size) }

func (l *cell[T]) stepLSTM(c *compute.Context, gates, hidden, memory, work block[T]) {
	gates.multiply(c, hidden, &l.recurrent, l.bias, true)
	if narrow := generic.Float32s(gates.data); narrow != nil && l.kind == lstmCell {
		c.Kernels.LSTMCell(kernel.LSTMCell{
			Hidden: generic.Float32s(hidden.data), Cell: generic.Float32s(memory.data), Gates: narrow,
			Rows: gates.rows, Size: l.size, HiddenRow: hidden.row,
		})
		return
	}
	input, forget, candidate, output := l.part(gates, 0), l.part(gates, 1), l.part(gates, 2), l.part(gates, 3)
	if l.kind == raggedLSTMCell {
		candidate, input, forget = input, forget, candidate
	}
	open := func(gate block[T], peephole int) {
		if len(l.peepholes) > 0 {
			work.combine(c, kernel.Mul, memory, everyRow(l.peepholes[peephole*l.size:]))
			gate.combine(c, kernel.Add, gate, work)
		}
		gate.squash(c, l.gate, gate)
	}
	open(input, 0)
	open(forget, 1)
	candidate.squash(c, l.candidate, candidate)
	candidate.combine(c, kernel.Mul, candidate, input)
	memory.combine(c, kernel.Mul, memory, forget)
	memory.combine(c, kernel.Add, memory, candidate)
	open(output, 2)
	hidden.squash(c, l.output, memory)
	hidden.combine(c, kernel.Mul, hidden, output)
}

func (l *cell[T]) stepGRU(c *compute.Context, gates, hidden, work block[T]) {
	work.multiply(c, hidden, &l.recurrent, l.bias, false)
	both, candidate, recalled := gates.columns(0, 2*l.size), l.part(gates, 2), l.part(work, 2)
	both.combine(c, kernel.Add, both, work)
	both.squash(c, l.gate, both)
	recalled.combine(c, kernel.Mul, recalled, l.part(gates, 0))
	candidate.combine(c, kernel.Add, candidate, recalled)
	l.update(c, hidden, candidate, l.part(gates, 1), recalled)
}

func (l *cell[T]) stepRaggedGRU(c *compute.Context, gates, hidden block[T]) {
	if len(l.bias) > 0 {
		gates.combine(c, kernel.Add, gates, everyRow(l.bias))
	}
	both, recalled, candidate := gates.columns(0, 2*l.size), l.part(gates, 1), l.part(gates, 2)
	both.multiply(c, hidden, &l.recurrent, nil, true)
	both.squash(c, l.gate, both)
	recalled.combine(c, kernel.Mul, recalled, hidden)
	candidate.multiply(c, recalled, &l.reset, nil, true)
	l.update(c, hidden, candidate, l.part(gates, 0), recalled)
}

// update activates a GRU's candidate, and mixes it into the hidden state in the share that z gives.
func (l *cell[T]) update(c *compute.Context, hidden, candidate, z, work block[T]) {
	candidate.squash(c, l.candidate, candidate)
	from, to := candidate, hidden
	if l.gateAdmits {
		from, to = to, from
	}
	work.combine(c, kernel.Sub, to, from)
	work.combine(c, kernel.Mul, work, z)
	hidden.combine(c, kernel.Add, from, work)
}
