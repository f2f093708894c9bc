package math_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// onMaps returns uses of each kind of operator on a batch of n maps.
func onMaps(n int) []use {
	x, y := floats(n, 12, 35, 19), filled(tensor.Float32, []int{n, 12, 35, 19}, func(i int) float64 { return float64(i%7) / 2 })
	whole, mask := noise(tensor.Int64, x.Shape...), filled(tensor.Bool, x.Shape, func(i int) float64 { return float64(i % 3) })
	scalar := list(tensor.Float32, 1.5)
	return []use{
		on("relu", nil, x), on("hard_swish", nil, x), on("gelu", nil, x), on("mish", nil, x), on("softplus", nil, x),
		on("logsigmoid", nil, x), on("selu", nil, x), on("softsign", nil, x), on("sin", nil, x), on("dropout", nil, x),
		on("pow", attrs{"factor": 3.0}, x), on("clip", attrs{"min": -1.0, "max": 2.0}, x),
		on("scale", attrs{"scale": 2.0, "bias": 1.0, "bias_after_scale": false}, x), on("scale", nil, x, scalar),
		on("scale", attrs{"scale": 3.0}, whole), on("cast", attrs{"out_dtype": tensor.Complex64}, whole),
		on("elementwise_add", nil, x, y), on("elementwise_sub", nil, x, floats(n, 1, 1, 19)),
		on("elementwise_mul", nil, x, floats(1, 12, 1, 1)), on("elementwise_div", nil, x, floats(n, 1, 35, 19)),
		on("elementwise_max", nil, x, floats(n, 12, 1, 19)), on("elementwise_min", nil, x, scalar),
		on("elementwise_add", attrs{"axis": 1}, x, floats(12)), on("elementwise_add", attrs{"axis": 0}, x, floats(n)),
		on("elementwise_pow", nil, y, y), on("equal", nil, mask, noise(tensor.Bool, 1)), on("where", nil, x, y, mask), on("sum", nil, x, y, x),
		on("prelu", attrs{"mode": "channel"}, x, floats(12)), on("prelu", nil, x, scalar),
		on("prelu", attrs{"mode": "element"}, x, floats(12, 35, 19)),
		on("reduce_mean", attrs{"dim": []int64{2, -1}, "keep_dim": true}, x), on("reduce_sum", nil, whole),
		on("reduce_max", attrs{"dim": []int64{1}, "keep_dim": true}, x), on("reduce_any", attrs{"dim": []int64{1, 3}}, mask),
		on("p_norm", attrs{"axis": 1, "keepdim": true}, x), on("logsumexp", attrs{"axis": []int64{1, 3}}, x),
		on("log_softmax", nil, x), on("norm", nil, x), on("cumsum", attrs{"axis": 1, "reverse": true, "exclusive": true}, x),
		on("einsum", attrs{"equation": "bihd,bjhd->bhij"}, x, y),
	}
}

// withCapability checks each use whose operator is a T. A check reports whether it applied.
func withCapability[T any](t *testing.T, n, least int, check func(t *testing.T, c *compute.Context, able T, u use, want *op.Tensor) bool) {
	onBackends(t, func(t *testing.T, c *compute.Context) {
		applied := 0
		for _, u := range onMaps(n) {
			if able, ok := u.operator(t).(T); ok && check(t, c, able, u, u.run(t, compute.NewContext(c.Kernels))) {
				applied++
			}
		}
		assert.GreaterOrEqual(t, applied, least)
	})
}

func TestContract(t *testing.T) {
	for _, u := range onMaps(3) {
		t.Run(u.name, func(t *testing.T) { optest.CheckContract(t, u.call()) })
	}
}

func TestOverwritingAnyInput(t *testing.T) {
	withCapability(t, 2, 30, func(t *testing.T, c *compute.Context, able op.Overwriter, u use, want *op.Tensor) (applied bool) {
		for i, x := range u.in {
			if !able.MayOverwrite(i) || x.DType != want.DType || x.Len() != want.Len() {
				continue
			}
			in, y := slices.Clone(u.in), x.Clone()
			for k := range in {
				if in[k] == x {
					in[k] = y
				}
			}
			require.NoError(t, u.operator(t).Run(c, in, []*op.Tensor{y}))
			applied = assert.True(t, bytes.Equal(want.Data, y.Data), "%s over input %d", u.name, i)
		}
		return applied
	})
}

func TestGateStreamsWhole(t *testing.T) {
	u := on("elementwise_mul", nil, floats(1, 1, 1, 4), floats(1, 5, 3, 4))
	stream := u.operator(t).(op.Streamer).Stream(u.in, []*op.Tensor{u.call().Result(t)})
	require.NotNil(t, stream)
	assert.Nil(t, stream.Reads[0])
	assert.NotNil(t, stream.Reads[1])
}

func TestChannelsLast(t *testing.T) {
	withCapability(t, 2, 31, func(t *testing.T, c *compute.Context, able op.LayoutChanger, u use, want *op.Tensor) bool {
		moved := func(x *op.Tensor) *op.Tensor {
			s, y := x.Shape, x.Clone()
			y.Set(x.DType, s[0], s[2], s[3], s[1])
			strided.Permute(c, y.Data, x.Data, x.DType.Size(), s, []int{0, 2, 3, 1})
			return y
		}
		layout, ok := able.ChannelsLast()
		if !ok || slices.ContainsFunc(layout.Maps, func(i int) bool { return u.in[i].Rank() != 4 }) {
			return false
		}
		in := slices.Clone(u.in)
		for _, i := range layout.Maps {
			in[i] = moved(in[i])
		}
		got := run(t, c, layout.Operator, in...)
		want = moved(want)
		for i := range want.Len() {
			requireNear(t, want.At(i).Float, got.At(i).Float, elementwiseBound(want.At(i).Float), u.name)
		}
		return assert.Equal(t, want.Shape, got.Shape, u.name)
	})
}

func TestActivationIsWhatRuns(t *testing.T) {
	withCapability(t, 1, 7, func(t *testing.T, c *compute.Context, able op.Describer, u use, want *op.Tensor) bool {
		activation, ok := able.Meaning().(op.Activation)
		if !ok {
			return false
		}
		x := floats(100)
		got := run(t, c, u.operator(t), x)
		c.Kernels.Activate(x.Float32s(), x.Float32s(), kernel.Activation(activation))
		return assert.Equal(t, x.Float32s(), got.Float32s(), u.name)
	})
}

func TestBinaryNamesItsKernel(t *testing.T) {
	x := floats(2)
	meaning := func(u use) op.Meaning { return u.operator(t).(op.Describer).Meaning() }
	assert.Equal(t, op.Binary{Op: kernel.Div, Axis: 1}, meaning(on("elementwise_div", attrs{"axis": 1}, x, x)))
	for _, u := range []use{on("elementwise_mod", nil, x, x), on("equal", nil, x, x)} {
		assert.Equal(t, op.Binary{Op: op.OtherBinary, Axis: -1}, meaning(u), u.name)
	}
	assert.Nil(t, meaning(on("sum", nil, x, x, x)))
}

func TestOnlyIdentitiesAreViews(t *testing.T) {
	x, c := floats(3), compute.NewContext(kernel.Usable()[0])
	for want, uses := range map[bool][]use{
		true: {
			on("scale", nil, x), on("scale", nil, noise(tensor.Int64, 3)), on("cast", attrs{"out_dtype": tensor.Float32}, x),
			on("dropout", attrs{"dropout_implementation": "upscale_in_train"}, x), on("sum", nil, x),
		},
		false: {
			on("scale", attrs{"bias": 1e-50}, x), on("scale", nil, x, floats(1)), on("dropout", nil, x),
			on("cast", attrs{"out_dtype": tensor.Int32}, x), on("relu", nil, x), on("sum", nil, x, x),
		},
	} {
		for _, u := range uses {
			y := u.run(t, c)
			assert.Equal(t, want, u.operator(t).(op.Viewer).IsView(u.in, []*op.Tensor{y}), u.name)
			assert.True(t, !want || bytes.Equal(u.in[0].Data, y.Data), u.name)
		}
	}
}
