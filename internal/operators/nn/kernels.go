package nn

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
)

// The functions in this file call a kernel for float32, and do the same in Go for float64.

// taps is the table of a kernel.Resample: count source runs and their weights per output run.
type taps[T op.Float] struct {
	count   int
	index   []int32
	weights []T
}

func scratchTaps[T op.Float](c *compute.Context, outputs, count int) taps[T] {
	return taps[T]{count, compute.Scratch[int32](c, outputs*count), compute.Scratch[T](c, outputs*count)}
}

// slice returns the taps of the outputs [lo, hi).
func (t taps[T]) slice(lo, hi int) taps[T] {
	return taps[T]{t.count, t.index[lo*t.count : hi*t.count], t.weights[lo*t.count : hi*t.count]}
}

// resample is kernel.Resample. The weight of a single tap is 1.
func (t taps[T]) resample(c *compute.Context, dst, src []T, cols int) {
	if dst32 := generic.Float32s(dst); dst32 != nil {
		c.Kernels.Resample(kernel.Resample{
			Dst: dst32, Src: generic.Float32s(src),
			Index: t.index, Weights: generic.Float32s(t.weights), Taps: t.count, Cols: cols,
		})
		return
	}
	clear(dst[:len(t.index)/t.count*cols])
	for i, index := range t.index {
		sums := dst[i/t.count*cols:]
		for j, v := range src[int(index)*cols:][:cols] {
			sums[j] += t.weights[i] * v
		}
	}
}

// transpose is kernel.Transpose.
func transpose[T op.Float](c *compute.Context, dst, src []T, rows, cols, dstRow, srcRow int) {
	if dst32 := generic.Float32s(dst); dst32 != nil {
		c.Kernels.Transpose(kernel.Transpose{
			Dst: dst32, Src: generic.Float32s(src), Rows: rows, Cols: cols, DstRow: dstRow, SrcRow: srcRow,
		})
		return
	}
	for i := range rows {
		for j, v := range src[i*srcRow:][:cols] {
			dst[j*dstRow+i] = v
		}
	}
}

// scaleColumns sets dst to src*scale + shift, where each column has a scale and a shift.
func scaleColumns[T op.Float](c *compute.Context, dst, src, scale, shift []T) {
	cols := len(scale)
	if dst32 := generic.Float32s(dst); dst32 != nil {
		c.Kernels.Apply(kernel.Apply{
			Dst: dst32, Src: generic.Float32s(src), Rows: len(dst) / cols, Cols: cols, DstRow: cols, SrcRow: cols,
			Epilogue: kernel.Epilogue{Scale: generic.Float32s(scale), Shift: generic.Float32s(shift)},
		})
		return
	}
	for i := range dst {
		dst[i] = src[i]*scale[i%cols] + shift[i%cols]
	}
}

// longRow is the length from which a row is worth a call of its own.
const longRow = 256

// scaleRows sets dst to src*scale + shift, where each row has a scale and a shift.
func scaleRows[T op.Float](c *compute.Context, dst, src, scale, shift []T) {
	cols := len(dst) / len(scale)
	dst32 := generic.Float32s(dst)
	switch {
	case dst32 == nil:
		for i := range dst {
			dst[i] = src[i]*scale[i/cols] + shift[i/cols]
		}
	case cols >= longRow:
		for i := range scale {
			affine := kernel.Activation{Kind: kernel.Affine, Alpha: float32(scale[i]), Beta: float32(shift[i])}
			c.Kernels.Activate(dst32[i*cols:], generic.Float32s(src)[i*cols:][:cols], affine)
		}
	default:
		step := kernel.Binary{Dst: dst32, Rows: len(scale), Cols: cols, DstRow: cols, ARow: cols, ACol: 1, BRow: 1}
		step.Op, step.A, step.B = kernel.Mul, generic.Float32s(src), generic.Float32s(scale)
		c.Kernels.Binary(step)
		step.Op, step.A, step.B = kernel.Add, dst32, generic.Float32s(shift)
		c.Kernels.Binary(step)
	}
}
