package serve

import (
	"sync/atomic"

	"github.com/tholepin/thole/internal/base/limit"
)

// The last eighth of the budget is for requests that hold up to smallHolding, and the one before it for those up
// to mediumHolding. So large uploads that have stalled cannot keep smaller requests out.
const smallHolding, mediumHolding = 1 << 20, 16 << 20

// budget counts the bytes that requests hold. Nobody waits for it, as those who wait would hold a part already.
type budget struct {
	size int64
	used atomic.Int64
}

// ceiling returns how far a request that holds so much may fill the budget.
func (b *budget) ceiling(held int64) int64 {
	switch {
	case held > mediumHolding:
		return b.size - b.size/4
	case held > smallHolding:
		return b.size - b.size/8
	}
	return b.size
}

// afford fails if so many more bytes do not fit now.
func (x *exchange) afford(bytes int64) error {
	return x.fits(x.held.Load()+bytes, x.budget.used.Load()+bytes)
}

func (x *exchange) fits(held, used int64) error {
	switch ceiling := x.budget.ceiling(held); {
	case held > ceiling:
		return tooLarge("the request needs at least %s of memory, and the limit for one is %s", limit.Bytes(held), limit.Bytes(ceiling))
	case used > ceiling:
		return errNoMemory
	}
	return nil
}

// charge counts bytes that are about to be allocated, or refuses them.
func (x *exchange) charge(bytes int64) error {
	for {
		used := x.budget.used.Load()
		if err := x.fits(x.held.Load()+bytes, used+bytes); err != nil {
			return err
		}
		if x.budget.used.CompareAndSwap(used, used+bytes) {
			x.held.Add(bytes)
			return nil
		}
	}
}

func (x *exchange) refund(bytes int64) {
	x.held.Add(-bytes)
	x.budget.used.Add(-bytes)
}
