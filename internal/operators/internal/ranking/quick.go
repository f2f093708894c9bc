package ranking

import (
	"math/bits"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// Sort sorts entries by key, with ties as std::sort leaves them.
func Sort(c *compute.Context, entries []Entry) {
	sortCoarsely(c, entries, depthLimit(entries))
	insertionSort(c, entries)
}

// depthLimit is the number of partitions after which a heap takes over.
func depthLimit(entries []Entry) int { return 2 * (bits.Len(uint(len(entries))) - 1) }

// sortCoarsely leaves short runs unsorted, each in its final range.
func sortCoarsely(c *compute.Context, entries []Entry, depth int) {
	const shortRun = 16
	for ; len(entries) > shortRun; depth-- {
		if depth == 0 {
			SortFirst(c, entries, len(entries))
			return
		}
		if len(entries) > compute.PollEvery {
			c.Poll()
		}
		cut := partition(c, entries)
		sortCoarsely(c, entries[cut:], depth-1)
		entries = entries[:cut]
	}
}

// Select moves the entry of rank n to index n, with none worse before it and none better after it,
// as std::nth_element does.
func Select(c *compute.Context, entries []Entry, n int) {
	const shortRun = 3
	for depth := depthLimit(entries); len(entries) > shortRun; depth-- {
		if depth == 0 {
			heapOfBest(c, entries, n+1)
			entries[0], entries[n] = entries[n], entries[0]
			return
		}
		if cut := partition(c, entries); cut <= n {
			entries, n = entries[cut:], n-cut
		} else {
			entries = entries[:cut]
		}
	}
	insertionSort(c, entries)
}

// partition splits at least four entries around a median of three, and returns where the worse part
// starts.
func partition(c *compute.Context, entries []Entry) int {
	median := medianOf(entries, 1, len(entries)/2, len(entries)-1)
	entries[0], entries[median] = entries[median], entries[0]
	pivot := entries[0].Key
	for left, right, swaps := 1, len(entries)-1, 0; ; left, right, swaps = left+1, right-1, swaps+1 {
		c.PollAt(swaps)
		for entries[left].Key < pivot {
			left++
		}
		for entries[right].Key > pivot {
			right--
		}
		if left >= right {
			return left
		}
		entries[left], entries[right] = entries[right], entries[left]
	}
}

func medianOf(entries []Entry, first, middle, last int) int {
	low, high := middle, first
	if entries[first].Key < entries[middle].Key {
		low, high = first, middle
	}
	switch key := entries[last].Key; {
	case entries[high].Key < key:
		return high
	case entries[low].Key < key:
		return last
	default:
		return low
	}
}

func insertionSort(c *compute.Context, entries []Entry) {
	for i, entry := range entries {
		c.PollAt(i)
		for ; i > 0 && entry.Key < entries[i-1].Key; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = entry
	}
}
