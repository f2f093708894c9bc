package index

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "unpool", Types: op.Floats, Attach: attachUnpool})
}

// unpool puts each maximum back at its place in a plane of zeros.
type unpool struct {
	h, w window.Axis
	size op.IntsParam
}

func attachUnpool(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("Indices")
	a.Output("Out")
	a.Choice("unpooling_type", "max")
	attrs := window.Attach(a)
	if attrs.ChannelsLast {
		a.Failf("data_format must be NCHW")
	}
	attrs.H.Size, attrs.W.Size = window.Pair(a, "ksize", 0)
	return &unpool{attrs.H, attrs.W, a.IntsParam("output_size")}
}

func (o *unpool) Infer(in, out []*op.Tensor) error {
	x := in[0]
	var room [2]int
	size, err := o.size.Get(in, room[:0])
	if err = cmp.Or(checkIndexType(in[1]), err); err != nil {
		return err
	}
	if x.Rank() != 4 || !x.Shape.Equal(in[1].Shape) || len(size) != 0 && len(size) != 2 {
		return op.ShapeErrorf("the values and the indices must be maps of one shape, and output_size 2 numbers")
	}
	out[0].Set(x.DType, x.Shape...)
	for i, axis := range [...]window.Axis{o.h, o.w} {
		// Only a map of no pixels has a side of 0, which is how the legacy attribute says "none".
		if side := &out[0].Shape[2+i]; len(size) > 0 && size[i] != 0 {
			*side = size[i]
		} else {
			*side = (*side-1)*axis.Stride + axis.Size - axis.Before - axis.After
		}
	}
	return nil
}

func (o *unpool) Run(c *compute.Context, in, out []*op.Tensor) error {
	clear(out[0].Data)
	switch wide := in[1].DType == tensor.Int64; {
	case in[0].DType == tensor.Float32 && wide:
		return restore[float32, int64](c, in[0], in[1], out[0])
	case in[0].DType == tensor.Float32:
		return restore[float32, int32](c, in[0], in[1], out[0])
	case wide:
		return restore[float64, int64](c, in[0], in[1], out[0])
	}
	return restore[float64, int32](c, in[0], in[1], out[0])
}

func restore[T op.Float, I int32 | int64](c *compute.Context, x, indices, y *op.Tensor) error {
	count, area := x.Shape[2:].Len(), y.Shape[2:].Len()
	for plane := range x.Shape[:2].Len() {
		dst, src := op.Data[T](y)[plane*area:][:area], op.Data[T](x)[plane*count:][:count]
		for i, place := range op.Data[I](indices)[plane*count:][:count] {
			c.PollAt(plane*count + i)
			if place < 0 || int64(place) >= int64(area) {
				return op.ShapeErrorf("index %d is outside a plane of %d pixels", place, area)
			}
			dst[place] = src[i]
		}
	}
	return nil
}
