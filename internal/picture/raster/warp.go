package raster

import (
	"image"
	"math"
	"sync"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Quad holds the x and y of four corners: top left, top right, bottom right and bottom left.
type Quad [4][2]float64

// Warp fills dst with the quad's part of src, seen from straight on. The corners go to (0, 0),
// (Width, 0), (Width, Height) and (0, Height). Sampling is bicubic, and src's edges repeat without end.
//
// This is OpenCV 4's warpPerspective, which rounds positions to 1/32 of a pixel. One within about a
// millionth of a pixel of a tie may round the other way. OpenCV 5 differs from both, by up to 7
// levels on random noise and 3 on a photo.
func Warp(c *compute.Context, dst, src *RGB, quad Quad) {
	if dst.empty() || src.empty() {
		dst.blacken()
		return
	}
	box := dst.Bounds().Add(image.Pt(int(quad[0][0]), int(quad[0][1])))
	if quad == corners(box) && !box.Empty() && box.In(src.Bounds()) {
		part := src.part(box)
		copyPixels(c, dst, &part)
		return
	}
	call := begin(c)
	defer call.end()
	job := warping{*dst, *src, quad.perspective(dst.Width, dst.Height)}
	compute.Parallel(call.Context, dst.Height, compute.Cost(dst.Width, 3*compute.CostScalar), job, warpRows)
}

func corners(r image.Rectangle) Quad {
	left, top, right, bottom := float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X), float64(r.Max.Y)
	return Quad{{left, top}, {right, top}, {right, bottom}, {left, bottom}}
}

// linear is the function across*x + down*y + origin.
type linear struct{ across, down, origin float64 }

// perspective takes a point of the result to (x/w, y/w) in the source.
type perspective struct{ x, y, w linear }

// perspective maps a rectangle onto the quad, by Heckbert's closed form for the unit square.
func (q *Quad) perspective(width, height int) perspective {
	cross := func(a, b [2]float64) float64 { return float64(a[0]*b[1]) - float64(a[1]*b[0]) }
	var right, bottom, skew [2]float64
	for i := range 2 {
		right[i], bottom[i], skew[i] = q[1][i]-q[2][i], q[3][i]-q[2][i], q[0][i]-q[1][i]+q[2][i]-q[3][i]
	}
	var g, h float64
	if area := cross(right, bottom); area != 0 {
		g, h = cross(skew, bottom)/area, cross(right, skew)/area
	}
	coordinate := func(i int) linear {
		across, down := q[1][i]-q[0][i]+float64(g*q[1][i]), q[3][i]-q[0][i]+float64(h*q[3][i])
		return linear{across / float64(width), down / float64(height), q[0][i]}
	}
	return perspective{coordinate(0), coordinate(1), linear{g / float64(width), h / float64(height), 1}}
}

// trace fills points with the source positions of row y, in the fixed point of kernel.Remap.
func (p *perspective) trace(points []int32, y int) {
	start := func(l linear) float64 { return float64(l.down*float64(y)) + l.origin }
	x0, y0, w0, x := start(p.x), start(p.y), start(p.w), 0.0
	dx, dy, dw := p.x.across, p.y.across, p.w.across
	for ; len(points) >= 2; points, x = points[2:], x+1 {
		scale := (1 << kernel.RemapBits) / (w0 + float64(dw*x))
		points[0], points[1] = roundToInt32((x0+float64(dx*x))*scale), roundToInt32((y0+float64(dy*x))*scale)
	}
}

// roundToInt32 rounds ties to even, saturates, and makes 0 of a NaN.
func roundToInt32(x float64) int32 {
	switch {
	case x > math.MinInt32 && x < math.MaxInt32:
		return int32(math.Float64bits(float64(x) + 3<<51)) // The sum's last bit is worth 1.
	case x > 0:
		return math.MaxInt32
	case x < 0:
		return math.MinInt32
	}
	return 0
}

type warping struct {
	dst, src RGB
	perspective
}

func warpRows(c *compute.Context, j *warping, lo, hi int) {
	points, weights := compute.Scratch[int32](c, 2*j.dst.Width), bicubicWeights()
	for y := lo; y < hi; y++ {
		j.trace(points, y)
		c.Kernels.Remap(kernel.Remap{
			Dst: j.dst.Row(y), Src: j.src.Pix, Points: points, Weights: weights,
			Cols: j.dst.Width, SrcRows: j.src.Height, SrcCols: j.src.Width, SrcRow: j.src.Stride,
		})
	}
}

var bicubicWeights = sync.OnceValue(func() []int16 {
	const steps = 1 << kernel.RemapBits
	table := make([]int16, 0, kernel.RemapWeights)
	for i := range steps * steps {
		patch := patchWeights(cubicWeights(float32(i%steps)/steps), cubicWeights(float32(i/steps)/steps))
		table = append(table, patch[:]...)
	}
	return table
})

// patchWeights rounds the products of the weights. To make them add up to one, OpenCV takes an excess
// from the least of the four at the bottom right, and gives a shortfall to the greatest of those.
func patchWeights(across, down [4]float32) (patch [16]int16) {
	const one = 1 << kernel.RemapWeightBits
	excess := -one
	for i := range patch {
		patch[i] = int16(min(math.RoundToEven(float64(down[i/4]*across[i%4])*one), math.MaxInt16))
		excess += int(patch[i])
	}
	chosen := 10
	for _, i := range [...]int{11, 14, 15} {
		if excess > 0 && patch[i] < patch[chosen] || excess < 0 && patch[i] > patch[chosen] {
			chosen = i
		}
	}
	patch[chosen] -= int16(excess)
	return patch
}
