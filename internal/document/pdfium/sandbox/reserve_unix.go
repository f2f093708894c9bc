//go:build linux || darwin

package sandbox

import (
	"math/bits"

	"golang.org/x/sys/unix"
)

// reserve returns addresses that cost nothing until they are used, or nil if there are too few.
func reserve(size int) []byte {
	if bits.UintSize < 64 {
		return nil
	}
	mapping, _ := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	return mapping
}

func release(mapping []byte) { _ = unix.Munmap(mapping) }
