package lite

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
)

// lowered returns the sources of the nodes that an operator from x to y becomes.
func lowered(t *testing.T, kind string, attrs graph.Attrs, others paddle.Slots) (sources []string) {
	op := paddle.Op{Type: kind, Source: kind, Attrs: attrs, Inputs: paddle.Slots{"Input": {"x"}}, Outputs: paddle.Slots{"Out": {"y"}}}
	if kind == "conv2d" {
		op.Outputs = paddle.Slots{"Output": {"y"}}
	}
	maps.Copy(op.Inputs, others)
	g, err := lower(programDesc{blocks: [][]paddle.Op{{
		{Type: "feed", Outputs: paddle.Slots{"Out": {"x"}}}, op, {Type: "fetch", Inputs: paddle.Slots{"X": {"y"}}},
	}}}, map[string]graph.Value{}, limit.Limits{}.Resolved())
	require.NoError(t, err)
	g.Main.Walk(func(node *graph.Node) { sources = append(sources, node.Source) })
	return sources
}

func TestUnknownFusionsAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		kind   string
		attrs  graph.Attrs
		inputs paddle.Slots
		want   string
	}{
		{"conv2d", graph.Attrs{"with_act": true, "act_type": "mish"}, nil, "activation mish"},
		{"conv2d", graph.Attrs{"with_act": true, "act_type": "leaky_relu"}, nil, "no attribute leaky_relu_alpha"},
		{"conv2d", graph.Attrs{"with_act": "yes"}, nil, "attribute with_act"},
		{"conv2d", graph.Attrs{"fuse_pool": true}, nil, "attribute fuse_pool"},
		{"conv2d", graph.Attrs{"fuse_residual_connection": true}, nil, "attribute fuse_residual_connection"},
		{"conv2d", graph.Attrs{"fuse_elementwise_op_type": "elementwise_mul"}, nil, "fuse_elementwise_op_type elementwise_mul"},
		{"conv2d", nil, paddle.Slots{"SecondInput": {"x"}}, "input SecondInput"},
		{"conv2d", graph.Attrs{kernelAttr: "conv2d/int8_out/4/2/1"}, nil, "0 scales for an int8 result"},
		{"pool2d", graph.Attrs{"act_type": "relu"}, nil, "attribute act_type"},
		{"fc", graph.Attrs{"alpha": 0.5}, paddle.Slots{"W": {"x"}}, "attribute alpha"},
		{"fc", graph.Attrs{"trans_y": true}, paddle.Slots{"W": {"x"}}, "attribute trans_y"},
		{"layout", graph.Attrs{"process_type": int64(1)}, nil, "process_type 1"},
	} {
		attrs := graph.Attrs{}
		maps.Copy(attrs, c.attrs)
		assert.Equal(t, []string{c.kind + " (" + c.want + ")"}, lowered(t, c.kind, attrs, c.inputs))
	}
}

func TestOnlyCastsToInt8AreKept(t *testing.T) {
	assert.Empty(t, lowered(t, "calib", graph.Attrs{kernelAttr: "calib/fp32_to_fp16/4/5/1"}, nil))
	assert.Equal(t, []string{"fake_quantize_dequantize_moving_average_abs_max"},
		lowered(t, "calib", graph.Attrs{kernelAttr: "calib/fp32_to_int8/4/2/1", "scale": 0.5}, nil))
}
