package nn

import (
	"cmp"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "grid_sampler", Types: op.Floats, Attach: attachGridSampler,
		Limits: "Rank 4 only. The nearest pixel is found as in Paddle 3, with ties to even.",
	})
}

// gridSampler reads maps at the positions that a grid gives, from -1 to 1.
type gridSampler struct {
	taps                        int
	alignCorners, clamp, mirror bool
}

var _ op.SampleSplitter = (*gridSampler)(nil)

// pointsAtOnce keeps the taps and the interleaved results of a run of points in the cache.
const pointsAtOnce = 256

func attachGridSampler(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("Grid")
	a.Output("Output")
	padding := a.Choice("padding_mode", "zeros", "border", "reflection")
	o := &gridSampler{bilinearTaps, a.Bool("align_corners", true), padding != "zeros", padding == "reflection"}
	if a.Choice("mode", "bilinear", "nearest") == "nearest" {
		o.taps = 1
	}
	return o
}

func (o *gridSampler) Infer(in, out []*op.Tensor) error {
	x, grid := in[0], in[1]
	if err := cmp.Or(needSampled("X", x), needRank("Grid", grid, 4), op.SameType(x, grid)); err != nil {
		return err
	}
	if grid.Shape[0] != x.Shape[0] || grid.Shape[3] != 2 {
		return op.ShapeErrorf("Grid must have the batch size of X, and pairs of coordinates")
	}
	out[0].Set(x.DType, x.Shape[0], x.Shape[1], grid.Shape[1], grid.Shape[2])
	out[0].LoD = x.LoD
	return nil
}

func (o *gridSampler) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runGridSampler[float64](c, o, out[0], in[0], in[1])
	} else {
		runGridSampler[float32](c, o, out[0], in[0], in[1])
	}
	return nil
}

var mapAndGrid = []int{0, 1}

func (o *gridSampler) SplitInputs(in, out []*op.Tensor) []int { return mapAndGrid }

type gridJob[T op.Float] struct {
	*gridSampler
	source    sampler[T]
	dst, grid []T
	points    int
}

func runGridSampler[T op.Float](c *compute.Context, o *gridSampler, y, x, grid *op.Tensor) {
	channels, points := x.Shape[1], y.Shape[2:].Len()
	for sample := range x.Shape[0] {
		mark := c.Mark()
		job := gridJob[T]{
			gridSampler: o, points: points,
			source: newSampler(c, op.Data[T](x)[sample*x.Shape[1:].Len():], channels, x.Shape[2], x.Shape[3]),
			dst:    op.Data[T](y)[sample*channels*points:], grid: op.Data[T](grid)[sample*2*points:],
		}
		compute.Share(c, points, compute.Cost(o.taps, channels+compute.CostScalar/4, compute.CostStream), job)
		c.Release(mark)
	}
}

func (j *gridJob[T]) Work(c *compute.Context, lo, hi int) {
	s, most := &j.source, min(hi-lo, pointsAtOnce)
	t, values := scratchTaps[T](c, most, j.taps), compute.Scratch[T](c, most*s.channels)
	for first := lo; first < hi; first += most {
		count := min(hi-first, most)
		for i := range count {
			point := j.grid[2*(first+i):]
			if x, y := j.position(point[0], s.w), j.position(point[1], s.h); j.taps == 1 {
				s.aimNearest(t, i, y, x)
			} else {
				s.aimBilinear(t, i, y, x, 1)
			}
		}
		t.slice(0, count).resample(c, values, s.pixels, s.channels)
		transpose(c, j.dst[first:], values, count, s.channels, j.points, s.channels)
	}
}

// position turns a coordinate into pixels along a side. The conversions keep the compiler from
// fusing the steps, so that it is rounded as Paddle rounds it.
func (j *gridJob[T]) position(coordinate T, side int) T {
	extent, margin := T(side), T(0.5)
	if j.alignCorners {
		extent, margin = extent-1, 0
	}
	at := T((coordinate+1)*(extent/2)) - margin //nolint:unconvert // rounds
	if period := 2 * extent; j.mirror && period > 0 {
		distance := T(math.Abs(float64(at + margin)))
		distance -= T(T(math.Floor(float64(distance/period))) * period) //nolint:unconvert // rounds
		at = min(distance, period-distance) - margin
	}
	if j.clamp {
		at = min(max(at, 0), T(side-1))
	}
	return at
}
