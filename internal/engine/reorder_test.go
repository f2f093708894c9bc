package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/nettest"
)

// featureMap is a value and the size that it will have.
type featureMap struct {
	*graph.Value
	channels, side int
}

// grow returns a map made from x by a random one of the blocks that vision models consist of.
func grow(n *nettest.Net, x featureMap) featureMap {
	pick := func(choices ...int) int { return choices[n.Rand.IntN(len(choices))] }
	activate := func(v *graph.Value) *graph.Value {
		return n.Unary([]string{"relu", "hard_swish", "swish", "tanh"}[n.Rand.IntN(4)], v, nil)
	}
	c, wider, stride := x.channels, pick(8, 12, 24, 40), 1
	if x.side > 48 {
		stride = pick(1, 1, 2)
	}
	strided := (x.side + stride - 1) / stride
	switch n.Rand.IntN(8) {
	case 0:
		return featureMap{activate(n.BatchNorm(n.Conv(x.Value, c, wider, pick(1, 3, 3), stride, 1), wider)), wider, strided}
	case 1:
		return featureMap{activate(n.Conv(x.Value, c, c, pick(3, 5, 7), stride, c)), c, strided}
	case 2:
		y := activate(n.Conv(activate(n.Conv(x.Value, c, 2*c, 1, 1, 1)), 2*c, 2*c, pick(3, 5), 1, 2*c))
		return featureMap{n.Binary("elementwise_add", x.Value, n.Conv(y, 2*c, c, 1, 1, 1), nil), c, x.side}
	case 3:
		pooled := n.Unary("pool2d", x.Value, graph.Attrs{"pooling_type": "avg", "global_pooling": true, "ksize": nettest.Pair(1)})
		y := n.Binary("elementwise_mul", x.Value, n.Unary("hard_sigmoid", n.Conv(pooled, c, c, 1, 1, 1), nil), nil)
		if pick(0, 1) == 0 {
			y = n.Binary("elementwise_add", x.Value, y, nil)
		}
		return featureMap{n.Conv(y, c, wider, 1, 1, 1), wider, x.side}
	case 4:
		attrs := graph.Attrs{"pooling_type": []string{"max", "avg"}[pick(0, 1)], "ksize": nettest.Pair(3), "paddings": nettest.Pair(1), "strides": nettest.Pair(stride)}
		return featureMap{n.Unary("pool2d", x.Value, attrs), c, strided}
	case 5:
		parts := []*graph.Value{n.Conv(x.Value, c, 8, 3, 1, 1), x.Value, n.Conv(x.Value, c, c, 5, 1, c)}
		both := n.Node("concat", graph.Slots{"X": parts}, "Out", graph.Attrs{"axis": int64(1)})
		return featureMap{n.Conv(both, 8+2*c, wider, pick(1, 3), 1, 1), wider, x.side}
	case 6:
		size := graph.Attrs{"out_h": int64(x.side), "out_w": int64(x.side), "align_corners": pick(0, 1) == 0}
		up := n.Unary([]string{"nearest_interp_v2", "bilinear_interp_v2"}[pick(0, 1)], n.Conv(x.Value, c, c, 1, 2, 1), size)
		return featureMap{n.Binary("elementwise_add", up, x.Value, nil), c, x.side}
	}
	size := pick(2, 4)
	small := n.Conv(x.Value, c, 16, 3, 2, 1)
	up := n.Node("conv2d_transpose", graph.Slots{"Input": {small}, "Filter": {n.Const(-0.3, 0.3, 16, wider, size, size)}},
		"Output", graph.Attrs{"strides": nettest.Pair(2), "paddings": nettest.Pair(size/2 - 1)})
	return featureMap{activate(up), wider, (x.side + 1) / 2 * 2}
}

// largeNetwork has maps that are large enough to be cut into strips, and often a batch.
func largeNetwork(n *nettest.Net) []*graph.Value {
	side := 66 + n.Rand.IntN(30)
	x := featureMap{n.Conv(n.Input(1+n.Rand.IntN(3), 3, side, side), 3, 16, 3, 1, 1), 16, side}
	var results []*graph.Value
	for range 4 {
		if x = grow(n, x); n.Rand.IntN(5) == 0 {
			results = append(results, x.Value)
		}
	}
	return append(results, x.Value)
}

func TestOrderAndThreadsChangeNoBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for _, kernels := range kernel.Usable() {
		seeds := uint64(40)
		if testing.Short() || kernels.Name == "purego" {
			seeds = 4
		}
		for seed := range seeds {
			t.Run(fmt.Sprint(kernels.Name, "/", seed), func(t *testing.T) {
				run := func(passes bool, threads int, options engine.Options) nettest.Results {
					setup := nettest.Setup{Kernels: kernels, Passes: passes, Threads: threads, Options: options}
					return nettest.Build(t, seed, largeNetwork, setup).Run()
				}
				inOrder := run(true, 1, engine.Options{})
				nettest.RequireClose(t, run(false, 2, engine.Options{}), inOrder)
				for threads, guard := range map[int]bool{1: false, 2: true, 5: false} {
					for i, got := range run(true, threads, engine.Options{Reorder: true, Guard: guard}) {
						require.True(t, bytes.Equal(inOrder[i].Data, got.Data), "result %d at %d threads", i, threads)
					}
				}
			})
		}
	}
}

func TestNothingIsLeftOverFromAnotherRequest(t *testing.T) {
	setup := nettest.Setup{Kernels: kernel.Usable()[0], Passes: true, Options: engine.Options{Reorder: true}}
	for seed := range uint64(8) {
		built := nettest.Build(t, seed, largeNetwork, setup)
		want := built.Run()
		built = nettest.Build(t, seed, largeNetwork, setup)
		slices.Reverse(built.Inputs[0].Float32s())
		require.NotEqual(t, want, built.Run())
		slices.Reverse(built.Inputs[0].Float32s())
		require.True(t, reflect.DeepEqual(want, built.Run()), "seed %d", seed)
		if testing.Short() {
			break
		}
	}
}

func TestWarmRunsDoNotAllocate(t *testing.T) {
	for seed := range uint64(6) {
		setup := nettest.Setup{Kernels: kernel.Usable()[0], Passes: true, Threads: 1, Options: engine.Options{Reorder: true}}
		built := nettest.Build(t, seed, largeNetwork, setup)
		results := built.Run()
		var err error
		// The timers that expire idle memory are made anew every ten seconds, which under an emulator is every few runs.
		allocations := 1.0
		for try := 0; try < 8 && allocations > 0; try++ {
			allocations = testing.AllocsPerRun(1, func() { err = built.RunInto(context.Background(), &results) })
		}
		assert.Zero(t, allocations, "seed %d", seed)
		require.NoError(t, err)
		if testing.Short() {
			break
		}
	}
}
