package passes_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/nettest"
	"github.com/tholepin/thole/tensor"
)

// formula builds elementwise arithmetic as an exporter would, with a node for each step.
type formula struct{ *net }

func (f formula) number(value float32, shape ...int) *graph.Value {
	t, _ := tensor.New([]float32{value}, shape...)
	return &graph.Value{DType: tensor.Float32, Const: t}
}

func (f formula) apply(name string, x *graph.Value, y any) *graph.Value {
	if number, ok := y.(float64); ok {
		y = f.number(float32(number), 1)
	}
	return f.Binary("elementwise_"+name, x, y.(*graph.Value), nil)
}

func (f formula) add(x *graph.Value, y any) *graph.Value { return f.apply("add", x, y) }
func (f formula) mul(x *graph.Value, y any) *graph.Value { return f.apply("mul", x, y) }
func (f formula) div(x *graph.Value, y any) *graph.Value { return f.apply("div", x, y) }

func (f formula) call(name string, x *graph.Value) *graph.Value { return f.Unary(name, x, nil) }

func (f formula) pow(x *graph.Value, exponent float64) *graph.Value {
	return f.Unary("pow", x, graph.Attrs{"factor": exponent})
}

func (f formula) mean(x *graph.Value, axis int64) *graph.Value {
	return f.Unary("reduce_mean", x, graph.Attrs{"dim": []int64{axis}, "keep_dim": true})
}

func (f formula) erfGate(x *graph.Value, divisor float64) *graph.Value {
	return f.add(f.call("erf", f.div(x, divisor)), 1.0)
}

func (f formula) tanhGELU(x, cube *graph.Value) *graph.Value {
	return f.mul(f.mul(x, 0.5), f.add(f.call("tanh", f.mul(f.add(x, f.mul(cube, 0.044715)), 0.7978846)), 1.0))
}

func (f formula) normalized(x *graph.Value, axis int64) (centred, result *graph.Value) {
	centred = f.apply("sub", x, f.mean(x, axis))
	return centred, f.div(centred, f.call("sqrt", f.add(f.mean(f.pow(centred, 2), axis), 1e-2)))
}

// Each case gives the one node that is left, or "" if nothing may fuse.
var patterns = []struct {
	name, fused string
	define      func(f formula, x *graph.Value) *graph.Value
}{
	{"GELU halved last", "gelu", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(f.mul(x, f.erfGate(x, math.Sqrt2)), 0.5)
	}},
	{"GELU halved first", "gelu", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(f.erfGate(x, math.Sqrt2), f.mul(x, 0.5))
	}},
	{"GELU with its gate halved", "gelu", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(x, f.Unary("scale", f.call("erf", f.mul(x, 0.70710677)), graph.Attrs{"scale": 0.5, "bias": 0.5}))
	}},
	{"GELU by tanh", "gelu", func(f formula, x *graph.Value) *graph.Value { return f.tanhGELU(x, f.pow(x, 3)) }},
	{"GELU by tanh and products", "gelu", func(f formula, x *graph.Value) *graph.Value { return f.tanhGELU(x, f.mul(f.mul(x, x), x)) }},
	{"a square in place of the cube", "", func(f formula, x *graph.Value) *graph.Value { return f.tanhGELU(x, f.mul(x, x)) }},
	{"another divisor", "", func(f formula, x *graph.Value) *graph.Value { return f.mul(f.mul(x, f.erfGate(x, 1.414)), 0.5) }},
	{"twice GELU", "", func(f formula, x *graph.Value) *graph.Value { return f.mul(x, f.erfGate(x, math.Sqrt2)) }},
	{"a gate of another value", "", func(f formula, x *graph.Value) *graph.Value { return f.mul(x, f.call("sigmoid", f.Input(2, 5, 6))) }},
	{"a gate that is read again", "", func(f formula, x *graph.Value) *graph.Value {
		gate := f.call("sigmoid", x)
		return f.add(f.mul(x, gate), gate)
	}},
	{"a constant that adds an axis", "", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(f.mul(x, f.erfGate(x, math.Sqrt2)), f.number(0.5, 1, 1, 1, 1))
	}},
	{"hard-swish by a clip", "hard_swish", func(f formula, x *graph.Value) *graph.Value {
		return f.div(f.mul(x, f.Unary("clip", f.add(x, 3.0), graph.Attrs{"min": 0.0, "max": 6.0})), 6.0)
	}},
	{"hard-swish by a hard sigmoid", "hard_swish", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(f.Unary("hard_sigmoid", x, graph.Attrs{"slope": 0.9, "offset": 0.4}), x)
	}},
	{"a clip that starts above 0", "", func(f formula, x *graph.Value) *graph.Value {
		return f.mul(x, f.Unary("clip", x, graph.Attrs{"min": 0.2, "max": 1.0}))
	}},
	{"x times its ReLU", "", func(f formula, x *graph.Value) *graph.Value { return f.mul(x, f.call("relu", x)) }},
	{"SiLU", "swish", func(f formula, x *graph.Value) *graph.Value { return f.mul(x, f.call("sigmoid", x)) }},
	{"a steeper SiLU", "swish", func(f formula, x *graph.Value) *graph.Value { return f.mul(x, f.call("sigmoid", f.mul(x, 1.702))) }},
	{"layer norm", "layer_norm", func(f formula, x *graph.Value) *graph.Value {
		_, y := f.normalized(x, -1)
		return f.add(f.mul(y, f.Const(1, 2, 6)), f.Const(-1, 1, 1, 1, 6))
	}},
	{"layer norm that centres twice", "layer_norm", func(f formula, x *graph.Value) *graph.Value {
		mean := f.mean(x, 2)
		variance := f.mean(f.call("square", f.apply("sub", x, mean)), 2)
		return f.mul(f.call("rsqrt", f.add(variance, 1e-2)), f.apply("sub", x, mean))
	}},
	{"a scale that broadcasts takes the fallback", "layer_norm", func(f formula, _ *graph.Value) *graph.Value {
		_, y := f.normalized(f.Input(2, 5, 1), -1)
		return f.add(f.mul(y, f.Const(1, 2, 6)), f.Const(-1, 1, 6))
	}},
	{"a norm whose rank is declared too low takes the fallback", "layer_norm", func(f formula, x *graph.Value) *graph.Value {
		x.Shape = x.Shape[1:]
		_, y := f.normalized(x, 1)
		return y
	}},
	{"a scale that adds an axis takes the fallback", "layer_norm", func(f formula, x *graph.Value) *graph.Value {
		x.Shape = tensor.Shape{1, 2, 5, 6}
		_, y := f.normalized(x, -1)
		return f.mul(y, f.Const(1, 2, 1, 1, 1, 6))
	}},
	{"attention whose rank is declared too low takes the fallback", "attention", func(f formula, _ *graph.Value) *graph.Value {
		weights := f.Unary("softmax", f.Binary("matmul_v2", f.Input(2, 3, 5, 6), f.Input(2, 3, 6, 4), nil), graph.Attrs{"axis": int64(2)})
		weights.Shape = tensor.Shape{-1, -1, -1}
		return f.Binary("matmul_v2", weights, f.Input(2, 3, 4, 3), nil)
	}},
	{"a norm over another axis", "", func(f formula, x *graph.Value) *graph.Value {
		_, y := f.normalized(x, 1)
		return y
	}},
	{"a centred value that is read again", "", func(f formula, x *graph.Value) *graph.Value {
		centred, y := f.normalized(x, -1)
		return f.add(y, centred)
	}},
	{"attention with a division, its mask first and a counted axis", "attention", func(f formula, x *graph.Value) *graph.Value {
		scores := f.div(f.Binary("matmul_v2", f.add(f.mul(x, 0.3), 0.0), f.Input(2, 6, 4), nil), 2.5)
		weights := f.Unary("softmax", f.add(f.Input(2, 1, 4), scores), graph.Attrs{"axis": int64(2)})
		weights.Shape = tensor.Shape{-1, -1, -1}
		return f.Binary("matmul_v2", weights, f.Input(2, 4, 3), nil)
	}},
}

func TestPatternsFuseOnlyWhereTheyHold(t *testing.T) {
	for _, pattern := range patterns {
		define := func(n *net) values { return values{pattern.define(formula{n}, n.Input(2, 5, 6))} }
		for _, kernels := range kernel.Usable() {
			t.Run(pattern.name+"/"+kernels.Name, func(t *testing.T) {
				plain := nettest.Build(t, 1, define, nettest.Setup{Kernels: kernels})
				fused := nettest.Build(t, 1, define, nettest.Setup{Kernels: kernels, Passes: true, Options: engine.Options{Guard: true}})
				want := plain.Names()
				if pattern.fused != "" {
					want = []string{pattern.fused}
				}
				assert.Equal(t, want, fused.Names())
				nettest.RequireClose(t, plain.Run(), fused.Run())
			})
		}
	}
}
