package memory

import (
	"runtime"
	"sync/atomic"
)

// region is huge pages outside Go's heap. Go lets garbage grow to the size of the live heap before it
// collects, so a large, long-lived buffer in the heap would cost a process twice its size.
// A region that is dropped without free is unmapped after a collection.
type region struct {
	data, mapping []byte
	cleanup       runtime.Cleanup
}

var regionBytes atomic.Int64

// InUse collects the garbage, and returns the bytes that are left in the heap and outside it.
func InUse() int64 {
	runtime.GC()
	runtime.GC() // The second empties sync.Pool's victim caches.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc) + regionBytes.Load()
}

func (r *region) free() {
	if r == nil {
		return
	}
	r.cleanup.Stop()
	unmapRegion(r.mapping)
	runtime.KeepAlive(r) // Stop is sure to succeed only while r is reachable.
}

func unmapRegion(mapping []byte) {
	unmap(mapping)
	regionBytes.Add(-int64(len(mapping)))
}
