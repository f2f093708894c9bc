package shape

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const endsLimit = "With a negative step, an end of -1 reaches the first element in a legacy graph, as in Paddle 2, " +
	"and selects nothing in a PIR graph, as in Paddle 3."

func init() {
	op.Register(
		op.Definition{Name: "slice", Attach: func(a *op.Attacher) op.Operator { return attachSlice(a) }},
		op.Definition{Name: "strided_slice", Attach: attachStridedSlice, Limits: endsLimit},
		op.Definition{Name: "crop_tensor", Attach: attachCrop},
	)
}

type slice struct {
	bounds
	// leastRank is 1 if dropping every axis gives the shape [1].
	leastRank int
}

var (
	_ op.LayoutChanger  = (*slice)(nil)
	_ op.ListReader     = (*slice)(nil)
	_ op.SampleSplitter = (*slice)(nil)
	_ op.Viewer         = (*slice)(nil)
)

func attachSlice(a *op.Attacher) *slice {
	a.Input("Input")
	a.Output("Out")
	return &slice{bounds: attachBounds(a, "decrease_axis")}
}

func attachStridedSlice(a *op.Attacher) op.Operator {
	s := attachSlice(a)
	s.steps = a.IntsParam("strides", "StridesTensor", "StridesTensorList")
	s.leastRank = min(len(s.decreased), 1)
	return s
}

func (s *slice) Infer(in, out []*op.Tensor) error {
	x := in[0]
	if x.List {
		return inferFromArray(out[0], x)
	}
	var w window
	if err := s.resolve(&w, in, x.Shape); err != nil {
		return err
	}
	var buffer perAxis
	shape := w.shape(buffer[:0])
	if len(shape) < s.leastRank {
		shape = append(shape, 1)
	}
	out[0].Set(x.DType, shape...)
	if len(x.LoD) > 0 && s.sparesBatch(x.Rank()) {
		out[0].LoD = x.LoD
	}
	return nil
}

func (s *slice) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].List {
		return s.runOnArray(c, in, out[0])
	}
	var w window
	if err := s.resolve(&w, in, in[0].Shape); err != nil {
		return err
	}
	w.extract(c, out[0], in[0])
	return nil
}

// runOnArray gives an item if the array's one axis is dropped, and otherwise an array.
func (s *slice) runOnArray(c *compute.Context, in []*op.Tensor, out *op.Tensor) error {
	var w window
	array := in[0]
	if err := s.resolve(&w, in, []int{len(array.Items)}); err != nil {
		return err
	}
	along := w.intervals[0]
	if w.dropped.has(0) {
		return readItem(c, out, array.Items, along.start)
	}
	c.MustClaim(int64(along.n * memory.SizeOf[*op.Tensor]()))
	items, bytes := make([]*op.Tensor, along.n), int64(0)
	for i := range items {
		items[i] = array.Items[along.start+i*along.step]
		bytes += itemBytes(items[i])
	}
	setArray(out, array.DType, items, bytes)
	return nil
}

func (s *slice) ReadsLists() {}

func (s *slice) IsView(in, out []*op.Tensor) bool {
	var w window
	x := in[0]
	return !x.List && x.Len() == out[0].Len() && s.resolve(&w, in, x.Shape) == nil && w.keepsAll(x)
}

func (s *slice) SplitInputs(in, _ []*op.Tensor) []int {
	return firstInputIf(s.sparesBatch(in[0].Rank()))
}

func (s *slice) ChannelsLast() (op.Layout, bool) {
	if len(s.decreased) > 0 {
		return op.Layout{}, false
	}
	moved := *s
	moved.channelsLast = true
	return mapLayout(&moved)
}

type crop struct{ shape, offsets op.IntsParam }

var _ op.Viewer = (*crop)(nil)

func attachCrop(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &crop{a.IntsParam("shape", "ShapeTensor", "Shape"), a.IntsParam("offsets", "OffsetsTensor", "Offsets")}
}

// resolve sets w to the crop, in which a size of -1 reaches the end.
func (p *crop) resolve(w *window, in []*op.Tensor) error {
	var buffers [2]perAxis
	x := in[0]
	shape, err := p.shape.Get(in, buffers[0][:0])
	if err != nil {
		return err
	}
	offsets, err := p.offsets.Get(in, buffers[1][:0])
	if err != nil {
		return err
	}
	if len(offsets) == 0 {
		offsets = buffers[1][:x.Rank()]
	}
	w.rank = x.Rank()
	fits := len(shape) == w.rank && len(offsets) == w.rank
	for axis := 0; fits && axis < w.rank; axis++ {
		n, room := shape[axis], x.Shape[axis]-offsets[axis]
		if n == -1 {
			n = room
		}
		fits = offsets[axis] >= 0 && n >= 0 && n <= room
		w.intervals[axis] = interval{offsets[axis], 1, n}
	}
	if !fits {
		return op.ShapeErrorf("the shape %s at the offsets %s is not within the input", text(shape), text(offsets))
	}
	return nil
}

func (p *crop) Infer(in, out []*op.Tensor) error {
	var w window
	var buffer perAxis
	if err := p.resolve(&w, in); err != nil {
		return err
	}
	out[0].Set(in[0].DType, w.shape(buffer[:0])...)
	return nil
}

func (p *crop) Run(c *compute.Context, in, out []*op.Tensor) error {
	var w window
	if err := p.resolve(&w, in); err != nil {
		return err
	}
	w.extract(c, out[0], in[0])
	return nil
}

func (p *crop) IsView(in, out []*op.Tensor) bool { return in[0].Len() == out[0].Len() }
