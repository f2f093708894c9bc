package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages under data, which saves page faults and TLB misses. It is
// only advice, and a system that does not take it is no worse off.
func preferHugePages(data []byte) {
	page := os.Getpagesize()
	data = data[-address(data)%uintptr(page):]
	_ = unix.Madvise(data[:len(data)/page*page], unix.MADV_HUGEPAGE)
}
