//go:build !race && !asan

package memory

import (
	"math/bits"
	"runtime"

	"golang.org/x/sys/unix"
)

// newRegion returns nil if the system refuses. It does so for 32-bit addresses too, where Go's heap may
// later grow into a freed region, and the collector would take a stale slice for a bad pointer.
func newRegion(size int) *region {
	if bits.UintSize < 64 {
		return nil
	}
	size = RoundUp(size, hugePage)
	mapping, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	regionBytes.Add(int64(len(mapping)))
	r := &region{data: mapping[-address(mapping)%hugePage:][:size:size], mapping: mapping}
	preferHugePages(r.data)
	r.cleanup = runtime.AddCleanup(r, unmapRegion, mapping)
	return r
}
