package format

import (
	"math"
)

// WidenBFloat16 returns the bits of the float32 that has the same value.
func WidenBFloat16(bits uint16) uint32 { return uint32(bits) << 16 }

// WidenFloat16 returns the bits of the float32 that has the same value.
func WidenFloat16(bits uint16) uint32 {
	const (
		smallestNormal = 0x0400
		infinity       = 0x7c00
		rebias         = (127 - 15) << 23
	)
	sign, magnitude := uint32(bits&0x8000)<<16, uint32(bits&0x7fff)
	switch {
	case magnitude < smallestNormal:
		return sign | math.Float32bits(float32(magnitude)*0x1p-24)
	case magnitude < infinity:
		return sign | (magnitude<<13 + rebias)
	}
	return sign | (magnitude<<13 + 2*rebias)
}
