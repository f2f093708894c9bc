package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(
		op.Definition{Name: "tile", Attach: tiler("repeat_times", "RepeatTimes", "repeat_times_tensor")},
		op.Definition{Name: "expand", Attach: tiler("expand_times", "ExpandTimes", "expand_times_tensor")},
		op.Definition{Name: "expand_as", Attach: attachTileAs, Reference: "tile, in Paddle."},
		op.Definition{Name: "expand_v2", Attach: attachExpand},
		op.Definition{Name: "expand_as_v2", Attach: attachExpandAs},
		op.Definition{Name: "broadcast_tensors", Attach: crosser(broadcastTensors{})},
		op.Definition{Name: "meshgrid", Attach: crosser(meshgrid{})},
	)
}

// fromEnd returns the entry of a list that is aligned, by its end, with rank axes; 1 if it has none.
func fromEnd(list []int, axis, rank int) int {
	if i := axis - rank + len(list); i >= 0 {
		return list[i]
	}
	return 1
}

// repeat fills out with copies of x, read as having the given shape, whose sizes divide those of out.
func repeat(c *compute.Context, out, x *op.Tensor, shape []int) {
	if out.Len() == 0 {
		return
	}
	b := strided.NewBlock(out, x)
	dst, src := out.Len(), x.Len()
	for axis, size := range out.Shape {
		n := fromEnd(shape, axis, out.Rank())
		dst, src = dst/size, src/n
		b.Add(size/n, n*dst, 0)
		b.Add(n, dst, src)
	}
	b.Copy(c)
}

// repeater is the part of an operator that fills its output with copies of its first input.
type repeater struct{}

func (repeater) Run(c *compute.Context, in, out []*op.Tensor) error {
	repeat(c, out[0], in[0], in[0].Shape)
	return nil
}

func (repeater) IsView(in, out []*op.Tensor) bool { return in[0].Len() == out[0].Len() }

func (repeater) SplitInputs(in, out []*op.Tensor) []int {
	return firstInputIf(in[0].Rank() == out[0].Rank() && sameRows(in[0], out[0]))
}

type tile struct {
	repeater
	times op.IntsParam
}

var (
	_ op.SampleSplitter = (*tile)(nil)
	_ op.Viewer         = (*tile)(nil)
)

func tiler(attribute string, slots ...string) func(*op.Attacher) op.Operator {
	return func(a *op.Attacher) op.Operator {
		a.Input("X")
		a.Output("Out")
		return &tile{times: a.IntsParam(attribute, slots...)}
	}
}

func (t *tile) Infer(in, out []*op.Tensor) error {
	var buffer, shape perAxis
	x := in[0]
	times, err := t.times.Get(in, buffer[:0])
	if err == nil {
		err = checkRank(len(times))
	}
	rank := max(x.Rank(), len(times))
	for axis := 0; axis < rank && err == nil; axis++ {
		shape[axis], err = product(fromEnd(x.Shape, axis, rank), fromEnd(times, axis, rank))
	}
	if err == nil {
		derive(out[0], x, shape[:rank])
	}
	return err
}

// tileAs tiles its first input to the shape of its second.
type tileAs struct{ repeater }

var (
	_ op.SampleSplitter = tileAs{}
	_ op.ShapeReader    = tileAs{}
	_ op.Viewer         = tileAs{}
)

func attachTileAs(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("target_tensor")
	a.Output("Out")
	return tileAs{}
}

func (tileAs) Infer(in, out []*op.Tensor) error {
	x, target := in[0], in[1].Shape
	fits := x.Rank() == len(target)
	for axis := 0; fits && axis < len(target); axis++ {
		fits = target[axis] == 0 || x.Shape[axis] > 0 && target[axis]%x.Shape[axis] == 0
	}
	if !fits {
		return op.ShapeErrorf("each size of the target must be a multiple of the input's")
	}
	derive(out[0], x, target)
	return nil
}

func (tileAs) ReadsOnlyShape(input int) bool { return input == 1 }

// expand broadcasts to a shape in which -1 keeps the input's size.
type expand struct {
	repeater
	shape op.IntsParam
	// twoWay lets the shape broadcast to the input as well.
	twoWay bool
}

var (
	_ op.SampleSplitter = (*expand)(nil)
	_ op.Viewer         = (*expand)(nil)
)

func attachExpand(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &expand{shape: a.IntsParam("shape", "Shape", "expand_shapes_tensor"), twoWay: a.Bool("two_way", false)}
}

func (e *expand) Infer(in, out []*op.Tensor) error {
	var buffer perAxis
	target, err := e.shape.Get(in, buffer[:0])
	if err != nil {
		return err
	}
	if !e.twoWay {
		return inferBroadcast(out[0], in[0], target)
	}
	var both perAxis
	rank := max(len(target), in[0].Rank())
	if err := checkRank(rank); err != nil {
		return err
	}
	for axis := range rank {
		if both[axis] = fromEnd(target, axis, rank); both[axis] == 1 {
			both[axis] = fromEnd(in[0].Shape, axis, rank)
		}
	}
	return inferBroadcast(out[0], in[0], both[:rank])
}

func inferBroadcast(out, x *op.Tensor, target []int) error {
	var buffer perAxis
	shape, added := append(buffer[:0], target...), len(target)-x.Rank()
	fits := added >= 0
	for axis := 0; fits && axis < len(shape); axis++ {
		size := fromEnd(x.Shape, axis, len(shape))
		if shape[axis] == -1 && axis >= added {
			shape[axis] = size
		}
		fits = shape[axis] == size || size == 1 && shape[axis] >= 0
	}
	if !fits {
		return op.ShapeErrorf("%s cannot be broadcast to %s", text(x.Shape), text(target))
	}
	derive(out, x, shape)
	return nil
}

// expandAs broadcasts to the shape of its second input or, in graphs that have none, to a fixed one.
type expandAs struct {
	repeater
	shape []int
}

var (
	_ op.SampleSplitter = (*expandAs)(nil)
	_ op.ShapeReader    = (*expandAs)(nil)
	_ op.Viewer         = (*expandAs)(nil)
)

func attachExpandAs(a *op.Attacher) op.Operator {
	a.Input("X")
	if a.HasInput("target_tensor") { // its name in Paddle 2.0's previews
		a.Input("target_tensor")
	} else {
		a.OptionalInput("Y")
	}
	a.Output("Out")
	return &expandAs{shape: a.Ints("target_shape")}
}

func (e *expandAs) Infer(in, out []*op.Tensor) error {
	if in[1] != nil {
		return inferBroadcast(out[0], in[0], in[1].Shape)
	}
	return inferBroadcast(out[0], in[0], e.shape)
}

func (*expandAs) ReadsOnlyShape(input int) bool { return input == 1 }

// crosser attaches an operator that has an output for each of its inputs.
func crosser(operator op.Operator) func(*op.Attacher) op.Operator {
	return func(a *op.Attacher) op.Operator {
		if inputs, outputs := a.Inputs("X").Len(), a.Outputs("Out").Len(); inputs != outputs {
			a.Failf("there are %d inputs and %d outputs", inputs, outputs)
		}
		return operator
	}
}

type broadcastTensors struct{}

func (broadcastTensors) Infer(in, out []*op.Tensor) error {
	rank := 0
	for _, x := range in {
		rank = max(rank, x.Rank())
	}
	var shape perAxis
	for axis := range rank {
		shape[axis] = 1
		for i := 0; i < len(in) && shape[axis] == 1; i++ {
			shape[axis] = fromEnd(in[i].Shape, axis, rank)
		}
	}
	for i, x := range in {
		if err := inferBroadcast(out[i], x, shape[:rank]); err != nil {
			return err
		}
	}
	return nil
}

func (broadcastTensors) Run(c *compute.Context, in, out []*op.Tensor) error {
	for i, x := range in {
		repeat(c, out[i], x, x.Shape)
	}
	return nil
}

type meshgrid struct{}

func (meshgrid) Infer(in, out []*op.Tensor) error {
	if err := checkRank(len(in)); err != nil {
		return err
	}
	var shape perAxis
	for i, x := range in {
		if x.Rank() > 1 {
			return op.ShapeErrorf("input %d must have rank 0 or 1", i)
		}
		shape[i] = x.Len()
	}
	for i, x := range in {
		out[i].Set(x.DType, shape[:len(in)]...)
	}
	return nil
}

func (meshgrid) Run(c *compute.Context, in, out []*op.Tensor) error {
	var shape perAxis
	for axis := range shape {
		shape[axis] = 1
	}
	for i, x := range in {
		shape[0] = x.Len()
		repeat(c, out[i], x, shape[:len(in)-i])
	}
	return nil
}
