package raster

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Filter is a way to resize.
type Filter int

// The first five filters are OpenCV's, and have its numbers. The rest are Pillow 13's, which widen
// when shrinking so as not to alias. Each gives exactly the bytes of its original, except that Cubic
// and Area may be off by one, where OpenCV works in floating point.
const (
	Nearest Filter = iota
	Linear
	Cubic
	Area
	Lanczos
	PillowNearest
	PillowBox
	PillowLinear
	PillowHamming
	PillowCubic
	PillowLanczos
)

// Resize fills dst with src, stretched to dst's size.
func Resize(c *compute.Context, dst, src *RGB, filter Filter) {
	resize(c, dst, src, float64(dst.Width)/float64(src.Width), float64(dst.Height)/float64(src.Height), filter)
}

// ResizeBy resets dst to src, enlarged by the given factors. Its sides are rounded, and are at least 1.
// As in OpenCV, the factors place the samples, and not the ratios of the rounded sides.
func ResizeBy(c *compute.Context, dst, src *RGB, fx, fy float64, filter Filter) {
	width, height := math.RoundToEven(float64(src.Width)*fx), math.RoundToEven(float64(src.Height)*fy)
	dst.Reset(max(int(width), 1), max(int(height), 1))
	if width >= 1 && height >= 1 {
		resize(c, dst, src, fx, fy, filter)
	} else {
		Resize(c, dst, src, filter)
	}
}

func resize(c *compute.Context, dst, src *RGB, fx, fy float64, filter Filter) {
	if dst.empty() || src.empty() {
		dst.blacken()
		return
	}
	if dst.Width == src.Width && dst.Height == src.Height {
		copyPixels(c, dst, src)
		return
	}
	call := begin(c)
	defer call.end()
	c = call.Context
	x, y := stretch{src.Width, dst.Width, fx}, stretch{src.Height, dst.Height, fy}
	j := resizing{dst: *dst, src: *src}
	switch {
	case filter == Nearest || filter == PillowNearest:
		j.x.first, j.y.first = x.nearest(c, filter), y.nearest(c, filter)
		compute.Parallel(c, dst.Height, compute.Cost(dst.Width, compute.CostScalar), j, pickRows)
		return
	case filter > PillowNearest && dst.Width != src.Width && src.Height-dst.Height > max(2*(src.Width-dst.Width), 0):
		// Pillow changes the height first if it loses far more than the width. This also bounds a band's ring.
		short := RGB{compute.Scratch[byte](c, dst.Height*src.Width*Channels), src.Width, dst.Height, src.Width * Channels}
		Resize(c, &short, src, filter)
		Resize(c, dst, &short, filter)
		return
	case filter > PillowNearest:
		j.x, j.y = x.pillow(c, filter), y.pillow(c, filter)
		j.rounding = rounding{rowBias: 1 << (pillowBits - 1), rowShift: pillowBits, clamp: true, shift: pillowBits}
	case filter == Area && fx <= 1 && fy <= 1:
		// Rows keep 6 fractional bits, which leaves 17 for the weights that blend them.
		j.x, j.y = x.area(c, 22), y.area(c, 17)
		j.rounding = rounding{rowBias: 1 << 15, rowShift: 16, shift: 6 + 17}
	case filter == Linear || filter == Area:
		// At exactly half size OpenCV switches to Area, whose results these roundings equal.
		j.x, j.y = x.interpolate(c, filter, true), y.interpolate(c, filter, false)
		j.rounding = rounding{rowShift: 4, termShift: 16, shift: 2}
	default:
		j.x, j.y = x.interpolate(c, filter, true), y.interpolate(c, filter, false)
		j.rounding = rounding{shift: 2 * openCVBits}
	}
	j.x.foldEdges(c, src.Width)
	rowsRead := min(src.Height/dst.Height+1, j.y.count)
	each := compute.Cost(rowsRead, compute.Cost(j.x.count, 2*compute.CostStream)) + j.y.count*compute.CostStream
	compute.Parallel(c, bands(dst.Height), compute.Cost(dst.Width, compute.Cost(bandRows, each)), j, filterBands)
}

type resizing struct {
	dst, src RGB
	x, y     taps
	rounding
}

// rounding says which bits are dropped from a filtered row, from each term of a blend, and from its sum.
type rounding struct {
	rowBias                    uint32
	rowShift, termShift, shift uint8
	clamp                      bool
}

func pickRows(_ *compute.Context, j *resizing, lo, hi int) {
	for y := lo; y < hi; y++ {
		dst, src := j.dst.Row(y), j.src.Row(int(j.y.first[y]))
		for x, from := range j.x.first {
			movePixel(dst, x*Channels, src, int(from)*Channels)
		}
	}
}

// filterBands filters each source row that it needs along its length, into a ring, and blends those.
func filterBands(c *compute.Context, j *resizing, lo, hi int) {
	count, cols := j.y.count, j.dst.Width*Channels
	ring, offsets := compute.Scratch[int32](c, count*cols), compute.Scratch[int32](c, count)
	next := 0 // the first row that the ring has not seen
	for y := lo * bandRows; y < min(hi*bandRows, j.dst.Height); y++ {
		for t := range offsets {
			row := min(max(int(j.y.first[y])+t, 0), j.src.Height-1)
			offsets[t] = int32(row % count * cols)
			if row >= next {
				c.Kernels.FilterRow(kernel.FilterRow{
					Dst: ring[offsets[t]:], Src: j.src.Row(row), First: j.x.first, Weights: j.x.weights,
					Cols: j.dst.Width, SrcCols: j.src.Width, Taps: j.x.count,
					Bias: j.rowBias, Shift: j.rowShift, Clamp: j.clamp,
				})
				next = row + 1
			}
		}
		c.Kernels.BlendRows(kernel.BlendRows{
			Dst: j.dst.Row(y), Src: ring, Taps: offsets, Weights: j.y.of(y), Cols: cols,
			Bias: 1 << (j.shift - 1), TermShift: j.termShift, Shift: j.shift,
		})
	}
}
