package jpeg

import (
	"context"
	"image"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/picture/raster"
)

var ratios = map[image.Point]image.YCbCrSubsampleRatio{
	{1, 1}: image.YCbCrSubsampleRatio444, {1, 2}: image.YCbCrSubsampleRatio440,
	{2, 1}: image.YCbCrSubsampleRatio422, {2, 2}: image.YCbCrSubsampleRatio420,
	{4, 1}: image.YCbCrSubsampleRatio411, {4, 2}: image.YCbCrSubsampleRatio410,
}

// Components returns the number of samples in a pixel, and whether the first three are YCbCr.
func (f *File) Components() (count int, transformed bool) {
	return len(f.components), len(f.components) > 1 && f.isYCbCr()
}

// isYCbCr tells the colour space of the first three components by libjpeg's rules.
func (f *File) isYCbCr() bool {
	c := f.components
	switch {
	case f.jfif && len(c) == 3 && !f.Untransformed:
		return true
	case f.adobe != nil:
		return f.adobe[11] != 0
	}
	return !f.Untransformed && len(c) == 3 && string([]byte{c[0].id, c[1].id, c[2].id}) != "RGB"
}

func (f *File) picture(ctx context.Context, kernels *kernel.Table) (image.Image, error) {
	bounds, c := image.Rect(0, 0, f.Width, f.Height), f.components
	if len(c) == 1 {
		return &image.Gray{Pix: c[0].samples, Stride: 8 * c[0].across, Rect: bounds}, nil
	}
	if ratio, usual := ratios[f.step(&c[1])]; usual && len(c) == 3 && f.isYCbCr() && c[0].factor == f.largest && c[1].factor == c[2].factor {
		return &image.YCbCr{
			Y: c[0].samples, Cb: c[1].samples, Cr: c[2].samples, YStride: 8 * c[0].across, CStride: 8 * c[1].across,
			SubsampleRatio: ratio, Rect: bounds,
		}, nil
	}
	colours, lines := raster.New(f.Width, f.Height), make([]byte, len(c)*f.Width)
	for y := range f.Height {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		first, second, third := f.line(lines, 0, y), f.line(lines, 1, y), f.line(lines, 2, y)
		row := colours.Row(y)
		if f.isYCbCr() {
			kernels.YCbCr(kernel.YCbCr{Dst: row, Y: first, Cb: second, Cr: third, Cols: f.Width})
			continue
		}
		for x := range first {
			row[3*x], row[3*x+1], row[3*x+2] = first[x], second[x], third[x]
		}
	}
	if len(c) == 3 {
		return colours, nil
	}
	return f.inks(colours, lines), nil
}

// inks adds the fourth component. Inks are stored inverted, as Adobe's programs write them, and YCbCr
// stands for three that are inverted once more.
func (f *File) inks(colours *raster.RGB, lines []byte) *image.CMYK {
	inks, flip := image.NewCMYK(colours.Bounds()), byte(0xff)
	if f.isYCbCr() {
		flip = 0
	}
	for y := range f.Height {
		from, to := colours.Row(y), inks.Pix[y*inks.Stride:]
		for x, black := range f.line(lines, 3, y) {
			to[4*x], to[4*x+1], to[4*x+2], to[4*x+3] = from[3*x]^flip, from[3*x+1]^flip, from[3*x+2]^flip, ^black
		}
	}
	return inks
}

// step returns the pixels that a sample of the component covers.
func (f *File) step(c *component) image.Point {
	return image.Pt(f.largest.X/c.factor.X, f.largest.Y/c.factor.Y)
}

// line returns a sample of component i for each pixel of row y, repeating them in its part of lines if need be.
func (f *File) line(lines []byte, i, y int) []byte {
	c := &f.components[i]
	step := f.step(c)
	samples := c.samples[y/step.Y*8*c.across:]
	if step.X == 1 {
		return samples[:f.Width]
	}
	line := lines[i*f.Width:][:f.Width]
	for x := range line {
		line[x] = samples[x/step.X]
	}
	return line
}
