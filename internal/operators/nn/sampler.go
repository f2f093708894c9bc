package nn

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// sampler reads a map at any positions, all channels at once. Outside the map it reads zeros.
type sampler[T op.Float] struct {
	// pixels has the map channels-last, and then one pixel of zeros.
	pixels         []T
	h, w, channels int
	// planes is the map as it was given.
	planes []T
}

// bilinearTaps is the number of pixels around a position.
const bilinearTaps = 4

// newSampler interleaves the planes of a channels-first map in scratch memory.
func newSampler[T op.Float](c *compute.Context, planes []T, channels, h, w int) sampler[T] {
	s := sampler[T]{compute.Scratch[T](c, (h*w+1)*channels), h, w, channels, planes}
	clear(s.pixels[h*w*channels:])
	compute.Share(c, h, compute.Cost(w, channels, compute.CostStream), s)
	return s
}

func (s *sampler[T]) Work(c *compute.Context, lo, hi int) {
	transpose(c, s.pixels[lo*s.w*s.channels:], s.planes[lo*s.w:], s.channels, (hi-lo)*s.w, s.channels, s.h*s.w)
}

// pixel returns the index of the pixel at whole coordinates, or of the zeros.
func (s *sampler[T]) pixel(y, x float64) int32 {
	if y >= 0 && y < float64(s.h) && x >= 0 && x < float64(s.w) {
		return int32(int(y)*s.w + int(x))
	}
	return int32(s.h * s.w)
}

// aimNearest makes output i of t, which has one tap, the nearest pixel. Ties go to even.
func (s *sampler[T]) aimNearest(t taps[T], i int, y, x T) {
	t.index[i], t.weights[i] = s.pixel(math.RoundToEven(float64(y)), math.RoundToEven(float64(x))), 1
}

// aimBilinear makes output i of t the interpolated value at a position, times gain.
func (s *sampler[T]) aimBilinear(t taps[T], i int, y, x, gain T) {
	top, left := math.Floor(float64(y)), math.Floor(float64(x))
	*(*[bilinearTaps]int32)(t.index[i*bilinearTaps:]) = [...]int32{
		s.pixel(top, left), s.pixel(top, left+1), s.pixel(top+1, left), s.pixel(top+1, left+1),
	}
	east, west := x-T(left), T(left+1)-x
	south, north := (y-T(top))*gain, (T(top+1)-y)*gain
	*(*[bilinearTaps]T)(t.weights[i*bilinearTaps:]) = [...]T{north * west, north * east, south * west, south * east}
}

// needSampled fails unless x is a batch of maps that a sampler can index.
func needSampled(name string, x *op.Tensor) error {
	if err := needRank(name, x, 4); err != nil {
		return err
	}
	if x.Shape[2:].Len() > maxSide {
		return op.ShapeErrorf("%s has more than %d pixels", name, maxSide)
	}
	return nil
}
