// Package memory allocates aligned and guarded buffers and reinterprets them. It keeps the
// project's uses of unsafe, other than the calls into C, in one place.
package memory

import "unsafe"

const (
	// CacheLine is the alignment of large buffers, and the width of the widest vector.
	CacheLine = 64
	// WordSize is the strictest alignment that a Go number needs.
	WordSize = int(unsafe.Alignof(float64(0)))
	hugePage = 2 << 20
	// Faulting in a huge page takes about as long as faulting in this many bytes of small ones.
	worthHugePage = 256 << 10
	// hugeBytes is the least size that always contains a whole huge page.
	hugeBytes = 2 * hugePage
)

// New returns size zeroed bytes, aligned for any element type and, unless they are few, to a
// cache line. The result is never nil.
func New(size int) []byte {
	if size < 4*CacheLine {
		return Bytes(make([]uint64, size/8+1))[:size:size]
	}
	raw := make([]byte, size+CacheLine-1)
	if size >= hugeBytes {
		preferHugePages(raw)
	}
	skip := int(-address(raw) % CacheLine)
	return raw[skip : skip+size : skip+size]
}

// Clone returns a copy of data aligned as by New.
func Clone(data []byte) []byte {
	clone := New(len(data))
	copy(clone, data)
	return clone
}

// SizeOf returns the bytes in one T.
func SizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

// Bytes returns the memory of data.
func Bytes[T any](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*SizeOf[T]())
}

// As views data, which must be aligned for T, as elements of a type that holds no pointers.
func As[T any](data []byte) []T {
	if len(data) < SizeOf[T]() {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/SizeOf[T]())
}

// Aligned reports whether data is empty or starts at a multiple of alignment.
func Aligned(data []byte, alignment int) bool {
	return len(data) == 0 || address(data)%uintptr(alignment) == 0
}

// Overlap reports whether a and b share a byte.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		address(a) < address(b)+uintptr(len(b)) && address(b) < address(a)+uintptr(len(a))
}

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return CeilDiv(n, unit) * unit }

// CeilDiv returns the number of units that hold n.
func CeilDiv(n, unit int) int { return (n + unit - 1) / unit }

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
