package purego

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

func Balance(b kernel.Balance) {
	for i := range b.Rows {
		row := b.Dst[i*b.DstRow:][:b.Depth+kernel.BalancedExtra]
		var size, square float64
		for k, x := range b.Src[i*b.SrcRow:][:b.Depth] {
			row[k] = x * b.Weights[k]
			size, square = size+math.Abs(float64(row[k])), square+float64(row[k])*float64(row[k])
		}
		var offset, factor float32
		if mean := square / float64(b.Depth); mean > 0x1p-80 && mean < 0x1p80 && size > float64(b.Spread)*math.Sqrt(square) {
			factor = float32(math.Exp2(math.Round(math.Log2(mean) / 2)))
			for k := range b.Depth {
				row[k] /= factor
			}
			for k := 0; k+2 < b.Depth; k += 3 {
				offset -= row[k] * row[k+1]
			}
		}
		row[b.Depth], row[b.Depth+1] = offset, factor
	}
}

func PairedGemm(g kernel.PairedGemm) {
	for i := range g.Rows {
		a := g.A[i*g.ARow:]
		for first := 0; first < g.Cols; {
			cols, width := panelAt(first, g.Cols)
			for j := first; j < first+cols; j++ {
				b, sum := g.B[first*g.Depth+j-first:], a[g.Depth]+g.Offsets[j]
				for k := range g.Depth {
					if k%3 == 2 || k >= g.Depth/3*3 {
						sum += a[k] * b[k*width]
					} else if k%3 == 1 {
						sum += (a[k-1] + b[k*width]) * (a[k] + b[(k-1)*width])
					}
				}
				g.C[i*g.CRow+j] = sum * a[g.Depth+1] * g.Factors[j]
			}
			first += cols
		}
		finishInPlace(g.C, i*g.CRow, g.Cols, &g.Epilogue)
	}
}
