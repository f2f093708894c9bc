package core

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// argPart is the length of the parts in which a longer row is searched, so that one row can be
// shared between threads and cancelled.
const argPart = 1 << 16

type argJob struct {
	lineGrid
	x, indices *op.Tensor
	greatest   bool
	// winners has the index of the best element within each part of each long row.
	winners []int32
}

func search(c *compute.Context, job argJob) {
	switch {
	case job.x.DType != tensor.Float32:
		compute.Parallel(c, job.items(), job.itemLen()*compute.CostScalar, job, searchInGo)
	case job.inner == 1 && job.length > argPart:
		searchLongRows(c, job)
	default:
		compute.Parallel(c, job.items(), job.itemLen()*compute.CostStream, job, searchFloat32)
	}
}

func (job *argJob) store(line, index int) {
	if job.indices.DType == tensor.Int32 {
		op.Data[int32](job.indices)[line] = int32(index)
	} else {
		op.Data[int64](job.indices)[line] = int64(index)
	}
}

func searchFloat32(c *compute.Context, job *argJob, lo, hi int) {
	for batch := range job.batches(lo, hi) {
		arg := kernel.Arg{Src: job.x.Float32s()[batch.start:], Lines: batch.Lines, Max: job.greatest}
		if job.indices.DType == tensor.Int32 {
			arg.Dst32 = op.Data[int32](job.indices)[batch.first:]
		} else {
			arg.Dst64 = op.Data[int64](job.indices)[batch.first:]
		}
		c.Kernels.Arg(arg)
	}
}

func (job *argJob) parts() int { return (job.length-1)/argPart + 1 }

func searchLongRows(c *compute.Context, job argJob) {
	parts := job.parts()
	job.winners = compute.Scratch[int32](c, job.outer*parts)
	compute.Parallel(c, len(job.winners), argPart*compute.CostStream, job, searchParts)
	if c.Err() != nil {
		return
	}
	finalists := compute.Scratch[float32](c, parts)
	for row := range job.outer {
		x, winners := job.x.Float32s()[row*job.length:], job.winners[row*parts:][:parts]
		for part, index := range winners {
			finalists[part] = x[part*argPart+int(index)]
		}
		// If no part has a real winner, this is part 0, whose index is then 0 too.
		part := searchRow(finalists, math.MaxFloat32, -math.MaxFloat32, job.greatest)
		job.store(row, part*argPart+int(winners[part]))
	}
}

func searchParts(c *compute.Context, job *argJob, lo, hi int) {
	for i, parts := lo, job.parts(); i < hi; i++ {
		row, skip := i/parts, i%parts*argPart
		c.Kernels.Arg(kernel.Arg{
			Dst32: job.winners[i:],
			Src:   job.x.Float32s()[row*job.length+skip:],
			Lines: kernel.Lines{Count: 1, Len: min(argPart, job.length-skip)},
			Max:   job.greatest,
		})
	}
}

func searchInGo(c *compute.Context, job *argJob, lo, hi int) {
	for batch := range job.batches(lo, hi) {
		switch job.x.DType {
		case tensor.Int8:
			searchBatch[int8](job, batch, math.MaxInt8, math.MinInt8)
		case tensor.Uint8:
			searchBatch[uint8](job, batch, math.MaxUint8, 0)
		case tensor.Int16:
			searchBatch[int16](job, batch, math.MaxInt16, math.MinInt16)
		case tensor.Uint16:
			searchBatch[uint16](job, batch, math.MaxUint16, 0)
		case tensor.Int32:
			searchBatch[int32](job, batch, math.MaxInt32, math.MinInt32)
		case tensor.Int64:
			searchBatch[int64](job, batch, math.MaxInt64, math.MinInt64)
		default:
			searchBatch(job, batch, math.MaxFloat64, -math.MaxFloat64)
		}
	}
}

// searchBatch is kernel.Arg for the type whose finite values run from lowest to highest.
func searchBatch[T op.Real](job *argJob, batch lineBatch, highest, lowest T) {
	x := op.Data[T](job.x)[batch.start:]
	if !batch.Columns {
		for row := range batch.Count {
			job.store(batch.first+row, searchRow(x[row*batch.Stride:][:batch.Len], highest, lowest, job.greatest))
		}
		return
	}
	worst := highest
	if job.greatest {
		worst = lowest
	}
	// A group of columns advances together, so that memory is read in runs.
	for left := 0; left < batch.Count; left += columnsPerItem {
		var best [columnsPerItem]T
		var winners [columnsPerItem]int
		width := min(batch.Count-left, columnsPerItem)
		for column := range width {
			best[column] = worst
		}
		for row := range batch.Len {
			for column, value := range x[row*batch.Stride+left:][:width] {
				if job.greatest && value > best[column] || !job.greatest && value < best[column] {
					best[column], winners[column] = value, row
				}
			}
		}
		for column, winner := range winners[:width] {
			job.store(batch.first+left+column, winner)
		}
	}
}

func searchRow[T op.Real](row []T, highest, lowest T, greatest bool) (winner int) {
	if greatest {
		for i, value := range row {
			if value > lowest {
				lowest, winner = value, i
			}
		}
		return winner
	}
	for i, value := range row {
		if value < highest {
			highest, winner = value, i
		}
	}
	return winner
}
