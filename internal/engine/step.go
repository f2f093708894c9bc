package engine

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// slot is a tensor of a plan.
type slot struct {
	op.Tensor
	// buffer is nil if the elements were known when the plan was made.
	buffer *buffer
	// next links the slots that share a buffer.
	next *slot
	dims [4]int // room for the usual Shape
}

// buffer is the memory of one tensor and of its views.
type buffer struct {
	size  int
	slots *slot
	// external marks memory that is not the arena's: an argument's or a result's.
	external bool
	// kept marks a buffer that is read after the plan's last step.
	kept bool

	// writer is the index of the step that writes the buffer, and reads counts the uses of it as
	// an input. They hold for the steps that countReads saw last.
	writer, reads int

	// The steps from first to last need the buffer, which lies at offset in the arena, or in the
	// memory of the input that it overwrites.
	first, last, offset int
	overwrites          *buffer
}

func (b *buffer) add(s *slot) { s.buffer, s.next, b.slots = b, b.slots, s }

func (b *buffer) bind(data []byte) {
	for s := b.slots; s != nil; s = s.next {
		s.Data = data
	}
}

// step is one node on a plan's tensors, or a group of such steps.
type step struct {
	node *op.Node
	// in has nil for an input whose elements are not read.
	in, out    []*slot
	args, outs []*op.Tensor
	group      group
}

// group is a set of steps that run in an order of their own.
type group interface {
	run(c *compute.Context, x *execution) error
}

// execution is what the steps of one request share.
type execution struct {
	guard   bool
	profile *profile
	// trips counts those of all loops.
	trips int
	// arenasMade counts those of the session, in this request and all earlier ones.
	arenasMade int
	spare      sparePlans
}

func (s *step) run(c *compute.Context, x *execution) error {
	c.GiveWay()
	if x.profile != nil {
		return x.profile.measure(c, x, s)
	}
	return s.execute(c, x)
}

func (s *step) execute(c *compute.Context, x *execution) error {
	if s.group == nil {
		return s.node.Run(c, s.args, s.outs)
	}
	defer c.Release(c.Mark())
	if err := s.group.run(c, x); err != nil {
		return err
	}
	return c.Err()
}

// buffers yields the buffers of those slots that have one.
func buffers(slots []*slot) func(yield func(*buffer) bool) {
	return func(yield func(*buffer) bool) {
		for _, s := range slots {
			if s != nil && s.buffer != nil && !yield(s.buffer) {
				return
			}
		}
	}
}

// countReads sets the writer and reads of every buffer that the steps use. One that none of them
// writes gets the writer -1.
func countReads(steps []step) {
	for i := range steps {
		for b := range buffers(steps[i].in) {
			b.writer, b.reads = -1, 0
		}
	}
	for i := range steps {
		for b := range buffers(steps[i].in) {
			b.reads++
		}
		for b := range buffers(steps[i].out) {
			b.writer, b.reads = i, 0
		}
	}
}

// slab hands out zeroed values from large allocations, which keeps planning fast.
type slab[T any] struct {
	free []T
	// chunk is the number of values to allocate at a time.
	chunk int
}

func (s *slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.free = make([]T, max(n, s.chunk))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// builder makes the slots and steps of a plan.
type builder struct {
	slots    slab[slot]
	buffers  slab[buffer]
	operands slab[*slot]
	headers  slab[*op.Tensor]
}

func newBuilder(values, operands int) builder {
	values, operands = min(values, 64), min(operands, 256)
	return builder{
		slab[slot]{chunk: values}, slab[buffer]{chunk: values},
		slab[*slot]{chunk: operands}, slab[*op.Tensor]{chunk: operands},
	}
}

func (b *builder) newSlot() *slot {
	s := &b.slots.take(1)[0]
	s.Shape = s.dims[:0]
	return s
}

// own gives s a buffer of its own.
func (b *builder) own(s *slot) *buffer {
	owned := &b.buffers.take(1)[0]
	owned.size = s.Len() * s.DType.Size()
	owned.add(s)
	return owned
}

func (b *builder) newStep(node *op.Node, in, out int) step {
	return step{
		node: node, in: b.operands.take(in), out: b.operands.take(out),
		args: b.headers.take(in), outs: b.headers.take(out),
	}
}
