package backends_test

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

// windows tries the common kernels with each pair of strides at every width up to 20, then odd
// ones at every count of channels up to 70.
func (tr *trial) windows(dilated bool, test func(w kernel.Window)) {
	strides := [][2]int{{1, 1}, {2, 2}, {2, 1}, {1, 2}}
	for _, size := range []int{2, 3, 5, 7} {
		tr.grid(len(strides), 20, func(stride, width int) {
			test(tr.window(kernel.Window{
				InH: tr.between(1, 8), InW: width, Channels: pick(tr, tr.between(1, 40), 8, 16),
				KernelH: size, KernelW: size, StrideH: strides[stride-1][0], StrideW: strides[stride-1][1],
				DilationH: 1, DilationW: 1, PadTop: size / 2, PadLeft: size / 2,
			}))
		})
	}
	tr.grid(8, 70, func(_, channels int) {
		size := pick(tr, 3, 5, 7)
		w := kernel.Window{
			InH: tr.between(0, 7), InW: tr.between(0, 20), Channels: channels,
			KernelH: pick(tr, size, tr.between(1, 7)), KernelW: pick(tr, size, tr.between(1, 9)),
			StrideH: tr.between(1, 3), StrideW: pick(tr, 1, 1, 2, 2, 3), DilationH: 1, DilationW: 1,
			PadTop: pick(tr, 0, 1, tr.between(-3, 9)), PadLeft: pick(tr, 0, 1, tr.between(-3, 12)),
		}
		if dilated && tr.oneIn(3) {
			w.DilationH, w.DilationW = tr.between(1, 3), tr.between(1, 3)
		}
		test(tr.window(w))
	})
	const far = 1 << 30
	for _, pad := range []int{-far, 0, far} {
		tr.try(func() {
			test(kernel.Window{
				InH: 3, InW: 3, OutH: 6, OutW: 6, Channels: 9, KernelH: 3, KernelW: 3,
				StrideH: far, StrideW: far, DilationH: 1, DilationW: 1, PadTop: pad, PadLeft: pad,
			})
		})
	}
}

// window gives the output the size that even padding implies, or one a little different.
func (tr *trial) window(w kernel.Window) kernel.Window {
	size := func(in, pad, taps, stride, dilation int) int {
		return max((in+2*pad-(taps-1)*dilation-1)/stride+1+pick(tr, 0, 0, 0, -1, 2), 1)
	}
	w.OutH = min(size(w.InH, w.PadTop, w.KernelH, w.StrideH, w.DilationH), 9)
	w.OutW = size(w.InW, w.PadLeft, w.KernelW, w.StrideW, w.DilationW)
	tr.special = tr.oneIn(6)
	return w
}

// tap is one cell of a window. Its pixel is negative in the padding.
type tap struct {
	y, x  int64
	pixel int
}

func tapsOf(w kernel.Window, output int) (taps []tap) {
	for ky := range w.KernelH {
		for kx := range w.KernelW {
			y := int64(output/w.OutW)*int64(w.StrideH) + int64(ky*w.DilationH-w.PadTop)
			x := int64(output%w.OutW)*int64(w.StrideW) + int64(kx*w.DilationW-w.PadLeft)
			pixel := -1
			if within(y, 0, w.InH) && within(x, 0, w.InW) {
				pixel = int(y)*w.InW + int(x)
			}
			taps = append(taps, tap{y, x, pixel})
		}
	}
	return taps
}

func within(x int64, low, high int) bool { return x >= int64(low) && x < int64(high) }

// strips calls piece on ranges of output rows, each with its offset in the output.
func (tr *trial) strips(w kernel.Window, piece func(strip kernel.Window, offset int)) {
	if w.StrideH > w.InH+3 {
		piece(w, 0) // A later strip's padding would be out of range.
		return
	}
	tr.cut(w.OutH, func(lo, hi int) {
		strip := w
		strip.OutH, strip.PadTop = hi-lo, w.PadTop-lo*w.StrideH
		piece(strip, lo*w.OutW*w.Channels)
	})
}

func (tr *trial) TestDepthwise() {
	test := func(w kernel.Window) {
		n := w.Channels
		offsets := dense(w.OutH * w.OutW * n)
		d := kernel.Depthwise{
			Window: w, Dst: tr.output(offsets), Epilogue: tr.epilogue(n, offsets),
			Src: tr.input(dense(w.InH * w.InW * n)), Weights: tr.input(dense(w.KernelH * w.KernelW * n)),
		}
		var want []estimate
		for output := range w.OutH * w.OutW {
			taps := tapsOf(w, output)
			for c := range n {
				var sum estimate
				sum.add(0)
				for i, tap := range taps {
					if tap.pixel >= 0 {
						sum.add(float64(d.Src[tap.pixel*n+c]) * float64(d.Weights[i*n+c]))
					}
				}
				want = append(want, sum.finished(&d.Epilogue, c, len(want)))
			}
		}
		call(tr, tr.Depthwise, d)
		tr.expect(d.Dst, offsets, want)

		pieces := tr.output(offsets)
		tr.strips(w, func(strip kernel.Window, offset int) {
			part := d
			part.Window, part.Dst, part.Epilogue = strip, pieces[offset:], d.Epilogue.From(0, offset)
			call(tr, tr.Depthwise, part)
		})
		tr.expectSame(d.Dst, pieces)
	}
	tr.windows(true, test)
	// These are large enough to be cut into several calls of the kernel.
	for stride := 1; stride <= 2; stride++ {
		tr.try(func() {
			test(kernel.Window{
				InH: 30 * stride, InW: 28 * stride, OutH: 30, OutW: 28, Channels: 43, KernelH: 7, KernelW: 7,
				StrideH: stride, StrideW: stride, DilationH: 1, DilationW: 1, PadTop: 3, PadLeft: 3,
			})
		})
	}
}

func (tr *trial) TestPool() {
	tr.windows(false, func(w kernel.Window) {
		offsets := dense(w.OutH * w.OutW * w.Channels)
		p := kernel.Pool{
			Window: w, Dst: tr.output(offsets), Src: tr.input(dense(w.InH * w.InW * w.Channels)), Average: tr.oneIn(2),
			CountTop: -pick(tr, 0, 1, 9), CountBottom: w.InH + pick(tr, 0, 1, 9),
			CountLeft: -pick(tr, 0, 2, 9), CountRight: w.InW + pick(tr, 0, 2, 9),
		}
		var want []estimate
		for output := range w.OutH * w.OutW {
			taps := tapsOf(w, output)
			for c := range w.Channels {
				want = append(want, pooled(&p, taps, c))
			}
		}
		call(tr, tr.Pool, p)
		tr.expect(p.Dst, offsets, want)

		pieces := tr.output(offsets)
		tr.strips(w, func(strip kernel.Window, offset int) {
			part := p
			part.Window, part.Dst = strip, pieces[offset:]
			call(tr, tr.Pool, part)
		})
		tr.expectSame(p.Dst, pieces)
	})
}

func pooled(p *kernel.Pool, taps []tap, channel int) estimate {
	var sum estimate
	greatest, count := float32(-math.MaxFloat32), 0.0
	for _, tap := range taps {
		if within(tap.y, p.CountTop, p.CountBottom) && within(tap.x, p.CountLeft, p.CountRight) {
			count++
		}
		if tap.pixel >= 0 {
			x := p.Src[tap.pixel*p.Channels+channel]
			if sum.add(float64(x)); x > greatest {
				greatest = x
			}
		}
	}
	if p.Average {
		return sum.times(1 / count)
	}
	return eitherZero(greatest)
}

// eitherZero is exactly, but for the sign of a zero.
func eitherZero(x float32) estimate { return estimate{float64(x), math.SmallestNonzeroFloat64} }
