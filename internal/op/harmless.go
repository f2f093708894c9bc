package op

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/graph"
)

// This file lists what an operator may leave unread because it cannot change a result. The attributes that
// readers drop at once are in [graph.Inert].

// harmlessAnywhere are read by a few operators, or are notes that training and quantisation tools leave on any.
var harmlessAnywhere = strings.Fields("is_test seed fix_seed in_dtype stop_gradient persistable trainable " +
	"quantization_type skip_quant activation_bits weight_bits")

// observedRange matches the range that quantisation saw in a slot's tensor, such as X0_threshold.
var observedRange = regexp.MustCompile(`^[A-Z][A-Za-z]*\d+_threshold$`)

// harmlessAttrs and harmlessInputs map names to the operators that have them in Paddle, but do not
// always ask for them here. They cannot be accepted everywhere: axis is a mistake on reduce_sum.
var (
	harmlessAttrs = byOperator(map[string]string{
		"align_mode":  "bicubic_interp_v2 bilinear_interp bilinear_interp_v2 linear_interp_v2 nearest_interp nearest_interp_v2 trilinear_interp_v2",
		"axis":        "box_coder flatten2_grad unique",
		"data_format": "softmax softmax_grad transpose transpose2",
		"dtype":       "set_value",
		"epsilon":     "p_norm",
		"im2col_step": "deformable_conv deformable_conv_v1",
		"infer_flags": "slice strided_slice",
		"inplace":     "reshape reshape2",
		"num":         "unstack",
		"out_dtype":   "frobenius_norm reduce_all reduce_amax reduce_amin reduce_any reduce_max reduce_mean reduce_min reduce_prod",
		"sections":    "split",

		"dropout_prob input_size":                   "rnn",
		"dst_place_type":                            "assign",
		"momentum use_global_stats":                 "batch_norm sync_batch_norm",
		"return_counts return_index return_inverse": "unique",
		"start_axis stop_axis":                      "flatten_contiguous_range_grad",

		"fake_false_branch is_scalar_condition": "conditional_block",
		"skip_eager_deletion_vars":              "conditional_block while",

		"entry entry_config epmap grad_inplace height_sections is_distributed":     "lookup_table lookup_table_v2",
		"is_sparse remote_prefetch slot sparse table_class table_names trainer_id": "lookup_table lookup_table_v2",

		"moving_rate":               movingAverages + linearQuantizers,
		"qmin round_type":           linearQuantizers,
		"quant_axis x_num_col_dims": "fake_channel_wise_dequantize_max_abs",
		"window_size":               "fake_quantize_range_abs_max",
	})
	harmlessInputs = byOperator(map[string]string{
		"InAccum InState":    movingAverages + linearQuantizers,
		"Iter":               "fake_quantize_range_abs_max",
		"MomentumTensor":     "batch_norm sync_batch_norm",
		"SectionsTensorList": "split",
		"Seed":               "dropout",
		"X":                  "flatten2_grad",
		"ZeroPoint":          linearQuantizers,
	})
	// harmlessIfEmpty would change a result if they held anything.
	harmlessIfEmpty = byOperator(map[string]string{
		"fused_reshape_X fused_reshape_Y fused_reshape_Out fused_transpose_X fused_transpose_Y fused_transpose_Out": "matmul matmul_v2",

		"bool_values fp16_values fp32_values fp64_values int32_values int64_values values shape": "assign_value set_value",
	})
)

const (
	movingAverages = "fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max " +
		"moving_average_abs_max_scale "
	linearQuantizers = "dequantize_linear quantize_linear"
)

func byOperator(table map[string]string) map[string][]string {
	inverse := map[string][]string{}
	for names, operators := range table {
		for operator := range strings.FieldsSeq(operators) {
			inverse[operator] = append(inverse[operator], strings.Fields(names)...)
		}
	}
	return inverse
}

// HarmlessAnywhere reports whether any operator may leave the attribute unread.
func HarmlessAnywhere(attribute string) bool {
	return graph.Inert(attribute) || slices.Contains(harmlessAnywhere, attribute) || observedRange.MatchString(attribute)
}
