package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// fuseLayerNorms finds (x - mean) / sqrt(variance + epsilon) over the last axis, with the scale and
// the shift that follow it.
func fuseLayerNorms(e *editor) {
	for _, node := range e.Nodes {
		if len(node.Out) == 0 {
			continue // An earlier match has taken it.
		}
		if centred, deviation, ok := operands(node, kernel.Div); ok {
			fuseLayerNorm(e, node, centred, deviation, 0.5)
		} else if a, b, ok := operands(node, kernel.Mul); ok && !fuseLayerNorm(e, node, a, b, -0.5) {
			fuseLayerNorm(e, node, b, a, -0.5)
		}
	}
}

// fuseLayerNorm matches a node whose second operand should be (variance + epsilon)^exponent.
func fuseLayerNorm(e *editor, node *op.Node, centred, deviation *graph.Value, exponent float64) bool {
	m := match{editor: e, parts: []*op.Node{node}}
	x, mean, ok := operands(m.writer[centred], kernel.Sub)
	if !ok {
		return false
	}
	sum, root := m.power(deviation)
	variance := m.term(sum)
	if root != exponent || variance.scale != 1 || !(variance.shift >= 0) || !m.isLastMean(m.private(variance.x), x) {
		return false
	}
	squared, square := m.power(m.take(variance.x).In[0])
	if square != 2 || !m.takeCentring(squared, x, mean) || !m.takeCentring(centred, x, mean) {
		return false
	}
	if m.writer[mean] == nil || !m.isLastMean(m.take(mean), x) || m.parts[0].In[0] != x {
		return false
	}
	scale, shift := m.takeVector(kernel.Mul, x), m.takeVector(kernel.Add, x)
	if !m.keepsForm(x) || !m.closed() {
		return false
	}
	if m.rank > 0 {
		m.assumed = len(x.Shape)
	}
	m.replace(*attach(&graph.Node{
		Type: "layer_norm", Attrs: graph.Attrs{"begin_norm_axis": int64(-1), "epsilon": variance.shift},
		Inputs: graph.Slots{"X": {x}, "Scale": {scale}, "Bias": {shift}}, Outputs: graph.Slots{"Y": m.last().Out[:1]},
	}))
	return true
}

func (m *match) isLastMean(node *op.Node, like *graph.Value) bool {
	mean, ok := op.MeaningOf[op.Mean](node)
	return ok && len(mean.Axes) == 1 && m.isLastAxis(mean.Axes[0], like)
}

// takeCentring takes the node that gives value as x - mean. Some exporters write that twice.
func (m *match) takeCentring(value, x, mean *graph.Value) bool {
	a, b, ok := operands(m.writer[value], kernel.Sub)
	if ok && !slices.Contains(m.parts, m.writer[value]) {
		m.take(value)
	}
	return ok && a == x && b == mean
}

// takeVector takes the node after the pattern if it applies the operation with a constant along the
// last axis of x, and returns that constant.
func (m *match) takeVector(operation kernel.BinaryOp, x *graph.Value) *graph.Value {
	next := m.onlyReader(m.last().Out[0])
	_, vector, ok := operands(next, operation)
	if !ok || vector.Const == nil {
		return nil
	}
	shape := vector.Const.Shape()
	if len(shape) == 0 || len(shape) > len(x.Shape) || shape.Len() < 2 || shape[len(shape)-1] != shape.Len() {
		return nil
	}
	m.parts, m.rank = append(m.parts, next), max(m.rank, len(shape)-1)
	return vector
}

// closed reports whether only the parts read what they write, but for the last one's result.
func (m *match) closed() bool {
	for _, part := range m.parts[:len(m.parts)-1] {
		for _, reader := range m.readers[part.Out[0]] {
			if !slices.Contains(m.parts, reader) {
				return false
			}
		}
	}
	return true
}
