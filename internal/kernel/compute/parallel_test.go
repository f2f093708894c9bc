package compute

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel"
)

const poolSize = 4

// borrow starts a request, on a pool of poolSize tokens, that lasts until the test ends.
func borrow(ctx context.Context, t *testing.T, threads int) *Context {
	previous := runtime.GOMAXPROCS(poolSize)
	t.Cleanup(func() { runtime.GOMAXPROCS(previous) })
	require.Eventually(t, func() bool { return workers.Size() == poolSize }, time.Minute, time.Millisecond)
	c, err := Borrow(ctx, new(kernel.Table), threads)
	require.NoError(t, err)
	t.Cleanup(c.Return)
	return c
}

func inEachContext(t *testing.T, test func(*testing.T, *Context)) {
	t.Run("serial", func(t *testing.T) { test(t, NewContext(new(kernel.Table))) })
	t.Run("one thread", func(t *testing.T) { test(t, borrow(t.Context(), t, 1)) })
	t.Run("all threads", func(t *testing.T) { test(t, borrow(t.Context(), t, 0)) })
}

func increment(_ *Context, counts *[]int, lo, hi int) {
	for i := lo; i < hi; i++ {
		(*counts)[i]++
	}
}

func TestParallelCoversEachItemOnce(t *testing.T) {
	inEachContext(t, func(t *testing.T, c *Context) {
		for _, n := range []int{0, 1, 2, 7, 100, 10_007} {
			for _, cost := range []int{0, 1, shortestPiece, 1 << 30} {
				counts := make([]int, n)
				Parallel(c, n, cost, counts, func(seat *Context, counts *[]int, lo, hi int) {
					assert.Less(t, lo, hi)
					assert.Less(t, seat.Seat(), c.Threads())
					assert.Same(t, c.Kernels, seat.Kernels)
					increment(seat, counts, lo, hi)
				})
				require.Equal(t, slices.Repeat([]int{1}, n), counts, "cost %d", cost)
			}
		}
	})
}

func TestParallelNestsWithOneJobType(t *testing.T) {
	inEachContext(t, func(t *testing.T, c *Context) {
		const side = 20
		counts := make([]int, side*side)
		Parallel(c, side, longestPiece, counts, func(c *Context, counts *[]int, lo, hi int) {
			assert.Equal(t, 1, c.Threads())
			for i := lo; i < hi; i++ {
				Parallel(c, side, longestPiece, (*counts)[i*side:], increment)
			}
		})
		assert.Equal(t, slices.Repeat([]int{1}, side*side), counts)
	})
}

func TestSmallWorkStaysInOnePieceOnTheCaller(t *testing.T) {
	var ranges [][3]int
	Parallel(borrow(t.Context(), t, 0), 1000, CostScalar, &ranges, func(c *Context, ranges **[][3]int, lo, hi int) {
		**ranges = append(**ranges, [3]int{c.Seat(), lo, hi})
	})
	assert.Equal(t, [][3]int{{0, 0, 1000}}, ranges)
}

func TestParallelDoesNotAllocate(t *testing.T) {
	inEachContext(t, func(t *testing.T, c *Context) {
		counts := make([]int, 64)
		for _, cost := range []int{1, longestPiece} {
			assert.Zero(t, testing.AllocsPerRun(100, func() {
				Parallel(c, len(counts), cost, counts, func(c *Context, counts *[]int, lo, hi int) {
					clear(Scratch[float32](c, 1000))
					increment(c, counts, lo, hi)
				})
			}))
		}
	})
}

func TestCancellingSkipsTheRemainingPieces(t *testing.T) {
	for _, threads := range []int{1, poolSize} {
		t.Run("", func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c := borrow(ctx, t, threads)
			require.NoError(t, c.Err())
			var pieces atomic.Int32
			Parallel(c, 100, longestPiece, 0, func(*Context, *int, int, int) {
				cancel()
				pieces.Add(1)
			})
			assert.LessOrEqual(t, int(pieces.Load()), threads)
			assert.ErrorIs(t, c.Err(), context.Canceled)
			_, err := Borrow(ctx, c.Kernels, 0)
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
	t.Run("the next request starts afresh", func(t *testing.T) {
		counts := make([]int, 100)
		Parallel(borrow(t.Context(), t, 0), len(counts), longestPiece, counts, increment)
		assert.NotContains(t, counts, 0)
	})
}

func TestAPanicReachesTheCallerAndLeavesTheContextUsable(t *testing.T) {
	inEachContext(t, func(t *testing.T, c *Context) {
		counts := make([]int, 16)
		assert.PanicsWithValue(t, "fault", func() {
			Parallel(c, len(counts), longestPiece, counts, func(_ *Context, _ *[]int, _, hi int) {
				if hi == len(counts) {
					panic("fault")
				}
			})
		})
		Parallel(c, len(counts), longestPiece, counts, increment)
		assert.NotContains(t, counts, 0)
	})
}

func TestAHelpersPanicReachesTheCaller(t *testing.T) {
	c := borrow(t.Context(), t, 2)
	assert.PanicsWithValue(t, "helper", func() {
		// No single job is sure to get a helper.
		for range 10_000 {
			Parallel(c, 8, longestPiece, 0, func(c *Context, _ *int, _, _ int) {
				if c.Seat() > 0 {
					panic("helper")
				}
				time.Sleep(time.Millisecond)
			})
		}
	})
}

func TestScratchIsAStack(t *testing.T) {
	c := NewContext(nil)
	Scratch[byte](c, 1<<16)
	c.Release(0)

	kept := Scratch[byte](c, 3)
	copy(kept, "abc")
	mark := c.Mark()
	first := Scratch[byte](c, 100)
	assert.False(t, memory.Overlap(kept, first))
	assert.True(t, memory.Aligned(first, memory.CacheLine))
	c.Release(mark)
	assert.Same(t, &first[0], &Scratch[byte](c, 100)[0])

	clear(Scratch[byte](c, 1<<20))
	assert.Equal(t, "abc", string(kept), "after the block has grown")
	assert.Panics(t, func() { Scratch[byte](c, -1) })
}

func TestGuardedScratchIsPoisonedInEverySeat(t *testing.T) {
	c := borrow(t.Context(), t, 0)
	c.Guard()
	Parallel(c, 16, longestPiece, 0, func(c *Context, _ *int, _, _ int) {
		scratch := Scratch[int32](c, 2)
		assert.Equal(t, []int32{-1, -1}, scratch)
		clear(scratch)
	})
}

func TestAPieceOfParallelCannotClaimMemory(t *testing.T) {
	c := borrow(t.Context(), t, 2)
	assert.PanicsWithValue(t, "memory is claimed in a piece of Parallel", func() {
		Parallel(c, 2, CostWhole, 0, func(c *Context, _ *int, _, _ int) { c.MustClaim(1) })
	})
	assert.Zero(t, c.Claimed())
}
