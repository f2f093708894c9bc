package op

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// Node is an attached operator and the values that it reads and writes. Absent ones are nil.
type Node struct {
	// Name is the operator's name in the file; fused nodes join their parts' names with "+".
	Name     string
	Operator Operator
	In, Out  []*graph.Value
	// Types is Definition.Types.
	Types []tensor.DType
	// Bodies are the blocks of a control-flow node. The outer values that they read are at the end
	// of In and, in the same order, at the end of each body's Args.
	Bodies []*Program
	// Fallback holds the nodes that a fused node stands for. They run in its place on inputs whose
	// shapes or types its Infer refuses, so a fusion needs to handle only the usual ones, and errors
	// name the operator that is at fault. Any other error of the fused node is the run's.
	Fallback []*Node
	// Rank, if not 0, is the rank that a fusion has taken the first input to have. Files declare ranks,
	// but a squeeze of a free axis may leave another.
	Rank int

	mayBeUnset []bool
}

// Attach binds node to its operator. The function isRead tells which outputs anything reads.
func Attach(node *graph.Node, isRead func(*graph.Value) bool) (*Node, error) {
	name := cmp.Or(node.Source, node.Type)
	definition := Lookup(node.Type)
	if definition == nil {
		return nil, &UnsupportedError{Operators: []string{name}}
	}
	a := &Attacher{node: node, definition: definition}
	operator := definition.Attach(a)
	for slot, values := range node.Outputs {
		// A slot is attached whole or not at all.
		i := slices.IndexFunc(values, func(value *graph.Value) bool { return value != nil && isRead(value) })
		if i >= 0 && !slices.Contains(a.out, values[i]) {
			a.Failf("output %s is not implemented", slot)
		}
	}
	attached := &Node{Name: name, Operator: operator, In: a.in, Out: a.out, Types: definition.Types, mayBeUnset: a.mayBeUnset}
	if a.err != nil {
		return nil, attached.Fault(nil, a.err)
	}
	for i, value := range a.out {
		if value != nil && a.optional[i] && !isRead(value) {
			a.out[i] = nil
		}
	}
	return attached, nil
}

// Infer is the operator's Infer with the checks that all operators share. ErrNeedsData,
// ErrValueDependent and ErrUnfused come back bare, and any other error as an *Error.
func (n *Node) Infer(in, out []*Tensor) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = n.Fault(in, compute.Recovered(value))
		}
	}()
	if err = n.checkInputs(in); err == nil {
		err = n.Operator.Infer(in, out)
	}
	switch {
	case errors.Is(err, ErrNeedsData):
		return ErrNeedsData
	case errors.Is(err, ErrValueDependent):
		return ErrValueDependent
	case errors.Is(err, ErrUnfused), n.Fallback != nil && unsuitable(err):
		return ErrUnfused
	}
	for _, t := range out {
		if err == nil && t != nil {
			_, err = t.ByteLen()
		}
	}
	return n.Fault(in, err)
}

// unsuitable reports whether err is about the inputs' shapes or types alone.
func unsuitable(err error) bool {
	return (errors.Is(err, tensor.ErrShape) || errors.Is(err, tensor.ErrDType)) && !errors.Is(err, limit.Err)
}

func (n *Node) checkInputs(in []*Tensor) error {
	_, takesLists := n.Operator.(ListReader)
	for i, t := range in {
		switch {
		case t == nil && n.In[i] != nil && i < len(n.mayBeUnset) && !n.mayBeUnset[i]:
			return fmt.Errorf("input %q has not been set", n.In[i].Name)
		case t != nil && t.List && !takesLists:
			return TypeErrorf("input %q is a tensor array", n.In[i].Name)
		case t != nil && t.Rank() > MaxRank:
			return CheckRank(t.Rank(), MaxRank)
		}
	}
	if n.Rank > 0 && in[0] != nil && in[0].Rank() != n.Rank {
		return ShapeErrorf("the model declares rank %d", n.Rank)
	}
	if len(in) > 0 && in[0] != nil && n.Types != nil && !slices.Contains(n.Types, in[0].DType) {
		return TypeErrorf("%v is not one of %v", in[0].DType, n.Types)
	}
	return nil
}

// Run is the operator's Run. It releases the scratch memory taken, and turns a panic into an error.
func (n *Node) Run(c *compute.Context, in, out []*Tensor) (err error) {
	mark := c.Mark()
	defer func() {
		c.Release(mark)
		if value := recover(); value != nil {
			err = compute.Recovered(value)
		}
		// Once pieces of work have been skipped, any other error may be only a consequence.
		if stopped := c.Err(); stopped != nil {
			err = stopped
		} else if err != nil {
			err = n.Fault(in, err)
		}
	}()
	return n.Operator.Run(c, in, out)
}

// Evaluate infers and runs the node on inputs that all have their elements. The outputs get new
// memory, unless they are views of the first input.
func (n *Node) Evaluate(c *compute.Context, in, out []*Tensor) error {
	err := n.Infer(in, out)
	if errors.Is(err, ErrValueDependent) {
		return n.Run(c, in, out)
	}
	if err != nil {
		return err
	}
	return n.Materialize(c, in, out)
}

// Materialize is the part of Evaluate that follows a successful Infer.
func (n *Node) Materialize(c *compute.Context, in, out []*Tensor) error {
	if n.IsView(in, out) {
		out[0].Data = in[0].Data
		return nil
	}
	for _, t := range out {
		if t == nil {
			continue
		}
		if err := t.allocate(c); err != nil {
			return n.Fault(in, err)
		}
	}
	if AllEmpty(out) {
		return nil
	}
	return n.Run(c, in, out)
}

// IsView reports whether the node only renames the memory of its first input.
func (n *Node) IsView(in, out []*Tensor) bool {
	viewer, ok := n.Operator.(Viewer)
	return ok && viewer.IsView(in, out) && AllEmpty(out[1:])
}

// AllEmpty reports whether none of the tensors has an element.
func AllEmpty(tensors []*Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *Tensor) bool { return t != nil && t.Len() > 0 })
}

// Fault returns err as an *Error that names the node and its inputs' shapes, in Paddle's layout.
// A nil error, and one that already names an operator, come back as they are.
func (n *Node) Fault(in []*Tensor, err error) error {
	if err == nil {
		return nil
	}
	if _, named := errors.AsType[*Error](err); named {
		return err
	}
	fault := &Error{Operator: n.Name, Err: err}
	if len(n.Out) > 0 && n.Out[0] != nil {
		fault.Output = n.Out[0].Name
	}
	for i, t := range in {
		if t == nil {
			continue
		}
		shown := *t
		shown.Shape = n.In[i].PaddleShape(t.Shape)
		fault.Inputs = append(fault.Inputs, shown.String())
	}
	return fault
}

// Cost returns what the operator says of a run on these tensors, or zero if it is not Costly.
func (n *Node) Cost(in, out []*Tensor) Cost {
	if costly, ok := n.Operator.(Costly); ok {
		return costly.Cost(in, out)
	}
	return Cost{}
}
