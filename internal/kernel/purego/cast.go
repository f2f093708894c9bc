package purego

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// Cast goes through int64, so that each type needs one loop to read it and one to write it.
func Cast(c kernel.Cast) {
	to, from := c.To.Size(), c.From.Size()
	if c.To == c.From {
		copy(c.Dst, c.Src[:c.Count*from])
		return
	}
	var buffer [128]int64
	for i := 0; i < c.Count; i += len(buffer) {
		wide := buffer[:min(len(buffer), c.Count-i)]
		dst, src := c.Dst[i*to:][:len(wide)*to], c.Src[i*from:][:len(wide)*from]
		switch c.From {
		case kernel.Float32:
			truncate(wide, memory.As[float32](src), c.To)
		case kernel.Int64:
			copy(wide, memory.As[int64](src))
		case kernel.Int32:
			convert(wide, memory.As[int32](src))
		case kernel.Int8:
			convert(wide, memory.As[int8](src))
		default:
			convert(wide, src)
		}
		switch c.To {
		case kernel.Float32:
			convert(memory.As[float32](dst), wide)
		case kernel.Int64:
			copy(memory.As[int64](dst), wide)
		case kernel.Int32:
			convert(memory.As[int32](dst), wide)
		case kernel.Bool:
			for j, x := range wide {
				dst[j] = byte(min(uint64(x), 1))
			}
		default:
			convert(dst, wide)
		}
	}
}

func convert[To, From uint8 | int8 | int32 | int64 | float32](dst []To, src []From) {
	for i, x := range src {
		dst[i] = To(x)
	}
}

// truncate gives the integers from which the type to gets its value.
func truncate(dst []int64, src []float32, to kernel.Element) {
	least := int64(math.MinInt32)
	if to == kernel.Int64 {
		least = math.MinInt64
	}
	for i, x := range src {
		switch {
		case to == kernel.Bool:
			dst[i] = int64(math.Float32bits(x) << 1)
		case abs(x) < -float32(least):
			dst[i] = int64(x)
		default:
			dst[i] = least
		}
	}
}
