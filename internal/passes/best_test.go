package passes_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/passes"
	"github.com/tholepin/thole/internal/testing/nettest"
	"github.com/tholepin/thole/tensor"
)

func TestTheBestClassIsThatOfTheSoftmax(t *testing.T) {
	for _, kernels := range kernel.Usable() {
		for _, classes := range []int{1, 2, 97, 513, 2100} {
			define := func(n *net) values {
				return values{n.Unary("softmax", linear(n, n.Input(2, 29, 40), 40, classes), nil)}
			}
			plain := nettest.Build(t, 1, define, nettest.Setup{Kernels: kernels})
			setup := nettest.Setup{Kernels: kernels, Passes: true, Options: engine.Options{Guard: true, Reorder: true}}
			fused := nettest.Build(t, 1, define, setup)
			require.Equal(t, classes, passes.KeepBestClass(fused.Program))
			fused.Engine = engine.New(fused.Program, setup.Options)
			const spoilt = 57
			plain.Inputs[0].Float32s()[40*spoilt] = float32(math.NaN())
			fused.Inputs = plain.Inputs

			want, got := plain.Run()[0].Float32s(), fused.Run()[0]
			require.Equal(t, tensor.Shape{2, 29, 2}, got.Shape)
			for row := range spoilt {
				probabilities, pair := want[row*classes:][:classes], got.Float32s()[2*row:]
				assert.EqualValues(t, slices.Index(probabilities, slices.Max(probabilities)), pair[0])
				assert.InEpsilon(t, slices.Max(probabilities), pair[1], 1e-4)
			}
			assert.Equal(t, "[0 NaN]", fmt.Sprint(got.Float32s()[2*spoilt:]))
		}
	}
}

func TestOtherEndingsKeepTheirProbabilities(t *testing.T) {
	for name, ending := range map[string]func(*net, *graph.Value) values{
		"no softmax":   func(_ *net, x *graph.Value) values { return values{x} },
		"another axis": func(n *net, x *graph.Value) values { return values{n.Unary("softmax", x, axis1)} },
		"two results":  func(n *net, x *graph.Value) values { return values{n.Unary("softmax", x, nil), x} },
	} {
		define := func(n *net) values { return ending(n, linear(n, n.Input(2, 3, 8), 8, 5)) }
		built := nettest.Build(t, 1, define, nettest.Setup{Kernels: kernel.Usable()[0], Passes: true})
		assert.Zero(t, passes.KeepBestClass(built.Program), name)
	}
}
