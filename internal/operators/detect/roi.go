package detect

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// mostSamples bounds the samples across one bin, which otherwise follow from a box's size.
const mostSamples = 1 << 14

// roiAlign divides each box into bins, and averages bilinear samples of a feature map over each.
// It works on whole pixels, so it transposes maps that are not channels-last.
type roiAlign struct {
	bins         [2]int // along x and y
	scale        float32
	samples      int // across one bin; if not positive, about one to a pixel
	aligned      bool
	channelsLast bool
}

var (
	_ op.Costly        = (*roiAlign)(nil)
	_ op.LayoutChanger = (*roiAlign)(nil)
)

func attachROIAlign(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("ROIs")
	a.OptionalInput("RoisNum")
	a.Output("Out")
	if a.HasInput("RoisLod") {
		a.Failf("input RoisLod is not implemented")
	}
	r := &roiAlign{
		bins:  [2]int{positive(a, "pooled_width", 1), positive(a, "pooled_height", 1)},
		scale: float32(a.Float("spatial_scale", 1)), samples: a.Int("sampling_ratio", -1), aligned: a.Bool("aligned", false),
	}
	if r.samples > mostSamples {
		a.Failf("sampling_ratio is %d, above the limit of %d", r.samples, mostSamples)
	}
	return r
}

func (r *roiAlign) ChannelsLast() (op.Layout, bool) {
	moved := *r
	moved.channelsLast = true
	return op.Layout{Operator: &moved, Maps: []int{0}, Wanted: true}, true
}

func (*roiAlign) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

// measure returns the width and height of a feature map, and its channels.
func (r *roiAlign) measure(x *op.Tensor) (size [2]int, channels int) {
	if r.channelsLast {
		return [2]int{x.Shape[2], x.Shape[1]}, x.Shape[3]
	}
	return [2]int{x.Shape[3], x.Shape[2]}, x.Shape[1]
}

func (r *roiAlign) Infer(in, out []*op.Tensor) error {
	x, boxes := in[0], in[1]
	if x.Rank() != 4 {
		return op.ShapeErrorf("X must be [N,C,H,W]")
	}
	if err := cmp.Or(op.SameType(x, boxes), checkBoxes("ROIs", boxes, 2)); err != nil {
		return err
	}
	size, channels := r.measure(x)
	if boxes.Len() > 0 {
		switch images, err := countImages(boxes, in[2]); {
		case err != nil:
			return err
		case images != x.Shape[0]:
			return op.ShapeErrorf("the boxes belong to %d images, but X has %d", images, x.Shape[0])
		case size[0]*size[1] == 0 || size[0]*size[1] > math.MaxInt32:
			return op.ShapeErrorf("a map of %d x %d pixels cannot be sampled", size[0], size[1])
		}
	}
	if r.channelsLast {
		out[0].Set(x.DType, boxes.Shape[0], r.bins[1], r.bins[0], channels)
	} else {
		out[0].Set(x.DType, boxes.Shape[0], channels, r.bins[1], r.bins[0])
	}
	return nil
}

// pooling is the work on all boxes. The pixels are channels-last.
type pooling struct {
	*roiAlign
	pixels     op.Tensor
	boxes, out *op.Tensor
	offsets    []int
	size       [2]int
	channels   int
}

func (r *roiAlign) Run(c *compute.Context, in, out []*op.Tensor) error {
	offsets, err := imageOffsets(c, in[1], in[2])
	if err != nil {
		return err
	}
	job := pooling{roiAlign: r, pixels: *in[0], boxes: in[1], out: out[0], offsets: offsets}
	job.size, job.channels = r.measure(in[0])
	prepare, pool := preparePooling[float32], poolBoxes[float32]
	if in[0].DType == tensor.Float64 {
		prepare, pool = preparePooling[float64], poolBoxes[float64]
	}
	if job.pixels.Data, err = prepare(c, job); err != nil {
		return err
	}
	const usualTaps = 16
	compute.Parallel(c, in[1].Shape[0], out[0].Shape[1:].Len()*usualTaps*compute.CostStream, job, pool)
	return nil
}

// preparePooling checks the boxes and returns the pixels channels-last.
func preparePooling[T op.Float](c *compute.Context, job pooling) ([]byte, error) {
	for i, box := range op.Data[[4]T](job.boxes) {
		for x := range 2 {
			start, bin, samples := binsOf(job.roiAlign, box, x)
			if sum := float64(start + bin); math.IsNaN(sum) || math.IsInf(sum, 0) || samples > mostSamples {
				return nil, fmt.Errorf("box %d, %v, is not finite or is too large to sample", i, box)
			}
		}
	}
	if job.channelsLast {
		return job.pixels.Data, nil
	}
	moved := op.Tensor{Data: compute.Scratch[byte](c, len(job.pixels.Data))}
	area := job.size[0] * job.size[1]
	for start := 0; start < job.pixels.Len(); start += area * job.channels {
		transpose(c, op.Data[T](&moved)[start:], op.Data[T](&job.pixels)[start:], job.channels, area)
	}
	return moved.Data, nil
}

// binsOf returns where a box starts along one axis, the size of a bin, and the samples across it.
func binsOf[T op.Float](r *roiAlign, box [4]T, x int) (start, bin, samples T) {
	start, end := product(box[x], T(r.scale)), product(box[x+2], T(r.scale))
	side := max(end-start, 1)
	if r.aligned {
		start, end = start-0.5, end-0.5
		side = end - start
	}
	bin = side / T(r.bins[x])
	if r.samples > 0 {
		return start, bin, T(r.samples)
	}
	return start, bin, max(T(math.Ceil(float64(bin))), 0)
}

// sample lies between two pixels along one axis.
type sample[T op.Float] struct {
	low, high int32
	lowWeight T
}

// samplesOf lists a box's samples along one axis, less those off the map, which count as zero. Those
// of bin i are at [ends[i], ends[i+1]). It also returns the full count across a bin.
func samplesOf[T op.Float](c *compute.Context, job *pooling, box [4]T, x int) (list []sample[T], ends []int, across T) {
	start, bin, across := binsOf(job.roiAlign, box, x)
	list, ends = compute.Scratch[sample[T]](c, job.bins[x]*int(across))[:0], compute.Scratch[int](c, job.bins[x]+1)
	last := int32(job.size[x] - 1)
	ends[0] = 0
	for b := range job.bins[x] {
		for i := range int(across) {
			switch at := start + product(bin, T(b)+(T(i)+0.5)/across); {
			case at < -1 || at > T(job.size[x]):
			case max(at, 0) >= T(last):
				list = append(list, sample[T]{last, last, 0})
			default:
				low := int32(max(at, 0))
				list = append(list, sample[T]{low, low + 1, T(low+1) - max(at, 0)})
			}
		}
		ends[b+1] = len(list)
	}
	return list, ends, across
}

func poolBoxes[T op.Float](c *compute.Context, job *pooling, lo, hi int) {
	imageLen, boxLen := job.size[0]*job.size[1]*job.channels, job.out.Shape[1:].Len()
	for i := lo; i < hi; i++ {
		mark := c.Mark()
		image := sort.SearchInts(job.offsets, i+1) - 1
		pixels, box := op.Data[T](&job.pixels)[image*imageLen:][:imageLen], op.Data[[4]T](job.boxes)[i]
		if dst := op.Data[T](job.out)[i*boxLen:][:boxLen]; job.channelsLast {
			poolBox(c, job, dst, pixels, box)
		} else {
			bins := compute.Scratch[T](c, boxLen)
			poolBox(c, job, bins, pixels, box)
			transpose(c, dst, bins, job.bins[0]*job.bins[1], job.channels)
		}
		c.Release(mark)
	}
}

// poolBox takes one row of samples at a time, sums the rows of each row of bins, and then sums
// within each bin.
func poolBox[T op.Float](c *compute.Context, job *pooling, dst, pixels []T, box [4]T) {
	xs, xEnds, across := samplesOf(c, job, box, 0)
	ys, yEnds, down := samplesOf(c, job, box, 1)
	channels, width := job.channels, int32(job.size[0])
	taps, weights := compute.Scratch[int32](c, 4*len(xs)), compute.Scratch[T](c, 4*len(xs))
	row, sums := compute.Scratch[T](c, len(xs)*channels), compute.Scratch[T](c, len(xs)*channels)
	for binRow := range job.bins[1] {
		clear(sums)
		for _, y := range ys[yEnds[binRow]:yEnds[binRow+1]] {
			if c.Err() != nil {
				return
			}
			for i, x := range xs {
				*(*[4]int32)(taps[4*i:]) = [4]int32{y.low*width + x.low, y.low*width + x.high, y.high*width + x.low, y.high*width + x.high}
				wx, wy := x.lowWeight, y.lowWeight
				*(*[4]T)(weights[4*i:]) = [4]T{wx * wy, (1 - wx) * wy, wx * (1 - wy), (1 - wx) * (1 - wy)}
			}
			addBlends(c, sums, row, pixels, taps, weights, channels)
		}
		for bin := range job.bins[0] {
			sumRows(c, dst[:channels], sums[xEnds[bin]*channels:xEnds[bin+1]*channels], 1/(across*down))
			dst = dst[channels:]
		}
	}
}
