package ranking_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
)

// The order of ties is checked against Paddle by the fixtures of top_k_v2 and argsort.

func TestKeyOrdersAsValuesDo(t *testing.T) {
	tiny := math.SmallestNonzeroFloat64
	ascending := []float64{math.Inf(-1), -math.MaxFloat64, -1, -tiny, 0, tiny, 0.5, 1, math.Inf(1), math.NaN()}
	for i, value := range ascending[1:] {
		assert.Less(t, ranking.Key(ascending[i]), ranking.Key(value), value)
	}
	assert.Equal(t, ranking.Key(0.0), ranking.Key(math.Copysign(0, -1)))
	assert.Equal(t, ranking.Key(math.NaN()), ranking.Key(float32(math.Copysign(math.NaN(), -1))))
	assert.Less(t, ranking.Key[int64](1<<60), ranking.Key[int64](1<<60+1))
}

func byKey(a, b ranking.Entry) int { return cmp.Compare(a.Key, b.Key) }

func keys(entries []ranking.Entry) []int64 {
	list := []int64{}
	for _, entry := range entries {
		list = append(list, entry.Key)
	}
	return list
}

func TestOrdersAgreeWithAStableSort(t *testing.T) {
	c := compute.NewContext(nil)
	rapid.Check(t, func(t *rapid.T) {
		var entries []ranking.Entry
		for i := range rapid.IntRange(1, 300).Draw(t, "length") {
			entries = append(entries, ranking.Entry{Key: rapid.Int64Range(-20, 20).Draw(t, "key"), Index: i})
		}
		k := rapid.IntRange(0, len(entries)-1).Draw(t, "k")
		want := slices.SortedStableFunc(slices.Values(entries), byKey)
		after := func(arrange func(*compute.Context, []ranking.Entry)) []ranking.Entry {
			got := slices.Clone(entries)
			arrange(c, got)
			restored := slices.SortedFunc(slices.Values(got), func(a, b ranking.Entry) int { return a.Index - b.Index })
			require.Equal(t, entries, restored, "entries were lost")
			return got
		}

		require.Equal(t, want, after(ranking.Stable))
		require.Equal(t, want[:k], ranking.StableFirst(c, slices.Clone(entries), k))
		require.Equal(t, keys(want), keys(after(ranking.Sort)))
		require.Equal(t, keys(want[:k]), keys(after(func(c *compute.Context, e []ranking.Entry) { ranking.SortFirst(c, e, k) })[:k]))
		selected := after(func(c *compute.Context, e []ranking.Entry) { ranking.Select(c, e, k) })
		slices.SortFunc(selected[:k], byKey)
		require.Equal(t, keys(want[:k+1]), keys(selected[:k+1]))
	})
}

func TestCancellingEndsEachOrder(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, err := compute.Borrow(ctx, nil, 1)
	require.NoError(t, err)
	defer c.Return()
	cancel()
	const n = 16 * compute.PollEvery
	for name, arrange := range map[string]func(*compute.Context, []ranking.Entry){
		"Sort": ranking.Sort, "Stable": ranking.Stable,
		"SortFirst": func(c *compute.Context, e []ranking.Entry) { ranking.SortFirst(c, e, 5) },
		"Select":    func(c *compute.Context, e []ranking.Entry) { ranking.Select(c, e, n/2) },
	} {
		entries := make([]ranking.Entry, n)
		for i := range entries {
			entries[i].Key = int64(i) * 7919 % n
		}
		func() {
			defer func() { assert.ErrorIs(t, compute.Recovered(recover()), context.Canceled, name) }()
			arrange(c, entries)
		}()
	}
}
