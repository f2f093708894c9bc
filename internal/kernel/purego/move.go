package purego

import (
	"encoding/binary"

	"github.com/tholepin/thole/internal/kernel"
)

func Copy(c kernel.Copy) {
	for i := range c.Rows {
		copy(c.Dst[i*c.DstRow:][:c.Cols], c.Src[i*c.SrcRow:])
	}
}

func Transpose(p kernel.Transpose) {
	const strip = 16 // Rows of Src that fill a cache line of Dst.
	for first := 0; first < p.Rows; first += strip {
		rows, src := min(strip, p.Rows-first), p.Src[first*p.SrcRow:]
		for j := range p.Cols {
			dst := p.Dst[j*p.DstRow+first:][:rows]
			for i := range dst {
				dst[i] = src[i*p.SrcRow+j]
			}
		}
	}
}

func Resample(r kernel.Resample) {
	n := r.Cols
	run := func(tap int) []float32 { return r.Src[int(r.Index[tap])*n:][:n] }
	for i := range len(r.Index) / r.Taps {
		dst, tap := r.Dst[i*n:][:n], i*r.Taps
		switch r.Taps {
		case 1:
			copy(dst, run(tap))
		case 2:
			x0, x1 := run(tap), run(tap+1)
			w0, w1 := r.Weights[tap], r.Weights[tap+1]
			for j := range dst {
				dst[j] = w0*x0[j] + w1*x1[j]
			}
		default:
			x0, x1, x2, x3 := run(tap), run(tap+1), run(tap+2), run(tap+3)
			w0, w1, w2, w3 := r.Weights[tap], r.Weights[tap+1], r.Weights[tap+2], r.Weights[tap+3]
			for j := range dst {
				dst[j] = w0*x0[j] + w1*x1[j] + w2*x2[j] + w3*x3[j]
			}
		}
	}
}

func Conjugate(c kernel.Conjugate) {
	// Words in the machine's byte order need no alignment, which a byte slice does not promise.
	order := binary.NativeEndian
	var mask [8]byte
	if c.Size == 8 {
		order.PutUint32(mask[4:], signBit)
	} else {
		order.PutUint64(mask[:], signBit<<32)
	}
	flip := order.Uint64(mask[:])
	copy(c.Dst, c.Src)
	for end := c.Size; end <= len(c.Src); end += c.Size {
		word := c.Dst[end-8 : end]
		order.PutUint64(word, order.Uint64(word)^flip)
	}
}

func Fill(f kernel.Fill) {
	const block = 8 << 10 // The source of each copy stays in the first-level cache.
	for done := copy(f.Dst, f.Pattern[:]); done < len(f.Dst); {
		done += copy(f.Dst[done:], f.Dst[:min(done, block)])
	}
}

func Interleave(m kernel.Interleave) {
	for row := range m.Rows {
		dst, src := m.Dst[2*row*m.Half:], m.Src[2*row*m.Half:]
		for i := range m.Half {
			dst[2*i], dst[2*i+1] = src[i], src[m.Half+i]
		}
	}
}
