package linear

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

// algorithm is how a filter is applied. It follows from the filter alone, so that a new size of map
// never needs the weights in another form.
type algorithm int

const (
	direct algorithm = iota
	depthwise
	winograd
)

// filterSpec describes weights that are stored as outputs x inputs x h x w, with inputs counted per group.
type filterSpec struct {
	outputs, inputs, h, w, groups int
	// planar is set if the maps that the filter reads are NCHW.
	planar bool
	// adjacent is set if strides and dilations are all 1, and padding is at most 1. Winograd's error
	// comes from a whole tile, and would swamp an output whose window is mostly padding.
	adjacent bool
	// pointwise is set if the filter is 1x1, with no stride and no padding.
	pointwise bool
	// keep is set if the packed weights outlive the run, and so are worth more work.
	keep bool
	// spent is set if they may take the place of the weights as they are stored.
	spent bool
	// grid, if not nil, is the one that the input lies on.
	grid *op.Grid
}

// filter is a convolution's float32 weights, packed for one algorithm.
type filter struct {
	filterSpec
	algorithm algorithm
	weights   []float32
	// matrix is the weights of the first group, for the direct algorithm.
	matrix matrix.Weights
}

func (s *filterSpec) allocate(c *compute.Context, n int) []float32 {
	if s.keep {
		return compute.Make[float32](c, n)
	}
	return compute.Scratch[float32](c, n)
}

// depth is the number of terms in one output.
func (s *filterSpec) depth() int { return s.inputs * s.h * s.w }

// packFilter packs the weights, each multiplied by its output's gain if there are gains.
func packFilter(c *compute.Context, spec filterSpec, weights, gain []float32) filter {
	f := filter{filterSpec: spec}
	switch {
	case spec.inputs == 1 && spec.outputs == spec.groups:
		f.algorithm = depthwise
		f.packDepthwise(c, weights, gain)
	case spec.suitsWinograd():
		f.algorithm = winograd
		f.packWinograd(c, weights, gain)
	default:
		f.packDirect(c, weights, gain)
	}
	return f
}

func (f *filter) packDepthwise(c *compute.Context, weights, gain []float32) {
	taps, channels := f.h*f.w, f.outputs
	f.weights = f.allocate(c, len(weights))
	c.Kernels.Transpose(kernel.Transpose{Dst: f.weights, Src: weights, Rows: channels, Cols: taps, DstRow: channels, SrcRow: taps})
	if gain != nil {
		c.Kernels.Binary(kernel.Binary{
			Op: kernel.Mul, Dst: f.weights, A: f.weights, B: gain, Rows: taps, Cols: channels,
			DstRow: channels, ARow: channels, ACol: 1, BCol: 1,
		})
	}
}

// packDirect makes a matrix per group, whose rows are in the order in which the map holds a window.
func (f *filter) packDirect(c *compute.Context, weights, gain []float32) {
	type job struct {
		filter
		from, gain []float32
	}
	cols := f.outputs / f.groups
	// Unless it needs padding, a panel covers the same elements before and after it is packed.
	if f.weights = weights; !f.spent || cols != c.Kernels.PackedCols(cols) {
		f.weights = f.allocate(c, f.groups*matrix.PackedLen(c, f.depth(), cols))
	}
	cost := compute.Cost(f.depth(), c.Kernels.PanelWidth(), compute.CostExp)
	compute.Parallel(c, f.groups*c.Kernels.Panels(cols), cost, job{*f, weights, gain}, func(c *compute.Context, j *job, lo, hi int) {
		k, cols, depth := c.Kernels, j.outputs/j.groups, j.depth()
		for item := lo; item < hi; item++ {
			mark := c.Mark()
			group, panel := item/k.Panels(cols), item%k.Panels(cols)
			first, end := k.PanelStart(panel, cols), k.PanelStart(panel+1, cols)
			from := j.from[(group*cols+first)*depth : (group*cols+end)*depth]
			if !j.planar && j.h*j.w > 1 {
				from = toChannelsLast(c, from, window.Map{H: j.h, W: j.w, C: j.inputs})
			} else if j.spent {
				from = append(compute.Scratch[float32](c, len(from))[:0], from...)
			}
			packed := matrix.PackInto(c, j.group(c, group)[first*depth:], matrix.RowMajor(from, depth).T(), depth, end-first)
			if j.gain != nil {
				packed.ScaleColumns(c, j.gain[group*cols+first:])
			}
			c.Release(mark)
		}
	})
	packed := matrix.Packed{Data: f.weights, Depth: f.depth(), Cols: cols}
	if f.matrix = packed.Plain(); f.keep && f.groups == 1 && !f.planar {
		if !f.pointwise && f.outputs >= pairedOutputs {
			f.matrix = packed.Paired(c)
		} else {
			f.matrix = weightsFor(c, packed, f.grid, f.inputs, f.pointwise)
		}
		f.weights = nil // They may have been replaced.
	}
}

// group returns one group's matrix.
func (f *filter) group(c *compute.Context, index int) []float32 {
	return f.weights[index*matrix.PackedLen(c, f.depth(), f.outputs/f.groups):]
}

func (f *filter) bytes() int { return max(len(f.weights)*memory.SizeOf[float32](), f.matrix.Bytes()) }

// elements is the size of the weights in floats.
func (f *filter) elements() int { return f.bytes() / memory.SizeOf[float32]() }

// align is the number of output rows that are computed together.
func (f *filter) align() int {
	if f.algorithm == winograd {
		return kernel.WinogradTile
	}
	return 1
}

// unit is the number of output rows that a thread takes at least. For Winograd they hold enough
// tiles to pay for a pass over the weights.
func (f *filter) unit(g geometry) int {
	if f.algorithm == winograd {
		return kernel.WinogradTile * memory.CeilDiv(leastBlockTiles/2*kernel.WinogradTile, g.out.W)
	}
	return 1
}

// rowCost is the cost of one output row.
func (f *filter) rowCost(g geometry) int {
	terms := f.depth()
	switch f.algorithm {
	case winograd:
		terms /= 3
	case depthwise:
		terms *= 2
	}
	return compute.Cost(g.out.Row(), terms+compute.CostStream)
}

// rows computes some rows of one sample. The epilogue's residual starts at those rows. A planar
// input is the whole sample.
func (f *filter) rows(c *compute.Context, g geometry, in, out op.Band, e kernel.Epilogue) {
	switch f.algorithm {
	case depthwise:
		c.Kernels.Depthwise(kernel.Depthwise{
			Dst: out.Data, Src: in.Data, Weights: f.weights, Epilogue: e,
			Window: window.Strip(g.h, g.w, g.in.W, g.out.W, g.in.C, in, out),
		})
	case winograd:
		f.winogradRows(c, g, in, out, e)
	default:
		f.directRows(c, g, in, out, e)
	}
}

// convolve computes a whole batch.
func (f *filter) convolve(c *compute.Context, g geometry, src, dst []float32, e kernel.Epilogue) {
	if f.algorithm == direct && f.isPointwise(g) {
		// Pixels are independent, so the batch is one tall map.
		g.in.N, g.in.H, g.out.N, g.out.H = 1, g.in.N*g.in.H, 1, g.out.N*g.out.H
		f.directRows(c, g, op.Band{Data: src, Hi: g.in.H}, op.Band{Data: dst, Hi: g.out.H}, e)
		return
	}
	j := convolveJob{*f, g, src, dst, e}
	if f.algorithm != depthwise && f.elements() > g.in.Sample()+g.out.Sample() {
		// Threads had better share out the weights than the rows, and the algorithms do that.
		for sample := range g.out.N {
			j.run(c, sample, 0, g.out.H)
		}
		return
	}
	compute.Parallel(c, g.out.N*j.units(), compute.Cost(f.unit(g), f.rowCost(g)), j, func(c *compute.Context, j *convolveJob, lo, hi int) {
		units, align := j.units(), j.unit(j.g)
		for sample := lo / units; sample*units < hi; sample++ {
			j.run(c, sample, max(lo-sample*units, 0)*align, min((hi-sample*units)*align, j.g.out.H))
		}
	})
}

type convolveJob struct {
	filter
	g        geometry
	src, dst []float32
	epilogue kernel.Epilogue
}

// units is the number of units in one sample.
func (j *convolveJob) units() int { return memory.CeilDiv(j.g.out.H, j.unit(j.g)) }

func (j *convolveJob) run(c *compute.Context, sample, lo, hi int) {
	g := j.g
	e := j.epilogue.From(0, (sample*g.out.H+lo)*g.out.Row())
	j.rows(c, g, g.in.Rows(j.src, sample, 0, g.in.H), g.out.Rows(j.dst, sample, lo, hi), e)
}
