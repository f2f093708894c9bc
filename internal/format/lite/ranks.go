package lite

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// restoreRank gives a node's result the type and rank that its shared name has cost it, where they are certain.
// Some passes fuse only what they know to be float32 maps.
func restoreRank(node *graph.Node) {
	out := first(node.Outputs, "Out", "Output", "Y")
	if out.Shape != nil {
		return
	}
	x, y := first(node.Inputs, "X", "Input"), first(node.Inputs, "Y")
	dtype, rank := x.DType, len(x.Shape)
	switch node.Type {
	case "conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose", "pool2d", "shuffle_channel",
		"nearest_interp", "nearest_interp_v2", "bilinear_interp", "bilinear_interp_v2":
		dtype, rank = tensor.Float32, 4
	case "relu", "relu6", "leaky_relu", "prelu", "sigmoid", "tanh", "abs", "swish", "silu", "mish", "gelu", "hard_swish",
		"hard_sigmoid", "sqrt", "square", "exp", "erf", "pow", "clip", "scale", "softmax", "dropout", "assign", "concat",
		"batch_norm", "instance_norm", "layer_norm", "group_norm", "fake_quantize_dequantize_moving_average_abs_max":
	case "dequantize_linear":
		dtype = tensor.Float32
	case "elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div", "elementwise_pow":
		rank = broadcastRank(x, y, 1)
	case "matmul", "matmul_v2":
		rank = broadcastRank(x, y, 2)
	case "mul":
		kept, _ := node.Attrs["x_num_col_dims"].(int64)
		if dtype, rank = y.DType, int(min(kept, maxRank))+1; kept < 1 || len(y.Shape) != 2 {
			rank = 0
		}
	case "transpose", "transpose2":
		axes, _ := node.Attrs["axis"].([]int64)
		rank = len(axes)
	case "reshape", "reshape2":
		shape, _ := node.Attrs["shape"].([]int64)
		if rank = len(shape); len(node.Inputs) > 1 {
			rank = len(node.Inputs["ShapeTensor"])
		}
	default:
		return
	}
	out.DType = dtype
	if 0 < rank && rank <= maxRank {
		out.Shape = slices.Repeat(tensor.Shape{-1}, rank)
	}
}

// broadcastRank is 0 unless both operands are known to have at least so many dimensions.
func broadcastRank(x, y *graph.Value, least int) int {
	if min(len(x.Shape), len(y.Shape)) < least {
		return 0
	}
	return max(len(x.Shape), len(y.Shape))
}

// first returns the first value in any of some slots, or else a blank one.
func first(slots graph.Slots, names ...string) *graph.Value {
	for _, name := range names {
		if values := slots[name]; len(values) > 0 && values[0] != nil {
			return values[0]
		}
	}
	return new(graph.Value)
}
