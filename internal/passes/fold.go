package passes

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// A folded result is held for the model's life, so it may exceed its inputs only by so much.
// The factor lets int8 weights become float32.
const (
	foldedGrowth = 4
	foldedSlack  = 16 << 20
)

// foldConstants runs the nodes whose inputs are all constants.
func foldConstants(e *editor) {
	for _, node := range e.Nodes {
		results := evaluate(e.c, node)
		for i, result := range results {
			if result != nil {
				node.Out[i].Const = result
			}
		}
		if results != nil {
			node.In, node.Out = nil, nil
		}
	}
}

// takesLong reports whether the node had better wait for a run, which can be cancelled.
func takesLong(node *op.Node, in, out []*op.Tensor) bool {
	const mostFLOPs = 1 << 32
	cost := node.Cost(in, out)
	return cost.Uncounted || cost.FLOPs > mostFLOPs
}

// evaluate returns nil if the node is not one to fold.
func evaluate(c *compute.Context, node *op.Node) []*tensor.Tensor {
	budget := int64(foldedSlack)
	for _, value := range node.In {
		if value != nil && value.Const == nil {
			return nil
		}
		if value != nil {
			budget += foldedGrowth * int64(len(value.Const.Bytes()))
		}
	}
	in, out := constantsOf(node), make([]*op.Tensor, len(node.Out))
	for i, value := range node.Out {
		if value != nil {
			out[i] = new(op.Tensor)
		}
	}
	if node.Infer(in, out) != nil || takesLong(node, in, out) {
		return nil
	}
	for _, t := range out {
		if t != nil {
			budget -= int64(t.Len() * t.DType.Size())
		}
	}
	if budget < 0 || node.Materialize(c, in, out) != nil {
		return nil
	}
	results := make([]*tensor.Tensor, len(out))
	for i, t := range out {
		if t == nil {
			continue
		}
		var err error
		if results[i], err = t.Export(); err != nil {
			return nil
		}
	}
	return results
}
