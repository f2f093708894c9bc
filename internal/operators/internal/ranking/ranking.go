// Package ranking sorts and selects as Paddle does on the CPU.
//
// Paddle leaves ties to the unstable algorithms of the GNU C++ library, and models pass on the
// indices that come out. The functions here take the same decisions as those algorithms, so their
// thresholds and pivots are not free to change. They poll the context, and so may compute.Refuse.
package ranking

import (
	"cmp"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Entry is an element's place in its list, and a key that puts the best elements lowest.
type Entry struct {
	Key   int64
	Index int
}

// Key returns an integer that orders as value does. Both zeros are equal, and so are all NaNs,
// which come after infinity. Its complement, ^Key, gives the opposite order.
func Key[T op.Real](value T) int64 {
	if integral := T(1)/2 == 0; integral {
		return int64(value)
	}
	float := float64(value)
	if math.IsNaN(float) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(float))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// Stable sorts entries by key and then by index.
func Stable(c *compute.Context, entries []Entry) {
	comparisons := 0
	slices.SortFunc(entries, func(a, b Entry) int {
		comparisons++
		c.PollAt(comparisons)
		if a.Key != b.Key {
			return cmp.Compare(a.Key, b.Key)
		}
		return a.Index - b.Index
	})
}

// StableFirst returns the first k entries of Stable's order, or all of them if k is negative. It
// sorts no others, and overwrites entries.
func StableFirst(c *compute.Context, entries []Entry, k int) []Entry {
	if k < 0 || k >= len(entries) {
		Stable(c, entries)
		return entries
	}
	Select(c, entries, k)
	worst := entries[k].Key
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Key > worst })
	Stable(c, entries)
	return entries[:k]
}
