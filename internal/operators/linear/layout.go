package linear

import (
	"github.com/tholepin/thole/internal/memory"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/strided"
	"github.com/tholepin/thole/internal/window"
	"github.com/tholepin/thole/tensor"
)

// The kernels work channels-last. A convolution that no pass has moved there converts for itself.

func toChannelsLast(c *op.Context, planar []float32, m window.Map) []float32 {
	moved := op.Scratch[float32](c, len(planar))
	transposeEach(c, moved, planar, m.C, m.H*m.W)
	return moved
}

func fromChannelsLast(c *op.Context, planar, moved []float32, m window.Map) {
	transposeEach(c, planar, moved, m.H*m.W, m.C)
}

// transposeEach transposes each of the rows x cols matrices in src.
func transposeEach(c *op.Context, dst, src []float32, rows, cols int) {
	stack := []int{len(src) / (rows * cols), rows, cols}
	strided.Permute(c, memory.Bytes(dst), memory.Bytes(src), tensor.Float32.Size(), stack, []int{0, 2, 1})
}
