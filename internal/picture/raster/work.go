package raster

import (
	"context"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // registers the backends
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Do calls work while holding one of the pool's tokens, with a context that uses up to threads
// goroutines, or all of the pool's if threads is 0. work must not wait for another token, as Do and
// running a model do. If ctx ends, pictures are left unfinished and Do returns its error.
func Do(ctx context.Context, threads int, work func(c *compute.Context) error) (err error) {
	c, err := compute.Borrow(ctx, kernel.Default(), threads)
	if err != nil {
		return err
	}
	defer c.Return()
	defer compute.RecoverInto(&err)
	if err := work(c); err != nil {
		return err
	}
	return ctx.Err()
}

// solitary holds the contexts that serve callers who have none.
var solitary memory.Spares[compute.Context]

// call is one function's use of a context, at whose end its scratch memory is given back.
type call struct {
	*compute.Context
	mark     compute.Mark
	solitary bool
}

func begin(c *compute.Context) call {
	if c != nil {
		return call{Context: c, mark: c.Mark()}
	}
	if c = solitary.Take(); c == nil {
		c = compute.NewContext(kernel.Default())
	}
	return call{Context: c, mark: c.Mark(), solitary: true}
}

func (c call) end() {
	c.Release(c.mark)
	if c.solitary {
		solitary.Put(c.Context)
	}
}

// bandRows is the height of the bands of work whose adjacent rows read the same memory.
const bandRows = 32

func bands(height int) int { return (height + bandRows - 1) / bandRows }
