package linear

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

// exact is a float64 convolution, done by its definition. For a transposed one, the geometry is
// that of the convolution whose transpose it is, so g.in describes y and g.out describes x.
type exact struct {
	g                        geometry
	groups                   int
	channelsLast, transposed bool
	x, filter, y             []float64
}

// convolve64 gives each thread whole groups of whole samples, which share no output.
func convolve64(c *compute.Context, e exact) {
	clear(e.y)
	compute.Parallel(c, e.g.in.N*e.groups, compute.CostWhole, e, func(c *compute.Context, e *exact, lo, hi int) {
		outputs, inputs := e.g.out.C/e.groups, e.g.in.C/e.groups
		size := e.g.h.Size * e.g.w.Size
		for item := lo; item < hi; item++ {
			sample, group := item/e.groups, item%e.groups
			for pair := range outputs * inputs {
				weights := e.filter[(group*outputs*inputs+pair)*size:][:size]
				e.addPlane(c, sample, group*inputs+pair%inputs, group*outputs+pair/inputs, weights)
			}
		}
	})
}

// addPlane adds what passes between one channel of g.in and one of g.out.
func (e *exact) addPlane(c *compute.Context, sample, inChannel, outChannel int, weights []float64) {
	g := &e.g
	inStart, inStep := e.plane(g.in, sample, inChannel)
	outStart, outStep := e.plane(g.out, sample, outChannel)
	for tap, weight := range weights {
		c.Poll()
		top, left := tap/g.w.Size*g.h.Dilation-g.h.Before, tap%g.w.Size*g.w.Dilation-g.w.Before
		for y := range g.out.H {
			inY := top + y*g.h.Stride
			for x := 0; x < g.out.W && inY >= 0 && inY < g.in.H; x++ {
				inX := left + x*g.w.Stride
				in, out := inStart+(inY*g.in.W+inX)*inStep, outStart+(y*g.out.W+x)*outStep
				switch {
				case inX < 0 || inX >= g.in.W:
				case e.transposed:
					e.y[in] += weight * e.x[out]
				default:
					e.y[out] += weight * e.x[in]
				}
			}
		}
	}
}

// plane returns where a channel starts, and the step from pixel to pixel.
func (e *exact) plane(m window.Map, sample, channel int) (start, step int) {
	if e.channelsLast {
		return sample*m.Sample() + channel, m.C
	}
	return sample*m.Sample() + channel*m.H*m.W, 1
}
