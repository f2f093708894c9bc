package passes_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/passes"
	"github.com/tholepin/thole/internal/testing/nettest"
)

func TestPackingSparesWeightsThatAFallbackReads(t *testing.T) {
	for _, inFallback := range []bool{false, true} {
		var weights *graph.Value
		setup := nettest.Setup{Kernels: kernel.Usable()[0]}
		program := nettest.Build(t, 1, func(n *net) values {
			weights = n.Const(-1, 1, 128, 128)
			x := n.Binary("matmul_v2", n.Input(2, 128), weights, graph.Attrs{"trans_y": true})
			return values{n.Unary("softmax", x, nil)}
		}, setup).Program
		if inFallback {
			program.Nodes[1].Fallback = []*op.Node{{In: values{weights}}}
		}
		before := slices.Clone(weights.Const.Bytes())
		passes.Run(compute.NewContext(setup.Kernels), program)
		assert.Equal(t, inFallback, bytes.Equal(before, weights.Const.Bytes()))
	}
}
