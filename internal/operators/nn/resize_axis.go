package nn

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// resizeEachAxis resizes one axis after another. Those that shrink go first, so that nothing in
// between is larger than both the input and the output.
func resizeEachAxis[T op.Float](c *compute.Context, o *generalResize, axes *resizeAxes, shape []int, dst, src []T) {
	var room [op.MaxRank]int
	dims := append(tensor.Shape(room[:0]), shape...)
	for _, growing := range [2]bool{false, true} {
		for i := range dims {
			axis := axes[i]
			if axis.isKept() || axis.out > axis.in != growing {
				continue
			}
			dims[i] = axis.out
			job := axisJob[T]{taps: tapsAlong[T](c, o, axis), axis: axis, src: src, inner: dims[i+1:].Len()}
			job.dst = compute.Scratch[T](c, dims.Len())
			compute.Share(c, dims[:i+1].Len(), compute.Cost(job.inner, job.taps.count, compute.CostScalar), job)
			src = job.dst
		}
	}
	copy(dst, src)
	for i := 0; i < len(dims) && o.mapping.coordinates == cropped; i++ {
		extrapolate(c, dst, axes[i], dims[i+1:].Len(), T(o.extrapolation))
	}
}

// extrapolate overwrites the outputs that lie off the input along one axis.
func extrapolate[T op.Float](c *compute.Context, dst []T, axis resizeAxis, inner int, value T) {
	for row := range len(dst) / inner {
		c.PollAt(row)
		if at := axis.at(row % axis.out); at < 0 || at > float32(axis.in-1) {
			for i := range inner {
				dst[row*inner+i] = value
			}
		}
	}
}

// tapsAlong returns the inputs and weights of each output. Antialiasing widens the filter by as
// much as the axis shrinks.
func tapsAlong[T op.Float](c *compute.Context, o *generalResize, axis resizeAxis) taps[T] {
	count, squeeze := o.maps.method.taps, 1.0
	if o.antialias && axis.scale < 1 && count > 1 {
		squeeze = float64(axis.scale)
		count = 2 * int(math.Ceil(float64(count/2)/squeeze))
	}
	all := taps[T]{count, compute.Scratch[int32](c, axis.out*count), compute.Scratch[T](c, axis.out*count)}
	for i := range axis.out {
		c.PollAt(i)
		pixel, at, sum := all.slice(i, i+1), float64(axis.at(i)), 0.0
		if count == 1 {
			pixel.index[0], pixel.weights[0] = int32(axis.nearest(i)), 1
			continue
		}
		for tap := range count {
			source := math.Floor(at) + float64(tap+1-count/2)
			weight := o.filter(math.Abs(source-at) * squeeze)
			if o.excludeOutside && (source < 0 || source >= float64(axis.in)) {
				weight = 0
			}
			pixel.index[tap], pixel.weights[tap], sum = int32(axis.clamp(source)), T(weight), sum+weight
		}
		for tap := range count {
			pixel.weights[tap] /= T(sum)
		}
	}
	return all
}

// filter returns the weight of a pixel at a distance.
func (o *generalResize) filter(x float64) float64 {
	switch a := o.cubicA; {
	case o.maps.method != bicubic:
		return max(1-x, 0)
	case x <= 1:
		return ((a+2)*x-(a+3))*x*x + 1
	case x < 2:
		return ((a*x-5*a)*x+8*a)*x - 4*a
	}
	return 0
}

// axisJob resizes the middle axis of [outer, length, inner]. An item is one row of inner elements.
type axisJob[T op.Float] struct {
	taps     taps[T]
	axis     resizeAxis
	dst, src []T
	inner    int
}

func (j *axisJob[T]) Work(_ *compute.Context, lo, hi int) {
	for row := lo; row < hi; row++ {
		dst, src := j.dst[row*j.inner:][:j.inner], j.src[row/j.axis.out*j.axis.in*j.inner:]
		pixel := j.taps.slice(row%j.axis.out, row%j.axis.out+1)
		clear(dst)
		for tap, weight := range pixel.weights {
			if weight == 0 {
				continue
			}
			for i, v := range src[int(pixel.index[tap])*j.inner:][:j.inner] {
				dst[i] += weight * v
			}
		}
	}
}
