package nn

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// nearestJob copies pixels of any type. Its rows run through the depth as well as the height.
type nearestJob struct {
	dst, src []byte
	// rows and cols give the source of each output row and column.
	rows, cols []int32
	// pixel, inRow and inMap are sizes in bytes.
	pixel, inRow, inMap int
}

func (r *resizing) nearestSource(axis resizeAxis, i int) int {
	if axis.coordinates != paddleCoordinates {
		return axis.nearest(i)
	}
	at := float64(axis.step * float32(i))
	if r.alignCorners {
		at = math.Round(at)
	}
	return int(min(at, float64(axis.in-1)))
}

func (r *resizing) nearestTableLen() int { return r.axes[0].out*r.axes[1].out + r.axes[2].out }

// planNearest builds the job's tables in the memory given.
func (r *resizing) planNearest(table []int32, elementSize int) nearestJob {
	d, h, w := r.axes[0], r.axes[1], r.axes[2]
	j := nearestJob{cols: table[:w.out], rows: table[w.out:], pixel: r.channels * elementSize}
	j.inRow, j.inMap = w.in*j.pixel, d.in*h.in*w.in*j.pixel
	for x := range j.cols {
		j.cols[x] = int32(r.nearestSource(w, x))
	}
	for z := range d.out {
		first := r.nearestSource(d, z) * h.in
		for y := range h.out {
			j.rows[z*h.out+y] = int32(first + r.nearestSource(h, y))
		}
	}
	return j
}

func (j *nearestJob) outRow() int { return len(j.cols) * j.pixel }

func (j *nearestJob) rowCost() int { return compute.Cost(j.outRow()/4+1, compute.CostStream) }

func (r *resizing) runNearest(c *compute.Context, y, x *op.Tensor) {
	job := r.planNearest(compute.Scratch[int32](c, r.nearestTableLen()), x.DType.Size())
	job.dst, job.src = y.Data, x.Data
	compute.Parallel(c, r.maps*len(job.rows), job.rowCost(), job, func(c *compute.Context, j *nearestJob, lo, hi int) {
		for item, rows := range byGroup(lo, hi, len(j.rows)) {
			j.copyRows(c, j.dst[(item*len(j.rows)+rows.lo)*j.outRow():], j.src[item*j.inMap:], 0, rows)
		}
	})
}

func (r *resizing) streamNearest() *op.Stream {
	j := r.planNearest(make([]int32, r.nearestTableLen()), memory.SizeOf[float32]())
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){rowsRead(j.rows, 1)},
		Cost:  j.rowCost(),
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			j.copyRows(c, memory.Bytes(out.Data), memory.Bytes(in[0].Data), in[0].Lo, interval{out.Lo, out.Hi})
		},
	}
}

// rowsRead returns a Stream's Reads for a table that has count rising source rows per output row.
func rowsRead(index []int32, count int) func(lo, hi int) (int, int) {
	return func(lo, hi int) (int, int) { return int(index[lo*count]), int(index[hi*count-1]) + 1 }
}

// copyRows writes the given rows to the start of dst. src starts at the input's row first.
func (j *nearestJob) copyRows(c *compute.Context, dst, src []byte, first int, rows interval) {
	size := j.outRow()
	for y := rows.lo; y < rows.hi; y++ {
		at := (y - rows.lo) * size
		to, from := dst[at:at+size], src[(int(j.rows[y])-first)*j.inRow:]
		switch {
		case y > rows.lo && j.rows[y] == j.rows[y-1]:
			copy(to, dst[at-size:])
		case j.pixel%4 == 0 && memory.Aligned(from, 4) && memory.Aligned(to, 4):
			c.Kernels.Resample(kernel.Resample{
				Dst: memory.As[float32](to), Src: memory.As[float32](from), Index: j.cols, Taps: 1, Cols: j.pixel / 4,
			})
		default:
			for x, source := range j.cols {
				copy(to[x*j.pixel:][:j.pixel], from[int(source)*j.pixel:])
			}
		}
	}
}
