package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

var (
	toNHWC = []int{0, 2, 3, 1}
	toNCHW = []int{0, 3, 1, 2}
)

const mapRank = 4

// moveChannelsLast stores feature maps as NHWC from the first operator that wants them so, through
// all that can take them so. A transposition is added wherever the two layouts meet.
func moveChannelsLast(e *editor) {
	m := mover{twins: map[*graph.Value]*graph.Value{}, moved: map[*graph.Value]bool{}, restored: map[*graph.Value]bool{}}
	for _, node := range e.Nodes {
		if e.endsInNCHW(node) || !m.move(node) {
			m.restore(node.In)
		}
		m.nodes = append(m.nodes, node)
	}
	m.restore(e.Results)
	e.Nodes = m.nodes
	foldConstants(e)
}

// endsInNCHW reports whether node is a closing softmax. Its map must be transposed either way, and
// with the few channels of a segmentation it is much faster across planes.
func (e *editor) endsInNCHW(node *op.Node) bool {
	_, softmax := op.MeaningOf[op.Softmax](node)
	return softmax && slices.Equal(e.readers[node.Out[0]], []*op.Node{nil})
}

type mover struct {
	nodes []*op.Node
	// twins has the channels-last form of each map that has one.
	twins map[*graph.Value]*graph.Value
	// moved marks the maps whose writers now write the twin, and restored those of them that a
	// transposition writes as well.
	moved, restored map[*graph.Value]bool
}

func (m *mover) restore(values []*graph.Value) {
	for _, value := range values {
		if m.moved[value] && !m.restored[value] {
			m.nodes = append(m.nodes, relayout(toNCHW, m.twins[value], value))
			m.restored[value] = true
		}
	}
}

func transposition(permutation []int, in, out *graph.Value) *op.Node {
	return newNode("transpose2", graph.Attrs{"axis": integers(permutation)}, in, out)
}

// relayout is a transposition that the model does not have, and so must not lose the LoD as its own do.
func relayout(permutation []int, in, out *graph.Value) *op.Node {
	node := transposition(permutation, in, out)
	node.Operator = lodKeeper{node.Operator.(transposer)}
	return node
}

type transposer interface {
	op.Operator
	op.Describer
	op.Viewer
	op.SampleSplitter
}

type lodKeeper struct{ transposer }

func (k lodKeeper) Infer(in, out []*op.Tensor) error {
	err := k.transposer.Infer(in, out)
	out[0].LoD = in[0].LoD
	return err
}

func (m *mover) move(node *op.Node) bool {
	changer, ok := node.Operator.(op.LayoutChanger)
	if !ok {
		return false
	}
	layout, ok := changer.ChannelsLast()
	if !ok || !layout.Wanted && !slices.ContainsFunc(layout.Maps, func(i int) bool { return m.moved[node.In[i]] }) {
		return false
	}
	widened := make([][]int, len(layout.Maps))
	for i, input := range layout.Maps {
		if widened[i], ok = m.missingAxes(node, node.In[input], layout.Wanted); !ok {
			return false
		}
	}
	others := slices.Clone(node.In)
	for i, input := range layout.Maps {
		node.In[input], others[input] = m.twin(node.In[input], widened[i]), nil
	}
	m.restore(others)
	for i, value := range node.Out {
		if value != nil {
			node.Out[i] = newTwin(value)
			m.twins[value], m.moved[value] = node.Out[i], true
		}
	}
	node.Operator = layout.Operator
	return true
}

// missingAxes returns the axes that an input lacks for rank 4, and whether it can be made a map.
func (m *mover) missingAxes(node *op.Node, value *graph.Value, wanted bool) ([]int, bool) {
	if value == nil {
		return nil, false
	}
	shape := value.Shape
	if value.Const != nil {
		shape = value.Const.Shape()
	}
	if wanted || m.moved[value] || len(shape) == mapRank {
		return nil, true
	}
	// Files disagree with Paddle on whether a computed scalar has rank 0 or 1.
	binary, ok := op.MeaningOf[op.Binary](node)
	if !ok || value.Const == nil && len(shape) < 2 {
		return nil, false
	}
	marked, ok := broadcastShape(make([]int, len(shape)), binary.Axis, mapRank)
	var missing []int
	for i, size := range marked {
		if size == 1 {
			missing = append(missing, i)
		}
	}
	return missing, ok
}

// twin returns the channels-last form of value, after giving it the missing axes.
func (m *mover) twin(value *graph.Value, missing []int) *graph.Value {
	if len(missing) > 0 {
		wide := &graph.Value{Name: value.Name}
		m.nodes = append(m.nodes, newNode("unsqueeze2", graph.Attrs{"axes": integers(missing)}, value, wide))
		value = wide
	}
	if m.twins[value] == nil {
		m.twins[value] = newTwin(value)
		m.nodes = append(m.nodes, relayout(toNHWC, value, m.twins[value]))
	}
	return m.twins[value]
}

func newTwin(value *graph.Value) *graph.Value {
	return &graph.Value{Name: value.Name, DType: value.DType, ChannelsLast: true}
}

// permutationOf returns nil unless node is a transposition.
func permutationOf(node *op.Node) []int {
	if permutation, ok := op.MeaningOf[op.Permutation](node); ok && hasOneOutput(node) {
		return permutation
	}
	return nil
}

// mergeTranspositions makes a transposition of a transposition read the original.
func mergeTranspositions(e *editor) {
	for _, node := range e.Nodes {
		second := permutationOf(node)
		if second == nil {
			continue
		}
		before := e.writer[node.In[0]]
		first := permutationOf(before)
		if len(first) != len(second) || len(first) == 0 {
			continue
		}
		both := make([]int, len(second))
		for i, axis := range second {
			both[i] = first[axis]
		}
		merged := transposition(both, before.In[0], node.Out[0])
		merged.Name = node.Name
		*node = *merged
	}
}

// readPlanar drops the transposition in front of an operator that had rather read NCHW.
func readPlanar(e *editor) {
	for _, node := range e.Nodes {
		reader, ok := node.Operator.(op.Convolution)
		if !ok || !slices.Equal(permutationOf(e.writer[node.In[0]]), toNHWC) {
			continue
		}
		if planar := reader.ReadPlanar(constantsOf(node)); planar != nil {
			node.Operator, node.In[0] = planar, e.writer[node.In[0]].In[0]
		}
	}
}
