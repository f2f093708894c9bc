package tiff

import (
	"errors"
	"image"
	"image/color"

	"github.com/tholepin/thole/internal/picture/raster"
)

// A canvas gathers a page's samples, a byte each, laid out as in the picture that it will become.
type canvas struct {
	pix      []byte
	width    int
	channels int   // bytes in a pixel
	places   []int // the channel of each sample that is kept
	// used has the bits that any 16-bit sample has, and shift takes such a sample to a byte.
	used  uint16
	shift int
}

func newCanvas(p *Page) *canvas {
	c := &canvas{width: p.Width, channels: p.colours, places: []int{0, 1, 2, 3}[:p.colours], shift: 8}
	if p.alpha != 0 {
		c.channels, c.places = 4, append(c.places, 3)
	}
	c.pix = make([]byte, p.Width*p.Height*c.channels)
	return c
}

// set stores a block's part of row y.
func (c *canvas) set(b block, y int, samples []byte) {
	row := c.pix[(y*c.width+b.Min.X)*c.channels : (y*c.width+min(b.Max.X, c.width))*c.channels]
	if b.first == 0 && b.count == c.channels && len(c.places) == c.channels {
		copy(row, samples)
		return
	}
	for s := b.first; s < min(b.first+b.count, len(c.places)); s++ {
		for to, from := c.places[s], s-b.first; to < len(row); to, from = to+c.channels, from+b.count {
			row[to] = samples[from]
		}
	}
}

func (p *Page) picture(c *canvas) (image.Image, error) {
	bounds, stride := image.Rect(0, 0, p.Width, p.Height), p.Width*c.channels
	if p.photometric == whiteIsZero {
		invert(c.pix, c.channels)
	}
	if p.colours == 1 && p.alpha != 0 {
		for i := 0; i < len(c.pix); i += c.channels {
			c.pix[i+1], c.pix[i+2] = c.pix[i], c.pix[i]
		}
	}
	switch {
	case p.alpha == alphaPremultiplied:
		return &image.RGBA{Pix: c.pix, Stride: stride, Rect: bounds}, nil
	case p.alpha == alphaStraight:
		return &image.NRGBA{Pix: c.pix, Stride: stride, Rect: bounds}, nil
	case p.photometric == colourCMYK:
		return &image.CMYK{Pix: c.pix, Stride: stride, Rect: bounds}, nil
	case p.photometric == colourPalette:
		palette, err := p.palette()
		return &image.Paletted{Pix: c.pix, Stride: stride, Rect: bounds, Palette: palette}, err
	case p.colours == 1:
		return &image.Gray{Pix: c.pix, Stride: stride, Rect: bounds}, nil
	}
	return &raster.RGB{Pix: c.pix, Width: p.Width, Height: p.Height, Stride: stride}, nil
}

// palette returns the colours by their indices as those were scaled to bytes.
func (p *Page) palette() (color.Palette, error) {
	values, n := p.field(tagColorMap), 1<<p.depth
	if values.count < 3*n {
		return nil, errors.New("its palette is missing or short")
	}
	// Some writers store bytes where the values should have 16 bits.
	shift := 0
	for i := range 3 * n {
		if values.at(i) > 0xff {
			shift = 8
		}
	}
	palette := make(color.Palette, 256)
	for scaled := range palette {
		channel := func(c int) byte { return byte(values.at(c*n+scaled>>(8-p.depth)) >> shift) }
		palette[scaled] = color.RGBA{channel(0), channel(1), channel(2), 0xff}
	}
	return palette, nil
}

func invert(pix []byte, step int) {
	for i := 0; i < len(pix); i += step {
		pix[i] = ^pix[i]
	}
}
