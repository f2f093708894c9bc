package quant

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const (
	// blockLen elements stay in the first-level cache while every step passes over them.
	blockLen = 4096
	// Threads divide the elements at multiples of grain, so that they share no cache line.
	grain       = 16
	elementCost = 3 * compute.CostStream
)

// sweep applies a recipe to elements laid out as [any, channels, inner]. dst may be src.
type sweep struct {
	recipe
	dst, src        []float32
	channels, inner int
}

// channelsOf returns the number of scales that x has along axis, and of consecutive elements that
// share one.
func channelsOf(x *op.Tensor, axis int) (channels, inner int) {
	if axis == perTensor {
		return 1, x.Len()
	}
	_, channels, inner = x.Around(axis)
	return channels, inner
}

func (s *sweep) inParallel(c *compute.Context) {
	compute.Parallel(c, (len(s.dst)+grain-1)/grain, grain*elementCost, *s, func(c *compute.Context, s *sweep, lo, hi int) {
		s.cover(c.Kernels, lo*grain, min(hi*grain, len(s.dst)))
	})
}

// cover computes the elements [lo, hi).
func (s *sweep) cover(k *kernel.Table, lo, hi int) {
	for lo < hi {
		block, channel := s.blockAt(lo, min(hi-lo, blockLen))
		end := lo + block.Rows*block.Cols
		dst, src := s.dst[lo:end], s.src[lo:end]
		for i := range s.len {
			step := &s.steps[i]
			switch len(step.operand) {
			case 0:
				k.Activate(dst, src, step.activation)
			case 1:
				k.Binary(kernel.Binary{Op: step.binary, Dst: dst, A: src, B: step.operand, Rows: 1, Cols: len(dst), ACol: 1})
			default:
				// These operations commute, but Max and Min pass on a NaN only from B.
				block.Op, block.Dst, block.A, block.B = step.binary, dst, step.operand[channel:], src
				k.Binary(block)
			}
			src = dst
		}
		lo = end
	}
}

// blockAt returns the geometry of the largest matrix of at most limit elements, starting at offset,
// whose channels go down its rows or along its columns. It also returns the first channel.
func (s *sweep) blockAt(offset, limit int) (block kernel.Binary, channel int) {
	channel = offset / s.inner % s.channels
	width, mostRows := s.inner, s.channels-channel
	block.ARow = 1
	if s.inner == 1 {
		width, mostRows = s.channels, limit
		block.ARow, block.ACol = 0, 1
	}
	block.Rows, block.Cols = 1, min(width-offset%width, limit)
	if block.Cols == width {
		block.Rows = min(limit/width, mostRows)
	}
	block.DstRow, block.BRow, block.BCol = block.Cols, block.Cols, 1
	return block, channel
}
