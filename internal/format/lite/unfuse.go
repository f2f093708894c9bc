package lite

import (
	"maps"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
)

// unfuse handles the operators that Paddle lacks, or that do more in Paddle Lite. The alias is the kernel's.
func (c *chain) unfuse(alias string) {
	switch kind := strings.TrimSuffix(c.op.Type, "_once"); kind {
	case "conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose":
		c.convolution()
	case "fc":
		c.fullyConnected()
	case "scale":
		c.activate(take(c, "activation_type", ""), "alpha", "alpha")
		if take(c, "fuse_scaleact", false) {
			c.then("scale", graph.Attrs{"scale": c.need("scale1"), "bias": c.need("bias1")}, nil)
		}
	case "instance_norm":
		c.output = "Y"
		c.activate(take(c, "activation_type", ""), "alpha", "alpha")
	case "elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div":
		if take(c, "fuse_scale", false) {
			c.then("scale", graph.Attrs{"scale": c.need("scale"), "bias": c.need("bias")}, nil)
			c.activate(take(c, "activation_type", ""), "alpha", "alpha")
			delete(c.op.Attrs, "alpha")
		}
	case "calib", "calib_inplace":
		c.calibrate(alias)
	case "io_copy", "layout":
		// 2 keeps a buffer in float32. 1 is for pictures of bytes, which it also converts.
		if process := take(c, "process_type", int64(0)); process != 0 && process != 2 {
			c.refuse("process_type %d", process)
		}
		c.alias(c.op.Inputs["Input"], c.op.Outputs["Out"])
	case "write_back":
		c.alias(slices.Concat(c.op.Inputs["Src_LoDTensor"], c.op.Inputs["Src_LoDTensorArray"]),
			slices.Concat(c.op.Inputs["Dst_LoDTensor"], c.op.Inputs["Dst_LoDTensorArray"]))
	case "squeeze", "squeeze2", "unsqueeze", "unsqueeze2", "flatten", "flatten2", "flatten_contiguous_range":
		delete(c.op.Attrs, "inplace")
	default:
		if strings.HasPrefix(kind, "fusion_elementwise_") && strings.HasSuffix(kind, "_activation") {
			c.become(strings.TrimSuffix(strings.TrimPrefix(kind, "fusion_"), "_activation"))
			c.activate(take(c, "act_type", "none"), "threshold", "alpha")
		}
	}
}

func (c *chain) become(kind string) { c.steps[0].Type, c.steps[0].Source = kind, kind }

// alias makes the operator one that only gives a value another name.
func (c *chain) alias(from, to []string) {
	c.steps[0] = paddle.Op{Type: c.op.Type, Inputs: paddle.Slots{"X": from}, Outputs: paddle.Slots{"Out": to}, IsAlias: true}
}

// activate adds an activation, if there is one. Operators differ in the attributes that hold the ceiling of
// relu6 and the slope of leaky_relu.
func (c *chain) activate(kind, ceiling, slope string) {
	var attrs graph.Attrs
	var inputs paddle.Slots
	switch kind {
	case "":
		return
	case "relu", "sigmoid", "tanh", "abs":
	case "relu6":
		attrs = graph.Attrs{"threshold": take(c, ceiling, 6.0)}
	case "leaky_relu":
		attrs = graph.Attrs{"alpha": c.need(slope)}
	case "swish":
		attrs = graph.Attrs{"beta": c.need("swish_scale")}
	case "hard_sigmoid":
		attrs = graph.Attrs{"slope": c.need("slope"), "offset": c.need("offset")}
	case "hard_swish":
		attrs = graph.Attrs{
			"threshold": c.need("hard_swish_threshold"), "scale": c.need("hard_swish_scale"), "offset": c.need("hard_swish_offset"),
		}
	case "gelu":
		attrs = graph.Attrs{"approximate": take(c, "approximate", false)}
	case "prelu":
		attrs = graph.Attrs{"mode": take(c, "prelu_mode", "channel")}
		inputs = paddle.Slots{"Alpha": append(c.takeInput("Prelu_alpha"), c.takeInput("Alpha")...)}
	default:
		c.refuse("activation %s", kind)
	}
	delete(c.op.Attrs, "fuse_"+kind)
	c.then(kind, attrs, inputs)
}

func (c *chain) addBias(axis int64) {
	bias := c.takeInput("Bias")
	if len(bias) == 0 {
		return
	}
	// Paddle Lite reads it as a list, whatever its shape.
	if len(c.parameters[bias[0]].Shape) != 1 {
		flat := []string{c.newName()}
		c.block.Ops = append(c.block.Ops, paddle.Op{
			Type: "reshape2", Inputs: paddle.Slots{"X": bias}, Outputs: paddle.Slots{"Out": flat}, Attrs: graph.Attrs{"shape": []int64{-1}},
		})
		bias = flat
	}
	c.then("elementwise_add", graph.Attrs{"axis": axis}, paddle.Slots{"Y": bias})
}

func (c *chain) convolution() {
	c.output = "Output"
	if c.op.Attrs["data_format"] == "NHWC" {
		c.addBias(-1)
	} else {
		c.addBias(1)
	}
	if kind := take(c, "act_type", "none"); take(c, "with_act", false) {
		c.activate(kind, "fuse_brelu_threshold", "leaky_relu_alpha")
	}
	// The factor and bias of a fused scale are in the weights already. Its activation has lost any parameter.
	c.activate(take(c, "scale_activation_type", ""), "", "scale_activation_alpha")
	switch sum := take(c, "fuse_elementwise_op_type", ""); sum {
	case "":
	case "elementwise_add", "fusion_elementwise_add_activation":
		c.then("elementwise_add", graph.Attrs{"axis": int64(-1)}, paddle.Slots{"Y": c.takeInput("SecondInput")})
		if sum != "elementwise_add" {
			c.then("relu", nil, nil)
		}
	default:
		c.refuse("fuse_elementwise_op_type %s", sum)
	}
	c.allowInputs("Input", "Filter")
}

// allowInputs refuses any other that is left, since it belongs to a fusion that is not known.
func (c *chain) allowInputs(known ...string) {
	for _, slot := range slices.Sorted(maps.Keys(c.op.Inputs)) {
		if !slices.Contains(known, slot) {
			c.refuse("input %s", slot)
		}
	}
}

func (c *chain) fullyConnected() {
	product, weights := &c.steps[0], c.takeInput("W")
	if take(c, "padding_weights", false) {
		const spare = 4 // rows and columns
		cut := []string{c.newName()}
		c.block.Ops = append(c.block.Ops, paddle.Op{
			Type: "slice", Inputs: paddle.Slots{"Input": weights}, Outputs: paddle.Slots{"Out": cut},
			Attrs: graph.Attrs{"axes": []int64{0, 1}, "starts": []int64{0, 0}, "ends": []int64{-spare, -spare}},
		})
		weights = cut
	}
	product.Inputs = paddle.Slots{"X": c.takeInput("Input"), "Y": weights}
	flattened := take(c, "in_num_col_dims", int64(1))
	// These are left over from the product that it was made of.
	for _, name := range []string{"transpose_X", "transpose_Y", "trans_x", "trans_y"} {
		if take(c, name, false) {
			c.refuse("attribute %s", name)
		}
	}
	for _, name := range []string{"x_num_col_dims", "y_num_col_dims", "head_number"} {
		delete(c.op.Attrs, name)
	}
	switch origin := take(c, "op_type", "mul"); origin {
	case "matmul", "matmul_v2": // in_num_col_dims is then unreliable.
		c.become("matmul_v2")
	case "mul", "fc":
		c.become("mul")
		c.op.Attrs["x_num_col_dims"] = flattened
	default:
		c.refuse("op_type %s", origin)
	}
	c.addBias(-1)
	c.activate(take(c, "activation_type", ""), "alpha", "alpha")
	if take(c, "alpha", 1.0) != 1 {
		c.refuse("attribute alpha")
	}
	c.allowInputs()
}
