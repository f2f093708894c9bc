package passes_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/nettest"
	"github.com/tholepin/thole/tensor"
)

type (
	net    = nettest.Net
	values = []*graph.Value
)

var axis1 = graph.Attrs{"axis": int64(1)}

func affine(n *net, x *graph.Value) *graph.Value {
	return n.Binary("elementwise_add", n.Binary("elementwise_mul", n.Const(0.5, 2, 1), x, nil), n.Const(-1, 1, 1), nil)
}

func globalPool(n *net, x *graph.Value) *graph.Value {
	return n.Unary("pool2d", x, graph.Attrs{"pooling_type": "avg", "adaptive": true, "ksize": nettest.Pair(1)})
}

func gate(n *net, x *graph.Value, in, out int) *graph.Value {
	return n.Unary("sigmoid", n.Conv(globalPool(n, x), in, out, 1, 1, 1), nil)
}

// declared gives a map the type and rank that a file would.
func declared(x *graph.Value) *graph.Value {
	x.DType, x.Shape = tensor.Float32, tensor.Shape{-1, -1, -1, -1}
	return x
}

// attention takes and gives tensors of samples, positions, heads and features.
func attention(n *net, q, k, v, mask *graph.Value) *graph.Value {
	swap := func(x *graph.Value) *graph.Value {
		return n.Unary("transpose2", x, graph.Attrs{"axis": []int64{0, 2, 1, 3}})
	}
	scores := n.Binary("matmul_v2", n.Unary("scale", swap(q), graph.Attrs{"scale": 0.7}), swap(k), graph.Attrs{"trans_y": true})
	weights := n.Unary("softmax", n.Binary("elementwise_add", scores, mask, nil), nil)
	weights = n.Unary("dropout", weights, graph.Attrs{"is_test": true, "dropout_implementation": "upscale_in_train"})
	return swap(n.Binary("matmul_v2", weights, swap(v), nil))
}

func linear(n *net, x *graph.Value, in, out int) *graph.Value {
	return n.Binary("elementwise_add", n.Binary("matmul_v2", x, n.Const(-1, 1, in, out), nil), n.Const(-1, 1, out), nil)
}

func gatedLateral(n *net, samples, in, out, gates int) *graph.Value {
	x, other := n.Input(samples, in, 64, 65), n.Conv(n.Input(samples, 5, 64, 65), 5, out, 1, 1, 1)
	x = n.BatchNorm(n.Conv(x, in, out, 1, 1, 1), out)
	sum := n.Binary("elementwise_add", n.Binary("elementwise_mul", x, gate(n, x, out, gates), nil), n.Unary("tanh", other, nil), nil)
	return n.Unary("relu", sum, nil)
}

func joinedStem(n *net, samples, side, pooled, convolved int) *graph.Value {
	x := n.Input(samples, pooled, side, side)
	y := n.Conv(x, pooled, convolved, 1, 1, 1)
	x = n.Unary("pool2d", x, graph.Attrs{"pooling_type": "max", "ksize": nettest.Pair(3), "paddings": nettest.Pair(1), "strides": nettest.Pair(1)})
	x = n.Node("concat", graph.Slots{"X": {x, y}}, "Out", axis1)
	return n.Unary("relu", n.BatchNorm(n.Conv(x, pooled+convolved, 24, 3, 2, 1), 24), nil)
}

// shuffled spells out a shuffle of 12 channels in maps that are declared to be 4x6, whatever the width.
func shuffled(n *net, width int, groups int64) values {
	reshape := func(x *graph.Value, shape ...int64) *graph.Value {
		return n.Unary("reshape2", x, graph.Attrs{"shape": shape})
	}
	x := reshape(declared(n.Conv(n.Input(2, 6, 4, width), 6, 12, 1, 1, 1)), -1, groups, 12/groups, 4, 6)
	x.Shape = tensor.Shape{-1, int(groups), 12 / int(groups), 4, 6}
	x = n.Unary("transpose2", x, graph.Attrs{"axis": []int64{0, 2, 1, 3, 4}})
	return values{n.Conv(declared(reshape(x, -1, 12, 4, 6)), 12, 5, 1, 1, 1)}
}

// Each case gives the nodes that are left, with "elementwise_" cut from their names.
var rewrites = []struct {
	name, nodes string
	define      nettest.Definition
}{
	{"a stem reads NCHW and takes its batch norm and activation", "conv2d+batch_norm+hard_swish transpose2", func(n *net) values {
		return values{n.Unary("hard_swish", n.BatchNorm(n.Conv(n.Input(2, 3, 9, 8), 3, 8, 3, 2, 1), 8), nil)}
	}},
	{"affine maps on both sides of an activation", "transpose2 conv2d+add+mul+add+hard_swish+mul+add conv2d transpose2", func(n *net) values {
		x := n.Binary("elementwise_add", n.Conv(n.Input(1, 9, 6, 7), 9, 9, 3, 1, 9), n.Const(-1, 1, 9), axis1)
		return values{n.Conv(affine(n, n.Unary("hard_swish", affine(n, x), nil)), 9, 9, 5, 1, 9)}
	}},
	{"subtraction and division by constants", "transpose2 conv2d+sub+div+sub+scale div transpose2", func(n *net) values {
		x := n.Binary("elementwise_sub", n.Const(-1, 1, 1, 5, 1, 1), n.Conv(n.Input(1, 6, 3, 3), 6, 5, 1, 1, 1), nil)
		x = n.Binary("elementwise_sub", n.Binary("elementwise_div", x, n.Const(1, 2, 5, 1, 1), nil), n.Const(-1, 1), nil)
		return values{n.Binary("elementwise_div", n.Const(1, 2, 1), n.Unary("scale", x, graph.Attrs{"bias": 20.0}), nil)}
	}},
	{"a second activation stays", "transpose2 conv2d+sigmoid relu transpose2", func(n *net) values {
		return values{n.Unary("relu", n.Unary("sigmoid", n.Conv(n.Input(1, 6, 3, 3), 6, 5, 1, 1, 1), nil), nil)}
	}},
	{"a constant along the width is no bias", "transpose2 conv2d add transpose2", func(n *net) values {
		return values{n.Binary("elementwise_add", n.Conv(n.Input(1, 6, 5, 5), 6, 5, 1, 1, 1), n.Const(-1, 1, 5), nil)}
	}},
	{"a constant that widens the map is no bias", "transpose2 conv2d add transpose2", func(n *net) values {
		return values{n.Binary("elementwise_add", n.Conv(n.Input(1, 6, 3, 3), 6, 1, 1, 1, 1), n.Const(-1, 1, 4, 1, 1), nil)}
	}},
	{"a sum that is also a result stays", "transpose2 conv2d relu transpose2 transpose2", func(n *net) values {
		x := n.Conv(n.Input(1, 6, 3, 3), 6, 5, 1, 1, 1)
		return values{n.Unary("relu", x, nil), x}
	}},
	{"a residual joins the later branch", "transpose2 conv2d conv2d+batch_norm+add+relu+batch_norm transpose2", func(n *net) values {
		x := n.Input(2, 8, 6, 7)
		sum := n.Binary("elementwise_add", n.Conv(x, 8, 12, 1, 1, 1), n.BatchNorm(n.Conv(x, 8, 12, 3, 1, 1), 12), nil)
		return values{n.BatchNorm(n.Unary("relu", sum, nil), 12)}
	}},
	{"a residual that broadcasts takes the fallback", "transpose2 pool2d conv2d+add+relu transpose2", func(n *net) values {
		x := n.Input(2, 8, 6, 7)
		return values{n.Unary("relu", n.Binary("elementwise_add", globalPool(n, x), n.Conv(x, 8, 8, 1, 1, 1), nil), nil)}
	}},
	{"a producer that broadcasts takes the fallback", "transpose2 pool2d conv2d+add transpose2", func(n *net) values {
		x := n.Input(2, 8, 6, 7)
		return values{n.Binary("elementwise_add", x, n.Conv(globalPool(n, x), 8, 8, 1, 1, 1), nil)}
	}},
	{"a gate of rank 2 joins the layout", "transpose2 conv2d unsqueeze2 transpose2 mul transpose2", func(n *net) values {
		x := n.Conv(n.Input(2, 6, 3, 4), 6, 5, 1, 1, 1)
		return values{n.Binary("elementwise_mul", x, n.Input(2, 5), graph.Attrs{"axis": int64(0)})}
	}},
	{"a gate goes into the next weights", "transpose2 pool2d conv2d+sigmoid mul+conv2d+add transpose2", func(n *net) values {
		x := n.Input(3, 9, 6, 7)
		return values{n.Binary("elementwise_add", x, n.Conv(n.Binary("elementwise_mul", gate(n, x, 9, 9), x, nil), 9, 9, 1, 1, 1), nil)}
	}},
	{"a gate of one channel takes the fallback", "transpose2 pool2d conv2d+sigmoid mul+conv2d transpose2", func(n *net) values {
		x := n.Input(3, 9, 6, 7)
		return values{n.Conv(n.Binary("elementwise_mul", x, gate(n, x, 9, 1), nil), 9, 4, 1, 1, 1)}
	}},
	{"a gated sum is one product, and averages the narrow map", "transpose2 pool2d conv2d+batch_norm conv2d+sigmoid+scale conv2d+batch_norm+mul transpose2", func(n *net) values {
		x := declared(n.BatchNorm(n.Conv(n.Input(2, 5, 6, 7), 5, 12, 1, 1, 1), 12))
		return values{n.Binary("elementwise_add", x, declared(n.Binary("elementwise_mul", x, gate(n, x, 12, 12), nil)), nil)}
	}},
	{"a later gate and a residual join the weights and the epilogue", "transpose2 conv2d+tanh transpose2 pool2d conv2d+batch_norm conv2d+sigmoid conv2d+batch_norm+mul+add+relu transpose2", func(n *net) values {
		return values{gatedLateral(n, 2, 20, 24, 24)}
	}},
	{"the same in strips", "transpose2 conv2d+tanh transpose2 pool2d conv2d+batch_norm conv2d+sigmoid conv2d+batch_norm+mul+add+relu transpose2", func(n *net) values {
		return values{gatedLateral(n, 1, 96, 100, 100)}
	}},
	{"a later gate of one channel takes the fallback", "transpose2 conv2d+tanh transpose2 pool2d conv2d+batch_norm conv2d+sigmoid conv2d+batch_norm+mul+add+relu transpose2", func(n *net) values {
		return values{gatedLateral(n, 2, 5, 9, 1)}
	}},
	{"a strided convolution reads two maps as one", "transpose2 conv2d pool2d concat+conv2d+batch_norm+relu transpose2", func(n *net) values {
		return values{joinedStem(n, 2, 11, 16, 16)}
	}},
	{"two large maps as one", "transpose2 conv2d pool2d concat+conv2d+batch_norm+relu transpose2", func(n *net) values {
		return values{joinedStem(n, 1, 161, 17, 24)}
	}},
	{"an average does not pass an activation", "transpose2 conv2d+relu pool2d transpose2", func(n *net) values {
		return values{globalPool(n, n.Unary("relu", n.Conv(n.Input(2, 5, 6, 7), 5, 12, 1, 1, 1), nil))}
	}},
	{"a closing softmax follows the transposition", "transpose2 conv2d transpose2 softmax", func(n *net) values {
		return values{n.Unary("softmax", n.Conv(n.Input(2, 6, 3, 4), 6, 2, 1, 1, 1), axis1)}
	}},
	{"a shuffle of two groups stays channels-last", "transpose2 conv2d channel_shuffle conv2d transpose2", func(n *net) values {
		return shuffled(n, 6, 2)
	}},
	{"a shuffle of three groups stays channels-last", "transpose2 conv2d channel_shuffle conv2d transpose2", func(n *net) values {
		return shuffled(n, 6, 3)
	}},
	{"reshapes that are no shuffle of this map take the fallback", "transpose2 conv2d channel_shuffle conv2d transpose2", func(n *net) values {
		return shuffled(n, 12, 2)
	}},
	{"transpositions merge", "transpose2 conv2d transpose2", func(n *net) values {
		x := n.Conv(n.Input(2, 6, 3, 4), 6, 5, 1, 1, 1)
		return values{n.Unary("transpose2", x, graph.Attrs{"axis": []int64{2, 0, 3, 1}})}
	}},
	{"a computed filter is folded and packed", "transpose2 conv2d+relu transpose2", func(n *net) values {
		filter := n.Unary("tanh", n.Const(-1, 1, 4, 6, 1, 1), nil)
		x := n.Node("conv2d", graph.Slots{"Input": {n.Input(1, 6, 3, 3)}, "Filter": {filter}}, "Output", nil)
		return values{n.Unary("relu", x, nil)}
	}},
	{"shared weights keep their own gains", "matmul_v2+scale matmul_v2+scale", func(n *net) values {
		x, w := n.Input(3, 16), n.Const(-1, 1, 16, 16)
		return values{
			n.Unary("scale", n.Binary("matmul_v2", x, w, nil), graph.Attrs{"scale": 2.0}),
			n.Unary("scale", n.Binary("matmul_v2", x, w, graph.Attrs{"trans_y": true}), graph.Attrs{"scale": 3.0}),
		}
	}},
	{"weights that a view shares are not packed in place", "matmul_v2 matmul_v2", func(n *net) values {
		x, w := n.Input(3, 16), n.Const(-1, 1, 16, 32)
		view := n.Unary("reshape2", w, graph.Attrs{"shape": []int64{32, 16}})
		return values{n.Binary("matmul_v2", n.Binary("matmul_v2", x, w, nil), view, nil)}
	}},
	{"attention with heads and a mask for each sample", "attention", func(n *net) values {
		return values{attention(n, n.Input(3, 50, 2, 9), n.Input(3, 301, 2, 9), n.Input(3, 301, 2, 5), n.Input(3, 1, 1, 301))}
	}},
	{"attention with a mask for each query", "attention", func(n *net) values {
		return values{attention(n, n.Input(1, 7, 1, 4), n.Input(1, 5, 1, 4), n.Input(1, 5, 1, 4), n.Const(-3, 0, 7, 5))}
	}},
	{"attention whose heads share keys takes the fallback", "attention", func(n *net) values {
		return values{attention(n, n.Input(2, 7, 3, 4), n.Input(2, 5, 1, 4), n.Input(2, 5, 1, 4), n.Input(5))}
	}},
	{"attention whose mask enlarges the scores takes the fallback", "attention", func(n *net) values {
		return values{attention(n, n.Input(1, 7, 3, 4), n.Input(1, 5, 3, 4), n.Input(1, 5, 3, 4), n.Input(2, 1, 1, 5))}
	}},
	{"attention on transposed operands", "attention", func(n *net) values {
		scores := n.Binary("matmul", n.Input(2, 6, 7), n.Input(2, 6, 5), graph.Attrs{"transpose_X": true, "alpha": 0.5})
		return values{n.Binary("matmul_v2", n.Unary("softmax", scores, nil), n.Input(2, 3, 5), graph.Attrs{"trans_y": true})}
	}},
	{"attention whose weights are a result stays", "matmul_v2 softmax matmul_v2", func(n *net) values {
		x := n.Input(2, 5, 5)
		weights := n.Unary("softmax", n.Binary("matmul_v2", x, x, nil), nil)
		return values{n.Binary("matmul_v2", weights, x, nil), weights}
	}},
	{"a feed-forward block", "matmul_v2+add+gelu matmul_v2+add+dropout+add", func(n *net) values {
		x := n.Input(2, 5, 7)
		y := linear(n, n.Unary("gelu", linear(n, x, 7, 20), nil), 20, 7)
		y = n.Unary("dropout", y, graph.Attrs{"is_test": true, "dropout_prob": 0.25})
		return values{n.Binary("elementwise_add", x, y, nil)}
	}},
	{"batch norm over another axis than a product's channels", "matmul_v2 batch_norm", func(n *net) values {
		return values{n.BatchNorm(n.Binary("matmul_v2", n.Input(2, 4, 3), n.Const(-1, 1, 3, 4), nil), 4)}
	}},
	{"a transposed convolution's tail", "transpose2 conv2d_transpose+add+batch_norm+relu transpose2", func(n *net) values {
		x := n.Node("conv2d_transpose", graph.Slots{"Input": {n.Input(2, 6, 3, 4)}, "Filter": {n.Const(-1, 1, 6, 5, 2, 2)}},
			"Output", graph.Attrs{"strides": nettest.Pair(2), "output_padding": nettest.Pair(1)})
		return values{n.Unary("relu", n.BatchNorm(n.Binary("elementwise_add", x, n.Const(-1, 1, 5), axis1), 5), nil)}
	}},
}

func TestRewritesKeepResults(t *testing.T) {
	for _, rewrite := range rewrites {
		for _, kernels := range kernel.Usable() {
			t.Run(rewrite.name+"/"+kernels.Name, func(t *testing.T) {
				plain := nettest.Build(t, 1, rewrite.define, nettest.Setup{Kernels: kernels})
				fused := nettest.Build(t, 1, rewrite.define, nettest.Setup{Kernels: kernels, Passes: true, Options: engine.Options{Guard: true, Reorder: true}})
				assert.Equal(t, rewrite.nodes, strings.ReplaceAll(strings.Join(fused.Names(), " "), "elementwise_", ""))
				nettest.RequireClose(t, plain.Run(), fused.Run())
			})
		}
	}
}

func TestInfiniteFactorStaysOutOfTheWeights(t *testing.T) {
	built := nettest.Build(t, 1, func(n *net) values {
		product := n.Binary("matmul_v2", n.Input(3, 16), n.Const(-1, 1, 16, 4), nil)
		return values{n.Unary("scale", product, graph.Attrs{"scale": math.Inf(1)})}
	}, nettest.Setup{Kernels: kernel.Usable()[0], Passes: true})
	for _, value := range built.Run()[0].Float32s() {
		assert.True(t, math.IsInf(float64(value), 0), "got %v", value)
	}
}

func TestFusedArithmeticTakesTheLoDOfItsX(t *testing.T) {
	define := func(n *net) values {
		x, image := n.Input(3, 16), n.Input(3, 4, 5, 5)
		product := func() *graph.Value { return n.Binary("matmul_v2", x, n.Const(-1, 1, 16, 16), nil) }
		add := func(x, y *graph.Value) *graph.Value { return n.Binary("elementwise_add", x, y, nil) }
		return values{
			add(product(), n.Const(-1, 1, 16)),
			add(n.Const(-1, 1, 16), product()),
			affine(n, n.Unary("relu", product(), nil)),
			add(x, add(n.Const(-1, 1, 16), product())),
			add(n.Const(-1, 1, 16), add(x, product())),
			add(image, declared(n.Binary("elementwise_mul", gate(n, image, 4, 4), image, nil))),
		}
	}
	lod := tensor.LoD{{0, 1, 3}}
	for _, passes := range []bool{false, true} {
		built := nettest.Build(t, 1, define, nettest.Setup{Kernels: kernel.Usable()[0], Passes: passes})
		built.Inputs[0].LoD, built.Inputs[1].LoD = lod, lod
		results := built.Run()
		for i, want := range []tensor.LoD{lod, nil, nil, lod, nil, lod} {
			assert.True(t, want.Equal(results[i].LoD), "result %d with passes %v has LoD %v", i, passes, results[i].LoD)
		}
	}
}

func TestErrorsNameTheOperatorInPaddlesLayout(t *testing.T) {
	built := nettest.Build(t, 1, func(n *net) values {
		x := n.Input(1, 6, 5, 7)
		return values{n.Binary("elementwise_add", n.Conv(x, 6, 4, 1, 1, 1), n.Conv(x, 6, 4, 1, 2, 1), nil)}
	}, nettest.Setup{Kernels: kernel.Usable()[0], Passes: true})
	err := built.RunInto(context.Background(), new(nettest.Results))
	var fault *op.Error
	require.ErrorAs(t, err, &fault)
	assert.ErrorIs(t, err, tensor.ErrShape)
	assert.Equal(t, "elementwise_add", fault.Operator)
	assert.Equal(t, []string{"float32[1,4,5,7]", "float32[1,4,3,4]"}, fault.Inputs)
	assert.NotContains(t, err.Error(), "[1,5,7,4]")
}
