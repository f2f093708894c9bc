package op

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// Program is a block whose nodes are attached. It reads only its arguments and constants.
type Program struct {
	Args    []*graph.Value
	Nodes   []*Node
	Results []*graph.Value
}

// Unsupported returns the sorted names, as in the file, of the operators that are not registered.
func Unsupported(block *graph.Block) []string {
	var names []string
	block.Walk(func(node *graph.Node) {
		if Lookup(node.Type) == nil {
			names = append(names, cmp.Or(node.Source, node.Type))
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Bind attaches every node of block on which a result depends.
func Bind(block *graph.Block) (*Program, error) {
	if names := Unsupported(block); len(names) > 0 {
		return nil, &UnsupportedError{Operators: names}
	}
	return bind(block)
}

func bind(block *graph.Block) (*Program, error) {
	program := &Program{Args: slices.Clone(block.Args), Results: slices.Clone(block.Results)}
	read := map[*graph.Value]bool{}
	markRead := func(values []*graph.Value) {
		for _, value := range values {
			read[value] = true
		}
	}
	isRead := func(value *graph.Value) bool { return value != nil && read[value] }
	markRead(block.Results)
	for _, node := range slices.Backward(block.Nodes) {
		needed := false
		for _, values := range node.Outputs {
			needed = needed || slices.ContainsFunc(values, isRead)
		}
		if !needed {
			continue
		}
		attached, err := Attach(node, isRead)
		if err == nil {
			err = attached.bindBodies(node.Blocks)
		}
		if err != nil {
			return nil, err
		}
		markRead(attached.In)
		program.Nodes = append(program.Nodes, attached)
	}
	slices.Reverse(program.Nodes)
	return program, nil
}

func (n *Node) bindBodies(blocks []*graph.Block) error {
	if len(blocks) == 0 {
		return nil
	}
	var captured []*graph.Value
	seen := map[*graph.Value]bool{}
	for _, block := range blocks {
		body, err := bind(block)
		if err != nil {
			return err
		}
		n.Bodies = append(n.Bodies, body)
		for _, value := range body.freeValues() {
			if !seen[value] {
				captured, seen[value] = append(captured, value), true
			}
		}
	}
	n.In = append(n.In, captured...)
	for _, body := range n.Bodies {
		body.Args = append(body.Args, captured...)
	}
	return nil
}

// freeValues returns the values, other than constants, that p reads and does not define.
func (p *Program) freeValues() []*graph.Value {
	seen := map[*graph.Value]bool{nil: true}
	var free []*graph.Value
	visit := func(values []*graph.Value, defines bool) {
		for _, value := range values {
			if !seen[value] && !defines && value.Const == nil {
				free = append(free, value)
			}
			seen[value] = true
		}
	}
	visit(p.Args, true)
	for _, node := range p.Nodes {
		visit(node.In, false)
		visit(node.Out, true)
	}
	visit(p.Results, false)
	return free
}
