package raster

import (
	"cmp"
	"fmt"
	"image"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// chroma reads a YCbCr image as libjpeg-turbo does by default. Chroma that was halved is restored
// with a triangle filter, unless it was halved in width to two samples or fewer; any other is repeated.
type chroma struct {
	y, cb, cr    plane
	across, down sampling
	smooth       bool
}

// sampling is one axis of the chroma planes.
type sampling struct {
	start, pixels int // of the image
	factor        int // pixels to a sample
	samples       int
}

func newSampling(start, end, factor int) sampling {
	return sampling{start, end - start, factor, (end-1)/factor - start/factor + 1}
}

// place returns where pixel i lies in a line of the samples, each repeated factor times. Package
// image divides towards zero, so that the pixels on both sides of 0 share a sample.
func (s *sampling) place(i int) int {
	at := s.start + i
	if at < 0 {
		at += s.factor - 1
	}
	return min(at-s.start/s.factor*s.factor, s.samples*s.factor-1)
}

// mayLackLast reports whether image.NewYCbCr leaves out the last sample, as it can left of or above 0.
func (s *sampling) mayLackLast() bool {
	return s.samples > 1 && s.samples > (s.start+s.pixels+s.factor-1)/s.factor-s.start/s.factor
}

var chromaFactors = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func (h *chroma) open(m *image.YCbCr) error {
	factor, ok := chromaFactors[m.SubsampleRatio]
	if !ok {
		return fmt.Errorf("%w: its subsampling ratio %d is unknown", ErrMalformed, m.SubsampleRatio)
	}
	h.y, h.cb, h.cr = plane{m.Y, m.YStride}, plane{m.Cb, m.CStride}, plane{m.Cr, m.CStride}
	h.across, h.down = newSampling(m.Rect.Min.X, m.Rect.Max.X, factor.X), newSampling(m.Rect.Min.Y, m.Rect.Max.Y, factor.Y)
	if h.across.mayLackLast() && m.CStride < h.across.samples {
		h.across.samples--
	}
	cols := h.across.samples
	if h.down.mayLackLast() && !h.cb.holds(cols, h.down.samples) {
		h.down.samples--
	}
	h.smooth = factor == image.Pt(1, 2) || factor.X == 2 && cols > 2
	return cmp.Or(
		h.y.check("Y", m.Rect.Dx(), m.Rect.Dy()), h.cb.check("Cb", cols, h.down.samples), h.cr.check("Cr", cols, h.down.samples),
	)
}

func (h *chroma) rgb(c *compute.Context, dst []byte, y int) {
	width := h.across.pixels
	c.Kernels.YCbCr(kernel.YCbCr{Dst: dst, Y: h.y.row(y, width), Cb: h.upsample(c, h.cb, y), Cr: h.upsample(c, h.cr, y), Cols: width})
}

// upsample returns a sample of the plane for each pixel of row y.
func (h *chroma) upsample(c *compute.Context, p plane, y int) []byte {
	cols, place := h.across.samples, h.down.place(y)
	row, lower := place/h.down.factor, place%2
	near := p.row(row, cols)
	if h.across.factor == 1 && h.down.factor == 1 {
		return near
	}
	far, bias := near, [2]uint8{4, 8}
	if h.down.factor == 2 {
		far, bias = p.row(min(max(row+2*lower-1, 0), h.down.samples-1), cols), [2]uint8{8, 7}
	}
	line := compute.Scratch[byte](c, cols*h.across.factor)
	switch {
	case !h.smooth:
		for i := range line {
			line[i] = near[i>>(h.across.factor/2)]
		}
	case h.across.factor == 1:
		for i := range line {
			line[i] = byte((3*int(near[i]) + int(far[i]) + 1 + lower) >> 2)
		}
	default:
		c.Kernels.Upsample(kernel.Upsample{Dst: line, NearRow: near, FarRow: far, Cols: cols, Bias: bias})
	}
	if h.across.start >= 0 {
		return line[h.across.place(0):]
	}
	placed := compute.Scratch[byte](c, h.across.pixels)
	for x := range placed {
		placed[x] = line[h.across.place(x)]
	}
	return placed
}
