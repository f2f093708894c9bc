package linear

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

// stagedElements bounds the padded copy of a strip's input, so that it is read from the cache.
const stagedElements = 32 << 10

// isPointwise reports whether each output pixel is computed from the input pixel in its place.
func (f *filter) isPointwise(g geometry) bool {
	return f.h*f.w == 1 && !f.planar && g.in.H == g.out.H && g.in.W == g.out.W &&
		g.h.Stride*g.w.Stride == 1 && g.h.Before == 0 && g.w.Before == 0
}

// patch is memory that holds every element that some windows read, padding included.
// Its first element is the first tap of the first window.
type patch struct {
	data                []float32
	row, pixel, channel int // strides
}

// directRows convolves as a matrix product whose rows are gathered from the map where it lies.
func (f *filter) directRows(c *compute.Context, g geometry, in, out op.Band, e kernel.Epilogue) {
	if f.isPointwise(g) {
		f.multiply(c, matrix.Product{
			C: out.Data, CRow: g.out.C, Rows: (out.Hi - out.Lo) * g.out.W, Epilogue: e,
			A: matrix.RowMajor(in.Data[(out.Lo-in.Lo)*g.in.Row():], g.in.C),
		})
		return
	}
	top, bottom := unpadded(g.h, g.in.H, out.Lo, out.Hi)
	left, right := unpadded(g.w, g.in.W, 0, g.out.W)
	if right-left < wideMap || f.outputs > fewOutputs {
		f.directStrips(c, g, in, out, out.Lo, out.Hi, e)
		return
	}
	f.directStrips(c, g, in, out, out.Lo, top, e)
	f.directArea(c, g, in, out, area{top, bottom, left, right}, e)
	f.directArea(c, g, in, out, area{top, bottom, 0, left}, e)
	f.directArea(c, g, in, out, area{top, bottom, right, g.out.W}, e)
	f.directStrips(c, g, in, out, bottom, out.Hi, e)
}

// With few outputs, a padded copy of the map is much of the work. So on a wide map only the borders get one.
const (
	wideMap    = 64
	fewOutputs = 64
)

// area is the rows [top, bottom) and the columns [left, right) of the output.
type area struct{ top, bottom, left, right int }

// unpadded returns those of the outputs [lo, hi) along an axis whose windows lie within the input.
func unpadded(a window.Axis, in, lo, hi int) (first, end int) {
	first = min(max(memory.CeilDiv(a.Before, a.Stride), lo), hi)
	return first, min(max((in+a.Before-a.Span()+a.Stride)/a.Stride, first), hi)
}

// directStrips computes the rows [lo, hi) a few at a time.
func (f *filter) directStrips(c *compute.Context, g geometry, in, out op.Band, lo, hi int, e kernel.Epilogue) {
	height := hi - lo
	if f.matrix.WantsWholeRows() {
		height = max(gatheredElements/g.out.W/f.depth(), 1)
	} else if f.elements() < stagedElements {
		height = max(stagedElements/(g.in.Row()*g.h.Stride), 1)
	}
	for ; lo < hi; lo += height {
		f.directArea(c, g, in, out, area{lo, min(lo+height, hi), 0, g.out.W}, e)
	}
}

// directArea computes a rectangle of the output as one product.
func (f *filter) directArea(c *compute.Context, g geometry, in, out op.Band, a area, e kernel.Epilogue) {
	if a.top == a.bottom || a.left == a.right {
		return
	}
	c.Poll()
	defer c.Release(c.Mark())
	offset := (a.top-out.Lo)*g.out.Row() + a.left*g.out.C
	from := f.patchFor(c, g, in, a)
	p := matrix.Product{
		C: out.Data[offset:], CRow: g.out.C, CLine: g.out.Row(), Rows: a.right - a.left, Lines: a.bottom - a.top,
		A: matrix.RowMajor(from.data, g.w.Stride*from.pixel), ALine: g.h.Stride * from.row,
		Taps: f.taps(c, g, from), Epilogue: e.From(0, offset),
	}
	switch {
	case f.matrix.WantsWholeRows(), g.out.W < narrowMap && f.outputs >= manyOutputs && f.groups == 1 && !f.planar:
		p = gathered(c, p, f.depth())
	case p.Rows < g.out.W && p.Rows < p.Lines:
		// The tiles of a border run down it.
		p.Rows, p.A.Row, p.CRow, p.Lines, p.ALine, p.CLine = p.Lines, p.ALine, p.CLine, p.Rows, p.A.Row, p.CRow
	}
	f.multiply(c, p)
}

// The lines of a narrow map are too short to fill tiles, or to fetch the weights ahead. With many
// outputs, copying the windows into the rows of one matrix costs little beside the product.
const (
	narrowMap   = 24
	manyOutputs = 128
)

// With still more outputs, the paired product saves more than the copy costs on a map of any width.
const (
	pairedOutputs    = 256
	gatheredElements = 512 << 10
)

// gathered returns the same product without taps or lines.
func gathered(c *compute.Context, p matrix.Product, depth int) matrix.Product {
	type job struct {
		matrix.Product
		windows []float32
	}
	j := job{p, compute.Scratch[float32](c, p.Lines*p.Rows*depth)}
	j.Depth = depth
	compute.Parallel(c, p.Lines, p.Rows*depth*compute.CostStream, j, func(c *compute.Context, j *job, lo, hi int) {
		run := j.Depth / len(j.Taps)
		for line := lo; line < hi; line++ {
			for i, tap := range j.Taps {
				c.Kernels.Copy(kernel.Copy{
					Dst: j.windows[line*j.Rows*j.Depth+i*run:], DstRow: j.Depth,
					Src: j.A.Data[line*j.ALine+int(tap):], SrcRow: j.A.Row, Rows: j.Rows, Cols: run,
				})
			}
		}
	})
	return matrix.Product{C: p.C, CRow: p.CRow, A: matrix.RowMajor(j.windows, depth), Rows: p.Lines * p.Rows, Epilogue: p.Epilogue}
}

// multiply does the product, which lacks only the weights, for each group.
func (f *filter) multiply(c *compute.Context, all matrix.Product) {
	f.matrix.Multiply(c, all)
	all.Depth, all.Cols = f.depth(), f.outputs/f.groups
	for group := 1; group < f.groups; group++ {
		p, first := all, group*all.Cols
		p.A.Data, p.C, p.Epilogue = all.A.Data[group*f.inputs:], all.C[first:], all.Epilogue.From(first, first)
		p.Packed = f.group(c, group)
		matrix.Multiply(c, p)
	}
}

// taps lists where the runs of one window start, in the order of the packed weights.
func (f *filter) taps(c *compute.Context, g geometry, p patch) []int32 {
	planes, across := 1, f.w
	if f.planar {
		planes = f.inputs
	} else if f.groups == 1 && g.w.Dilation == 1 && f.inputs*f.w <= longestRun {
		across = 1 // A row of the window is one run.
	}
	taps := compute.Scratch[int32](c, planes*f.h*across)[:0]
	for plane := range planes {
		for y := range f.h {
			for x := range across {
				offset := plane*p.channel + y*g.h.Dilation*p.row + x*g.w.Dilation*p.pixel
				if offset > math.MaxInt32 {
					compute.Refuse(op.ShapeErrorf("one window spans more than 2^31 elements"))
				}
				taps = append(taps, int32(offset))
			}
		}
	}
	return taps
}

// longestRun keeps runs short enough for a product to be cut into blocks between them.
const longestRun = 512

// patchFor returns the input of an area of the output: in place if no window leaves the map,
// and otherwise as a copy with zeros around it.
func (f *filter) patchFor(c *compute.Context, g geometry, in op.Band, a area) patch {
	top, left := a.top*g.h.Stride-g.h.Before, a.left*g.w.Stride-g.w.Before
	height, width := (a.bottom-a.top-1)*g.h.Stride+g.h.Span(), (a.right-a.left-1)*g.w.Stride+g.w.Span()
	from, planes := patch{in.Data, g.in.Row(), g.in.C, 1}, 1
	if f.planar {
		from, planes = patch{in.Data, g.in.W, 1, g.in.H * g.in.W}, g.in.C
		in.Lo, in.Hi = 0, g.in.H
	}
	if top >= in.Lo && top+height <= in.Hi && left >= 0 && left+width <= g.in.W {
		from.data = from.data[(top-in.Lo)*from.row+left*from.pixel:]
		return from
	}

	to := patch{row: width * from.pixel, pixel: from.pixel, channel: height * width * from.pixel}
	to.data = compute.Scratch[float32](c, planes*to.channel)
	first, end := min(max(left, 0), g.in.W), min(max(left+width, 0), g.in.W)
	for plane := range planes {
		for y := range height {
			row := to.data[plane*to.channel+y*to.row:][:to.row]
			if top+y < in.Lo || top+y >= in.Hi || first == end {
				clear(row)
				continue
			}
			source := from.data[plane*from.channel+(top+y-in.Lo)*from.row:]
			before := (first - left) * to.pixel
			clear(row[:before])
			clear(row[before+copy(row[before:], source[first*to.pixel:end*to.pixel]):])
		}
	}
	return to
}
