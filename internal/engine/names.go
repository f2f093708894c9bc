package engine

import (
	"strings"

	"github.com/tholepin/thole/internal/op"
)

// Layers has, for each value that the file only numbers, the layer whose weights were last read before it.
// Paddle calls those of conv2d_3 "conv2d_3.w_0", at times with more after it.
type Layers map[string]string

// LayersOf must see a program before the passes, which drop the weights that they pack.
func LayersOf(program *op.Program) Layers {
	numbered := func(name string) bool { return strings.HasPrefix(name, "%") }
	layers, weights := Layers{}, ""
	for _, node := range program.Nodes {
		for _, in := range node.In {
			if in != nil && in.Const != nil && len(in.Const.Shape()) > 1 && !numbered(in.Name) {
				weights, _, _ = strings.Cut(in.Name, ".w_")
			}
		}
		if name := outputName(node); weights != "" && numbered(name) {
			layers[name] = weights
		}
	}
	return layers
}

// name tells a node from others of its operator.
func (l Layers) name(node *op.Node) string {
	name := outputName(node)
	if weights, ok := l[name]; ok {
		return weights + name
	}
	return name
}

func outputName(node *op.Node) string {
	if len(node.Out) == 0 || node.Out[0] == nil {
		return ""
	}
	return node.Out[0].Name
}

// MainOperator returns the convolution or product among the parts of a fused node's name, since the
// others only ride on it. Any other name comes back whole.
func MainOperator(name string) string {
	for part := range strings.SplitSeq(name, "+") {
		lower := strings.ToLower(part)
		if strings.Contains(lower, "conv") || strings.Contains(lower, "matmul") || lower == "gemm" || part == "fc" {
			return part
		}
	}
	return name
}
