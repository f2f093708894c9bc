// Package pipeline is what the picture pipelines, and the programs that feed them, have in common: the
// [Gate] that admits a request, the [Workspace] that it computes in, and the [Input] that turns a picture
// into a tensor.
package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// Gate admits requests. It has a number of places, usually one for each core, and a request waits for one
// before it takes any memory. It then gets a workspace, a W that earlier requests have used, and may spread
// to the places that are free. So one picture uses every core, while many take a core each and no more memory.
//
// A place bounds memory. To compute, a request takes a token of the process's pool as well.
type Gate[W any] struct {
	taken chan struct{}
	// waiting counts the requests without a place. Helpers give theirs up to them.
	waiting atomic.Int32
	// guests counts the requests that [Lanes] has admitted. They need no place, but leave helpers that many fewer.
	guests atomic.Int32

	settle func(*W)
	idle   memory.Spares[W]

	open   sync.RWMutex // Requests hold it for reading.
	closed bool
}

// NewGate returns a gate with so many places. settle, unless it is nil, tidies a workspace after each use.
func NewGate[W any](places int, settle func(*W)) *Gate[W] {
	return &Gate[W]{taken: make(chan struct{}, places), settle: settle}
}

// Serve waits for a place, and does work there. It returns the error of ctx if that ends first, and
// [thole.ErrClosed] after Close. A request that is [workers.TakingTurns] has had its place from [Lanes].
func (g *Gate[W]) Serve(ctx context.Context, work func(*W) error) error {
	g.open.RLock()
	defer g.open.RUnlock()
	if g.closed {
		return thole.ErrClosed
	}
	switch {
	case workers.TakesTurns(ctx):
		g.guests.Add(1)
		defer g.guests.Add(-1)
	case g.wait(ctx):
		defer g.leave()
	default:
		return ctx.Err()
	}
	w := g.workspace()
	defer g.keep(w)
	return work(w)
}

// ServePages is Serve for an encoded file. It decodes each page in turn for work, as [decode.Pages] does.
func (g *Gate[W]) ServePages(ctx context.Context, data []byte, maxPixels int, work func(*W, *raster.RGB) error) error {
	return g.Serve(ctx, func(w *W) error {
		return decode.Pages(ctx, data, maxPixels, func(_ int, picture *raster.RGB) error { return work(w, picture) })
	})
}

// Close waits for the requests in progress, lets go of the workspaces, and calls release, unless the
// gate is closed already.
func (g *Gate[W]) Close(release func() error) error {
	g.open.Lock()
	defer g.open.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	g.idle.Clear()
	return release()
}

// wait takes a place, unless ctx ends first.
func (g *Gate[W]) wait(ctx context.Context) bool {
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case g.taken <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// claim takes a place if one is free, which it is not while a request waits.
func (g *Gate[W]) claim() bool {
	if g.free() <= 0 {
		return false
	}
	select {
	case g.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

// free returns the places that are left once each guest has one, which may be fewer than none.
func (g *Gate[W]) free() int { return cap(g.taken) - len(g.taken) - int(g.guests.Load()) }

func (g *Gate[W]) workspace() *W {
	if w := g.idle.Take(); w != nil {
		return w
	}
	return new(W)
}

func (g *Gate[W]) keep(w *W) {
	if g.settle != nil {
		g.settle(w)
	}
	g.idle.Put(w)
}

func (g *Gate[W]) leave() { <-g.taken }

// Share does the pieces from 0 up to count, in the caller's workspace and in any places that are free:
// at most limit in all, unless that is 0. It returns the first error.
func (g *Gate[W]) Share(ctx context.Context, own *W, count, limit int,
	do func(context.Context, *W, int) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		next, helping atomic.Int64
		helpers       sync.WaitGroup
		failed        sync.Once
		failure       error
	)
	left := func() int { return count - int(next.Load()) }
	doNext := func(w *W) {
		if piece := int(next.Add(1)) - 1; piece < count {
			if err := do(ctx, w, piece); err != nil {
				next.Store(int64(count))
				failed.Do(func() { failure = err })
				cancel()
			}
		}
	}
	help := func() {
		defer helping.Add(-1)
		defer g.leave()
		w := g.workspace()
		defer g.keep(w)
		for left() > 0 && g.waiting.Load() == 0 && g.free() >= 0 {
			doNext(w)
		}
	}
	for left() > 0 {
		for spare := left() - 1; spare > 0 && (limit == 0 || int(helping.Load())+1 < limit) && g.claim(); spare-- {
			helping.Add(1)
			helpers.Go(help)
		}
		doNext(own)
	}
	helpers.Wait()
	return failure
}
