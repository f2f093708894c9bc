package passes

import (
	"math"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// fuseActivations finds the activations that are x times a gate of x, in whatever order an exporter
// wrote their arithmetic: GELU in both forms, hard-swish and SiLU.
func fuseActivations(e *editor) {
	for _, node := range e.Nodes {
		a, b, ok := operands(node, kernel.Mul)
		if ok && hasOneOutput(node) && a.Const == nil && b.Const == nil && !fuseGated(e, node, a, b) {
			fuseGated(e, node, b, a)
		}
	}
}

// gated is factor times the named operator.
type gated struct {
	name   string
	attrs  graph.Attrs
	factor float64
}

func fuseGated(e *editor, product *op.Node, input, gate *graph.Value) bool {
	m := match{editor: e, parts: []*op.Node{product}}
	x, outer := m.term(input), m.term(gate)
	activation, ok := op.MeaningOf[op.Activation](m.private(outer.x))
	if !ok || x.shift != 0 {
		return false
	}
	found, ok := m.gateOf(x.x, m.term(m.take(outer.x).In[0]), activation, outer)
	if !ok || !m.cancel(found.factor*x.scale) || !m.keepsForm(x.x) {
		return false
	}
	*m.last() = *newNode(found.name, found.attrs, x.x, m.last().Out[0])
	return true
}

// gateOf recognises x * outer(activation(inner)).
func (m *match) gateOf(x *graph.Value, inner term, activation op.Activation, outer term) (gated, bool) {
	alpha, beta := float64(activation.Alpha), float64(activation.Beta)
	plusOne := near(outer.shift, outer.scale) && inner.shift == 0
	switch activation.Kind {
	case kernel.Erf:
		return gated{"gelu", nil, 2 * outer.scale}, inner.x == x && plusOne && near(inner.scale, 1/math.Sqrt2)
	case kernel.Tanh:
		return gated{"gelu", graph.Attrs{"approximate": true}, 2 * outer.scale},
			plusOne && near(inner.scale, math.Sqrt2/math.SqrtPi) && m.isGELUCubic(inner.x, x)
	case kernel.Sigmoid:
		return gated{"swish", graph.Attrs{"beta": inner.scale}, outer.scale}, inner.x == x && inner.shift == 0 && outer.shift == 0
	case kernel.HardSigmoid:
		inner.scale, inner.shift = alpha*inner.scale, alpha*inner.shift+beta
		alpha, beta = 0, 1
	case kernel.Clamp:
	default:
		return gated{}, false
	}
	// The gate is clamp(inner, 0, beta), which is beta times the one in hard_swish.
	span := beta / inner.scale
	attrs := graph.Attrs{"threshold": span, "scale": span, "offset": inner.shift / inner.scale}
	return gated{"hard_swish", attrs, beta * outer.scale},
		inner.x == x && alpha == 0 && outer.shift == 0 && inner.scale > 0 && span > 0 && !notFinite(float32(span+inner.shift/inner.scale))
}

// isGELUCubic takes the nodes of x + 0.044715*x^3.
func (m *match) isGELUCubic(value, x *graph.Value) bool {
	a, b, ok := operands(m.private(value), kernel.Add)
	if !ok || a != x && b != x {
		return false
	}
	cubic := m.term(otherOperand(m.take(value), x))
	base, exponent := m.power(cubic.x)
	if a, b, ok := operands(m.private(cubic.x), kernel.Mul); ok && a != b && (a == x || b == x) {
		base, exponent = m.power(otherOperand(m.take(cubic.x), x))
		exponent++
	}
	return base == x && exponent == 3 && cubic.shift == 0 && near(cubic.scale, 0.044715)
}

// cancel takes the scalings after the pattern until they undo its factor, and reports whether they do.
func (m *match) cancel(factor float64) bool {
	for range longestRun {
		next := m.onlyReader(m.last().Out[0])
		step, rank, ok := termOf(next)
		if near(factor, 1) || !ok || step.shift != 0 {
			break
		}
		m.noteConstants(next, rank)
		m.parts, factor = append(m.parts, next), factor*step.scale
	}
	return near(factor, 1)
}
