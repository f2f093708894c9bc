package shape

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(
		op.Definition{Name: "pad", Attach: attachPad},
		op.Definition{Name: "pad2d", Attach: attachPad2D, Reference: "pad3d, in Paddle."},
		op.Definition{Name: "pad3d", Attach: attachPad3D},
	)
}

// pad has a pair of paddings, before and after, for some axes. A negative one crops.
type pad struct {
	paddings op.IntsParam
	value    op.NumberParam
	mode     borderMode
	// axes has the axis of each pair, in an input of the given rank. It is nil if all axes are padded.
	axes         []int
	rank         int
	channelsLast bool
	// beforesFirst is ONNX's form: all the paddings before and then all those after, for the listed
	// axes or else for all. It crops before it pads.
	beforesFirst bool
	listed       op.IntsParam
}

var (
	_ op.LayoutChanger  = (*pad)(nil)
	_ op.SampleSplitter = (*pad)(nil)
	_ op.Viewer         = (*pad)(nil)
)

var borderModes = map[string]borderMode{
	"constant": constantBorder, "reflect": reflectBorder, "circular": circularBorder,
	"replicate": replicateBorder, "edge": replicateBorder, "wrap": circularBorder,
}

func newPad(a *op.Attacher, valueAttribute string) *pad {
	a.Input("X")
	a.Output("Out")
	return &pad{paddings: a.IntsParam("paddings", "Paddings"), value: a.NumberParam(valueAttribute, op.Number{})}
}

func attachPad(a *op.Attacher) op.Operator {
	p := newPad(a, "pad_value")
	if p.beforesFirst = a.Bool("befores_first", false); p.beforesFirst {
		p.mode, p.listed = borderModes[a.Choice("mode", "constant", "reflect", "edge", "wrap")], a.IntsParam("axes")
	}
	return p
}

func attachPad2D(a *op.Attacher) op.Operator {
	p := newPad(a, "pad_value")
	p.mode, p.rank, p.axes = borderModes[a.Choice("mode", "constant", "reflect", "edge")], 4, []int{2, 3}
	if a.Choice("data_format", "NCHW", "NHWC") == "NHWC" {
		p.axes = []int{1, 2}
	}
	return p
}

func attachPad3D(a *op.Attacher) op.Operator {
	p := newPad(a, "value")
	p.mode, p.rank, p.axes = borderModes[a.Choice("mode", "constant", "reflect", "replicate", "circular")], 5, []int{4, 3, 2}
	if a.Choice("data_format", "NCDHW", "NDHWC") == "NDHWC" {
		p.axes = []int{3, 2, 1}
	}
	return p
}

// amounts returns the padding before and after each axis of the first input.
func (p *pad) amounts(in []*op.Tensor) (before, after perAxis, err error) {
	var buffer [2 * op.MaxRank]int
	paddings, err := p.paddings.Get(in, buffer[:0])
	var room perAxis
	axes := p.axes
	if p.beforesFirst && err == nil {
		axes, err = p.listed.Get(in, room[:0])
	}
	rank, pairs := in[0].Rank(), len(axes)
	switch {
	case err != nil:
		return before, after, err
	case len(axes) == 0:
		pairs = rank
	case !p.beforesFirst && rank != p.rank:
		return before, after, op.ShapeErrorf("the input must have rank %d", p.rank)
	}
	if len(paddings) != 2*pairs {
		return before, after, op.ShapeErrorf("want %d paddings, got %s", 2*pairs, text(paddings))
	}
	for pair := 0; pair < pairs && err == nil; pair++ {
		axis := pair
		if len(axes) > 0 {
			axis = axes[pair]
		}
		axis, err = storedAxis(axis, rank, p.channelsLast)
		before[axis], after[axis] = paddings[2*pair], paddings[2*pair+1]
		if p.beforesFirst {
			before[axis], after[axis] = paddings[pair], paddings[pairs+pair]
		}
	}
	return before, after, err
}

func (p *pad) Infer(in, out []*op.Tensor) error {
	const limit = math.MaxInt / 4 // so that no sum of positions overflows
	x := in[0]
	before, after, err := p.amounts(in)
	if err != nil {
		return err
	}
	var shape perAxis
	for axis, size := range x.Shape {
		least, most := min(before[axis], after[axis]), max(before[axis], after[axis])
		shape[axis] = before[axis] + size + after[axis]
		switch {
		case least < -limit || most > limit || shape[axis] < 0:
			return op.ShapeErrorf("an axis of %d cannot be padded by %d and %d", size, before[axis], after[axis])
		case most > 0 && p.mode == reflectBorder && most >= size:
			return op.ShapeErrorf("a reflected padding of %d needs a longer axis than %d", most, size)
		case p.beforesFirst && most > 0 && least < 0 && !p.cropCommutes(size+least, most):
			return op.ShapeErrorf("an axis of %d cannot be both cropped by %d and padded by %d in this mode", size, -least, most)
		case most > 0 && p.mode != constantBorder && size == 0:
			return op.ShapeErrorf("an empty axis can only be padded with a constant")
		}
	}
	derive(out[0], x, shape[:x.Rank()])
	return nil
}

// cropCommutes reports whether padding one end of an axis reads only what a crop at the other keeps.
func (p *pad) cropCommutes(kept, padding int) bool {
	return p.mode == constantBorder || p.mode == replicateBorder && kept > 0 || p.mode == reflectBorder && kept > padding
}

func (p *pad) Run(c *compute.Context, in, out []*op.Tensor) error {
	before, _, err := p.amounts(in)
	if err != nil {
		return err
	}
	value, err := p.value.Get(in)
	if err != nil {
		return err
	}
	frame := border{mode: p.mode, before: before, value: scratchElements(c, in[0].DType, value)}
	frame.copy(c, strided.NewBlock(out[0], in[0]), out[0].Shape, in[0].Shape, 0)
	return nil
}

func (p *pad) IsView(in, _ []*op.Tensor) bool {
	before, after, err := p.amounts(in)
	return err == nil && before == perAxis{} && after == perAxis{}
}

func (p *pad) SplitInputs(in, _ []*op.Tensor) []int {
	before, after, err := p.amounts(in)
	return firstInputIf(err == nil && in[0].Rank() > 0 && before[0] == 0 && after[0] == 0)
}

func (p *pad) ChannelsLast() (op.Layout, bool) {
	if p.rank > len(nhwcAxis) {
		return op.Layout{}, false
	}
	moved := *p
	moved.channelsLast = true
	return mapLayout(&moved)
}
