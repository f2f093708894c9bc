package passes

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// match follows a pattern backwards from its last node, and gathers the nodes in it.
type match struct {
	*editor
	// parts holds the nodes taken so far, in an order in which they can run.
	parts []*op.Node
	// rank is the greatest among the constants taken. The pattern's input must have as much, or they
	// would add axes to it.
	rank int
	// assumed is the fused node's Rank.
	assumed int
	// dropsLoD is set if a constant is a first operand, whose LoD Paddle passes on.
	dropsLoD bool
}

// private returns the writer of a value that has a single use.
func (m *match) private(value *graph.Value) *op.Node {
	if node := m.writer[value]; node != nil && len(m.readers[value]) == 1 && hasOneOutput(node) {
		return node
	}
	return nil
}

func (m *match) take(value *graph.Value) *op.Node {
	m.parts = slices.Insert(m.parts, 0, m.writer[value])
	return m.parts[0]
}

func (m *match) last() *op.Node { return m.parts[len(m.parts)-1] }

// term is scale*x + shift.
type term struct {
	x            *graph.Value
	scale, shift float64
}

// termOf returns what a node does if that is arithmetic with single numbers, and their greatest rank.
func termOf(node *op.Node) (t term, rank int, ok bool) {
	if activation, ok := op.MeaningOf[op.Activation](node); ok {
		if activation.Kind == kernel.Identity {
			return term{node.In[0], 1, 0}, 0, true
		}
		return term{node.In[0], float64(activation.Alpha), float64(activation.Beta)}, 0, activation.Kind == kernel.Affine
	}
	binary, ok := op.MeaningOf[op.Binary](node)
	if !ok || binary.Axis != -1 {
		return t, 0, false
	}
	for i, operand := range node.In[:2] {
		if operand.Const == nil || operand.Const.Len() != 1 {
			continue
		}
		number, _ := tensor.Data[float32](operand.Const) // nil for another type
		if step := affineBy(binary.Op, i == 1, number); step.scale != nil {
			return term{node.In[1-i], float64(step.scale[0]), float64(step.shift[0])}, len(operand.Const.Shape()), true
		}
	}
	return t, 0, false
}

// noteConstants records what a node's constants would do to the result's rank and LoD.
func (m *match) noteConstants(node *op.Node, rank int) {
	m.rank, m.dropsLoD = max(m.rank, rank), m.dropsLoD || node.In[0].Const != nil
}

// term takes all the arithmetic with single numbers that leads to value and to nothing else.
func (m *match) term(value *graph.Value) term {
	whole := term{value, 1, 0}
	for range longestRun {
		step, rank, ok := termOf(m.private(whole.x))
		if !ok {
			break
		}
		m.noteConstants(m.take(whole.x), rank)
		whole = term{step.x, whole.scale * step.scale, whole.scale*step.shift + whole.shift}
	}
	return whole
}

// longestRun bounds the nodes that a pattern takes in a row, which keeps a load linear in the graph.
const longestRun = 8

// keepsForm reports whether x is float32, and an elementwise pattern gives a result just like it.
// Files disagree with Paddle on whether a computed scalar has rank 0 or 1.
func (m *match) keepsForm(x *graph.Value) bool {
	return x.DType == tensor.Float32 && !m.dropsLoD && (m.rank == 0 || len(x.Shape) >= max(m.rank, 2))
}

// operands returns the inputs of a node that applies the operation, with plain broadcasting.
func operands(node *op.Node, operation kernel.BinaryOp) (x, y *graph.Value, ok bool) {
	if binary, ok := op.MeaningOf[op.Binary](node); !ok || binary != (op.Binary{Op: operation, Axis: -1}) {
		return nil, nil, false
	}
	return node.In[0], node.In[1], true
}

// power takes the nodes that raise one value to a constant power to give value: x*x counts too.
// For any other value it gives that value and 1.
func (m *match) power(value *graph.Value) (base *graph.Value, exponent float64) {
	node := m.private(value)
	if power, ok := op.MeaningOf[op.Power](node); ok {
		return m.take(value).In[0], power.Exponent
	}
	if activation, ok := op.MeaningOf[op.Activation](node); ok && activation.Kind == kernel.Sqrt {
		return m.take(value).In[0], 0.5
	}
	if x, y, ok := operands(node, kernel.Mul); ok && x == y {
		m.take(value)
		return x, 2
	}
	return value, 1
}

// isLastAxis goes by the declared rank for an axis that is counted from the front.
func (m *match) isLastAxis(axis int, of *graph.Value) bool {
	if axis > 0 {
		m.assumed = len(of.Shape)
	}
	return axis == -1 || axis > 0 && axis == m.assumed-1
}

// near allows for a constant that was rounded to float32, or written with seven digits.
func near(got, want float64) bool { return math.Abs(got-want) <= 1e-6*math.Abs(want) }

// replace puts fused in the place of the last part, and keeps all the parts as its fallback.
func (m *match) replace(fused op.Node) {
	for _, part := range m.parts {
		fused.Fallback = append(fused.Fallback, new(*part))
		part.Out = nil
	}
	fused.Rank = m.assumed
	*m.last() = fused
}
