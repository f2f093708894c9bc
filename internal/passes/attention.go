package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/linear"
)

// fuseAttention joins a product, a softmax and a second product, with the scaling, the mask and the
// transpositions of heads around them.
func fuseAttention(e *editor) {
	for _, node := range e.Nodes {
		m := attentionMatch{editor: e, fused: linear.Attention{Scale: 1}, in: make([]*graph.Value, 4)}
		if !m.match(node) {
			continue
		}
		fallback := make([]*op.Node, len(m.parts))
		for i, part := range m.parts {
			fallback[i] = new(*part)
			part.Out = nil
		}
		last := len(fallback) - 1
		*m.parts[last] = op.Node{Name: "attention", Operator: &m.fused, In: m.in, Out: fallback[last].Out[:1], Fallback: fallback}
	}
}

// attentionMatch follows the inputs of a second product backwards.
type attentionMatch struct {
	*editor
	fused linear.Attention
	in    []*graph.Value
	// parts holds the nodes taken so far, in an order in which they can run.
	parts []*op.Node
}

func (m *attentionMatch) match(node *op.Node) bool {
	second, ok := plainProduct(node)
	if !ok || second.TransposeX || second.Alpha != 1 {
		return false
	}
	m.parts = []*op.Node{node}
	weights := node.In[0]
	for factor, ok := m.factorOf(weights); ok && factor == 1; factor, ok = m.factorOf(weights) {
		weights = m.take(weights).In[0]
	}
	if softmax, ok := op.MeaningOf[op.Softmax](m.private(weights)); !ok || softmax.Axis != -1 {
		return false
	}
	scores := m.unscaled(m.unmasked(m.take(weights).In[0]))
	first, ok := plainProduct(m.private(scores))
	if !ok {
		return false
	}
	operands := m.take(scores).In
	m.fused.Scale *= float32(first.Alpha)
	m.fused.Q.Transposed, m.fused.K.Transposed, m.fused.V.Transposed = first.TransposeX, first.TransposeY, second.TransposeY
	m.in[0] = m.unpermuted(m.unscaled(operands[0]), &m.fused.Q)
	m.in[1] = m.unpermuted(m.unscaled(operands[1]), &m.fused.K)
	m.in[2] = m.unpermuted(node.In[1], &m.fused.V)
	if next := m.onlyReader(node.Out[0]); permutationOf(next) != nil {
		m.fused.Order, m.parts = permutationOf(next), append(m.parts, next)
	}
	return !notFinite(m.fused.Scale)
}

func plainProduct(node *op.Node) (op.Product, bool) {
	product, ok := op.MeaningOf[op.Product](node)
	return product, ok && hasOneOutput(node) && node.In[1].Const == nil
}

// private returns the writer of a value that has a single use.
func (m *attentionMatch) private(value *graph.Value) *op.Node {
	if node := m.writer[value]; node != nil && len(m.readers[value]) == 1 && hasOneOutput(node) {
		return node
	}
	return nil
}

func (m *attentionMatch) take(value *graph.Value) *op.Node {
	m.parts = slices.Insert(m.parts, 0, m.writer[value])
	return m.parts[0]
}

// factorOf reports whether value is its writer's first input times a constant.
func (m *attentionMatch) factorOf(value *graph.Value) (float32, bool) {
	node := m.private(value)
	if node == nil || len(node.In) == 0 {
		return 0, false
	}
	activation, ok := activationOf(node, node.In[0])
	if activation.Kind == kernel.Identity {
		return 1, ok
	}
	return activation.Alpha, activation.Kind == kernel.Affine && activation.Beta == 0
}

func (m *attentionMatch) unscaled(value *graph.Value) *graph.Value {
	for factor, ok := m.factorOf(value); ok; factor, ok = m.factorOf(value) {
		m.fused.Scale, value = m.fused.Scale*factor, m.take(value).In[0]
	}
	return value
}

func (m *attentionMatch) unmasked(value *graph.Value) *graph.Value {
	node := m.private(value)
	if binary, ok := op.MeaningOf[op.Binary](node); ok && binary == (op.Binary{Op: kernel.Add, Axis: -1}) {
		m.in[3] = m.take(value).In[1]
		return node.In[0]
	}
	return value
}

func (m *attentionMatch) unpermuted(value *graph.Value, arrangement *linear.Arrangement) *graph.Value {
	if arrangement.Order = permutationOf(m.private(value)); arrangement.Order != nil {
		return m.take(value).In[0]
	}
	return value
}
