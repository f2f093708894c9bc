package backends_test

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel"
)

// The pictures of package decode show that the rounding is libjpeg's. Here the reference is the
// transform itself, and where coefficients are so large that they wrap, the kernel's definition.
func (tr *trial) TestInverseDCT() {
	tr.grid(6, 5, func(round, blocks int) {
		wild, row := round%2 == 0, 8*blocks+pick(tr, 0, 0, 5)
		most := map[bool]int{false: 12, true: math.MaxInt16}[wild]
		d := kernel.InverseDCT{
			Dst: guarded[byte](tr, 7*row+8*blocks), Blocks: blocks, DstRow: row,
			Src: integers[int16](tr, blocks*kernel.BlockLen, -most, most), Quant: integers[int16](tr, kernel.BlockLen, 1, most),
		}
		before := slices.Clone(d.Dst)
		call(tr, tr.InverseDCT, d)
		expectIntegers(tr, d.Dst, func(i int) int {
			y, x := i/row, i%row
			if x >= 8*blocks {
				return int(before[i])
			}
			sum, exact := 0, 128.0
			for u := range 8 {
				column := 0
				for v := range 8 {
					at := kernel.CoefficientIndex(v, u)
					f := d.Src[x/8*kernel.BlockLen+at] * d.Quant[at]
					column += dctWeight(y, v) * int(f)
					exact += cosine(y, v) * cosine(x%8, u) * float64(f)
				}
				sum += dctWeight(x%8, u) * int(int16((column+1<<10)>>11))
			}
			want := (sum+1<<17)>>18 + 128
			if !wild && math.Abs(float64(want)-exact) > 1 {
				tr.t.Fatalf("the integer transform gives %d for %v", want, exact)
			}
			return clamped(want, 255)
		})
	})
}

func dctWeight(sample, frequency int) int {
	if sample < 4 {
		return int(kernel.DCTMatrix[sample][frequency])
	}
	return int(kernel.DCTMatrix[7-sample][frequency]) * (1 - frequency%2*2)
}

func cosine(sample, frequency int) float64 {
	if frequency == 0 {
		return math.Sqrt(0.125)
	}
	return math.Cos(float64((2*sample+1)*frequency)*math.Pi/16) / 2
}
