//go:build !linux || race || asan

package memory

// newRegion leaves the memory to Go's heap, which is all that the race detector and ASan watch.
func newRegion(int) *region { return nil }
