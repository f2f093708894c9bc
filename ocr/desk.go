package ocr

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// desk is the working memory of one goroutine.
type desk struct {
	page, scaled raster.RGB
	crops        [2]raster.RGB
	// tensors holds the input and the output of the model that ran last.
	tensors memory.Block
	boxes   textbox.Finder
	classes []int32
	steps   []step
}

// turn returns a turned copy of a crop, in the buffer that does not hold it.
func (d *desk) turn(c *compute.Context, crop *raster.RGB, orientation raster.Orientation) *raster.RGB {
	turned := &d.crops[0]
	if turned == crop {
		turned = &d.crops[1]
	}
	raster.Turn(c, turned, crop, orientation)
	return turned
}

// desks has a desk for each core. A request waits for one, and its lines spread to those that are
// free. So one picture uses every core, while many take a core each and no more memory.
type desks struct {
	taken chan struct{}
	idle  memory.Spares[desk]
	// waiting counts the requests without a desk. Helpers give theirs up to them.
	waiting atomic.Int32
}

func newDesks(count int) *desks { return &desks{taken: make(chan struct{}, count)} }

func (s *desks) wait(ctx context.Context) (*desk, error) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	select {
	case s.taken <- struct{}{}:
		return s.take(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// claim reserves a desk if one is free, which it is not while a request waits.
func (s *desks) claim() bool {
	select {
	case s.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *desks) take() *desk {
	if d := s.idle.Take(); d != nil {
		return d
	}
	return new(desk)
}

func (s *desks) leave(d *desk) {
	d.tensors.Settle()
	for _, picture := range []*raster.RGB{&d.page, &d.scaled, &d.crops[0], &d.crops[1]} {
		picture.Trim()
	}
	s.idle.Put(d)
	<-s.taken
}

// share does the pieces from 0 up to count, at the caller's desk and at any that are free: at most
// limit in all, unless that is 0. It returns the first error.
func (s *desks) share(ctx context.Context, own *desk, count, limit int, do func(context.Context, *desk, int) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		next, helping atomic.Int64
		helpers       sync.WaitGroup
		failed        sync.Once
		failure       error
	)
	left := func() int { return count - int(next.Load()) }
	doNext := func(d *desk) {
		if piece := int(next.Add(1)) - 1; piece < count {
			if err := do(ctx, d, piece); err != nil {
				next.Store(int64(count))
				failed.Do(func() { failure = err })
				cancel()
			}
		}
	}
	help := func() {
		defer helping.Add(-1)
		d := s.take()
		defer s.leave(d)
		for left() > 0 && s.waiting.Load() == 0 {
			doNext(d)
		}
	}
	for left() > 0 {
		for spare := left() - 1; spare > 0 && (limit == 0 || int(helping.Load())+1 < limit) && s.claim(); spare-- {
			helping.Add(1)
			helpers.Go(help)
		}
		doNext(own)
	}
	helpers.Wait()
	return failure
}
