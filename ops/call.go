package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// Slots maps the names of an operator's inputs or outputs, such as "X" and "Out", to their tensors.
// Most slots hold one: Slots{"X": {x}, "Y": {y}}.
type Slots map[string][]*tensor.Tensor

// Names returns the sorted names of all operators. They are those of Paddle's legacy graphs, such as
// "elementwise_add" and "matmul_v2", or the PIR name of an operator that has no legacy one.
func Names() []string {
	var names []string
	for _, definition := range op.Definitions() {
		names = append(names, definition.Name)
	}
	return names
}

// Call runs the named operator and returns all of its outputs. They share no memory with the
// inputs, which are never written. If ctx ends first, its error is returned.
//
// Slots and attributes bear Paddle's legacy names, and attributes that are left out take Paddle's
// defaults. A name that the operator does not know is an error that lists those it does. An output
// that is a list, such as that of "split", needs [WithOutput] to give its length.
func Call(ctx context.Context, name string, inputs Slots, attrs Attrs, options ...Option) (Slots, error) {
	call, err := bind(name, inputs, attrs, options, headerOf)
	if err != nil {
		return nil, err
	}
	if err := call.evaluate(ctx, call.node); err != nil {
		return nil, err
	}
	return call.export(call.node.Outputs)
}

// Spec is all that describes a tensor but its elements.
type Spec struct {
	DType tensor.DType
	Shape tensor.Shape
	LoD   tensor.LoD
}

// Specs is [Slots] without the elements.
type Specs map[string][]Spec

// Infer makes the checks of [Call] that need no elements, and describes the outputs that it would
// return. Every dimension must be given. It fails with [ErrNeedsData] if an output's shape depends
// on an input's values, as that of "where_index" does.
func Infer(name string, inputs Specs, attrs Attrs, options ...Option) (Specs, error) {
	call, err := bind(name, inputs, attrs, options, func(_ string, spec Spec) (*op.Tensor, error) {
		_, err := spec.Shape.ByteLen(spec.DType)
		return &op.Tensor{DType: spec.DType, Shape: spec.Shape, LoD: spec.LoD}, err
	})
	if err != nil {
		return nil, err
	}
	node, in, out, err := call.attach(call.node)
	if err != nil {
		return nil, err
	}
	err = node.Infer(in, out)
	if errors.Is(err, op.ErrNeedsData) || errors.Is(err, op.ErrValueDependent) {
		err = node.Fault(in, ErrNeedsData)
	}
	if err != nil {
		return nil, err
	}
	outputs := Specs{}
	for slot, values := range call.node.Outputs {
		for _, value := range values {
			t := call.tensors[value]
			outputs[slot] = append(outputs[slot], Spec{t.DType, t.Shape, t.LoD.Clone()})
		}
	}
	return outputs, nil
}

// Gradient runs the named operator as [Call] does, and then its gradient. outputGrads has the
// gradient of some quantity with respect to the output "Out", in that output's type and shape. The
// result has, in new memory, the gradient with respect to the input "X".
//
// The operators that have one are softmax, conj, flatten, flatten2 and flatten_contiguous_range.
// The others fail with [ErrNoGradient].
func Gradient(ctx context.Context, name string, inputs Slots, attrs Attrs, outputGrads Slots, options ...Option) (Slots, error) {
	if definition := op.Lookup(name); definition != nil && definition.Gradient == nil {
		return nil, &OperatorError{Operator: name, Err: ErrNoGradient}
	}
	call, err := bind(name, inputs, attrs, options, headerOf)
	if err != nil {
		return nil, err
	}
	if err := call.evaluate(ctx, call.node); err != nil {
		return nil, err
	}
	outputGrad, err := call.addOutputGrad(outputGrads)
	if err != nil {
		return nil, &OperatorError{Operator: name, Err: err}
	}
	inputGrad := new(graph.Value)
	if err := call.evaluate(ctx, op.Lookup(name).Gradient(call.node, outputGrad, inputGrad)); err != nil {
		return nil, err
	}
	return call.export(graph.Slots{"X": {inputGrad}})
}

func (c *namedCall) addOutputGrad(grads Slots) (*graph.Value, error) {
	if len(grads) != 1 || len(grads["Out"]) != 1 {
		return nil, attributeErrorf("the outputs' gradients must be one tensor in the slot Out")
	}
	grad, err := headerOf("the gradient of Out", grads["Out"][0])
	if err != nil {
		return nil, err
	}
	switch out := c.tensors[c.node.Outputs["Out"][0]]; {
	case grad.DType != out.DType:
		return nil, op.TypeErrorf("the gradient of Out is %v, want %v", grad, out)
	case !grad.Shape.Equal(out.Shape):
		return nil, op.ShapeErrorf("the gradient of Out is %v, want %v", grad, out)
	}
	return c.addInput("Out@GRAD", grad), nil
}

func headerOf(what string, t *tensor.Tensor) (*op.Tensor, error) {
	if isNil(t) {
		return nil, nilError(what)
	}
	header := op.Of(t)
	return &header, nil
}

func (c *namedCall) evaluate(ctx context.Context, source *graph.Node) error {
	node, in, out, err := c.attach(source)
	if err != nil {
		return err
	}
	worker, err := borrow(ctx)
	if err != nil {
		return err
	}
	defer worker.Return()
	return node.Evaluate(worker, in, out)
}

// export hands the values' tensors to the caller, with a copy of any that is a view of an input.
func (c *namedCall) export(slots graph.Slots) (Slots, error) {
	outputs := Slots{}
	for slot, values := range slots {
		for _, value := range values {
			t := c.tensors[value]
			if slices.ContainsFunc(c.inputs, func(input *op.Tensor) bool { return memory.Overlap(input.Data, t.Data) }) {
				t = t.Clone()
			}
			exported, err := t.Export()
			if err != nil {
				return nil, &OperatorError{Operator: c.node.Type, Err: err}
			}
			outputs[slot] = append(outputs[slot], exported)
		}
	}
	return outputs, nil
}
