package detect

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// isFloat32 reports whether kernels serve T. Loops serve float64.
func isFloat32[T op.Float]() bool { return memory.SizeOf[T]() == memory.SizeOf[float32]() }

// float32s is for a T that isFloat32.
func float32s[T op.Float](values []T) []float32 { return memory.As[float32](memory.Bytes(values)) }

func transpose[T op.Float](c *compute.Context, dst, src []T, rows, cols int) {
	if isFloat32[T]() {
		c.Kernels.Transpose(kernel.Transpose{Dst: float32s(dst), Src: float32s(src), Rows: rows, Cols: cols, DstRow: rows, SrcRow: cols})
		return
	}
	for row := range rows {
		for col, value := range src[row*cols:][:cols] {
			dst[col*rows+row] = value
		}
	}
}

// addBlends adds to each pixel of sums a weighted sum of four pixels. room is as long as sums.
func addBlends[T op.Float](c *compute.Context, sums, room, pixels []T, taps []int32, weights []T, channels int) {
	if isFloat32[T]() {
		c.Kernels.Resample(kernel.Resample{
			Dst: float32s(room), Src: float32s(pixels), Index: taps, Weights: float32s(weights), Taps: 4, Cols: channels,
		})
		c.Kernels.Combine(kernel.Add, float32s(sums), float32s(sums), float32s(room))
		return
	}
	for i, tap := range taps {
		for channel, value := range pixels[int(tap)*channels:][:channels] {
			sums[i/4*channels+channel] += weights[i] * value
		}
	}
}

// sumRows sets dst to scale times the sum of src's rows, of which there may be none.
func sumRows[T op.Float](c *compute.Context, dst, src []T, scale T) {
	if isFloat32[T]() && len(src) > 0 {
		lines := kernel.Lines{Count: len(dst), Len: len(src) / len(dst), Stride: len(dst), Columns: true}
		c.Kernels.Reduce(kernel.Reduce{Op: kernel.Add, Dst: float32s(dst), Src: float32s(src), Lines: lines, Scale: float32(scale)})
		return
	}
	for col := range dst {
		var sum T
		for i := col; i < len(src); i += len(dst) {
			sum += src[i]
		}
		dst[col] = sum * scale
	}
}

// scoreClasses turns logits into probabilities times confidence.
func scoreClasses[T op.Float](c *compute.Context, row []T, confidence T) {
	if isFloat32[T]() {
		c.Kernels.Activate(float32s(row), float32s(row), kernel.Activation{Kind: kernel.Sigmoid})
		c.Kernels.Activate(float32s(row), float32s(row), kernel.Activation{Kind: kernel.Affine, Alpha: float32(confidence)})
		return
	}
	for class, logit := range row {
		row[class] = confidence * sigmoid(logit)
	}
}
