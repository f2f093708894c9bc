//go:build unix

package memory

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func (g *Guard) allocate(size int) []byte {
	page := os.Getpagesize()
	usable := RoundUp(max(size, 1), page)
	mapping, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		g.mappings, g.size = append(g.mappings, mapping), g.size+len(mapping)
		err = unix.Mprotect(mapping[page:page+usable], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		panic(fmt.Errorf("mapping %d guarded bytes: %w", size, err))
	}
	start := page
	if g.Edge == End {
		start += usable - size
	}
	return mapping[start : start+size : start+size]
}

func unmap(mapping []byte) {
	_ = unix.Munmap(mapping) // It fails only for a range that Mmap did not return.
}
