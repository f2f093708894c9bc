package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

// A transposed convolution is a set of ordinary ones. Counted from the start of the padding, the
// outputs at q*stride + offset all take the same taps, from inputs at fixed distances from q.

// comb is the taps along one axis that reach the outputs at one offset.
type comb struct {
	offset int
	// taps index the filter, in the order of the inputs that they read.
	taps []int
	// axis is the convolution that gives output q.
	axis window.Axis
}

func combsOf(a window.Axis) []comb {
	var combs []comb
	for tap := a.Size - 1; tap >= 0; tap-- {
		offset, back := tap*a.Dilation%a.Stride, tap*a.Dilation/a.Stride
		i := slices.IndexFunc(combs, func(c comb) bool { return c.offset == offset })
		if i < 0 {
			combs = append(combs, comb{offset, []int{tap}, window.Axis{Size: 1, Stride: 1, Dilation: 1, Before: back}})
			continue
		}
		c := &combs[i]
		c.axis.Dilation = (c.axis.Before - back) / len(c.taps)
		c.taps, c.axis.Size = append(c.taps, tap), c.axis.Size+1
	}
	return combs
}

// span returns the range of q whose outputs lie in [lo, hi).
func (c *comb) span(a window.Axis, lo, hi int) (int, int) {
	return memory.CeilDiv(lo+a.Before-c.offset, a.Stride), memory.CeilDiv(hi+a.Before-c.offset, a.Stride)
}

// mostPhases allows strides of 128. A phase takes far more memory than its one weight may.
const mostPhases = 1 << 14

// phase is the convolution for one offset on each axis.
type phase struct {
	h, w   comb
	filter filter
}

// parts is a packed filter: a tiling if it has one, and otherwise its phases.
type parts struct {
	tiling *tiling
	phases []phase
}

func (p *parts) bytes() (total int) {
	if p.tiling != nil {
		return len(p.tiling.weights) * memory.SizeOf[float32]()
	}
	for i := range p.phases {
		total += p.phases[i].filter.bytes()
	}
	return total
}

func (o *transposedConv) split(c *compute.Context, w *op.Tensor, keep bool) parts {
	h, wide := o.Over(1, 1, w.Shape[2], w.Shape[3])
	if o.groups == 1 && tiles(h) && tiles(wide) {
		return parts{tiling: o.tile(c, w, keep)}
	}
	inputs, outputs := w.Shape[0]/o.groups, w.Shape[1]
	var phases []phase
	downs, acrosses := combsOf(h), combsOf(wide)
	if len(downs)*len(acrosses) > mostPhases {
		compute.Refuse(op.ShapeErrorf("the filter %v and the strides give more than %d phases", w.Shape, mostPhases))
	}
	for _, down := range downs {
		for _, across := range acrosses {
			spec := filterSpec{outputs: outputs * o.groups, inputs: inputs, h: len(down.taps), w: len(across.taps), groups: o.groups, keep: keep}
			weights := make([]float32, 0, spec.outputs*spec.depth())
			for output := range spec.outputs {
				for input := range inputs {
					taps := w.Float32s()[((output/outputs*inputs+input)*outputs+output%outputs)*h.Size*wide.Size:]
					for _, y := range down.taps {
						for _, x := range across.taps {
							weights = append(weights, taps[y*wide.Size+x])
						}
					}
				}
			}
			phases = append(phases, phase{h: down, w: across, filter: packFilter(c, spec, weights, o.tail.Gain)})
		}
	}
	return parts{phases: phases}
}

// spread is a transposed convolution on maps of given sizes.
type spread struct {
	g geometry
	parts
	epilogue kernel.Epilogue
}

// reads returns the input rows that reach the output rows [lo, hi).
func (s *spread) reads(lo, hi int) (int, int) {
	h := s.g.h
	first := min(memory.CeilDiv(max(lo+h.Before-h.Span()+1, 0), h.Stride), s.g.in.H)
	return first, min(max((hi-1+h.Before)/h.Stride+1, first), s.g.in.H)
}

func (s *spread) rowCost() int {
	g := &s.g
	terms := g.in.C
	if s.tiling == nil {
		terms = s.phases[0].filter.depth()
	}
	return compute.Cost(g.out.Row(), terms+2*compute.CostStream)
}

func (s *spread) batch(c *compute.Context, src, dst []float32) {
	type job struct {
		spread
		src, dst []float32
	}
	stride := s.g.h.Stride
	compute.Parallel(c, s.g.out.N*memory.CeilDiv(s.g.out.H, stride), compute.Cost(stride, s.rowCost()), job{*s, src, dst}, func(c *compute.Context, j *job, lo, hi int) {
		g := &j.g
		units := memory.CeilDiv(g.out.H, g.h.Stride)
		for sample := lo / units; sample*units < hi; sample++ {
			first, end := max(lo-sample*units, 0)*g.h.Stride, min((hi-sample*units)*g.h.Stride, g.out.H)
			j.rows(c, g.in.Rows(j.src, sample, 0, g.in.H), g.out.Rows(j.dst, sample, first, end))
		}
	})
}

func (s *spread) rows(c *compute.Context, in, out op.Band) {
	g := &s.g
	tiled := s.tiling != nil
	if tiled && (g.out.H > g.in.H*g.h.Stride || g.out.W > g.in.W*g.w.Stride) || !tiled && len(s.phases) < g.h.Stride*g.w.Stride {
		// Some outputs have no tap.
		clear(out.Data)
		pixels := (out.Hi - out.Lo) * g.out.W
		c.Kernels.Apply(kernel.Apply{Dst: out.Data, Src: out.Data, Rows: pixels, Cols: g.out.C, DstRow: g.out.C, SrcRow: g.out.C, Epilogue: s.epilogue})
	}
	defer c.Release(c.Mark())
	if tiled {
		s.tiledRows(c, in, out)
	}
	for i := range s.phases {
		mark := c.Mark()
		s.phaseRows(c, &s.phases[i], in, out)
		c.Release(mark)
	}
}

func (s *spread) phaseRows(c *compute.Context, p *phase, in, out op.Band) {
	g := &s.g
	top, bottom := p.h.span(g.h, out.Lo, out.Hi)
	left, right := p.w.span(g.w, 0, g.out.W)
	if top == bottom || left == right {
		return
	}
	part := geometry{in: g.in, out: window.Map{H: bottom, W: right - left, C: g.out.C}, h: p.h.axis, w: p.w.axis}
	part.w.Before -= left
	band := op.Band{Data: compute.Scratch[float32](c, (bottom-top)*part.out.Row()), Lo: top, Hi: bottom}
	p.filter.rows(c, part, in, band, s.epilogue)
	x := left*g.w.Stride + p.w.offset - g.w.Before
	for q := top; q < bottom; q++ {
		y := q*g.h.Stride + p.h.offset - g.h.Before
		c.Kernels.Copy(kernel.Copy{
			Dst: out.Data[(y-out.Lo)*g.out.Row()+x*g.out.C:], DstRow: g.w.Stride * g.out.C,
			Src: band.Data[(q-top)*part.out.Row():], SrcRow: g.out.C, Rows: part.out.W, Cols: g.out.C,
		})
	}
}
