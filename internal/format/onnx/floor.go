package onnx

import (
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/graph"
)

// The softmax operator has Paddle's floor: no result is below 1.6e-28 of its line's largest. That is
// far within the tolerance of an output, but a comparison, a ranking or a logarithm would show it.

// hidesFloor lists the operators in whose results the floor is lost, and carriesFloor those that pass it on.
var (
	hidesFloor   = strings.Fields("matmul_v2 conv2d arg_max shape64")
	carriesFloor = strings.Fields("transpose2 reshape2 squeeze2 unsqueeze2 concat split slice gather elementwise_add elementwise_mul")
)

// liftFloors computes each softmax whose floor could show as the exponential of its exact logarithm.
// shows has the values in which it could, and gains those that the block reads so.
func liftFloors(block *graph.Block, shows map[value]bool) {
	mark := func(values []value) {
		for _, v := range values {
			shows[v] = true
		}
	}
	nodes := make([]*graph.Node, 0, len(block.Nodes))
	for _, n := range slices.Backward(block.Nodes) {
		for _, body := range n.Blocks {
			mark(body.Results)
			liftFloors(body, shows)
		}
		shown := false
		for _, outputs := range n.Outputs {
			shown = shown || slices.ContainsFunc(outputs, func(v value) bool { return shows[v] })
		}
		if !slices.Contains(hidesFloor, n.Type) && (shown || !slices.Contains(carriesFloor, n.Type)) {
			for _, inputs := range n.Inputs {
				mark(inputs)
			}
		}
		if n.Type == "softmax" && shown {
			y := n.Outputs["Out"][0]
			logarithm := []value{{Name: y.Name, DType: y.DType, Shape: y.Shape}}
			nodes = append(nodes, &graph.Node{Type: "exp", Source: n.Source, Version: n.Version, Inputs: slots{"X": logarithm}, Outputs: n.Outputs})
			n.Type, n.Outputs, n.Attrs["exact"] = "log_softmax", slots{"Out": logarithm}, true
		}
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	block.Nodes = nodes
}
