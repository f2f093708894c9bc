package index

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// direction says which way runs move between a whole array and those picked from it.
type direction bool

const (
	pick direction = false
	put  direction = true
)

// moveRuns moves runs of size bytes between picked and the positions in whole, in order. Short runs
// are arrays, which move without a call and need no alignment.
func moveRuns(way direction, picked, whole []byte, positions []int, size int) {
	switch size {
	case 1:
		moveItems(way, picked, whole, positions)
	case 4:
		moveItems(way, memory.As[[4]byte](picked), memory.As[[4]byte](whole), positions)
	case 8:
		moveItems(way, memory.As[[8]byte](picked), memory.As[[8]byte](whole), positions)
	case 16:
		moveItems(way, memory.As[[16]byte](picked), memory.As[[16]byte](whole), positions)
	default:
		for i, position := range positions {
			dst, src := picked[i*size:][:size], whole[position*size:][:size]
			if way == put {
				dst, src = src, dst
			}
			copy(dst, src)
		}
	}
}

func moveItems[T any](way direction, picked, whole []T, positions []int) {
	picked = picked[:len(positions)]
	if way == put {
		for i, position := range positions {
			whole[position] = picked[i]
		}
		return
	}
	for i, position := range positions {
		picked[i] = whole[position]
	}
}

type gathering struct {
	selection
	dst, src []byte
	size     int // of a run, in bytes
}

// gather copies the selection from x to out.
func (s selection) gather(c *compute.Context, out, x *op.Tensor) {
	job := gathering{s, out.Data, x.Data, s.run * x.DType.Size()}
	compute.Parallel(c, s.outer*len(s.positions), compute.CostScalar+job.size/4*compute.CostStream, job, gatherRuns)
}

func gatherRuns(_ *compute.Context, job *gathering, lo, hi int) {
	for lo < hi {
		block, first := lo/len(job.positions), lo%len(job.positions)
		positions := job.positions[first:min(len(job.positions), first+hi-lo)]
		moveRuns(pick, job.dst[lo*job.size:], job.src[block*job.length*job.size:], positions, job.size)
		lo += len(positions)
	}
}

// assign copies values to the selection in out, which has one block. Of repeats the last wins.
func (s selection) assign(out *op.Tensor, values []byte) {
	moveRuns(put, values, out.Data, s.positions, s.run*out.DType.Size())
}

// add adds values to the selection in out, whose type is one of op.Numbers.
func (s selection) add(c *compute.Context, out *op.Tensor, values []byte) {
	switch out.DType {
	case tensor.Float32:
		addRuns[float32](c, s, out, values)
	case tensor.Float64:
		addRuns[float64](c, s, out, values)
	case tensor.Int32:
		addRuns[int32](c, s, out, values)
	default:
		addRuns[int64](c, s, out, values)
	}
}

func addRuns[T op.Real](c *compute.Context, s selection, out *op.Tensor, values []byte) {
	const shortestForKernel = 64
	vector := out.DType == tensor.Float32 && s.run >= shortestForKernel
	sums, terms, next := op.Data[T](out), memory.As[T](values), 0
	poll := compute.PollEvery
	for block := range s.outer {
		for _, position := range s.positions {
			if next >= poll {
				c.Poll()
				poll = next + compute.PollEvery
			}
			start := (block*s.length + position) * s.run
			if vector {
				run := out.Float32s()[start:][:s.run]
				c.Kernels.Combine(kernel.Add, run, run, memory.As[float32](values)[next:])
			} else {
				for i, term := range terms[next:][:s.run] {
					sums[start+i] += term
				}
			}
			next += s.run
		}
	}
}
