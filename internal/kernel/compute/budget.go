package compute

import (
	"sync/atomic"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
)

// budget counts the memory of one request. Go cannot recover from an allocation that the system
// refuses, so whatever a model or an input gives the size of is counted before it is made.
type budget struct {
	limit int64
	// working is the most that each arena, each seat's scratch memory and each runner's plans have
	// held, added up.
	working atomic.Int64
	// claimed is all else. It changes only outside Parallel, as Claim sees to, and so needs no lock.
	claimed int64
	// cached is what the cache holds. It yields to all the rest.
	cached atomic.Int64
	cache  Cache
	// slab is where Make takes its memory.
	slab *memory.Slab
}

// Cache is memory that a request can do without.
type Cache interface {
	// Drop lets go of it. It is called from any one of the request's threads.
	Drop()
}

// makeRoom drops the cache if that does not fit beside so many bytes.
func (b *budget) makeRoom(held int64) {
	if b.cached.Load() > b.limit-held && b.cached.Swap(0) > 0 {
		b.cache.Drop()
	}
}

func (b *budget) check(more int64) error {
	held := b.working.Load() + b.claimed
	if more > b.limit-held {
		return b.refusal(min(more, 1<<62) + held)
	}
	b.makeRoom(held + more)
	return nil
}

func (b *budget) refusal(needed int64) error {
	return limit.Errorf("at least %s of memory are needed, and the limit is %s", limit.Bytes(needed), limit.Bytes(b.limit))
}

// grow counts more working memory, until the request ends.
func (b *budget) grow(bytes int64) error {
	if bytes > b.limit {
		return b.check(bytes)
	}
	held := b.working.Add(bytes) + b.claimed
	if held > b.limit {
		b.working.Add(-bytes)
		return b.refusal(held)
	}
	b.makeRoom(held)
	return nil
}

// LimitMemory replaces the default limit until Return.
func (c *Context) LimitMemory(bytes int64) { c.budget.limit = bytes }

// KeepIn gives Make a slab until Return.
func (c *Context) KeepIn(slab *memory.Slab) { c.budget.slab = slab }

// CountCache says what a cache now holds. That counts against the limit until Return, and is dropped
// before anything is refused for it. It is not for a piece of Parallel.
func (c *Context) CountCache(cache Cache, bytes int64) {
	c.budget.cache = cache
	c.budget.cached.Store(bytes)
	c.budget.makeRoom(c.budget.working.Load() + c.budget.claimed)
}

// Claim counts memory that is about to be allocated, or refuses it. It is not for a piece of Parallel.
func (c *Context) Claim(bytes int64) error {
	if c.inParallel {
		panic("memory is claimed in a piece of Parallel")
	}
	err := c.budget.check(bytes)
	if err == nil {
		c.budget.claimed += bytes
	}
	return err
}

// Hold counts memory that stays until the request ends, or refuses it.
func (c *Context) Hold(bytes int64) error { return c.budget.grow(bytes) }

// MustClaim is Claim for code that returns no error. It ends the operator, as Refuse does.
func (c *Context) MustClaim(bytes int64) {
	if err := c.Claim(bytes); err != nil {
		Refuse(err)
	}
}

// Claimed returns a position for Refund.
func (c *Context) Claimed() int64 { return c.budget.claimed }

// Refund stops counting what has been claimed since a position.
func (c *Context) Refund(position int64) { c.budget.claimed = position }

// Make returns n zeroed elements for an operator to keep, such as packed weights. T must hold no
// pointers. It is not for a piece of Parallel, and may Refuse.
func Make[T any](c *Context, n int) []T {
	c.MustClaim(bytesOf[T](n))
	return memory.As[T](c.budget.slab.New(n * memory.SizeOf[T]()))
}

// Reserve is block.Reserve, and counts the most that the block holds until it is settled.
func (c *Context) Reserve(block *memory.Block, size int) ([]byte, error) {
	if more := size - block.Peak(); more > 0 {
		if err := c.budget.grow(int64(more)); err != nil {
			return nil, err
		}
	}
	return block.Reserve(size), nil
}

// bytesOf returns the size of n elements. A count that has overflowed gives a size above any limit.
func bytesOf[T any](n int) int64 {
	const beyond = 1 << 50
	return int64(min(uint64(n), beyond)) * int64(memory.SizeOf[T]())
}
