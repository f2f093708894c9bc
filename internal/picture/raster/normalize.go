package raster

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Planes is one sample of an NCHW tensor: three planes of Height rows of Width elements.
type Planes struct {
	Data          []float32
	Width, Height int
}

// Norm says how bytes become a model's input: plane p holds v*Scale[p] + Shift[p].
type Norm struct {
	Scale, Shift [Channels]float32
	// BGR puts blue in the first plane and red in the last.
	BGR bool
}

// Normalize writes src at the top left of the planes, and 0 in the rest of them. What does not fit
// is left out.
func Normalize(c *compute.Context, dst Planes, src *RGB, norm Norm) {
	call := begin(c)
	defer call.end()
	job := normalizing{dst, *src, norm}
	compute.Parallel(call.Context, dst.Height, compute.Cost(dst.Width, Channels*compute.CostStream), job, normalizeRows)
}

type normalizing struct {
	dst  Planes
	src  RGB
	norm Norm
}

func normalizeRows(c *compute.Context, j *normalizing, lo, hi int) {
	width, plane := j.dst.Width, j.dst.Width*j.dst.Height
	cols := min(j.src.Width, width)
	if rows := min(hi, j.src.Height) - lo; rows > 0 && cols > 0 {
		c.Kernels.SplitPixels(kernel.SplitPixels{
			Dst: j.dst.Data[lo*width:], Src: j.src.Pix[lo*j.src.Stride:],
			Rows: rows, Cols: cols, DstRow: width, SrcRow: j.src.Stride, Plane: plane,
			Scale: j.norm.Scale, Shift: j.norm.Shift, Reverse: j.norm.BGR,
		})
	}
	for y := lo; y < hi; y++ {
		if y >= j.src.Height {
			cols = 0
		}
		for p := range Channels {
			clear(j.dst.Data[p*plane+y*width:][cols:width])
		}
	}
}
