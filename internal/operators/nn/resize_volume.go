package nn

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// depthJob blends planes that already have the output's height and width.
type depthJob[T op.Float] struct {
	dst, src []T
	taps     taps[T]
	depth    resizeAxis
	plane    int
}

// resizePlanes resizes every plane of a volume as a map, and then blends them along the depth.
func resizePlanes[T op.Float](c *compute.Context, r resizing, y, x []T) {
	depth, volumes := r.axes[0], r.maps
	if depth.in == 1 && depth.out == 1 {
		runSeparable(c, r, y, x)
		return
	}
	r.maps *= depth.in
	plane := r.axes[1].out * r.axes[2].out * r.channels
	job := depthJob[T]{y, compute.Scratch[T](c, r.maps*plane), scratchTaps[T](c, depth.out, r.method.taps), depth, plane}
	runSeparable(c, r, job.src, x)
	fillTaps(r.resize, job.taps, depth)
	cost := compute.Cost(plane, r.method.taps, compute.CostStream)
	compute.Share(c, volumes*depth.out, cost, job)
}

func (j *depthJob[T]) Work(c *compute.Context, lo, hi int) {
	for volume, levels := range byGroup(lo, hi, j.depth.out) {
		dst, src := j.dst[(volume*j.depth.out+levels.lo)*j.plane:], j.src[volume*j.depth.in*j.plane:]
		j.taps.slice(levels.lo, levels.hi).resample(c, dst, src, j.plane)
	}
}
