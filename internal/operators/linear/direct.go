package linear

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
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
	height := out.Hi - out.Lo
	if len(f.weights) < stagedElements {
		height = max(stagedElements/(g.in.Row()*g.h.Stride), 1)
	}
	for lo := out.Lo; lo < out.Hi; lo += height {
		c.Poll()
		mark := c.Mark()
		hi, offset := min(lo+height, out.Hi), (lo-out.Lo)*g.out.Row()
		p := f.patchFor(c, g, in, lo, hi)
		product := matrix.Product{
			C: out.Data[offset:], CRow: g.out.C, CLine: g.out.Row(), Rows: g.out.W, Lines: hi - lo,
			A: matrix.RowMajor(p.data, g.w.Stride*p.pixel), ALine: g.h.Stride * p.row,
			Taps: f.taps(c, g, p), Epilogue: e.From(0, offset),
		}
		if g.out.W < narrowMap && f.outputs >= manyOutputs && f.groups == 1 && !f.planar {
			product = gathered(c, product, f.depth())
		}
		f.multiply(c, product)
		c.Release(mark)
	}
}

// The lines of a narrow map are too short to fill tiles, or to fetch the weights ahead. With many
// outputs, copying the windows into the rows of one matrix costs little beside the product.
const (
	narrowMap   = 24
	manyOutputs = 128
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
	all.Depth, all.Cols = f.depth(), f.outputs/f.groups
	for group := range f.groups {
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

// patchFor returns the input of the output rows [lo, hi): in place if no window leaves the map,
// and otherwise as a copy with zeros around it.
func (f *filter) patchFor(c *compute.Context, g geometry, in op.Band, lo, hi int) patch {
	top, left := lo*g.h.Stride-g.h.Before, -g.w.Before
	height, width := (hi-lo-1)*g.h.Stride+g.h.Span(), (g.out.W-1)*g.w.Stride+g.w.Span()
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
