// Package raster holds pictures as 8-bit RGB, and resizes, warps and normalises them as OpenCV does.
//
// A function that takes a context c divides its rows among the threads of the [Do] that gave c. If c
// is nil, it works on the calling goroutine. Results are the same bit for bit at any thread count and
// on every backend. A destination shares no memory with its source, and once it is large enough
// nothing is allocated.
package raster

import (
	"image"
	"image/color"
)

// Channels is the number of bytes in a pixel.
const Channels = 3

// RGB is an opaque picture whose origin is (0, 0). Row y starts at Pix[y*Stride], and holds the red,
// green and blue of each pixel in turn.
type RGB struct {
	Pix                   []byte
	Width, Height, Stride int
}

// New returns a black picture.
func New(width, height int) *RGB {
	p := new(RGB)
	p.Reset(width, height)
	return p
}

// Reset gives the picture a new size, in the memory that it has if that is enough. Its pixels then
// hold anything. It is not for a picture that Sub returned.
func (p *RGB) Reset(width, height int) {
	size := width * height * Channels
	if cap(p.Pix) < size {
		p.Pix = make([]byte, size)
	}
	*p = RGB{Pix: p.Pix[:size], Width: width, Height: height, Stride: width * Channels}
}

// Trim empties a buffer whose memory is too large to keep for the next picture. That of a 12-megapixel
// frame is kept.
func (p *RGB) Trim() {
	const keptBytes = 40 << 20
	if cap(p.Pix) > keptBytes {
		*p = RGB{}
	}
}

// Sub returns the part of the picture that lies in r, which shares its pixels.
func (p *RGB) Sub(r image.Rectangle) *RGB {
	part := p.part(r)
	return &part
}

func (p *RGB) part(r image.Rectangle) RGB {
	if r = r.Intersect(p.Bounds()); r.Empty() {
		return RGB{}
	}
	return RGB{Pix: p.Pix[r.Min.Y*p.Stride+r.Min.X*Channels:], Width: r.Dx(), Height: r.Dy(), Stride: p.Stride}
}

// FillAround gives a colour to every pixel outside a part of the picture.
func (p *RGB) FillAround(inner image.Rectangle, colour [Channels]byte) {
	for y := range p.Height {
		row := p.Row(y)
		if inner.Min.Y <= y && y < inner.Max.Y {
			repeat(row[:inner.Min.X*Channels], colour)
			row = row[inner.Max.X*Channels:]
		}
		repeat(row, colour)
	}
}

func repeat(pixels []byte, colour [Channels]byte) {
	for done := copy(pixels, colour[:]); done < len(pixels); {
		done += copy(pixels[done:], pixels[:done])
	}
}

func (p *RGB) empty() bool { return p.Width <= 0 || p.Height <= 0 }

// blacken is what becomes of a destination whose source is empty.
func (p *RGB) blacken() {
	for y := range p.Height {
		clear(p.Row(y))
	}
}

// Row returns the pixels of row y.
func (p *RGB) Row(y int) []byte { return p.Pix[y*p.Stride:][:p.Width*Channels] }

// ColorModel implements [image.Image].
func (p *RGB) ColorModel() color.Model { return color.RGBAModel }

// Bounds implements [image.Image].
func (p *RGB) Bounds() image.Rectangle { return image.Rect(0, 0, p.Width, p.Height) }

// At implements [image.Image].
func (p *RGB) At(x, y int) color.Color {
	if !image.Pt(x, y).In(p.Bounds()) {
		return color.RGBA{}
	}
	pixel := p.Row(y)[x*Channels:]
	return color.RGBA{pixel[0], pixel[1], pixel[2], 0xff}
}
