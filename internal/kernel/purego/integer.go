package purego

import (
	"encoding/binary"
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

func Quantize(q kernel.Quantize) {
	padded := kernel.IntegerDepth(q.Depth)
	for i := range q.Rows {
		at := func(k int) float32 {
			if len(q.Weights) == 0 {
				return q.Src[i*q.SrcRow+k]
			}
			return float32(q.Src[i*q.SrcRow+k] * q.Weights[k])
		}
		step, zero, highest := q.Step, float64(q.Zero), q.Highest
		if step == 0 {
			var low, high float32
			for k := range q.Depth {
				low, high = min(low, at(k)), max(high, at(k))
			}
			if step = max(high/255-low/255, 0x1p-100); step > math.MaxFloat32 {
				step = float32(math.NaN())
			}
			if zero, highest = float64(q.Lowest), q.Lowest+255; step == step {
				zero += math.RoundToEven(float64(-low / step))
			}
		}
		row, inverse := q.Dst[i*q.DstRow:], float64(1/step)
		for k := range padded {
			value := zero
			if k < q.Depth {
				value = math.RoundToEven(float64(at(k))*inverse + zero)
			}
			row[k] = byte(int(min(max(value, float64(q.Lowest)), float64(highest))))
		}
		binary.NativeEndian.PutUint32(row[padded:], math.Float32bits(step))
		binary.NativeEndian.PutUint32(row[padded+4:], uint32(int32(zero)))
	}
}

func IntegerGemm(g kernel.IntegerGemm) {
	group, lowest := g.Dot.Group(), g.Dot.Lowest()
	for i := range g.Rows {
		a := g.A[i*g.ARow:]
		step, zero := math.Float32frombits(binary.NativeEndian.Uint32(a[g.Depth:])), int32(binary.NativeEndian.Uint32(a[g.Depth+4:]))
		for first := 0; first < g.Cols; {
			cols, width := panelAt(first, g.Cols)
			for j := first; j < first+cols; j++ {
				sum := -zero * g.Sums[j]
				for k := 0; k < g.Depth; k += group {
					for n, weight := range g.B[first*g.Depth+k*width+(j-first)*group:][:group] {
						sum += (int32(a[k+n]-byte(lowest)) + int32(lowest)) * int32(weight)
					}
				}
				g.C[i*g.CRow+j] = float32(sum) * step * g.Steps[j]
			}
			first += cols
		}
		finishInPlace(g.C, i*g.CRow, g.Cols, &g.Epilogue)
	}
}
