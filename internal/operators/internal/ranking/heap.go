package ranking

import (
	"github.com/tholepin/thole/internal/kernel/compute"
)

// SortFirst moves the best k entries to the front in order, with ties as std::partial_sort leaves
// them.
func SortFirst(c *compute.Context, entries []Entry, k int) {
	if k == 0 {
		return
	}
	heapOfBest(c, entries, k)
	for end := k - 1; end > 0; end-- {
		c.PollAt(end)
		exchangeRoot(entries[:end], &entries[end])
	}
}

// heapOfBest gathers the best k entries at the front, as a heap with the worst of them at its root.
func heapOfBest(c *compute.Context, entries []Entry, k int) {
	heap := entries[:k]
	for parent := k/2 - 1; parent >= 0; parent-- {
		c.PollAt(parent)
		sink(heap, parent, heap[parent])
	}
	for i := k; i < len(entries); i++ {
		c.PollAt(i)
		if entries[i].Key < heap[0].Key {
			exchangeRoot(heap, &entries[i])
		}
	}
}

// exchangeRoot puts an entry from outside into the heap, and the root in its place.
func exchangeRoot(heap []Entry, outside *Entry) {
	entry := *outside
	*outside = heap[0]
	sink(heap, 0, entry)
}

// sink puts entry in place of heap[top]. The hole first falls to a leaf, and then rises as needed.
func sink(heap []Entry, top int, entry Entry) {
	hole := top
	for child := 2*hole + 1; child < len(heap); child = 2*hole + 1 {
		if child+1 < len(heap) && heap[child+1].Key >= heap[child].Key {
			child++
		}
		heap[hole], hole = heap[child], child
	}
	for hole > top && heap[(hole-1)/2].Key < entry.Key {
		heap[hole], hole = heap[(hole-1)/2], (hole-1)/2
	}
	heap[hole] = entry
}
