package ops

import (
	"context"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/internal/operators/linear"
	"github.com/tholepin/thole/tensor"
)

// typedCall holds all that one call of a typed function would otherwise allocate. A function takes
// one with begin, sets up its operator in it, and ends with result or into, which give it back.
type typedCall struct {
	node            op.Node
	inputs, outputs [2]op.Tensor
	in, out         [2]*op.Tensor
	dims            [op.MaxRank]int
	badOption       error

	arg       core.Arg
	softmax   core.Softmax
	fill      core.FillBatchSizeLike
	fillShape [op.MaxRank]int
	matMul    linear.MatMul
}

var typedCalls memory.Spares[typedCall]

// unnamed stands for a typed call's inputs, which belong to no graph.
var unnamed [2]*graph.Value

func begin(definition *op.Definition) *typedCall {
	c := typedCalls.Take()
	if c == nil {
		c = new(typedCall)
	}
	c.node.Name, c.node.Types, c.node.In = definition.Name, definition.Types, unnamed[:]
	c.in = [2]*op.Tensor{&c.inputs[0], &c.inputs[1]}
	c.out = [2]*op.Tensor{&c.outputs[0], &c.outputs[1]}
	c.outputs[0].Shape = c.dims[:0]
	return c
}

// setUp gives the call its operator, and what is wrong with that operator's settings, if anything.
func (c *typedCall) setUp(operator op.Operator, badOption error) *typedCall {
	c.node.Operator, c.badOption = operator, badOption
	return c
}

// end forgets the caller's tensors.
func (c *typedCall) end() {
	clear(c.inputs[:])
	clear(c.outputs[:])
	typedCalls.Put(c)
}

// infer checks the inputs and sets the headers of the given number of outputs.
func (c *typedCall) infer(inputs []*tensor.Tensor, outputs int) (in, out []*op.Tensor, err error) {
	if c.badOption != nil {
		return nil, nil, c.node.Fault(nil, attributeErrorf("%v", c.badOption))
	}
	for i, t := range inputs {
		if isNil(t) {
			return nil, nil, c.node.Fault(nil, nilError("an input"))
		}
		c.inputs[i] = op.Of(t)
	}
	in, out = c.in[:len(inputs)], c.out[:outputs]
	return in, out, c.node.Infer(in, out)
}

// result runs the operator into new memory.
func (c *typedCall) result(inputs ...*tensor.Tensor) (*tensor.Tensor, error) {
	defer c.end()
	in, out, err := c.infer(inputs, 1)
	if err != nil {
		return nil, err
	}
	if err := out[0].CheckSize(limit.DefaultMemory()); err != nil {
		return nil, c.node.Fault(in, err)
	}
	out[0].Data = memory.New(out[0].Len() * out[0].DType.Size())
	if err := c.run(in, out); err != nil {
		return nil, err
	}
	return out[0].Export()
}

// into runs the operator into dst.
func (c *typedCall) into(dst *tensor.Tensor, inputs ...*tensor.Tensor) error {
	defer c.end()
	in, out, err := c.infer(inputs, 1)
	if err != nil {
		return err
	}
	if err := c.checkDestination(dst, in, out[0]); err != nil {
		return c.node.Fault(in, err)
	}
	out[0].Data = dst.Bytes()
	return c.run(in, out)
}

func (c *typedCall) checkDestination(dst *tensor.Tensor, in []*op.Tensor, want *op.Tensor) error {
	switch {
	case isNil(dst):
		return nilError("the destination")
	case dst.DType() != want.DType:
		return op.TypeErrorf("the destination is %s, want %s", dst.String(), want.String())
	case !dst.Shape().Equal(want.Shape):
		return op.ShapeErrorf("the destination is %s, want %s", dst.String(), want.String())
	}
	for i, t := range in {
		if memory.Overlap(dst.Bytes(), t.Data) && !c.mayShare(dst.Bytes(), i) {
			return ErrOverlap
		}
	}
	return nil
}

// mayShare reports whether the output may lie in dst, which overlaps that input.
func (c *typedCall) mayShare(dst []byte, input int) bool {
	if reader, ok := c.node.Operator.(op.ShapeReader); ok && reader.ReadsOnlyShape(input) {
		return true
	}
	overwriter, ok := c.node.Operator.(op.Overwriter)
	return ok && overwriter.MayOverwrite(input) && &dst[0] == &c.inputs[input].Data[0]
}

func (c *typedCall) run(in, out []*op.Tensor) error {
	if op.AllEmpty(out) {
		return nil
	}
	worker, err := borrow(context.Background())
	if err != nil {
		return err
	}
	defer worker.Return()
	return c.node.Run(worker, in, out)
}

// borrow returns a context with the default backend and every thread. The caller must Return it.
func borrow(ctx context.Context) (*compute.Context, error) {
	kernels, err := kernel.Choose("")
	if err != nil {
		return nil, err
	}
	return compute.Borrow(ctx, kernels, 0)
}
