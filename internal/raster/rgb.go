// Package raster holds pictures as 8-bit RGB, and resizes, warps and normalises them as OpenCV does.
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
	return &RGB{Pix: make([]byte, width*height*Channels), Width: width, Height: height, Stride: width * Channels}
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
