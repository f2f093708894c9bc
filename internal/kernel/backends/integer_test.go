package backends_test

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

// valueOf reads a byte of A as the least value from lowest on that has its bits.
func valueOf(b byte, lowest int) int { return int(b-byte(lowest)) + lowest }

func (tr *trial) TestQuantize() {
	tr.grid(10, 70, func(rows, depth int) {
		padded := kernel.IntegerDepth(depth)
		q := kernel.Quantize{
			Rows: rows, Depth: depth, SrcRow: tr.stride(depth), DstRow: tr.stride(padded + kernel.QuantizedExtra), Lowest: pick(tr, 0, -128),
		}
		if tr.oneIn(2) {
			q.Weights = tr.input(dense(depth))
		}
		if tr.oneIn(3) {
			q.Step, q.Zero, q.Highest = pick[float32](tr, 0.003, 1.0/128), q.Lowest+tr.between(0, 255), q.Lowest+tr.between(200, 255)
		}
		tr.special = q.Step == 0 && tr.oneIn(3)
		q.Src = scaled(tr.input(matrix(rows, depth, q.SrcRow)), pick[float32](tr, 1, 1, 1e-20, 3e38))
		q.Dst = guarded[byte](tr, (rows-1)*q.DstRow+padded+kernel.QuantizedExtra)
		call(tr, tr.Quantize, q)
		for i := range rows {
			row := slices.Clone(q.Src[i*q.SrcRow:][:depth])
			for k := range q.Weights {
				row[k] *= q.Weights[k]
			}
			tr.expectQuantized(&q, append(row, make([]float32, padded-depth)...), q.Dst[i*q.DstRow:])
		}
	})
}

func (tr *trial) expectQuantized(q *kernel.Quantize, row []float32, got []byte) {
	step := float64(math.Float32frombits(binary.NativeEndian.Uint32(got[len(row):])))
	zero, highest := int(int32(binary.NativeEndian.Uint32(got[len(row)+4:]))), q.Highest
	if q.Step != 0 {
		require.Equal(tr.t, []any{float64(q.Step), q.Zero}, []any{step, zero})
	} else {
		low, high := float64(min(slices.Min(row), 0)), float64(max(slices.Max(row), 0))
		if !(high-low < math.Inf(1)) {
			require.True(tr.t, math.IsNaN(step), "a row that is not finite has the step %v, in %v", step, tr)
			return
		}
		require.InEpsilon(tr.t, max((high-low)/255, 0x1p-100), step, 1e-6, "%v", tr)
		require.InDelta(tr.t, float64(q.Lowest)-low/step, zero, 0.5001, "%v", tr)
		highest = q.Lowest + 255
	}
	for k, x := range row {
		exact := math.RoundToEven(float64(x)*float64(1/float32(step)) + float64(zero))
		if want := min(max(exact, float64(q.Lowest)), float64(highest)); want != float64(valueOf(got[k], q.Lowest)) {
			tr.t.Fatalf("element %d, %v, is %d, want %v\n%v", k, x, valueOf(got[k], q.Lowest), want, tr)
		}
	}
}

func (tr *trial) TestIntegerGemm() {
	for _, dot := range tr.Dots {
		tr.grid(20, 70, func(rows, cols int) { tr.integerGemm(dot, rows, cols, tr.between(1, 3), false) })
		tr.wide(func(cols int) { tr.integerGemm(dot, tr.between(1, 8), cols, tr.between(1, 2), false) })
		tr.try(func() { tr.integerGemm(dot, 110, 70, 60, false) })
		// Every product is as large as can be, which would saturate a sum of 16 bits.
		tr.try(func() { tr.integerGemm(dot, 9, 17, kernel.MostIntegerDepth/kernel.IntegerUnit, true) })
	}
}

func (tr *trial) integerGemm(dot kernel.Dot, rows, cols, units int, extreme bool) {
	depth, lowest, width := units*kernel.IntegerUnit, dot.Lowest(), tr.PackedCols(cols)
	g := kernel.IntegerGemm{Dot: dot, Rows: rows, Cols: cols, Depth: depth, ARow: depth + kernel.QuantizedExtra + pick(tr, 0, 4), CRow: tr.stride(cols)}
	a, zeros, steps := make([]byte, (rows-1)*g.ARow+depth+kernel.QuantizedExtra), make([]int, rows), make([]float32, rows)
	for i := range rows {
		zeros[i], steps[i] = lowest+tr.between(0, 255), pick[float32](tr, 1, 0.25)
		for k := range depth {
			if a[i*g.ARow+k] = byte(tr.between(0, 255)); extreme {
				a[i*g.ARow+k], zeros[i] = byte(lowest+i%2*255), lowest+(1-i%2)*255
			}
		}
		binary.NativeEndian.PutUint32(a[i*g.ARow+depth:], math.Float32bits(steps[i]))
		binary.NativeEndian.PutUint32(a[i*g.ARow+depth+4:], uint32(int32(zeros[i])))
	}
	b, packed, sums := make([]int, depth*cols), make([]int8, depth*width), make([]int32, width)
	for panel := range tr.Panels(cols) {
		first, end, group := tr.PanelStart(panel, cols), tr.PanelStart(panel+1, cols), dot.Group()
		for _, at := range matrix(depth, end-first, cols) {
			k, j := at/cols, first+at%cols
			if b[k*cols+j] = tr.between(-127, 127); extreme {
				b[k*cols+j] = 127 - j%2*254
			}
			packed[first*depth+k/group*group*tr.PackedCols(end-first)+(j-first)*group+k%group] = int8(b[k*cols+j])
			sums[j] += int32(b[k*cols+j])
		}
	}
	g.A, g.B, g.Sums = constant(tr, a), constant(tr, packed), constant(tr, sums)
	offsets := matrix(rows, cols, g.CRow)
	g.C, g.Steps = tr.output(offsets), constant(tr, slices.Repeat([]float32{2}, width))
	exact := tr.oneIn(2)
	if !exact {
		g.Steps, g.Epilogue = scaled(tr.input(dense(width)), 1e-4), tr.epilogue(cols, offsets)
	}

	want := make([]estimate, len(offsets))
	for n, offset := range offsets {
		i, j, sum := n/cols, n%cols, 0
		for k := range depth {
			sum += (valueOf(a[i*g.ARow+k], lowest) - zeros[i]) * b[k*cols+j]
		}
		if want[n] = exactly(float32(sum) * steps[i] * 2); !exact {
			var scaled estimate
			scaled.add(float64(sum) * float64(steps[i]) * float64(g.Steps[j]))
			want[n] = scaled.finished(&g.Epilogue, j, offset)
		}
	}
	call(tr, tr.IntegerGemm, g)
	tr.expect(g.C, offsets, want)
}
