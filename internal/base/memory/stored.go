package memory

import (
	"encoding/binary"
	"slices"
)

// BigEndian reports whether the machine stores a number's most significant byte first.
func BigEndian() bool { return binary.NativeEndian.Uint16([]byte{0, 1}) == 1 }

// SwapBytes reverses each word of data, whose length is a multiple of wordSize.
func SwapBytes(data []byte, wordSize int) {
	if wordSize == 1 {
		return
	}
	for word := range slices.Chunk(data, wordSize) {
		slices.Reverse(word)
	}
}

// NormalizeBools turns every byte that is not 0 into 1, the only other value that a bool may hold.
func NormalizeBools(data []byte) {
	for i, b := range data {
		data[i] = min(b, 1)
	}
}
