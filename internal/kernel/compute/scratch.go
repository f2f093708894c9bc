package compute

import "github.com/tholepin/thole/internal/base/memory"

// scratch is a stack of temporary buffers in one block of memory.
type scratch struct {
	block memory.Block
	used  int
	// counted is the most that has been held in this request.
	counted int64
	guard   *memory.Guard
}

// Mark is a position in a context's stack of scratch buffers.
type Mark int

// Scratch returns n elements that hold anything, valid until the operator's Run or the current
// piece of Parallel returns. T must hold no pointers. Once warm, it does not allocate.
// It may Refuse.
func Scratch[T any](c *Context, n int) []T {
	return memory.As[T](c.takeScratch(bytesOf[T](n)))
}

// ExpectScratch makes room for buffers of n elements in all. Memory that grew buffer by buffer would
// be faulted in several times over.
func ExpectScratch[T any](c *Context, n int) {
	defer c.Release(c.Mark())
	Scratch[T](c, n)
}

func (c *Context) takeScratch(bytes int64) []byte {
	s := &c.scratch
	held := int64(s.used)
	if s.guard != nil {
		held = int64(s.guard.Size())
	}
	if more := held + bytes - s.counted; more > 0 {
		if err := c.budget.grow(more); err != nil {
			Refuse(err)
		}
		s.counted += more
	}
	size := int(bytes)
	if s.guard != nil {
		return s.guard.New(size)
	}
	if size == 0 {
		return nil
	}
	start := s.used
	s.used += memory.RoundUp(size, memory.CacheLine)
	return s.block.Extend(s.used)[start : start+size : start+size]
}

// Mark returns a position for Release. A loop that takes scratch memory on each turn needs them.
func (c *Context) Mark() Mark {
	if c.scratch.guard != nil {
		return Mark(c.scratch.guard.Mark())
	}
	return Mark(c.scratch.used)
}

// Release gives back the scratch memory taken since mark.
func (c *Context) Release(mark Mark) {
	if c.scratch.guard != nil {
		c.scratch.guard.FreeTo(int(mark))
		return
	}
	c.scratch.used = int(mark)
}

// reset ends a request.
func (s *scratch) reset() {
	if s.guard != nil {
		s.guard.Free()
	}
	s.block.Settle()
	s.used, s.counted, s.guard = 0, 0, nil
}
