package backends_test

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel"
)

// pixelCols covers several of the widest steps that a pixel kernel takes, and every remainder.
const pixelCols = 70

// integers returns an input of n values from low to high.
func integers[T byte | int16 | int32](tr *trial, n, low, high int) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = T(tr.between(low, high))
	}
	return constant(tr, data)
}

func (tr *trial) bytes(n int) []byte { return integers[byte](tr, n, 0, 255) }

func expectIntegers[T byte | int32](tr *trial, got []T, want func(i int) int) {
	tr.t.Helper()
	for i, x := range got {
		if int(x) != want(i) {
			tr.t.Fatalf("element %d is %d, want %d\n%v", i, x, want(i), tr)
		}
	}
}

func clamped(x, last int) int { return min(max(x, 0), last) }

func (tr *trial) TestUpsample() {
	tr.grid(3, pixelCols, func(_, cols int) {
		u := kernel.Upsample{
			Dst: guarded[byte](tr, 2*cols), NearRow: tr.bytes(cols), FarRow: tr.bytes(cols), Cols: cols,
			Bias: pick(tr, [2]uint8{8, 7}, [2]uint8{4, 8}, [2]uint8{15, 0}),
		}
		call(tr, tr.Upsample, u)
		sum := func(i int) int { return 3*int(u.NearRow[i]) + int(u.FarRow[i]) }
		expectIntegers(tr, u.Dst, func(i int) int {
			return (3*sum(i/2) + sum(clamped(i/2+i%2*2-1, cols-1)) + int(u.Bias[i%2])) / 16
		})
	})
}

func (tr *trial) TestYCbCr() {
	factors := [3][2]float64{{0, 1.402}, {-0.34414, -0.71414}, {1.772, 0}}
	fixed := func(x float64) float64 { return math.Round(x*65536) / 65536 }
	tr.grid(6, pixelCols, func(_, cols int) {
		p := kernel.YCbCr{Dst: guarded[byte](tr, 3*cols), Y: tr.bytes(cols), Cb: tr.bytes(cols), Cr: tr.bytes(cols), Cols: cols}
		call(tr, tr.YCbCr, p)
		expectIntegers(tr, p.Dst, func(i int) int {
			y, cb, cr := float64(p.Y[i/3]), float64(p.Cb[i/3])-128, float64(p.Cr[i/3])-128
			return clamped(int(math.Round(y+fixed(factors[i%3][0])*cb+fixed(factors[i%3][1])*cr)), 255)
		})
	})
}

func (tr *trial) TestFilterRow() {
	tr.grid(10, pixelCols, func(taps, cols int) {
		spare := pick(tr, 0, 3, 40)
		f := kernel.FilterRow{
			Dst: guarded[int32](tr, 3*cols), Src: tr.bytes(3 * (taps + spare)),
			First: integers[int32](tr, cols, -1, spare+1), Weights: integers[int32](tr, cols*taps, -1<<18, 1<<19),
			Cols: cols, SrcCols: taps + spare, Taps: taps,
			Bias: uint32(tr.between(0, 1<<18)), Shift: pick[uint8](tr, 0, 4, 19), Clamp: tr.oneIn(3),
		}
		call(tr, tr.FilterRow, f)
		expectIntegers(tr, f.Dst, func(i int) int {
			sum := int(f.Bias)
			for t := range taps {
				sum += int(f.Weights[i/3*taps+t]) * int(f.Src[3*(clamped(int(f.First[i/3]), spare)+t)+i%3])
			}
			if f.Clamp {
				return clamped(sum>>f.Shift, 255)
			}
			return sum >> f.Shift
		})
	})
}

func (tr *trial) TestBlendRows() {
	tr.grid(6, pixelCols, func(taps, cols int) {
		b := kernel.BlendRows{
			Dst: guarded[byte](tr, cols), Taps: integers[int32](tr, taps, 0, 99), Weights: integers[int32](tr, taps, -999, 2048),
			Cols: cols, Bias: uint32(tr.between(0, 9)), TermShift: pick[uint8](tr, 0, 16),
		}
		b.Src, b.Shift = integers[int32](tr, int(slices.Max(b.Taps))+cols, -9999, 1<<15), 18-b.TermShift
		call(tr, tr.BlendRows, b)
		expectIntegers(tr, b.Dst, func(j int) int {
			sum := int(b.Bias)
			for t, offset := range b.Taps {
				sum += int(b.Weights[t]) * int(b.Src[int(offset)+j]) >> b.TermShift
			}
			return clamped(sum>>b.Shift, 255)
		})
	})
}

func (tr *trial) TestRemap() {
	weights := slices.Clone(integers[int16](tr, kernel.RemapWeights, -6000, 10000))
	tr.grid(10, 12, func(srcRows, srcCols int) {
		cols, stride := tr.between(1, pixelCols), tr.stride(3*srcCols)
		points := make([]int32, 2*cols)
		for i := range points {
			if points[i] = int32(tr.between(-64, 32*[]int{srcCols, srcRows}[i%2]+64)); tr.oneIn(30) {
				points[i] = pick[int32](tr, math.MinInt32, math.MaxInt32)
			}
		}
		r := kernel.Remap{
			Dst: guarded[byte](tr, 3*cols), Src: tr.bytes((srcRows-1)*stride + 3*srcCols),
			Points: constant(tr, points), Weights: constant(tr, weights),
			Cols: cols, SrcRows: srcRows, SrcCols: srcCols, SrcRow: stride,
		}
		call(tr, tr.Remap, r)
		expectIntegers(tr, r.Dst, func(i int) int {
			x, y, sum := int(points[i/3*2]), int(points[i/3*2+1]), 1<<14
			for t, weight := range weights[16*(32*(y&31)+x&31):][:16] {
				sum += int(weight) * int(r.Src[clamped(y>>5-1+t/4, srcRows-1)*stride+3*clamped(x>>5-1+t%4, srcCols-1)+i%3])
			}
			return clamped(sum>>15, 255)
		})
	})
}

func (tr *trial) TestSplitPixels() {
	tr.grid(3, pixelCols, func(rows, cols int) {
		s := kernel.SplitPixels{Rows: rows, Cols: cols, DstRow: tr.stride(cols), SrcRow: tr.stride(3 * cols), Reverse: tr.oneIn(2)}
		s.Plane = tr.stride(rows * s.DstRow)
		s.Scale, s.Shift = [3]float32(tr.input(dense(3))), [3]float32(tr.input(dense(3)))
		offsets := cells(axis{3, s.Plane}, axis{rows, s.DstRow}, axis{cols, 1})
		s.Dst, s.Src = tr.output(offsets), tr.bytes((rows-1)*s.SrcRow+3*cols)
		call(tr, tr.SplitPixels, s)
		var want []estimate
		for plane := range 3 {
			channel := plane
			if s.Reverse {
				channel = 2 - plane
			}
			for _, pixel := range cells(axis{rows, s.SrcRow}, axis{cols, 3}) {
				want = append(want, exactly(float32(float32(s.Src[pixel+channel])*s.Scale[plane])+s.Shift[plane]))
			}
		}
		tr.expect(s.Dst, offsets, want)
	})
}
