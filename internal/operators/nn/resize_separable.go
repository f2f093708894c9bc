package nn

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// maxTaps is the most inputs that make one output along an axis.
const maxTaps = 4

// separableJob resizes along each row that it needs, and then blends those rows. The resized rows
// wait in a ring, where input row i has slot i mod the number of taps.
type separableJob[T op.Float] struct {
	dst, src []T
	// across indexes the pixels of an input row, and down the slots of the ring.
	across, down taps[T]
	// rows has the input row of each of down's taps.
	rows                          []int32
	channels, inRow, outRow, outH int
	inMap                         int
}

// tableLens returns the number of indices and of weights that planSeparable needs.
func (r *resizing) tableLens() (indices, weights int) {
	h, w := r.axes[1].out*r.method.taps, r.axes[2].out*r.method.taps
	return w + 2*h, w + h
}

// planSeparable builds the job's tables in the memory given.
func planSeparable[T op.Float](r *resizing, indices []int32, weights []T) separableJob[T] {
	h, w, count := r.axes[1], r.axes[2], r.method.taps
	all := taps[T]{count, indices, weights}
	j := separableJob[T]{
		across: all.slice(0, w.out), down: all.slice(w.out, w.out+h.out), rows: indices[len(weights):],
		channels: r.channels, inRow: w.in * r.channels, outRow: w.out * r.channels, outH: h.out,
		inMap: h.in * w.in * r.channels,
	}
	fillTaps(r.resize, j.across, w)
	fillTaps(r.resize, j.down, h)
	for i, row := range j.down.index {
		j.rows[i], j.down.index[i] = row, row%int32(count)
	}
	return j
}

func fillTaps[T op.Float](o *resize, t taps[T], axis resizeAxis) {
	for i := range axis.out {
		at := T(o.position(&axis, i))
		if o.method != bicubic {
			at = max(at, 0)
		}
		floor := math.Floor(float64(at))
		pixel, fraction := t.slice(i, i+1), at-T(floor)
		if o.method == bicubic {
			setCubicWeights(pixel.weights, fraction)
		} else {
			pixel.weights[0], pixel.weights[1] = 1-fraction, fraction
		}
		for tap := range pixel.index {
			pixel.index[tap] = int32(min(max(floor+float64(tap+1-t.count/2), 0), float64(axis.in-1)))
		}
	}
}

// position returns where output i lies in the input. Far along a side the last bit of a position
// shows in the result, so each method rounds where Paddle's does.
func (o *resize) position(axis *resizeAxis, i int) float64 {
	switch step := axis.step; {
	case axis.coordinates != paddleCoordinates:
		return float64(axis.at(i))
	case !o.halfPixel:
		return float64(step * float32(i))
	case o.method == bilinear:
		return float64(float32(step*(float32(i)+0.5)) - 0.5)
	}
	return float64(axis.step)*(float64(i)+0.5) - 0.5
}

// setCubicWeights evaluates Keys's cubic convolution kernel at the four nearest pixels.
func setCubicWeights[T op.Float](weights []T, fraction T) {
	const a = -0.75
	near := func(x T) T { return ((a+2)*x-(a+3))*x*x + 1 }
	far := func(x T) T { return ((a*x-5*a)*x+8*a)*x - 4*a }
	weights[0], weights[1], weights[2], weights[3] = far(fraction+1), near(fraction), near(1-fraction), far(2-fraction)
}

func (j *separableJob[T]) rowCost() int {
	return compute.Cost(j.outRow, j.down.count, compute.CostStream)
}

func runSeparable[T op.Float](c *compute.Context, r resizing, y, x []T) {
	indices, weights := r.tableLens()
	job := planSeparable(&r, compute.Scratch[int32](c, indices), compute.Scratch[T](c, weights))
	job.dst, job.src = y, x
	compute.Share(c, r.maps*job.outH, job.rowCost(), job)
}

func (j *separableJob[T]) Work(c *compute.Context, lo, hi int) {
	for item, rows := range byGroup(lo, hi, j.outH) {
		j.blendRows(c, j.dst[(item*j.outH+rows.lo)*j.outRow:], j.src[item*j.inMap:], 0, rows)
	}
}

func (r *resizing) streamSeparable() *op.Stream {
	indices, weights := r.tableLens()
	j := planSeparable(r, make([]int32, indices), make([]float32, weights))
	return &op.Stream{
		Reads:    []func(lo, hi int) (int, int){rowsRead(j.rows, j.down.count)},
		Cost:     j.rowCost(),
		Resident: j.down.count * j.outRow * memory.SizeOf[float32](),
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			j.blendRows(c, out.Data, in[0].Data, in[0].Lo, interval{out.Lo, out.Hi})
		},
	}
}

// blendRows writes the given rows to the start of dst. src starts at the input's row first.
func (j *separableJob[T]) blendRows(c *compute.Context, dst, src []T, first int, rows interval) {
	defer c.Release(c.Mark())
	count := j.down.count
	ring := compute.Scratch[T](c, count*j.outRow)
	held := [maxTaps]int32{-1, -1, -1, -1}
	for y := rows.lo; y < rows.hi; {
		needed := j.rows[y*count:][:count]
		for tap, row := range needed {
			if slot := int(j.down.index[y*count+tap]); held[slot] != row {
				held[slot] = row
				j.across.resample(c, ring[slot*j.outRow:], src[(int(row)-first)*j.inRow:], j.channels)
			}
		}
		// Rows only rise, so the outputs that follow need no other while their last stays the same.
		end := y + 1
		for end < rows.hi && j.rows[(end+1)*count-1] == needed[count-1] {
			end++
		}
		j.down.slice(y, end).resample(c, dst[(y-rows.lo)*j.outRow:], ring, j.outRow)
		y = end
	}
}
