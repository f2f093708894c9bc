package passes_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/nettest"
)

const wide = 48

func trained(n *net, name string, x *graph.Value, scale float64, bits int64) *graph.Value {
	return n.Node(name, graph.Slots{"X": {x}, "InScale": {n.Const(scale, scale, 1)}}, "Out", graph.Attrs{"is_test": true, "bit_length": bits})
}

func rounded(n *net, x *graph.Value, bits int64) *graph.Value {
	return trained(n, "fake_quantize_dequantize_moving_average_abs_max", x, 0.9, bits)
}

func roundedWeights(n *net, axis int64, shape ...int) *graph.Value {
	return n.Unary("fake_channel_wise_quantize_dequantize_abs_max", n.Const(-0.2, 0.2, shape...), graph.Attrs{"quant_axis": axis})
}

func mixed(n *net, x *graph.Value) *graph.Value {
	filter := roundedWeights(n, 0, wide, wide, 1, 1)
	return n.Node("conv2d", graph.Slots{"Input": {x}, "Filter": {filter}}, "Output", graph.Attrs{"strides": nettest.Pair(1), "paddings": nettest.Pair(0)})
}

func spread(n *net, x *graph.Value) *graph.Value { return n.Conv(x, wide, wide, 3, 1, wide) }

func product(n *net, x *graph.Value) *graph.Value {
	return n.Binary("matmul_v2", x, roundedWeights(n, 1, wide, wide), nil)
}

// Each case gives the nodes that are left with a fast dot product, and without.
var quantized = []struct {
	name, integers, floats string
	define                 nettest.Definition
}{
	{
		"a pointwise convolution rounds its input", "transpose2 conv2d+hard_swish quantize+conv2d+batch_norm transpose2",
		"transpose2 conv2d+hard_swish quantize conv2d+batch_norm transpose2", func(n *net) values {
			return values{n.BatchNorm(mixed(n, rounded(n, n.Unary("hard_swish", spread(n, n.Input(2, wide, 3, 2)), nil), 8)), wide)}
		},
	},
	{
		"a grid takes the place of a clamp", "transpose2 conv2d+clip+quantize conv2d transpose2", "", func(n *net) values {
			x := n.Unary("clip", spread(n, n.Input(2, wide, 3, 2)), graph.Attrs{"min": 0.1, "max": 0.7})
			return values{spread(n, rounded(n, x, 8))}
		},
	},
	{
		"a grid follows a residual into its fallback", "transpose2 pool2d conv2d+elementwise_add+quantize conv2d transpose2", "", func(n *net) values {
			x := n.Input(2, wide, 3, 2)
			return values{spread(n, rounded(n, n.Binary("elementwise_add", globalPool(n, x), spread(n, x), nil), 8))}
		},
	},
	{
		"two readers share a grid", "transpose2 conv2d+quantize conv2d conv2d transpose2 transpose2", "", func(n *net) values {
			x := spread(n, n.Input(2, wide, 3, 2))
			return values{mixed(n, rounded(n, x, 8)), spread(n, rounded(n, x, 8))}
		},
	},
	{
		"a gate stays before the rounding", "transpose2 pool2d conv2d+sigmoid elementwise_mul quantize+conv2d transpose2",
		"transpose2 pool2d conv2d+sigmoid elementwise_mul quantize conv2d transpose2", func(n *net) values {
			x := n.Input(1, wide, 3, 2)
			return values{mixed(n, rounded(n, n.Binary("elementwise_mul", x, gate(n, x, wide, wide), nil), 8))}
		},
	},
	{
		"levels are multiplied, and then scaled", "quantize+matmul_v2+fake_dequantize_max_abs",
		"quantize matmul_v2+fake_dequantize_max_abs", func(n *net) values {
			sums := product(n, trained(n, "fake_quantize_moving_average_abs_max", n.Input(5, wide), 0.9, 8))
			return values{n.Node("fake_dequantize_max_abs", graph.Slots{"X": {sums}, "Scale": {n.Const(1, 2, 1)}}, "Out", graph.Attrs{"max_range": 127.0})}
		},
	},
	{"nine bits are too many", "quantize matmul_v2", "", func(n *net) values { return values{product(n, rounded(n, n.Input(5, wide), 9))} }},
	{"float weights stay so", "quantize matmul_v2", "", func(n *net) values {
		return values{n.Binary("matmul_v2", rounded(n, n.Input(5, wide), 8), n.Const(-1, 1, wide, wide), nil)}
	}},
}

func TestQuantizersJoinTheirNeighbours(t *testing.T) {
	for _, model := range quantized {
		for _, kernels := range kernel.Usable() {
			t.Run(model.name+"/"+kernels.Name, func(t *testing.T) {
				want := model.integers
				if kernels.FastDot == kernel.NoDot && model.floats != "" {
					want = model.floats
				}
				plain := nettest.Build(t, 1, model.define, nettest.Setup{Kernels: kernels})
				fused := nettest.Build(t, 1, model.define, nettest.Setup{Kernels: kernels, Passes: true, Options: engine.Options{Guard: true, Reorder: true}})
				assert.Equal(t, want, strings.Join(fused.Names(), " "))
				nettest.RequireClose(t, plain.Run(), fused.Run())
			})
		}
	}
}
