package linear_test

import (
	"context"
	"fmt"
	"math"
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

// layer draws an operator's attributes and operands, and returns what applies it to operands.
type layer func(n *nettest.Net) (x, w *graph.Value, apply func(x, w *graph.Value) *graph.Value)

func pick(n *nettest.Net, choices ...int) int { return choices[n.Rand.IntN(len(choices))] }

func convolution(name string) layer {
	return func(n *nettest.Net) (x, w *graph.Value, apply func(x, w *graph.Value) *graph.Value) {
		pair := func(choices ...int) []int64 { return []int64{int64(pick(n, choices...)), int64(pick(n, choices...))} }
		groups, in, out := pick(n, 1, 1, 1, 2), pick(n, 1, 3, 8, 19, 70), pick(n, 1, 8, 13, 24, 41, 130)
		size, strides, dilations := pair(1, 2, 3, 3, 5), pair(1, 1, 2, 3), pair(1, 1, 1, 2)
		switch pick(n, 0, 1, 2, 3) {
		case 0:
			groups, in, out = in, 1, 1
		case 1:
			size, strides, dilations = nettest.Pair(3), nettest.Pair(1), nettest.Pair(1)
		}
		attrs := graph.Attrs{"groups": int64(groups), "strides": strides, "dilations": dilations, "paddings": append(pair(0, 1, 3), pair(0, 1, 2)...)}
		filter := []int{groups * out, in, int(size[0]), int(size[1])}
		if name == "conv2d_transpose" {
			filter[0], filter[1] = groups*in, out
			if pick(n, 0, 1, 2) == 0 {
				attrs["strides"], attrs["paddings"] = size, []int64{0, int64(pick(n, 0, 1)), 0, int64(pick(n, 0, 1))}
			}
		}
		width := 9 + n.Rand.IntN(14)
		if name == "conv2d" && in*out < 500 {
			width += pick(n, 0, 200)
		}
		return n.Input(pick(n, 1, 2), groups*in, 9+n.Rand.IntN(6), width), n.Const(-1, 1, filter...), func(x, w *graph.Value) *graph.Value {
			return n.Node(name, graph.Slots{"Input": {x}, "Filter": {w}}, "Output", attrs)
		}
	}
}

// wideConvolution has so many outputs that its windows are gathered for the paired product.
func wideConvolution(n *nettest.Net) (x, w *graph.Value, apply func(x, w *graph.Value) *graph.Value) {
	size, in := pick(n, 1, 2, 3), pick(n, 64, 70)
	attrs := graph.Attrs{"strides": []int64{2, int64(pick(n, 1, 2))}, "paddings": nettest.Pair(pick(n, 0, 1))}
	x, w = n.Input(pick(n, 1, 2), in, 3+n.Rand.IntN(3), pick(n, 5, 27)), n.Const(-1, 1, pick(n, 256, 261), in, size, size)
	return x, w, func(x, w *graph.Value) *graph.Value {
		return n.Node("conv2d", graph.Slots{"Input": {x}, "Filter": {w}}, "Output", attrs)
	}
}

func product(n *nettest.Net) (x, w *graph.Value, apply func(x, w *graph.Value) *graph.Value) {
	rows, depth, cols := pick(n, 1, 7, 49, 270), pick(n, 1, 33, 530), pick(n, 1, 24, 97, 210)
	transposeX, transposeY := pick(n, 0, 1) == 0, pick(n, 0, 1) == 0
	xShape, wShape := []int{pick(n, 1, 2), rows, depth}, []int{depth, cols}
	if transposeX {
		xShape[1], xShape[2] = depth, rows
	}
	if transposeY {
		wShape = []int{cols, depth}
	}
	return n.Input(xShape...), n.Const(-1, 1, wShape...), func(x, w *graph.Value) *graph.Value {
		return n.Binary("matmul_v2", x, w, graph.Attrs{"trans_x": transposeX, "trans_y": transposeY})
	}
}

// The float64 forms share no arithmetic with the float32 ones, and the fixtures tie them to Paddle.
func TestFloat32AgreesWithFloat64(t *testing.T) {
	seeds := uint64(60)
	if testing.Short() {
		seeds = 12
	}
	layers := map[string]layer{
		"conv": convolution("conv2d"), "wide": wideConvolution, "transposed": convolution("conv2d_transpose"), "matmul": product,
	}
	for name, draw := range layers {
		for seed := range seeds {
			if name == "wide" && seed%6 != 0 { // They are slow in float64.
				continue
			}
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				exact := nettest.Build(t, seed, func(n *nettest.Net) []*graph.Value {
					x, w, apply := draw(n)
					widen := graph.Attrs{"out_dtype": tensor.Float64}
					x, w = n.Unary("cast", x, widen), n.Unary("cast", w, widen)
					return []*graph.Value{apply(x, w), apply(n.Unary("abs", x, nil), n.Unary("abs", w, nil))}
				}, nettest.Setup{Kernels: kernel.Usable()[0]}).Run()
				define := func(n *nettest.Net) []*graph.Value {
					x, w, apply := draw(n)
					return []*graph.Value{apply(x, w)}
				}
				for _, kernels := range kernel.Usable() {
					if name == "wide" {
						paired := *kernels
						paired.Pairs, kernels = true, &paired
					}
					for passes, tolerance := range map[bool]float64{false: 1e-5, true: 1e-5} {
						if passes && (name == "conv" || name == "wide") {
							tolerance = 1e-4 // Winograd
						}
						setup := nettest.Setup{Kernels: kernels, Passes: passes, Options: engine.Options{Guard: true, Reorder: passes}}
						requireWithin(t, exact, nettest.Build(t, seed, define, setup).Run(), tolerance)
					}
				}
			})
		}
	}
}

func requireWithin(t *testing.T, exact, got nettest.Results, tolerance float64) {
	t.Helper()
	require.Equal(t, exact[0].Shape, got[0].Shape)
	sums, magnitudes := op.Data[float64](&exact[0]), op.Data[float64](&exact[1])
	for i, value := range got[0].Float32s() {
		if !(math.Abs(float64(value)-sums[i]) <= tolerance*magnitudes[i]) {
			require.Failf(t, "out of tolerance", "element %d of %v is %v, want %v", i, got[0].Shape, value, sums[i])
		}
	}
}

func TestBadShapesAreRefused(t *testing.T) {
	for _, bad := range []struct {
		operator, message string
		x, w              []int
		attrs             graph.Attrs
	}{
		{"conv2d", "5 input channels do not fit", []int{1, 5, 4, 4}, []int{2, 6, 1, 1}, nil},
		{"conv2d", "too small", []int{1, 6, 2, 4}, []int{2, 6, 3, 3}, nil},
		{"conv2d", "in 2 groups", []int{1, 6, 4, 4}, []int{3, 3, 1, 1}, graph.Attrs{"groups": int64(2)}},
		{"conv2d", "rank 4", []int{1, 6, 4, 4}, []int{2, 6, 1}, nil},
		{"conv2d_transpose", "output_size", []int{1, 2, 4, 4}, []int{2, 6, 1, 1}, graph.Attrs{"output_size": nettest.Pair(9)}},
		{"conv2d_transpose", "too small", []int{1, 2, 1, 1}, []int{2, 6, 1, 1}, graph.Attrs{"paddings": nettest.Pair(1)}},
		{"matmul_v2", "3 columns, but Y has 4 rows", []int{2, 3}, []int{4, 2}, nil},
		{"matmul_v2", "do not broadcast", []int{2, 1, 3}, []int{3, 3, 1}, nil},
		{"mul", "ranks above", []int{3}, []int{3, 1}, nil},
		{"bmm", "equally many", []int{2, 1, 3}, []int{3, 1}, nil},
	} {
		for _, passes := range []bool{false, true} {
			built := nettest.Build(t, 1, func(n *nettest.Net) []*graph.Value {
				x, w := n.Input(bad.x...), n.Const(-1, 1, bad.w...)
				if len(bad.x) < 4 {
					return []*graph.Value{n.Binary(bad.operator, x, w, bad.attrs)}
				}
				return []*graph.Value{n.Node(bad.operator, graph.Slots{"Input": {x}, "Filter": {w}}, "Output", bad.attrs)}
			}, nettest.Setup{Kernels: kernel.Usable()[0], Passes: passes})
			err := built.RunInto(context.Background(), new(nettest.Results))
			assert.ErrorIs(t, err, tensor.ErrShape)
			assert.ErrorContains(t, err, bad.message)
		}
	}
}
