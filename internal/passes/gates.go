package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// The passes in this file take the passes over a large map out of squeeze-and-excite: averaging it,
// multiplying it by a gate, and adding it back.

// factorGatedSums turns x + x*g into x*(g+1), whose addition is on the gate and not on the map.
func factorGatedSums(e *editor) {
	var nodes []*op.Node
	for _, node := range e.Nodes {
		if x, gate := e.gatedSum(node); x != nil {
			raised := &graph.Value{Name: gate.Name, DType: gate.DType, Shape: gate.Shape}
			nodes = append(nodes, newNode("scale", graph.Attrs{"bias": 1.0}, gate, raised))
			product := *e.writer[otherOperand(node, x)]
			product.In, product.Out = slices.Clone(product.In), node.Out
			product.In[slices.Index(product.In, gate)] = raised
			if node.In[0] == x {
				product.In[0], product.In[1] = x, raised // The result takes the LoD of X.
			}
			node = &product
		}
		nodes = append(nodes, node)
	}
	e.Nodes = nodes
}

// gatedSum returns x and g if node computes x + x*g from float32 maps, and g is a gate.
func (e *editor) gatedSum(node *op.Node) (x, gate *graph.Value) {
	if !combines(node, kernel.Add) {
		return nil, nil
	}
	for i, term := range node.In {
		x, product := node.In[1-i], e.writer[term]
		if combines(product, kernel.Mul) && e.onlyReader(term) == node && slices.Contains(product.In, x) &&
			x.DType == tensor.Float32 && len(x.Shape) == mapRank && len(term.Shape) == mapRank &&
			e.isGate(otherOperand(product, x)) && !e.isGate(x) {
			return x, otherOperand(product, x)
		}
	}
	return nil, nil
}

// isGate reports whether value comes from the average of a map through operators of one input, and
// so very likely has one entry per channel. Nothing but speed depends on the guess.
func (e *editor) isGate(value *graph.Value) bool {
	const longestPath = 12
	for range longestPath {
		node := e.writer[value]
		if node == nil || isAverage(node) {
			return node != nil
		}
		computed := slices.DeleteFunc(slices.Clone(node.In), func(v *graph.Value) bool { return v == nil || v.Const != nil })
		if len(computed) != 1 {
			break
		}
		value = computed[0]
	}
	return false
}

func isAverage(node *op.Node) bool {
	if mean, ok := op.MeaningOf[op.Mean](node); ok {
		pixels := []int{2, 3}
		if node.In[0].ChannelsLast {
			pixels = []int{1, 2}
		}
		return slices.Equal(mean.Axes, pixels)
	}
	_, ok := op.MeaningOf[op.PixelMean](node)
	return ok
}

// averageBeforeMixing turns the average of a pointwise convolution's output into the convolution of
// the average of its input, where that has fewer channels. The larger map is then read once less,
// and need not be stored at all if a chain of strips can take it in.
func averageBeforeMixing(e *editor) {
	var nodes []*op.Node
	for _, node := range e.Nodes {
		if mixing := e.widensBefore(node); mixing != nil {
			average, again := *node, *mixing
			mean := newTwin(mixing.In[0])
			average.In, average.Out = []*graph.Value{mixing.In[0]}, []*graph.Value{mean}
			again.In, again.Out = append([]*graph.Value{mean}, mixing.In[1:]...), node.Out
			nodes, node = append(nodes, &average), &again
		}
		nodes = append(nodes, node)
	}
	e.Nodes = nodes
}

// widensBefore returns the linear pointwise convolution that adds channels to what node averages.
func (e *editor) widensBefore(node *op.Node) *op.Node {
	if !isAverage(node) || len(node.In) != 1 || !node.In[0].ChannelsLast {
		return nil
	}
	mixing := e.writer[node.In[0]]
	if mixing == nil {
		return nil
	}
	if conv, ok := mixing.Operator.(op.Convolution); ok && isOpen(conv.Tail()) {
		if in, out := conv.Pointwise(); in < out {
			return mixing
		}
	}
	return nil
}

// absorbGates lets a pointwise convolution multiply its weights by a gate, in place of its input.
func absorbGates(e *editor) {
	for _, node := range e.Nodes {
		conv, ok := node.Operator.(op.Convolution)
		if !ok {
			continue
		}
		product := e.writer[node.In[0]]
		if in, _ := conv.Pointwise(); in == 0 || !combines(product, kernel.Mul) || e.onlyReader(node.In[0]) != node {
			continue
		}
		for _, gate := range product.In {
			if x := otherOperand(product, gate); e.isGate(gate) && !e.isGate(x) {
				plain := *node
				node.Name, node.Operator, node.In = product.Name+"+"+node.Name, conv.Gated(false), slices.Clone(node.In)
				node.In[0], node.In[1] = x, gate
				node.Fallback = []*op.Node{product, &plain}
			}
		}
	}
}

// absorbLaterGates lets a linear pointwise convolution multiply its weights by a gate, in place of its output.
func absorbLaterGates(e *editor) {
	for _, node := range e.Nodes {
		if !combines(node, kernel.Mul) {
			continue
		}
		x, gate := node.In[0], node.In[1]
		mixing := e.writer[x]
		if mixing == nil || e.onlyReader(x) != node || !e.isGate(gate) || e.isGate(x) {
			continue
		}
		if conv, ok := mixing.Operator.(op.Convolution); ok && isOpen(conv.Tail()) {
			if in, _ := conv.Pointwise(); in > 0 {
				node.Fallback = []*op.Node{mixing, new(*node)}
				node.Name, node.Operator, node.In = mixing.Name+"+"+node.Name, conv.Gated(true), []*graph.Value{mixing.In[0], gate}
			}
		}
	}
}
