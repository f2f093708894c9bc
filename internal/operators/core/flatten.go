package core

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

const notInPaddle = "NumPy's reshape"

func init() {
	const keepsLoD = "The LoD always passes through, as in Paddle-Lite; Paddle drops it if dimension 0 changes."
	op.Register(
		op.Definition{
			Name: "flatten", Limits: keepsLoD, Reference: notInPaddle, Gradient: flattenGradient,
			Attach: func(a *op.Attacher) op.Operator {
				a.Input("X")
				a.Output("Out")
				return &Flatten{Axis: a.Int("axis", 1)}
			},
		},
		op.Definition{
			Name: "flatten2", Limits: keepsLoD, Gradient: flattenGradient,
			Attach: func(a *op.Attacher) op.Operator {
				attachWithXShape(a)
				return &Flatten{Axis: a.Int("axis", 1)}
			},
		},
		op.Definition{
			Name: "flatten_contiguous_range", Gradient: flattenGradient,
			Attach: func(a *op.Attacher) op.Operator {
				attachWithXShape(a)
				return &FlattenRange{Start: a.Int("start_axis", 1), Stop: a.Int("stop_axis", 1)}
			},
		},
		op.Definition{Name: "flatten_grad", Reference: notInPaddle, Attach: attachFlattenGrad},
		op.Definition{Name: "flatten2_grad", Attach: attachFlattenGrad},
		op.Definition{Name: "flatten_contiguous_range_grad", Attach: attachFlattenGrad},
	)
}

func attachWithXShape(a *op.Attacher) {
	a.Input("X")
	a.Output("Out")
	a.OptionalOutput("XShape")
}

// view is the part of an operator that changes only its first input's shape.
type view struct{}

func (view) IsView(in, out []*op.Tensor) bool { return true }

func (view) Run(_ *compute.Context, in, out []*op.Tensor) error {
	copy(out[0].Data, in[0].Data)
	return nil
}

// inferXShape records x's shape and LoD in the second output, if there is one. A leading 0 leaves
// it without elements.
func inferXShape(x *op.Tensor, out []*op.Tensor) {
	if len(out) > 1 && out[1] != nil {
		out[1].Set(x.DType, 0)
		out[1].Shape, out[1].LoD = append(out[1].Shape, x.Shape...), x.LoD
	}
}

// Flatten gives a matrix whose rows span the dimensions before Axis.
type Flatten struct {
	view
	Axis int
}

var _ op.Viewer = (*Flatten)(nil)

func (f *Flatten) Infer(in, out []*op.Tensor) error {
	x := in[0]
	switch {
	case f.Axis < 0 || f.Axis > x.Rank():
		return op.ShapeErrorf("axis %d is out of range: want 0 to %d", f.Axis, x.Rank())
	case x.Rank() == 0:
		out[0].Set(x.DType, 1)
	default:
		out[0].Set(x.DType, x.Shape[:f.Axis].Len(), x.Shape[f.Axis:].Len())
	}
	out[0].LoD = x.LoD
	inferXShape(x, out)
	return nil
}

// FlattenRange merges the dimensions from Start to Stop, inclusive.
type FlattenRange struct {
	view
	Start, Stop int
}

var _ op.Viewer = (*FlattenRange)(nil)

func (f *FlattenRange) Infer(in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	start, err := op.Axis(f.Start, x.Rank())
	if err != nil {
		return err
	}
	stop, err := op.Axis(f.Stop, x.Rank())
	switch {
	case err != nil:
		return err
	case stop < start:
		return op.ShapeErrorf("stop_axis %d comes before start_axis %d", f.Stop, f.Start)
	case x.Rank() == 0:
		y.Set(x.DType, 1)
	default:
		y.Set(x.DType, x.Shape[:start]...)
		y.Shape = append(append(y.Shape, x.Shape[start:stop+1].Len()), x.Shape[stop+1:]...)
		if y.Shape[0] == x.Shape[0] {
			y.LoD = x.LoD
		}
	}
	inferXShape(x, out)
	return nil
}

// flattenGradient reads XShape where the forward node wrote one, so that X need not be kept.
func flattenGradient(forward *graph.Node, outputGrad, inputGrad *graph.Value) *graph.Node {
	kept := graph.Slots{"X": forward.Inputs["X"]}
	if xShape := forward.Outputs["XShape"]; len(xShape) > 0 {
		kept = graph.Slots{"XShape": xShape}
	}
	return gradientNode(forward, kept, outputGrad, inputGrad)
}

// flattenGrad gives the output's gradient the shape and LoD of the forward input.
type flattenGrad struct {
	view
	// skip counts the dimensions of the second input that come before those of the forward input.
	skip int
}

var (
	_ op.ShapeReader = (*flattenGrad)(nil)
	_ op.Viewer      = (*flattenGrad)(nil)
)

func attachFlattenGrad(a *op.Attacher) op.Operator {
	a.Input(outputGradSlot)
	a.Output(inputGradSlot)
	if a.HasInput("XShape") {
		a.Input("XShape")
		return &flattenGrad{skip: 1}
	}
	a.Input("X")
	return &flattenGrad{}
}

func (f *flattenGrad) Infer(in, out []*op.Tensor) error {
	grad, like := in[0], in[1]
	if like.Rank() < f.skip {
		return op.ShapeErrorf("XShape has rank 0")
	}
	shape := like.Shape[f.skip:]
	if shape.Len() != grad.Len() {
		return op.ShapeErrorf("the gradient has %d elements, but the input had shape %v", grad.Len(), shape)
	}
	out[0].Set(grad.DType, shape...)
	out[0].LoD = like.LoD
	return nil
}

func (f *flattenGrad) ReadsOnlyShape(input int) bool { return input == 1 }
