package core

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Fill sets every element of t to value, converted to t's type as a C cast would.
func Fill(c *compute.Context, t *op.Tensor, value op.Number) {
	if len(t.Data) == 0 {
		return
	}
	t.Store(0, value)
	job := kernel.Fill{Dst: t.Data}
	for i, size := 0, t.DType.Size(); i < len(job.Pattern); i += size {
		copy(job.Pattern[i:], t.Data[:size])
	}
	compute.Parallel(c, blocks(t.Data), blockCost, job, func(c *compute.Context, job *kernel.Fill, lo, hi int) {
		c.Kernels.Fill(kernel.Fill{Dst: cut(job.Dst, lo, hi), Pattern: job.Pattern})
	})
}

// Work on raw bytes is divided into blocks, which split no element and no cache line.
const (
	blockSize = 4 * memory.CacheLine
	blockCost = blockSize / 4 * compute.CostStream
)

func blocks(data []byte) int { return (len(data)-1)/blockSize + 1 }

func cut(data []byte, lo, hi int) []byte { return data[lo*blockSize : min(hi*blockSize, len(data))] }
