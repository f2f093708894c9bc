package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// borderMode says what lies outside a tensor.
type borderMode uint8

const (
	constantBorder borderMode = iota
	reflectBorder
	replicateBorder
	circularBorder
)

// border copies a tensor into a larger or shifted frame. Each axis of the frame falls into a few
// intervals of the source, and each combination of intervals is one block.
type border struct {
	mode borderMode
	// before has, for each axis, the position in the frame of the source's first element.
	before perAxis
	// value is the element of a constant border.
	value []byte
}

// source returns the longest interval, up to limit, that the frame has from position i of a source
// axis of the given size on. It returns false if that is a constant.
func (p *border) source(i, size, limit int) (interval, bool) {
	if p.mode == circularBorder {
		i = (i%size + size) % size
	}
	if i >= 0 && i < size {
		return interval{i, 1, min(size-i, limit)}, true
	}
	edge, n := size-1, limit
	if i < 0 {
		edge, n = 0, min(-i, limit)
	}
	if p.mode == reflectBorder {
		return interval{2*edge - i, -1, n}, true
	}
	return interval{edge, 0, n}, p.mode == replicateBorder
}

// copy fills a frame from a source of the given shape. The block has the axes before axis.
func (p *border) copy(c *compute.Context, b strided.Block, frame, shape tensor.Shape, axis int) {
	if axis == len(frame) {
		b.Copy(c)
		return
	}
	dst, src := frame[axis+1:].Len(), shape[axis+1:].Len()
	for at := 0; at < frame[axis] && c.Err() == nil; {
		along, inside := p.source(at-p.before[axis], shape[axis], frame[axis]-at)
		part := b
		part.DstAt, part.SrcAt = b.DstAt+at*dst, b.SrcAt+along.start*src
		if inside {
			part.Add(along.n, dst, along.step*src)
			p.copy(c, part, frame, shape, axis+1)
		} else {
			part.Add(along.n*dst, 1, 0)
			part.Repeat(p.value)
			part.Copy(c)
		}
		at += along.n
	}
}
