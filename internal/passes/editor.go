package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// editor is a program and an index of who writes and reads each value, as of the start of a pass.
type editor struct {
	*op.Program
	c      *compute.Context
	nested bool // in a control-flow node
	writer map[*graph.Value]*op.Node
	// readers has an entry for each use of a value, which is nil for a use as a result.
	readers map[*graph.Value][]*op.Node
	// firstReaders is the memory of the lists in readers that have one entry, as most do.
	firstReaders []*op.Node
	// needed is prune's, and kept for its memory.
	needed map[*graph.Value]bool
}

func newEditor(c *compute.Context, program *op.Program, nested bool) *editor {
	n := len(program.Nodes)
	return &editor{
		Program: program, c: c, nested: nested,
		writer: make(map[*graph.Value]*op.Node, n), readers: make(map[*graph.Value][]*op.Node, n),
		firstReaders: make([]*op.Node, 0, n), needed: make(map[*graph.Value]bool, n),
	}
}

// index brings writer and readers up to date.
func (e *editor) index() {
	clear(e.writer)
	clear(e.readers)
	e.firstReaders = e.firstReaders[:0]
	for _, node := range e.Nodes {
		for _, value := range node.In {
			if value != nil && value.Const == nil {
				e.addReader(value, node)
			}
		}
		for _, value := range node.Out {
			if value != nil {
				e.writer[value] = node
			}
		}
	}
	for _, value := range e.Results {
		e.addReader(value, nil)
	}
}

func (e *editor) addReader(value *graph.Value, node *op.Node) {
	if readers := e.readers[value]; readers != nil {
		e.readers[value] = append(readers, node)
		return
	}
	e.firstReaders = append(e.firstReaders, node)
	e.readers[value] = slices.Clip(e.firstReaders[len(e.firstReaders)-1:])
}

// onlyReader returns the node that makes the only use of value, if it has just one output.
func (e *editor) onlyReader(value *graph.Value) *op.Node {
	if readers := e.readers[value]; len(readers) == 1 && readers[0] != nil && hasOneOutput(readers[0]) {
		return readers[0]
	}
	return nil
}

func hasOneOutput(node *op.Node) bool {
	return len(node.Out) > 0 && node.Out[0] != nil &&
		!slices.ContainsFunc(node.Out[1:], func(value *graph.Value) bool { return value != nil })
}

// constantsOf returns a header for each of the node's inputs that is a constant, and nil for others.
func constantsOf(node *op.Node) []*op.Tensor {
	constants := make([]*op.Tensor, len(node.In))
	for i, value := range node.In {
		if value != nil && value.Const != nil {
			constants[i] = new(op.Of(value.Const))
		}
	}
	return constants
}

// prune drops the nodes whose outputs nothing reads. A pass removes a node by clearing its outputs.
func (e *editor) prune() {
	clear(e.needed)
	for _, value := range e.Results {
		e.needed[value] = true
	}
	for i, node := range slices.Backward(e.Nodes) {
		if !slices.ContainsFunc(node.Out, func(value *graph.Value) bool { return value != nil && e.needed[value] }) {
			e.Nodes[i] = nil
			continue
		}
		for _, value := range node.In {
			if value != nil && value.Const == nil {
				e.needed[value] = true
			}
		}
	}
	e.Nodes = slices.DeleteFunc(e.Nodes, func(node *op.Node) bool { return node == nil })
}

// combines reports whether node applies the operation to two computed tensors.
func combines(node *op.Node, operation kernel.BinaryOp) bool {
	binary, ok := op.MeaningOf[op.Binary](node)
	return ok && binary.Op == operation && binary.Axis <= 0 && node.In[0].Const == nil && node.In[1].Const == nil
}

// otherOperand returns the input of a node of two that is not the given one.
func otherOperand(node *op.Node, operand *graph.Value) *graph.Value {
	return node.In[1-slices.Index(node.In, operand)]
}

func integers(values []int) []int64 {
	list := make([]int64, len(values))
	for i, value := range values {
		list[i] = int64(value)
	}
	return list
}

// newNode attaches an operator with input X and output Out.
func newNode(name string, attrs graph.Attrs, in, out *graph.Value) *op.Node {
	return attach(&graph.Node{Type: name, Attrs: attrs, Inputs: graph.Slots{"X": {in}}, Outputs: graph.Slots{"Out": {out}}})
}

// attach is for a node that a pass has made, and so is well formed.
func attach(made *graph.Node) *op.Node {
	made.Version = graph.LatestVersion
	node, err := op.Attach(made, func(*graph.Value) bool { return true })
	if err != nil {
		panic(err)
	}
	return node
}

// broadcastShape returns shape padded with ones to the given rank, placed as by the axis attribute
// of Paddle's elementwise operators.
func broadcastShape(shape []int, axis, rank int) ([]int, bool) {
	if axis == -1 || len(shape) == rank && axis == 0 {
		axis = rank - len(shape)
	}
	if axis < 0 || axis+len(shape) > rank {
		return nil, false
	}
	padded := slices.Repeat([]int{1}, rank)
	copy(padded[axis:], shape)
	return padded, true
}
