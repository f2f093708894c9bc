package raster

import (
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// source reads the rows of an image, counting from its top.
type source struct {
	img    image.Image
	bounds image.Rectangle
	// plane has the image's Pix, with size bytes to a pixel, or else its alpha if it has chroma.
	plane
	size int
	// straight says that the colours that rgba gives have not been multiplied by their alpha.
	straight bool
	// foreign marks a type that is read through At, which may not be safe for several goroutines.
	foreign bool
	palette []uint32
	chroma  chroma
}

// open finds the image's samples, and checks that all of them are there.
func (s *source) open(c *compute.Context) error {
	switch m := s.img.(type) {
	case *image.YCbCr:
		return s.chroma.open(m)
	case *image.NYCbCrA:
		s.plane, s.straight = plane{m.A, m.AStride}, true
		if err := s.chroma.open(&m.YCbCr); err != nil {
			return err
		}
		return s.check("A", s.bounds.Dx(), s.bounds.Dy())
	case *image.RGBA:
		s.plane, s.size = plane{m.Pix, m.Stride}, 4
	case *image.NRGBA:
		s.plane, s.size, s.straight = plane{m.Pix, m.Stride}, 4, true
	case *image.RGBA64:
		s.plane, s.size = plane{m.Pix, m.Stride}, 8
	case *image.NRGBA64:
		s.plane, s.size, s.straight = plane{m.Pix, m.Stride}, 8, true
	case *image.Gray:
		s.plane, s.size = plane{m.Pix, m.Stride}, 1
	case *image.Gray16:
		s.plane, s.size = plane{m.Pix, m.Stride}, 2
	case *image.Alpha:
		s.plane, s.size = plane{m.Pix, m.Stride}, 1
	case *image.Alpha16:
		s.plane, s.size = plane{m.Pix, m.Stride}, 2
	case *image.CMYK:
		s.plane, s.size = plane{m.Pix, m.Stride}, 4
	case *image.Paletted:
		s.plane, s.size = plane{m.Pix, m.Stride}, 1
		if err := s.check("Pix", s.bounds.Dx(), s.bounds.Dy()); err != nil {
			return err
		}
		return s.readPalette(c, m.Palette)
	default:
		s.foreign = true
		return nil
	}
	return s.check("Pix", s.bounds.Dx()*s.size, s.bounds.Dy())
}

func (s *source) readPalette(c *compute.Context, palette color.Palette) error {
	s.palette = compute.Scratch[uint32](c, min(len(palette), 256))
	for i := range s.palette {
		s.palette[i] = packColour(palette[i].RGBA())
	}
	for y := 0; y < s.bounds.Dy() && len(palette) < 256; y++ {
		if index := slices.Max(s.samples(y)); int(index) >= len(palette) {
			return fmt.Errorf("%w: it uses colour %d of a palette of %d", ErrMalformed, index, len(palette))
		}
	}
	return nil
}

func packColour(r, g, b, a uint32) uint32 { return r>>8&0xff | g&0xff00 | b&0xff00<<8 | a&0xff00<<16 }

func (s *source) samples(y int) []byte { return s.row(y, s.bounds.Dx()*s.size) }

// rgb writes the colours of row y whatever their alpha, and returns the bits that all of the alphas
// have and those that any has.
func (s *source) rgb(c *compute.Context, dst []byte, y int) (all, some byte) {
	switch s.img.(type) {
	case *image.YCbCr:
		s.chroma.rgb(c, dst, y)
	case *image.Gray, *image.Gray16:
		spreadGrey(dst, s.samples(y), s.size)
	default:
		return dropAlpha(dst, s.rgba(c, y))
	}
	return 0xff, 0xff
}

// rgba returns row y with four bytes to a pixel, in the image's own memory or in scratch memory.
func (s *source) rgba(c *compute.Context, y int) []byte {
	switch s.img.(type) {
	case *image.RGBA, *image.NRGBA:
		return s.samples(y)
	}
	width := s.bounds.Dx()
	dst := compute.Scratch[byte](c, 4*width)
	put := func(x int, pixel uint32) { binary.LittleEndian.PutUint32(dst[4*x:], pixel) }
	switch m := s.img.(type) {
	case *image.NYCbCrA:
		rgb := compute.Scratch[byte](c, Channels*width+1)
		s.chroma.rgb(c, rgb, y)
		for x, alpha := range s.row(y, width) {
			put(x, binary.LittleEndian.Uint32(rgb[Channels*x:])&0xffffff|uint32(alpha)<<24)
		}
	case *image.RGBA64, *image.NRGBA64:
		src := s.samples(y)
		for i := range dst {
			dst[i] = src[2*i]
		}
	case *image.Alpha, *image.Alpha16:
		src := s.samples(y)
		for x := range width {
			put(x, uint32(src[x*s.size])*0x01010101)
		}
	case *image.CMYK:
		src := s.samples(y)
		for x := range width {
			put(x, packColour(color.CMYK{src[4*x], src[4*x+1], src[4*x+2], src[4*x+3]}.RGBA()))
		}
	case *image.Paletted:
		for x, index := range s.samples(y) {
			put(x, s.palette[index])
		}
	default:
		for x := range width {
			put(x, packColour(m.At(s.bounds.Min.X+x, s.bounds.Min.Y+y).RGBA()))
		}
	}
	return dst
}

// spreadGrey makes a pixel of the first of every size bytes.
func spreadGrey(dst, src []byte, size int) {
	for ; size == 1 && len(src) >= 4 && len(dst) >= 12; dst, src = dst[12:], src[4:] {
		a, b, c, d := uint64(src[0]), uint64(src[1]), uint64(src[2]), uint64(src[3])
		binary.LittleEndian.PutUint64(dst, (a|b<<24|c<<48)*0x010101)
		binary.LittleEndian.PutUint32(dst[8:], uint32(c|d*0x01010100))
	}
	for ; len(dst) >= Channels; dst, src = dst[Channels:], src[size:] {
		dst[0], dst[1], dst[2] = src[0], src[0], src[0]
	}
}

func dropAlpha(dst, src []byte) (all, some byte) {
	const low, high = 0xffffff, 0xffffff << 32
	and, or := ^uint64(0), uint64(0)
	for ; len(src) >= 16 && len(dst) >= 12; dst, src = dst[12:], src[16:] {
		ab, cd := binary.LittleEndian.Uint64(src), binary.LittleEndian.Uint64(src[8:])
		and, or = and&ab&cd, or|ab|cd
		binary.LittleEndian.PutUint64(dst, ab&low|ab&high>>8|cd<<48)
		binary.LittleEndian.PutUint32(dst[8:], uint32(cd&low>>16|cd&high>>24))
	}
	all, some = byte(and>>24&(and>>56)), byte(or>>24|or>>56)
	for ; len(src) >= 4; dst, src = dst[Channels:], src[4:] {
		dst[0], dst[1], dst[2] = src[0], src[1], src[2]
		all, some = all&src[3], some|src[3]
	}
	return all, some
}
