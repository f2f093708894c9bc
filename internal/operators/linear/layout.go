package linear

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

// The kernels work channels-last. A convolution that no pass has moved there converts for itself.

func toChannelsLast(c *compute.Context, planar []float32, m window.Map) []float32 {
	moved := compute.Scratch[float32](c, len(planar))
	transposeEach(c, moved, planar, m.C, m.H*m.W)
	return moved
}

func fromChannelsLast(c *compute.Context, planar, moved []float32, m window.Map) {
	transposeEach(c, planar, moved, m.H*m.W, m.C)
}

// transposeEach transposes each of the rows x cols matrices in src.
func transposeEach(c *compute.Context, dst, src []float32, rows, cols int) {
	stack := []int{len(src) / (rows * cols), rows, cols}
	strided.Permute(c, memory.Bytes(dst), memory.Bytes(src), tensor.Float32.Size(), stack, []int{0, 2, 1})
}
