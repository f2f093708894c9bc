package composite

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

// taps relates a volume, N x C x D x H x W, to stacks, N x positions x C*taps x H x W, which have
// the planes under a window at each of its positions along the depth. The window is Attrs.H, and
// its size is the depth of the filter, which is the second input.
type taps struct{ window.Attrs }

func (b builder) taps(attrs graph.Attrs) (t taps) {
	strides, _ := attrs["strides"].([]int64)
	dilations, _ := attrs["dilations"].([]int64)
	t.H = window.Axis{Stride: int(strides[0]), Dilation: int(dilations[0])}
	t.W = window.Axis{Stride: 1, Dilation: 1}
	if pads, ok := attrs["paddings"].([]int64); ok && attrs["padding_algorithm"] == "EXPLICIT" {
		t.H.Before, t.H.After = int(pads[0]), int(pads[1])
	}
	algorithm, _ := attrs["padding_algorithm"].(string)
	t.SetAlgorithm(algorithm)
	h := t.H
	if min(h.Stride, h.Dilation) < 1 || min(h.Before, h.After) < 0 || max(h.Stride, h.Dilation, h.Before, h.After) > window.MaxExtent {
		b.Failf("the stride %d, dilation %d or padding %d, %d along the depth is out of range", h.Stride, h.Dilation, h.Before, h.After)
	}
	return t
}

func (t taps) axis(depth int, filter *op.Tensor) (window.Axis, error) {
	size := filter.Shape[2]
	if depth < 1 || size < 1 || size > window.MaxExtent {
		return window.Axis{}, op.ShapeErrorf("a filter of depth %d cannot slide over a depth of %d", size, depth)
	}
	axis, _ := t.Over(depth, 1, size, 1)
	return axis, nil
}

// tapJob moves planes between a volume and its stacks, one channel of one sample at a time.
type tapJob[T op.Float] struct {
	window.Axis
	volume, stacks                    []T
	channels, depth, positions, plane int
	adds                              bool
}

func moveTaps(c *compute.Context, axis window.Axis, volume, stacks *op.Tensor, adds bool) {
	if volume.DType == tensor.Float64 {
		moveTapsOf[float64](c, axis, volume, stacks, adds)
	} else {
		moveTapsOf[float32](c, axis, volume, stacks, adds)
	}
}

func moveTapsOf[T op.Float](c *compute.Context, axis window.Axis, volume, stacks *op.Tensor, adds bool) {
	s := volume.Shape
	j := tapJob[T]{axis, op.Data[T](volume), op.Data[T](stacks), s[1], s[2], stacks.Shape[1], s[3:].Len(), adds}
	cost := compute.Cost(j.positions, axis.Size, j.plane, compute.CostStream)
	compute.Share(c, s[:2].Len(), cost, j)
}

func (j *tapJob[T]) Work(_ *compute.Context, lo, hi int) {
	for item := lo; item < hi; item++ {
		sample, channel := item/j.channels, item%j.channels
		volume := j.volume[item*j.depth*j.plane:][:j.depth*j.plane]
		if j.adds {
			clear(volume)
		}
		for position := range j.positions {
			first := ((sample*j.positions+position)*j.channels + channel) * j.Size
			for tap := range j.Size {
				j.move(volume, position*j.Stride-j.Before+tap*j.Dilation, j.stacks[(first+tap)*j.plane:][:j.plane])
			}
		}
	}
}

// move copies one channel's plane at a level to the stacks, or adds theirs to it.
func (j *tapJob[T]) move(volume []T, level int, stacked []T) {
	inside := level >= 0 && level < j.depth
	switch {
	case inside && j.adds:
		sum := volume[level*j.plane:][:len(stacked)]
		for i, term := range stacked {
			sum[i] += term
		}
	case inside:
		copy(stacked, volume[level*j.plane:])
	case !j.adds:
		clear(stacked)
	}
}

// gatherTaps makes the stacks from a volume.
type gatherTaps struct{ taps }

func (o gatherTaps) Infer(in, out []*op.Tensor) error {
	s := in[0].Shape
	axis, err := o.axis(s[2], in[1])
	if err != nil {
		return err
	}
	positions := axis.Out(s[2], false)
	if positions < 1 {
		return op.ShapeErrorf("a depth of %d is too small for the filter %v", s[2], in[1].Shape)
	}
	out[0].Set(in[0].DType, s[0], positions, s[1]*axis.Size, s[3], s[4])
	return nil
}

func (o gatherTaps) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := o.axis(in[0].Shape[2], in[1])
	moveTaps(c, axis, in[0], out[0], false)
	return err
}

// addTaps is the transpose of gatherTaps: it sums the stacks into a volume.
type addTaps struct {
	taps
	// The volume has the given depth if that is not 0, and otherwise extra planes beyond the windows.
	depth, extra int
}

func (o addTaps) Infer(in, out []*op.Tensor) error {
	s := in[0].Shape
	axis, err := o.axis(s[1], in[1])
	if err != nil {
		return err
	}
	reach := (s[1]-1)*axis.Stride + axis.Span() - axis.Before - axis.After
	depth := reach + o.extra
	if o.depth != 0 {
		if depth = o.depth; depth < reach || depth >= reach+axis.Stride {
			return op.ShapeErrorf("output_size has the depth %d, want %d or less than a stride more", depth, reach)
		}
	}
	if depth < 1 {
		return op.ShapeErrorf("a depth of %d is too small for the filter %v and its padding", s[1], in[1].Shape)
	}
	out[0].Set(in[0].DType, s[0], s[2]/axis.Size, depth, s[3], s[4])
	return nil
}

func (o addTaps) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := o.axis(in[0].Shape[1], in[1])
	moveTaps(c, axis, out[0], in[0], true)
	return err
}
