package passes_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/nettest"
)

// randomAttention permutes every operand at random. Many sizes are 1, which makes strides coincide.
func randomAttention(n *net) values {
	size := func() int { return []int{1, 1, 2, 3, 9, 26}[n.Rand.IntN(6)] }
	stack := make([]int, 1+n.Rand.IntN(3))
	for i := range stack {
		stack[i] = 1 + n.Rand.IntN(3)
	}
	rank := len(stack) + 2
	permute := func(x *graph.Value, order []int) *graph.Value {
		axes := make([]int64, rank)
		for i, axis := range order {
			axes[i] = int64(axis - rank*n.Rand.IntN(2))
		}
		return n.Unary("transpose2", x, graph.Attrs{"axis": axes})
	}
	operand := func(rows, cols int) (*graph.Value, bool) {
		transposed := n.Rand.IntN(2) == 0
		if transposed {
			rows, cols = cols, rows
		}
		order, shape := n.Rand.Perm(rank), make([]int, rank)
		for i, dim := range append(stack, rows, cols) {
			shape[order[i]] = dim
		}
		return permute(n.Input(shape...), order), transposed
	}
	rows, depth, keys := size(), size(), size()
	q, transposeQ := operand(rows, depth)
	k, transposeK := operand(depth, keys)
	v, transposeV := operand(keys, size())
	mask := append(stack, rows, keys)[n.Rand.IntN(rank):]
	for i := range mask {
		if n.Rand.IntN(2) == 0 {
			mask[i] = 1
		}
	}
	scores := n.Binary("matmul_v2", q, k, graph.Attrs{"trans_x": transposeQ, "trans_y": transposeK})
	scores = n.Binary("elementwise_add", n.Unary("scale", scores, graph.Attrs{"scale": -0.6}), n.Input(mask...), nil)
	return values{permute(n.Binary("matmul_v2", n.Unary("softmax", scores, nil), v, graph.Attrs{"trans_y": transposeV}), n.Rand.Perm(rank))}
}

func TestAttentionInAnyArrangement(t *testing.T) {
	backends := kernel.Usable()
	for seed := range 200 {
		kernels := backends[seed%len(backends)]
		plain := nettest.Build(t, uint64(seed), randomAttention, nettest.Setup{Kernels: kernels})
		fused := nettest.Build(t, uint64(seed), randomAttention,
			nettest.Setup{Kernels: kernels, Passes: true, Options: engine.Options{Guard: true, Reorder: true}})
		require.Equal(t, []string{"attention"}, fused.Names(), "seed %d", seed)
		nettest.RequireClose(t, plain.Run(), fused.Run())
	}
}
