package raster

import (
	"context"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/memory"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/native" // registers the backends
)

// Do calls work while holding one of the pool's tokens, with a context that uses up to threads
// goroutines, or all of the pool's if threads is 0. work must not wait for another token, as Do and
// running a model do. If ctx ends, pictures are left unfinished and Do returns its error.
func Do(ctx context.Context, threads int, work func(c *op.Context) error) (err error) {
	c, err := op.Borrow(ctx, kernel.Default(), threads)
	if err != nil {
		return err
	}
	defer c.Return()
	defer op.RecoverInto(&err)
	if err := work(c); err != nil {
		return err
	}
	return ctx.Err()
}

// solitary holds the contexts that serve callers who have none.
var solitary memory.Spares[op.Context]

// call is one function's use of a context, at whose end its scratch memory is given back.
type call struct {
	*op.Context
	mark     op.Mark
	solitary bool
}

func begin(c *op.Context) call {
	if c != nil {
		return call{Context: c, mark: c.Mark()}
	}
	if c = solitary.Take(); c == nil {
		c = op.NewContext(kernel.Default())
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
