package shape

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

// interval is n positions along an axis, a step apart.
type interval struct{ start, step, n int }

// newInterval applies Python's rules for slices to an axis of the given size.
func newInterval(start, end, step, size int) interval {
	lowest, highest := 0, size
	if step < 0 {
		lowest, highest = -1, size-1
	}
	bound := func(i int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, lowest), highest)
	}
	start, end = bound(start), bound(end)
	switch {
	case step > 0 && start < end:
		return interval{start, min(step, size), (end-start-1)/step + 1}
	case step < 0 && start > end:
		return interval{start, max(step, -size), (end-start+1)/step + 1}
	}
	return interval{step: 1}
}

// window is a part of a tensor.
type window struct {
	rank      int
	intervals [op.MaxRank]interval
	// dropped has the axes, each of one position, that the part's shape leaves out.
	dropped axisSet
}

// cover makes w the whole of a tensor.
func (w *window) cover(shape []int) {
	w.rank = len(shape)
	for axis, dim := range shape {
		w.intervals[axis] = interval{0, 1, dim}
	}
}

// shape appends the part's dimensions to dst.
func (w *window) shape(dst []int) []int {
	for axis, along := range w.intervals[:w.rank] {
		if !w.dropped.has(axis) {
			dst = append(dst, along.n)
		}
	}
	return dst
}

// keeps reports whether the part has all of an axis of the given size, in order.
func (w *window) keeps(axis, size int) bool {
	along := w.intervals[axis]
	return along.n == size && (along.step > 0 || size <= 1)
}

// keepsAll reports whether the part has all the elements of x, in order.
func (w *window) keepsAll(x *op.Tensor) bool {
	for axis, size := range x.Shape {
		if !w.keeps(axis, size) {
			return false
		}
	}
	return true
}

// extract copies the part of x to out.
func (w *window) extract(c *compute.Context, out, x *op.Tensor) {
	var shape perAxis
	for axis, along := range w.intervals[:w.rank] {
		shape[axis] = along.n
	}
	b := strided.NewBlock(out, x)
	to, from := strided.Dense(shape[:w.rank], 0), strided.Dense(x.Shape, 0)
	for axis, along := range w.intervals[:w.rank] {
		b.Add(along.n, to[axis], along.step*from[axis])
		b.SrcAt += along.start * from[axis]
	}
	b.Copy(c)
}

// bounds holds the attributes and inputs by which slice, strided_slice and set_value name a window.
type bounds struct {
	decreased                 []int
	axes, starts, ends, steps op.IntsParam
	// pythonEnds is unset in legacy graphs, where an end of -1 with a negative step means "through
	// the first element".
	pythonEnds bool
	// clampStarts makes a backward slice from before the first element take that, as in ONNX.
	clampStarts  bool
	channelsLast bool
}

func attachBounds(a *op.Attacher, decreased string) bounds {
	return bounds{
		axes:        a.IntsParam("axes"),
		decreased:   a.Ints(decreased),
		starts:      a.IntsParam("starts", "StartsTensor", "StartsTensorList"),
		ends:        a.IntsParam("ends", "EndsTensor", "EndsTensorList"),
		pythonEnds:  a.Bool("python_ends", false),
		clampStarts: a.Bool("clamp_starts", false),
	}
}

// lists returns a start, an end and, unless all are 1, a step for each axis.
func (b *bounds) lists(in []*op.Tensor, axes []int, buffers *[3]perAxis) (starts, ends, steps []int, err error) {
	if starts, err = b.starts.Get(in, buffers[0][:0]); err != nil {
		return nil, nil, nil, err
	}
	if ends, err = b.ends.Get(in, buffers[1][:0]); err != nil {
		return nil, nil, nil, err
	}
	if steps, err = b.steps.Get(in, buffers[2][:0]); err != nil {
		return nil, nil, nil, err
	}
	switch n := len(axes); {
	case len(starts) != n || len(ends) != n || len(steps) != n && len(steps) > 0:
		err = op.ShapeErrorf("the axes %s do not match the starts %s, ends %s and steps %s",
			text(axes), text(starts), text(ends), text(steps))
	case slices.Contains(steps, 0):
		err = op.ShapeErrorf("the steps %s include 0", text(steps))
	}
	return starts, ends, steps, err
}

// resolve sets w to the window in a tensor of the given shape.
func (b *bounds) resolve(w *window, in []*op.Tensor, shape []int) error {
	var buffers [3]perAxis
	var room perAxis
	axes, err := b.axes.Get(in, room[:0])
	if err != nil {
		return err
	}
	starts, ends, steps, err := b.lists(in, axes, &buffers)
	if err != nil {
		return err
	}
	if len(shape) == 0 && len(axes)+len(b.decreased) > 0 {
		return op.ShapeErrorf("a tensor of rank 0 has no axis to slice")
	}
	if w.dropped, err = axisSetOf(b.decreased, len(shape), false); err != nil {
		return err
	}
	w.cover(shape)
	for i, given := range axes {
		axis, err := storedAxis(given, len(shape), b.channelsLast)
		if err != nil {
			return err
		}
		start, end, step := starts[i], ends[i], 1
		if len(steps) > 0 {
			step = steps[i]
		}
		switch {
		case start == -1 && end == 0 && w.dropped.has(axis): // x[i] is written as x[i:i+1]
			end, step = shape[axis], 1
		case end == -1 && step < 0 && !b.pythonEnds:
			end = -shape[axis] - 1
		case b.clampStarts:
			start = max(start, -shape[axis])
		}
		w.intervals[axis] = newInterval(start, end, step, shape[axis])
	}
	for axis, along := range w.intervals[:w.rank] {
		if w.dropped.has(axis) && along.n != 1 {
			return op.ShapeErrorf("an index must select one of the %d positions on axis %d, but selects %d",
				shape[axis], axis, along.n)
		}
	}
	return nil
}

// sparesBatch reports whether the attributes leave axis 0 alone.
func (b *bounds) sparesBatch(rank int) bool {
	axes, fixed := b.axes.Fixed()
	cut, _ := axisSetOf(axes, rank, false)
	dropped, _ := axisSetOf(b.decreased, rank, false)
	return fixed && rank > 0 && !(cut | dropped).has(0)
}
