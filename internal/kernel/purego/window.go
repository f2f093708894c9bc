package purego

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

// span is the taps of a window, along one axis, that fall inside the input.
type span struct {
	tap, count int
	position   int // in the input, of the first of them
}

// clip finds the taps of an output position. Coordinates in the padding may not fit an int.
func clip(output, stride, pad, taps, dilation, size int) span {
	start, step := int64(output)*int64(stride)-int64(pad), int64(dilation)
	first, end := int64(0), int64(taps)
	if start < 0 {
		first = (step - 1 - start) / step
	}
	if start+(end-1)*step >= int64(size) {
		end = (int64(size) - start + step - 1) / step
	}
	if end <= first {
		return span{}
	}
	return span{tap: int(first), count: int(end - first), position: int(start + first*step)}
}

// patch is the part of one window that lies inside the input.
type patch struct {
	src, weights         []float32 // from the first tap on
	rows, cols           int
	srcRow, srcCol       int
	weightRow, weightCol int
}

// channelGroup is how many channels' sums a depthwise convolution holds in registers.
const channelGroup = 8

func Depthwise(d kernel.Depthwise) {
	channels := d.Channels
	p := patch{
		srcRow: d.DilationH * d.InW * channels, srcCol: d.DilationW * channels,
		weightRow: d.KernelW * channels, weightCol: channels,
	}
	for y := range d.OutH {
		rows := clip(y, d.StrideH, d.PadTop, d.KernelH, d.DilationH, d.InH)
		for x := range d.OutW {
			cols := clip(x, d.StrideW, d.PadLeft, d.KernelW, d.DilationW, d.InW)
			p.rows, p.cols = rows.count, cols.count
			if rows.count > 0 {
				p.src = d.Src[(rows.position*d.InW+cols.position)*channels:]
				p.weights = d.Weights[(rows.tap*d.KernelW+cols.tap)*channels:]
			}
			offset := (y*d.OutW + x) * channels
			dst := d.Dst[offset:][:channels]
			channel := 0
			for ; channel+channelGroup <= channels; channel += channelGroup {
				p.convolveGroup((*[channelGroup]float32)(dst[channel:]), channel)
			}
			for ; channel < channels; channel++ {
				dst[channel] = p.convolve(channel)
			}
			finish(dst, dst, &d.Epilogue, 0, offset)
		}
	}
}

func (p *patch) convolveGroup(dst *[channelGroup]float32, channel int) {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	src, weights := p.src, p.weights
	for ky := range p.rows {
		at, weightAt := ky*p.srcRow+channel, ky*p.weightRow+channel
		for range p.cols {
			x := (*[channelGroup]float32)(src[at : at+channelGroup])
			w := (*[channelGroup]float32)(weights[weightAt : weightAt+channelGroup])
			s0 += x[0] * w[0]
			dst[0] = s0 // As in multiplyTile, this keeps the other sums in registers.
			s1 += x[1] * w[1]
			s2 += x[2] * w[2]
			s3 += x[3] * w[3]
			s4 += x[4] * w[4]
			s5 += x[5] * w[5]
			s6 += x[6] * w[6]
			s7 += x[7] * w[7]
			at, weightAt = at+p.srcCol, weightAt+p.weightCol
		}
	}
	dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = s0, s1, s2, s3, s4, s5, s6, s7
}

func (p *patch) convolve(channel int) (sum float32) {
	for ky := range p.rows {
		for kx := range p.cols {
			sum += p.src[ky*p.srcRow+kx*p.srcCol+channel] * p.weights[ky*p.weightRow+kx*p.weightCol+channel]
		}
	}
	return sum
}

func Pool(p kernel.Pool) {
	for y := range p.OutH {
		rows := clip(y, p.StrideH, p.PadTop, p.KernelH, 1, p.InH)
		for x := range p.OutW {
			cols := clip(x, p.StrideW, p.PadLeft, p.KernelW, 1, p.InW)
			dst := p.Dst[(y*p.OutW+x)*p.Channels:][:p.Channels]
			if !p.Average {
				poolMaximum(&p, dst, rows, cols)
				continue
			}
			cells := counted(y, p.StrideH, p.PadTop, p.KernelH, p.CountTop, p.CountBottom) *
				counted(x, p.StrideW, p.PadLeft, p.KernelW, p.CountLeft, p.CountRight)
			poolAverage(&p, dst, rows, cols, float32(cells))
		}
	}
}

// counted returns how many of an output position's taps lie in [low, high).
func counted(output, stride, pad, taps, low, high int) int64 {
	start := int64(output)*int64(stride) - int64(pad)
	return max(min(start+int64(taps), int64(high))-max(start, int64(low)), 0)
}

func poolMaximum(p *kernel.Pool, dst []float32, rows, cols span) {
	for c := range dst {
		dst[c] = -math.MaxFloat32
	}
	for y := rows.position; y < rows.position+rows.count; y++ {
		for x := cols.position; x < cols.position+cols.count; x++ {
			for c, value := range p.Src[(y*p.InW+x)*len(dst):][:len(dst)] {
				dst[c] = choose(value > dst[c], value, dst[c])
			}
		}
	}
}

func poolAverage(p *kernel.Pool, dst []float32, rows, cols span, cells float32) {
	clear(dst)
	for y := rows.position; y < rows.position+rows.count; y++ {
		for x := cols.position; x < cols.position+cols.count; x++ {
			add(dst, dst, p.Src[(y*p.InW+x)*len(dst):])
		}
	}
	for c := range dst {
		dst[c] /= cells
	}
}
