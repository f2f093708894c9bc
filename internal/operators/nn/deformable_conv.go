package nn

import (
	"cmp"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

func init() {
	for _, name := range []string{"deformable_conv", "deformable_conv_v1"} {
		op.Register(op.Definition{Name: name, Types: []tensor.DType{tensor.Float32}, Attach: attachDeformableConv})
	}
}

// deformableConv is a convolution whose taps are moved, and may be weighted, at each position.
//
// It works on slabs: runs of input channels that share both a group of filters and a group of
// offsets. A slab is sampled into rows of [tap, channel], which multiply its part of the filter.
type deformableConv struct {
	window.Attrs
	groups, offsetGroups int
	// packed has each slab's part of the filter once the operator is prepared.
	packed []float32
	filter op.Tensor
}

var (
	_ op.Costly         = (*deformableConv)(nil)
	_ op.Preparer       = (*deformableConv)(nil)
	_ op.SampleSplitter = (*deformableConv)(nil)
)

const (
	deformOffset = 1 + iota
	deformMask
	deformFilter
)

func attachDeformableConv(a *op.Attacher) op.Operator {
	a.Input("Input")
	a.Input("Offset")
	a.OptionalInput("Mask")
	a.Input("Filter")
	a.Output("Output")
	o := &deformableConv{Attrs: window.Attach(a), groups: a.Int("groups", 1), offsetGroups: a.Int("deformable_groups", 1)}
	if !isPair([]int{o.groups, o.offsetGroups}) {
		a.Failf("groups and deformable_groups must be positive, got %d and %d", o.groups, o.offsetGroups)
	}
	return o
}

// slabs is the way that a filter divides.
type slabs struct {
	count, channels int
	// taps and filters count those of one group of filters.
	taps, filters int
	sizeH, sizeW  int
}

func (s slabs) depth() int { return s.taps * s.channels }

// filterOf returns the filter, which has no data once the operator is prepared.
func (o *deformableConv) filterOf(in []*op.Tensor) *op.Tensor {
	return cmp.Or(in[deformFilter], &o.filter)
}

func (o *deformableConv) divide(filter *op.Tensor) (slabs, error) {
	if err := needRank("Filter", filter, 4); err != nil {
		return slabs{}, err
	}
	shape := filter.Shape
	if filter.Len() == 0 || max(shape[2], shape[3]) > window.MaxExtent || shape[0]%o.groups != 0 ||
		shape[1]*o.groups%o.offsetGroups != 0 {
		return slabs{}, op.ShapeErrorf("Filter does not suit %d groups and %d deformable groups", o.groups, o.offsetGroups)
	}
	all := shape[1] * o.groups
	channels := gcd(shape[1], all/o.offsetGroups)
	return slabs{all / channels, channels, shape[2] * shape[3], shape[0] / o.groups, shape[2], shape[3]}, nil
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (o *deformableConv) Infer(in, out []*op.Tensor) error {
	x, filter := in[0], o.filterOf(in)
	s, err := o.divide(filter)
	if err := cmp.Or(err, needSampled("Input", x), op.SameType(in...), op.SameType(x, filter)); err != nil {
		return err
	}
	if x.Shape[1] != s.count*s.channels {
		return op.ShapeErrorf("Input has %d channels, but Filter takes %d", x.Shape[1], s.count*s.channels)
	}
	h, w := o.Over(x.Shape[2], x.Shape[3], s.sizeH, s.sizeW)
	outH, outW, err := positions(x, h, w)
	if err != nil {
		return err
	}
	for i, perTap := range [...]int{2, 1} {
		want := tensor.Shape{x.Shape[0], o.offsetGroups * s.taps * perTap, outH, outW}
		if t := in[deformOffset+i]; t != nil && !t.Shape.Equal(want) {
			return op.ShapeErrorf("%s must have shape %s", [...]string{"Offset", "Mask"}[i], want.String())
		}
	}
	out[0].Set(x.DType, x.Shape[0], filter.Shape[0], outH, outW)
	return nil
}

// packFilter packs each slab's part of the filter, with its rows in the order [tap, channel].
func (o *deformableConv) packFilter(c *compute.Context, packed, filter []float32, s slabs) {
	defer c.Release(c.Mark())
	reordered, perGroup := compute.Scratch[float32](c, s.filters*s.depth()), s.count/o.groups
	for slab := range s.count {
		for i := range s.filters {
			from := ((slab/perGroup*s.filters+i)*perGroup + slab%perGroup) * s.depth()
			transpose(c, reordered[i*s.depth():], filter[from:], s.channels, s.taps, s.channels, s.taps)
		}
		matrix.PackInto(c, packed[slab*(len(packed)/s.count):], matrix.RowMajor(reordered, s.depth()).T(), s.depth(), s.filters)
	}
}

func (s slabs) packedLen(c *compute.Context) int {
	return s.count * matrix.PackedLen(c, s.depth(), s.filters)
}

func (o *deformableConv) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	filter := constants[deformFilter]
	if filter == nil || filter.DType != tensor.Float32 {
		return nil, nil
	}
	s, err := o.divide(filter)
	if err != nil {
		return nil, nil
	}
	prepared := *o
	prepared.packed = compute.Make[float32](c, s.packedLen(c))
	prepared.filter.SetLike(filter)
	o.packFilter(c, prepared.packed, filter.Float32s(), s)
	return &prepared, []int{deformFilter}
}

func (o *deformableConv) Cost(in, out []*op.Tensor) op.Cost {
	return op.Cost{FLOPs: 2 * float64(out[0].Len()) * float64(o.filterOf(in).Shape[1:].Len()), WeightBytes: len(memory.Bytes(o.packed))}
}

var mapOffsetAndMask = []int{0, deformOffset, deformMask}

func (o *deformableConv) SplitInputs(in, out []*op.Tensor) []int {
	if in[deformMask] == nil {
		return mapOffsetAndMask[:deformMask]
	}
	return mapOffsetAndMask
}

// deformJob adds one slab of one sample to the sums of its group of filters.
type deformJob struct {
	slabs
	source             sampler[float32]
	h, w               window.Axis
	points, outW       int
	offsets, mask      []float32
	packed, sums, dst  []float32
	continues, isFinal bool
}

func (o *deformableConv) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := window.MapOf(in[0], false), window.MapOf(out[0], false)
	s, err := o.divide(o.filterOf(in))
	if err != nil {
		return err
	}
	packed := o.packed
	if packed == nil {
		packed = compute.Scratch[float32](c, s.packedLen(c))
		o.packFilter(c, packed, in[deformFilter].Float32s(), s)
	}
	j := deformJob{slabs: s, points: y.H * y.W, outW: y.W}
	j.h, j.w = o.Over(x.H, x.W, s.sizeH, s.sizeW)
	j.sums = compute.Scratch[float32](c, j.points*s.filters)
	perGroup, perOffsetGroup := s.count/o.groups, s.count/o.offsetGroups
	for item := range x.N * s.count {
		c.Poll()
		mark := c.Mark()
		j.source = newSampler(c, in[0].Float32s()[item*s.channels*x.H*x.W:], s.channels, x.H, x.W)
		firstTap := item / perOffsetGroup * s.taps * j.points
		j.offsets = in[deformOffset].Float32s()[2*firstTap:]
		if mask := in[deformMask]; mask != nil {
			j.mask = mask.Float32s()[firstTap:]
		}
		j.packed, j.dst = packed[item%s.count*(len(packed)/s.count):], out[0].Float32s()[item/perGroup*len(j.sums):]
		j.continues, j.isFinal = item%perGroup > 0, item%perGroup == perGroup-1
		tiles := (j.points + deformTile - 1) / deformTile
		compute.Parallel(c, tiles, compute.Cost(deformTile, s.depth(), s.filters+bilinearTaps*compute.CostStream), j, deformTiles)
		c.Release(mark)
	}
	return nil
}

// deformTile is the number of positions that are sampled and multiplied together.
const deformTile = 48

func deformTiles(c *compute.Context, j *deformJob, lo, hi int) {
	t, sampled := scratchTaps[float32](c, deformTile*j.taps, bilinearTaps), compute.Scratch[float32](c, deformTile*j.depth())
	for first := lo * deformTile; first < hi*deformTile; first += deformTile {
		count, sums := min(j.points-first, deformTile), j.sums[first*j.filters:]
		for i := range count {
			j.aim(t.slice(i*j.taps, (i+1)*j.taps), first+i)
		}
		t.slice(0, count*j.taps).resample(c, sampled, j.source.pixels, j.channels)
		matrix.Multiply(c, matrix.Product{
			C: sums, CRow: j.filters, A: matrix.RowMajor(sampled, j.depth()), Packed: j.packed,
			Rows: count, Depth: j.depth(), Cols: j.filters, Accumulate: j.continues,
		})
		if j.isFinal {
			transpose(c, j.dst[first:], sums, count, j.filters, j.points, j.filters)
		}
	}
}

// aim points t at the moved taps of one position.
func (j *deformJob) aim(t taps[float32], point int) {
	top, left := point/j.outW*j.h.Stride-j.h.Before, point%j.outW*j.w.Stride-j.w.Before
	for tap := range j.taps {
		y := float32(top+tap/j.sizeW*j.h.Dilation) + j.offsets[2*tap*j.points+point]
		x := float32(left+tap%j.sizeW*j.w.Dilation) + j.offsets[(2*tap+1)*j.points+point]
		gain := float32(1)
		if j.mask != nil {
			gain = j.mask[tap*j.points+point]
		}
		if !(y > -1 && y < float32(j.source.h) && x > -1 && x < float32(j.source.w)) {
			y, x = -2, -2 // As in Paddle, a position that is not finite reads zero too.
		}
		j.source.aimBilinear(t, tap, y, x, gain)
	}
}
