package nn

import (
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{
			Name: "pool2d", Types: op.Floats, Attach: attachPool,
			Limits: "A maximum passes over NaN. A map with no pixels is refused.",
		},
		op.Definition{
			Name: "max_pool2d_with_index", Types: op.Floats, Attach: attachPoolWithIndex,
			Limits: "A map with no pixels is refused.",
		},
	)
}

// maxSide bounds the sides of a pooled or resized map, which kernels index in 32 bits.
const maxSide = 1 << 30

// pool takes the maximum or the average of windows.
type pool struct {
	window.Attrs
	size                  op.IntsParam
	average, countPadding bool
	global, ceil          bool
	// sizeIsOutput is Paddle's adaptive attribute, and adaptive says whether the windows follow it.
	sizeIsOutput, adaptive bool
	// exactPadding is ONNX's geometry: the padding ends where it is said to, no window starts in the
	// padding after the map, and windows may be dilated.
	exactPadding bool
}

var (
	_ op.Costly         = (*pool)(nil)
	_ op.Describer      = (*pool)(nil)
	_ op.LayoutChanger  = (*pool)(nil)
	_ op.SampleSplitter = (*pool)(nil)
	_ op.Streamer       = (*pool)(nil)
)

func attachWindows(a *op.Attacher) *pool {
	a.Input("X")
	a.Output("Out")
	o := &pool{
		Attrs: window.Attach(a), size: a.IntsParam("ksize"),
		global: a.Bool("global_pooling", false), ceil: a.Bool("ceil_mode", false), adaptive: a.Bool("adaptive", false),
	}
	o.sizeIsOutput, o.exactPadding = o.adaptive, a.Bool("exact_padding", false)
	if size, fixed := o.size.Fixed(); fixed && !o.global && !isPair(size) {
		a.Failf("ksize must be 2 positive numbers, got %v", size)
	}
	if o.isDilated() && (!o.exactPadding || o.global || o.adaptive) {
		a.Failf("dilated pooling is not implemented")
	}
	return o
}

func (o *pool) isDilated() bool { return o.H.Dilation != 1 || o.W.Dilation != 1 }

func isPair(sides []int) bool {
	return len(sides) == 2 && min(sides[0], sides[1]) > 0 && max(sides[0], sides[1]) <= maxSide
}

func attachPool(a *op.Attacher) op.Operator {
	o := attachWindows(a)
	o.average = a.Choice("pooling_type", "max", "avg") == "avg"
	o.countPadding = !a.Bool("exclusive", true)
	// Paddle's CPU kernel adapts only averages. Its adaptive maximum is max_pool2d_with_index.
	o.adaptive = o.adaptive && o.average
	return o
}

func attachPoolWithIndex(a *op.Attacher) op.Operator {
	o := attachWindows(a)
	a.OptionalOutput("Mask")
	return &poolWithIndex{o}
}

// poolAxis places the windows along the height or the width.
type poolAxis struct {
	window.Axis
	in, out int
	// end is where the padding after the map is taken to end. Paddle goes by the padding before it.
	end int
	// uneven is set for adaptive windows that no one size and stride describe.
	uneven bool
}

// reach returns the window of output i, cut where the padding ends.
func (a *poolAxis) reach(i int) interval {
	if a.uneven {
		in, out := int64(a.in), int64(a.out)
		return interval{int(int64(i) * in / out), int((int64(i+1)*in + out - 1) / out)}
	}
	first := i*a.Stride - a.Before
	return interval{first, min(first+a.Span(), a.end)}
}

// taps returns the part of window i from its first tap within [lo, hi) on, and the number of taps there.
func (a *poolAxis) taps(i, lo, hi int) (interval, int) {
	reach := a.reach(i)
	first := reach.lo + memory.CeilDiv(max(lo-reach.lo, 0), a.Dilation)*a.Dilation
	part := interval{first, max(min(reach.hi, hi), first)}
	return part, memory.CeilDiv(part.len(), a.Dilation)
}

// reads returns the part of the input that the outputs [lo, hi) read.
func (a *poolAxis) reads(lo, hi int) (int, int) {
	return a.reach(lo).within(a.in).lo, a.reach(hi - 1).within(a.in).hi
}

// cells returns what an average over window i divides by along this axis. Paddle does not stop at
// zero, so it is negative for a window that lies some way off the map.
func (a *poolAxis) cells(i int, countPadding bool) int {
	if a.Dilation > 1 {
		_, count := a.taps(i, 0, a.in)
		if countPadding {
			_, count = a.taps(i, -a.Before, a.end)
		}
		return count
	}
	reach := a.reach(i)
	if countPadding {
		return reach.len()
	}
	return min(reach.hi, a.in) - max(reach.lo, 0)
}

// isWhole reports whether the only window is the input itself.
func (a *poolAxis) isWhole() bool { return a.out == 1 && a.reach(0) == interval{0, a.in} }

// pooling is a pool at one input size.
type pooling struct {
	*pool
	h, w    poolAxis
	in, out window.Map
}

func (o *pool) place(in []*op.Tensor) (pooling, error) {
	p := pooling{pool: o}
	if err := needRank("X", in[0], 4); err != nil {
		return p, err
	}
	p.in = window.MapOf(in[0], o.Attrs.ChannelsLast)
	if !isPair([]int{p.in.H, p.in.W}) {
		return p, op.ShapeErrorf("a map of %dx%d pixels cannot be pooled", p.in.H, p.in.W)
	}
	size := []int{p.in.H, p.in.W}
	if !o.global {
		var err error
		if size, err = o.size.Get(in, size[:0]); err != nil {
			return p, err
		}
		if !isPair(size) {
			return p, op.ShapeErrorf("ksize must be 2 positive numbers, got %v", slices.Clone(size))
		}
	}
	if o.isDilated() && max(size[0], size[1]) > window.MaxExtent {
		return p, op.ShapeErrorf("a dilated window may have at most %d taps on a side", window.MaxExtent)
	}
	h, w := o.Over(p.in.H, p.in.W, size[0], size[1])
	p.h, p.w = o.placeAxis(h, p.in.H), o.placeAxis(w, p.in.W)
	if p.h.out < 0 || p.w.out < 0 {
		return p, op.ShapeErrorf("a window of %dx%d does not fit a map of %dx%d", size[0], size[1], p.in.H, p.in.W)
	}
	p.out = window.Map{N: p.in.N, H: p.h.out, W: p.w.out, C: p.in.C}
	return p, nil
}

func (o *pool) placeAxis(axis window.Axis, in int) poolAxis {
	if o.global || o.sizeIsOutput {
		axis.Before, axis.After = 0, 0
	}
	a := poolAxis{Axis: axis, in: in, out: axis.Out(in, o.ceil), end: in + axis.Before}
	if o.exactPadding {
		a.end = in + axis.After
		if o.ceil && (a.out-1)*a.Stride >= in+a.Before {
			a.out--
		}
	}
	if o.sizeIsOutput {
		a.out = axis.Size
	}
	if o.adaptive {
		a.Size = (in + a.out - 1) / a.out
		a.Stride, a.uneven = a.Size, in%a.out != 0
	}
	return a
}

func (o *pool) Infer(in, out []*op.Tensor) error {
	p, err := o.place(in)
	if err != nil {
		return err
	}
	dims := p.out.Dims(o.Attrs.ChannelsLast)
	out[0].Set(in[0].DType, dims[:]...)
	out[0].LoD = in[0].LoD
	return nil
}

func (o *pool) Run(c *compute.Context, in, out []*op.Tensor) error { return o.run(c, in, out[0], nil) }

func (o *pool) run(c *compute.Context, in []*op.Tensor, y *op.Tensor, mask []int32) error {
	p, err := o.place(in)
	switch {
	case err != nil:
		return err
	case y.DType == tensor.Float64:
		poolPlainly(c, p, op.Data[float64](y), op.Data[float64](in[0]), mask)
	case mask != nil || o.isDilated():
		poolPlainly(c, p, y.Float32s(), in[0].Float32s(), mask)
	default:
		poolByKernels(c, p, y.Float32s(), in[0].Float32s())
	}
	return nil
}

func (o *pool) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.Attrs.ChannelsLast = true
	return op.Layout{Operator: &moved, Maps: firstInput, Wanted: true}, !o.Attrs.ChannelsLast
}

func (*pool) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func (o *pool) Meaning() op.Meaning {
	size, fixed := o.size.Fixed()
	if o.average && (o.global || o.adaptive && fixed && slices.Equal(size, []int{1, 1})) {
		return op.PixelMean{}
	}
	return nil
}

func (o *pool) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

func (o *pool) Stream(in, out []*op.Tensor) *op.Stream {
	p, err := o.place(in)
	// A global average is summed in blocks of its own, which strips would change.
	if err != nil || !o.Attrs.ChannelsLast || in[0].DType != tensor.Float32 || p.isGlobalAverage() || o.isDilated() {
		return nil
	}
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){p.h.reads},
		Cost:  p.cost(p.out.Row()),
		Run:   func(c *compute.Context, in []op.Band, out op.Band) { p.poolRows(c, out, in[0], p.in.C) },
	}
}

// poolWithIndex also gives the place of each maximum in its plane. That ties it to one layout.
type poolWithIndex struct{ pool *pool }

var (
	_ op.Costly         = (*poolWithIndex)(nil)
	_ op.SampleSplitter = (*poolWithIndex)(nil)
)

func (o *poolWithIndex) Infer(in, out []*op.Tensor) error {
	err := o.pool.Infer(in, out)
	if err == nil && out[1] != nil {
		out[1].Set(tensor.Int32, out[0].Shape...)
	}
	return err
}

func (o *poolWithIndex) Run(c *compute.Context, in, out []*op.Tensor) error {
	return o.pool.run(c, in, out[0], generic.Data[int32](out[1]))
}

func (*poolWithIndex) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func (o *poolWithIndex) SplitInputs(in, out []*op.Tensor) []int { return firstInput }
