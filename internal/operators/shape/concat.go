package shape

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const scalars = "Takes rank 0 for the shape [1], as graphs from before Paddle 2.5 need."
	op.Register(
		op.Definition{Name: "concat", Attach: attachConcat, Limits: scalars},
		op.Definition{Name: "stack", Attach: attachStack, Limits: "May mix rank 0 and the shape [1], which then counts for all."},
	)
}

type concat struct {
	axis   axisParam
	inputs []int
}

var (
	_ op.Describer      = (*concat)(nil)
	_ op.LayoutChanger  = (*concat)(nil)
	_ op.SampleSplitter = (*concat)(nil)
	_ op.Streamer       = (*concat)(nil)
	_ op.Viewer         = (*concat)(nil)
)

func attachConcat(a *op.Attacher) op.Operator {
	inputs := indices(a.Inputs("X"))
	a.Output("Out")
	return &concat{attachAxis(a), inputs}
}

var oneElement = tensor.Shape{1}

// atLeastVector returns t's shape, or [1] at rank 0.
func atLeastVector(t *op.Tensor) tensor.Shape {
	if t.Rank() == 0 {
		return oneElement
	}
	return t.Shape
}

func (p *concat) Infer(in, out []*op.Tensor) error {
	axis, err := p.axis.get(in, in[0].Rank())
	if err != nil {
		return err
	}
	return inferConcat(out[0], in[:len(p.inputs)], axis)
}

func inferConcat(out *op.Tensor, each []*op.Tensor, axis int) error {
	if err := op.SameType(each...); err != nil {
		return err
	}
	first, length := atLeastVector(each[0]), 0
	for i, t := range each {
		shape := atLeastVector(t)
		if len(shape) != len(first) || !shape[:axis].Equal(first[:axis]) || !shape[axis+1:].Equal(first[axis+1:]) {
			return op.ShapeErrorf("tensor %d differs from the first on an axis other than the one to be joined", i)
		}
		if shape[axis] > math.MaxInt-length {
			return op.ShapeErrorf("the joined axis is too long")
		}
		length += shape[axis]
	}
	out.Set(each[0].DType, first...)
	out.Shape[axis], out.LoD = length, each[0].LoD
	if axis > 0 || len(out.LoD) == 0 {
		return nil
	}
	return appendSequences(out, each[1:])
}

// appendSequences extends out's LoD with those of the tensors that follow its first part.
func appendSequences(out *op.Tensor, rest []*op.Tensor) error {
	lod := out.LoD.Clone()
	for _, t := range rest {
		if len(t.LoD) != len(lod) {
			return op.ShapeErrorf("tensors with %d and %d LoD levels cannot be joined on axis 0", len(lod), len(t.LoD))
		}
		for level, offsets := range t.LoD {
			base := lod[level][len(lod[level])-1]
			for _, offset := range offsets[1:] {
				lod[level] = append(lod[level], base+offset)
			}
		}
	}
	out.LoD = lod
	return nil
}

func (p *concat) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := p.axis.get(in, out[0].Rank())
	if err == nil {
		join(c, out[0], in[:len(p.inputs)], axis)
	}
	return err
}

func (p *concat) IsView(in, out []*op.Tensor) bool { return in[0].Len() == out[0].Len() }

func (p *concat) SplitInputs(in, out []*op.Tensor) []int {
	if axis, err := p.axis.get(in, out[0].Rank()); err != nil || axis == 0 {
		return nil
	}
	return p.inputs
}

func (p *concat) ChannelsLast() (op.Layout, bool) {
	moved := *p
	moved.axis.channelsLast = true
	return op.Layout{Operator: &moved, Maps: p.inputs}, true
}

func (p *concat) Meaning() op.Meaning {
	if axis, fixed := p.axis.given.Fixed(); fixed && p.axis.channelsLast && (axis.Index() == 1 || axis.Index() == -3) {
		return op.ChannelJoin{}
	}
	return nil
}

// Stream joins the channels of channels-last maps.
func (p *concat) Stream(in, out []*op.Tensor) *op.Stream {
	y := out[0]
	axis, err := p.axis.get(in, y.Rank())
	if err != nil || y.DType != tensor.Float32 || y.Rank() != 4 || y.Shape[0] != 1 || axis != 3 || y.Len() == 0 {
		return nil
	}
	total, channels := y.Shape[3], make([]int, len(p.inputs))
	for i := range channels {
		channels[i] = in[i].Shape[3]
	}
	width := y.Shape[2]
	return &op.Stream{
		Reads: slices.Repeat([]func(lo, hi int) (int, int){op.SameRows}, len(channels)),
		Cost:  width * total * compute.CostStream,
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			column := 0
			for i, n := range channels {
				b := strided.Block{Dst: memory.Bytes(out.Data), Src: memory.Bytes(in[i].Data), Size: tensor.Float32.Size(), DstAt: column}
				b.Add((out.Hi-out.Lo)*width, total, n)
				b.Add(n, 1, 1)
				b.Copy(c)
				column += n
			}
		},
	}
}

type stack struct {
	axis   int
	inputs []int
}

var (
	_ op.SampleSplitter = (*stack)(nil)
	_ op.Viewer         = (*stack)(nil)
)

func attachStack(a *op.Attacher) op.Operator {
	inputs := indices(a.Inputs("X"))
	a.Output("Y")
	return &stack{a.Int("axis", 0), inputs}
}

func (s *stack) Infer(in, out []*op.Tensor) error { return inferStack(out[0], in, s.axis) }

func inferStack(out *op.Tensor, each []*op.Tensor, given int) error {
	if err := op.SameType(each...); err != nil {
		return err
	}
	model := each[0]
	for i, t := range each {
		if !atLeastVector(t).Equal(atLeastVector(model)) {
			return op.ShapeErrorf("tensor %d differs in shape from the first", i)
		}
		if t.Rank() > model.Rank() {
			model = t
		}
	}
	axis, err := op.Axis(given, model.Rank()+1)
	if err != nil {
		return err
	}
	out.Set(model.DType, model.Shape...)
	out.Shape = slices.Insert(out.Shape, axis, len(each))
	if axis > 0 {
		out.LoD = model.LoD
	}
	return nil
}

func (s *stack) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(s.axis, out[0].Rank())
	if err == nil {
		join(c, out[0], in, axis)
	}
	return err
}

func (s *stack) IsView(in, _ []*op.Tensor) bool { return len(in) == 1 }

func (s *stack) SplitInputs(in, out []*op.Tensor) []int {
	isScalar := func(t *op.Tensor) bool { return t.Rank() == 0 }
	if axis, _ := op.Axis(s.axis, out[0].Rank()); axis == 0 || slices.ContainsFunc(in, isScalar) {
		return nil
	}
	return s.inputs
}
