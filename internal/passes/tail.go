package passes

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// absorbTails lets each producer take over the per-channel arithmetic and the activation that
// follow it: batch norm, bias, scale. What comes before the activation goes into the weights.
func absorbTails(e *editor) {
	for _, node := range e.Nodes {
		if producer, channels, ok := producerOf(node); ok {
			e.absorb(node, producer, channels, producer.Tail())
		}
	}
}

// absorbResiduals fuses the addition of two computed tensors into the later one's producer. The
// addition might broadcast, so the separate nodes stay as a fallback.
func absorbResiduals(e *editor) {
	position := make(map[*op.Node]int, len(e.Nodes))
	for i, node := range e.Nodes {
		position[node] = i
	}
	for _, node := range slices.Backward(slices.Clone(e.Nodes)) {
		producer, channels, ok := producerOf(node)
		if !ok || !channels.TakesResidual || !isOpen(producer.Tail()) {
			continue
		}
		sum := e.onlyReader(node.Out[0])
		if !combines(sum, kernel.Add) {
			continue
		}
		residual := otherOperand(sum, node.Out[0])
		fused := *node
		fused.Name, fused.In, fused.Out = node.Name+"+"+sum.Name, append(slices.Clone(node.In), residual), sum.Out[:1]
		fused.Fallback = []*op.Node{new(*node), new(*sum)}
		node.Out, sum.Out = nil, nil
		tail := producer.Tail()
		tail.Residual = true
		e.absorb(&fused, producer, channels, tail)
		e.Nodes[position[sum]] = &fused
	}
}

func producerOf(node *op.Node) (op.Producer, op.Channels, bool) {
	producer, ok := node.Operator.(op.Producer)
	if !ok || !hasOneOutput(node) {
		return nil, op.Channels{}, false
	}
	channels, ok := producer.Channels(constantsOf(node))
	if declared := len(node.Out[0].Shape); channels.Rank == 0 && declared > 1 {
		channels.Rank = declared
	}
	return producer, channels, ok
}

// isOpen reports whether nothing has been done to the sums that a residual or a gain must precede.
func isOpen(tail op.Tail) bool {
	return !tail.Residual && tail.Activation.Kind == kernel.Identity && tail.Scale == nil
}

// absorb extends the tail for as long as the node's only reader fits in it.
func (e *editor) absorb(node *op.Node, producer op.Producer, channels op.Channels, tail op.Tail) {
	const longest = 32 // The name grows with each, and is copied.
	for range longest {
		next := e.onlyReader(node.Out[0])
		if next == nil || !extend(&tail, next, node.Out[0], channels) {
			break
		}
		if node.Fallback != nil {
			node.Fallback = append(node.Fallback, new(*next))
		}
		e.c.MustClaim(int64(channels.Count) * int64(2*tensor.Float32.Size()))
		node.Name, node.Out, next.Out = node.Name+"+"+next.Name, next.Out[:1], nil
	}
	node.Operator = producer.WithTail(tail)
}

// extend adds to the tail what next does to its input x, if it can.
func extend(tail *op.Tail, next *op.Node, x *graph.Value, channels op.Channels) bool {
	var step affine
	if activation, ok := activationOf(next, x); !ok {
		step = affineOf(next, x, channels)
	} else if activation.Kind == kernel.Identity {
		return true
	} else if activation.Kind == kernel.Affine {
		step = affine{[]float32{activation.Alpha}, []float32{activation.Beta}}
	} else {
		free := tail.Activation.Kind == kernel.Identity && tail.Scale == nil
		if free {
			tail.Activation = activation
		}
		return free
	}
	// A factor that is not finite would turn sums into NaN if it went into their terms.
	if step.scale == nil || slices.ContainsFunc(step.scale, notFinite) || slices.ContainsFunc(step.shift, notFinite) {
		return false
	}
	tail.DropsLoD = tail.DropsLoD || next.In[0] != x
	if !isOpen(*tail) {
		tail.Scale, tail.Shift = step.after(tail.Scale, tail.Shift, channels.Count)
		return true
	}
	tail.Gain, tail.Bias = step.after(tail.Gain, tail.Bias, channels.Count)
	if !slices.ContainsFunc(tail.Gain, func(gain float32) bool { return gain != 1 }) {
		tail.Gain = nil
	}
	return true
}

func notFinite(x float32) bool { return math.IsInf(float64(x), 0) || math.IsNaN(float64(x)) }

func activationOf(node *op.Node, x *graph.Value) (kernel.Activation, bool) {
	if activation, ok := op.MeaningOf[op.Activation](node); ok && node.In[0] == x {
		return kernel.Activation(activation), true
	}
	return kernel.Activation{}, false
}

// affine is x*scale + shift. Each has one entry, or one per channel.
type affine struct{ scale, shift []float32 }

// after composes a with the map that comes before it, whose nil parts do nothing.
func (a affine) after(scale, shift []float32, channels int) (newScale, newShift []float32) {
	newScale, newShift = make([]float32, channels), make([]float32, channels)
	for i := range channels {
		newScale[i], newShift[i] = a.scale[i%len(a.scale)], a.shift[i%len(a.shift)]
		if shift != nil {
			newShift[i] = float32(float64(shift[i])*float64(newScale[i]) + float64(newShift[i]))
		}
		if scale != nil {
			newScale[i] *= scale[i]
		}
	}
	return newScale, newShift
}

// affineOf returns what node does to x, or the zero value if that is not affine per channel.
func affineOf(node *op.Node, x *graph.Value, channels op.Channels) affine {
	if coefficients, ok := op.MeaningOf[op.ChannelAffine](node); ok {
		scale, shift, last, ok := coefficients(constantsOf(node))
		sameAxis := last == channels.Last || channels.Rank == 2
		if ok && node.In[0] == x && sameAxis && len(scale) == channels.Count && len(shift) == channels.Count {
			return affine{scale, shift}
		}
	}
	if step, ok := dequantizerOf(node); ok {
		return affine{[]float32{step}, []float32{0}}
	}
	if binary, ok := op.MeaningOf[op.Binary](node); ok {
		return affineBy(binary.Op, node.In[0] == x, perChannel(otherOperand(node, x).Const, binary.Axis, channels))
	}
	return affine{}
}

func affineBy(operation kernel.BinaryOp, xFirst bool, constant []float32) affine {
	mapped := func(f func(float32) float32) []float32 {
		results := make([]float32, len(constant))
		for i, value := range constant {
			results[i] = f(value)
		}
		return results
	}
	switch {
	case constant == nil:
	case operation == kernel.Add:
		return affine{[]float32{1}, constant}
	case operation == kernel.Mul:
		return affine{constant, []float32{0}}
	case operation == kernel.Sub && xFirst:
		return affine{[]float32{1}, mapped(func(c float32) float32 { return -c })}
	case operation == kernel.Sub:
		return affine{[]float32{-1}, constant}
	case operation == kernel.Div && xFirst:
		return affine{mapped(func(c float32) float32 { return 1 / c }), []float32{0}}
	}
	return affine{}
}

// perChannel returns the elements of a constant that broadcasts as one value or one per channel,
// and leaves the producer's shape as it is. Otherwise it returns nil.
func perChannel(constant *tensor.Tensor, axis int, channels op.Channels) []float32 {
	if constant == nil || channels.Rank == 0 && axis != -1 {
		return nil
	}
	values, err := tensor.Data[float32](constant)
	shape, fits := broadcastShape(constant.Shape(), axis, max(channels.Rank, 1))
	if err != nil || !fits {
		return nil
	}
	channelAxis := 1
	if channels.Last {
		channelAxis = len(shape) - 1
	}
	if len(values) == 1 || len(values) == channels.Count && shape[channelAxis] == channels.Count {
		return values
	}
	return nil
}
