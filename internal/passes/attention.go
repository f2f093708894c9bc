package passes

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/linear"
)

// fuseAttention joins a product, a softmax and a second product, with the scaling, the mask and the
// transpositions of heads around them.
func fuseAttention(e *editor) {
	for _, node := range e.Nodes {
		if !isPlainProduct(node) {
			continue
		}
		m := attentionMatch{match: match{editor: e}, fused: linear.Attention{Scale: 1}, in: make([]*graph.Value, 4)}
		if m.matches(node) {
			m.replace(op.Node{Name: "attention", Operator: &m.fused, In: m.in, Out: m.last().Out[:1]})
		}
	}
}

// attentionMatch follows the inputs of a second product backwards.
type attentionMatch struct {
	match
	fused linear.Attention
	in    []*graph.Value
}

func (m *attentionMatch) matches(node *op.Node) bool {
	second, _ := plainProduct(node)
	if second.TransposeX || second.Alpha != 1 {
		return false
	}
	m.parts = []*op.Node{node}
	weights := node.In[0]
	for factor, ok := m.factorOf(weights); ok && factor == 1; factor, ok = m.factorOf(weights) {
		weights = m.take(weights).In[0]
	}
	if softmax, ok := op.MeaningOf[op.Softmax](m.private(weights)); !ok || !m.isLastAxis(softmax.Axis, weights) {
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

func isPlainProduct(node *op.Node) bool {
	_, ok := plainProduct(node)
	return ok
}

// factorOf reports whether value is its writer's first input times a constant.
func (m *attentionMatch) factorOf(value *graph.Value) (float32, bool) {
	const leastRank = 3 // that the fused operator takes
	step, rank, ok := termOf(m.private(value))
	return float32(step.scale), ok && step.shift == 0 && rank <= leastRank && step.x == m.writer[value].In[0]
}

func (m *attentionMatch) unscaled(value *graph.Value) *graph.Value {
	for factor, ok := m.factorOf(value); ok; factor, ok = m.factorOf(value) {
		m.fused.Scale, value = m.fused.Scale*factor, m.take(value).In[0]
	}
	return value
}

func (m *attentionMatch) unmasked(value *graph.Value) *graph.Value {
	if scores, mask, ok := operands(m.private(value), kernel.Add); ok {
		if ahead := (match{editor: m.editor}); !isPlainProduct(m.private(ahead.term(scores).x)) {
			scores, mask = mask, scores
		}
		m.take(value)
		m.in[3] = mask
		return scores
	}
	return value
}

func (m *attentionMatch) unpermuted(value *graph.Value, arrangement *linear.Arrangement) *graph.Value {
	if arrangement.Order = permutationOf(m.private(value)); arrangement.Order != nil {
		return m.take(value).In[0]
	}
	return value
}
