//go:build unix

package memory

import (
	"errors"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

var errFileShrank = errors.New("the file changed or became unreadable while it was being read")

// WithMapped calls read on the first size bytes of file, straight from the page cache, which saves
// faulting in a copy of them. read must keep no reference to the bytes, nor write them. If the file
// cannot be mapped, read is not called and mapped is false.
func WithMapped(file *os.File, size int, read func([]byte) error) (mapped bool, err error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return false, nil
	}
	defer unmap(data)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		// Not every system gives the fault's address.
		fault, located := value.(interface{ Addr() uintptr })
		if inFile := located && fault.Addr()-address(data) < uintptr(size); !inFile && !shorter(file, size) {
			panic(value)
		}
		mapped, err = true, errFileShrank
	}()
	return true, read(data)
}

func shorter(file *os.File, size int) bool {
	info, err := file.Stat()
	return err == nil && info.Size() < int64(size)
}
