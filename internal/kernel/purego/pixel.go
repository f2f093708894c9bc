package purego

import "github.com/tholepin/thole/internal/kernel"

func toByte(x int32) byte { return byte(min(max(x, 0), 255)) }

func Upsample(u kernel.Upsample) {
	near, far := u.NearRow[:u.Cols], u.FarRow[:u.Cols]
	here := 3*int(near[0]) + int(far[0])
	before := here
	for i := range near {
		next := min(i+1, len(near)-1)
		after := 3*int(near[next]) + int(far[next])
		u.Dst[2*i] = byte((3*here + before + int(u.Bias[0])) >> 4)
		u.Dst[2*i+1] = byte((3*here + after + int(u.Bias[1])) >> 4)
		before, here = here, after
	}
}

func YCbCr(p kernel.YCbCr) {
	blues, reds := p.Cb[:p.Cols], p.Cr[:p.Cols]
	for i, luma := range p.Y[:p.Cols] {
		y, cb, cr := int32(luma)<<16+1<<15, int32(blues[i])-128, int32(reds[i])-128
		pixel := p.Dst[3*i : 3*i+3]
		pixel[0] = toByte((y + 91881*cr) >> 16)
		pixel[1] = toByte((y - 22554*cb - 46802*cr) >> 16)
		pixel[2] = toByte((y + 116130*cb) >> 16)
	}
}

func FilterRow(f kernel.FilterRow) {
	shift := f.Shift & 31
	for i, first := range f.First[:f.Cols] {
		src := f.Src[3*min(max(int(first), 0), f.SrcCols-f.Taps):]
		r, g, b := int32(f.Bias), int32(f.Bias), int32(f.Bias)
		for t, weight := range f.Weights[i*f.Taps:][:f.Taps] {
			pixel := src[3*t : 3*t+3]
			r, g, b = r+weight*int32(pixel[0]), g+weight*int32(pixel[1]), b+weight*int32(pixel[2])
		}
		r, g, b = r>>shift, g>>shift, b>>shift
		if f.Clamp {
			r, g, b = int32(toByte(r)), int32(toByte(g)), int32(toByte(b))
		}
		pixel := f.Dst[3*i : 3*i+3]
		pixel[0], pixel[1], pixel[2] = r, g, b
	}
}

func BlendRows(b kernel.BlendRows) {
	const run = 256
	termShift, shift := b.TermShift&31, b.Shift&31
	for first := 0; first < b.Cols; first += run {
		var sums [run]int32
		dst := b.Dst[first:min(first+run, b.Cols)]
		for t, offset := range b.Taps {
			weight := b.Weights[t]
			for j, x := range b.Src[int(offset)+first:][:len(dst)] {
				sums[j] += weight * x >> termShift
			}
		}
		for j, sum := range sums[:len(dst)] {
			dst[j] = toByte((sum + int32(b.Bias)) >> shift)
		}
	}
}

func Remap(m kernel.Remap) {
	const bits, fraction, half = kernel.RemapBits, 1<<kernel.RemapBits - 1, 1 << (kernel.RemapWeightBits - 1)
	for i := range m.Cols {
		x, y := int(m.Points[2*i]), int(m.Points[2*i+1])
		weights := (*[16]int16)(m.Weights[16*(y&fraction<<bits+x&fraction):])
		var columns [4]int
		for k := range columns {
			columns[k] = 3 * min(max(x>>bits+k-1, 0), m.SrcCols-1)
		}
		var r, g, b int32 = half, half, half
		for j := range 4 {
			row := m.Src[min(max(y>>bits+j-1, 0), m.SrcRows-1)*m.SrcRow:]
			for k, column := range columns {
				weight, pixel := int32(weights[4*j+k]), row[column:column+3]
				r, g, b = r+weight*int32(pixel[0]), g+weight*int32(pixel[1]), b+weight*int32(pixel[2])
			}
		}
		pixel := m.Dst[3*i : 3*i+3]
		pixel[0], pixel[1], pixel[2] = toByte(r>>kernel.RemapWeightBits), toByte(g>>kernel.RemapWeightBits), toByte(b>>kernel.RemapWeightBits)
	}
}

func SplitPixels(s kernel.SplitPixels) {
	for y := range s.Rows {
		for plane := range 3 {
			channel := plane
			if s.Reverse {
				channel = 2 - plane
			}
			dst, src := s.Dst[plane*s.Plane+y*s.DstRow:][:s.Cols], s.Src[y*s.SrcRow+channel:]
			scale, shift := s.Scale[plane], s.Shift[plane]
			for x := range dst {
				dst[x] = float32(float32(src[3*x])*scale) + shift // The conversion forbids fusing.
			}
		}
	}
}
