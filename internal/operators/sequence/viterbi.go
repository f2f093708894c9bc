package sequence

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
)

// chain scores sequences of tags: a linear-chain conditional random field.
type chain[T op.Float] struct {
	// transitions scores each move from a row's tag to a column's.
	transitions block[T]
	// start and stop score the first and the last tag. Either may be empty.
	start, stop []T
}

// decode writes the best tag for each row of emissions to path, and returns the path's score.
// Ties go to the lowest tag. There must be at least one row.
func (m chain[T]) decode(c *compute.Context, path []int64, emissions block[T]) T {
	defer c.Release(c.Mark())
	tags := emissions.cols
	scores, moves := scratchBlock[T](c, 1, tags), scratchBlock[T](c, tags, tags)
	previous := compute.Scratch[int32](c, emissions.rows*tags)
	add := func(more []T) {
		if len(more) > 0 {
			scores.combine(c, kernel.Add, scores, everyRow(more))
		}
	}
	copy(scores.data, emissions.line(0))
	add(m.start)
	for step := 1; step < emissions.rows; step++ {
		if c.Err() != nil {
			return 0
		}
		moves.combine(c, kernel.Add, m.transitions, everyColumn(scores.data))
		best, emitted := previous[step*tags:][:tags], emissions.line(step)
		moves.bestRows(c, best)
		for tag, from := range best {
			scores.data[tag] = moves.data[int(from)*tags+tag] + emitted[tag]
		}
	}
	add(m.stop)

	dense(scores.data, tags, 1).bestRows(c, previous[:1])
	tag := int(previous[0])
	score := scores.data[tag]
	for step := emissions.rows - 1; step >= 0; step-- {
		path[step], tag = int64(tag), int(previous[step*tags+tag])
	}
	return score
}

// bestRows finds the row of each column's greatest element, by the rule of kernel.Arg.
func (b block[T]) bestRows(c *compute.Context, rows []int32) {
	if src := generic.Float32s(b.data); src != nil {
		lines := kernel.Lines{Count: b.cols, Len: b.rows, Stride: b.row, Columns: true}
		c.Kernels.Arg(kernel.Arg{Dst32: rows, Src: src, Lines: lines, Max: true})
		return
	}
	for j := range rows {
		best := -math.MaxFloat64
		rows[j] = 0
		for i := range b.rows {
			if v := float64(b.data[i*b.row+j]); v > best {
				best, rows[j] = v, int32(i)
			}
		}
	}
}

// decodeJob decodes a batch, a sequence at a time.
type decodeJob[T op.Float] struct {
	chain[T]
	emissions block[T]
	members   []member
	paths     []int64
	// pathRow is the length of each sequence's row in paths, or 0 if paths is laid out as emissions.
	pathRow int
	// scores may be empty.
	scores []T
}

func (j decodeJob[T]) spread(c *compute.Context) {
	clear(j.paths)
	length, tags := j.emissions.rows/len(j.members)+1, j.emissions.cols
	compute.Share(c, len(j.members), compute.Cost(length, tags, tags, 2*compute.CostStream), j)
}

func (j *decodeJob[T]) Work(c *compute.Context, lo, hi int) {
	for _, m := range j.members[lo:hi] {
		first := m.first
		if j.pathRow > 0 {
			first = m.index * j.pathRow
		}
		switch {
		case m.length > 0:
			score := j.decode(c, j.paths[first:], j.emissions.lines(m.first, m.length))
			if len(j.scores) > 0 {
				j.scores[m.index] = score
			}
		case len(j.scores) > 0:
			// Paddle scores an empty sequence by its first step of padding, and does not stop it.
			unfinished := chain[T]{transitions: j.transitions, start: j.start}
			j.scores[m.index] = unfinished.decode(c, compute.Scratch[int64](c, 1), j.emissions.lines(m.first, 1))
		}
	}
}
