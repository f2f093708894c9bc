package raster

import (
	"encoding/binary"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// Orientation is a way to turn or flip a picture. Its number is the EXIF orientation of the pictures
// that it sets upright.
type Orientation int

// The orientations. Any other number is taken as Upright.
const (
	Upright       Orientation = 1 + iota
	Mirror                    // exchanges left and right
	HalfTurn                  // by 180 degrees
	Flip                      // exchanges top and bottom
	Transpose                 // keeps the top left and bottom right corners
	Clockwise                 // by 90 degrees
	Transverse                // keeps the top right and bottom left corners
	Anticlockwise             // by 90 degrees
)

// Turn resets dst to src, turned or flipped.
func Turn(c *compute.Context, dst, src *RGB, o Orientation) {
	j := turning{src: src.Pix, across: Channels, down: src.Stride}
	if o == Mirror || o == HalfTurn || o == Transverse || o == Anticlockwise {
		j.origin, j.across = (src.Width-1)*Channels, -Channels
	}
	if o == Flip || o == HalfTurn || o == Transverse || o == Clockwise {
		j.origin, j.down = j.origin+(src.Height-1)*src.Stride, -src.Stride
	}
	if o >= Transpose && o <= Anticlockwise {
		j.across, j.down = j.down, j.across
		dst.Reset(src.Height, src.Width)
	} else {
		dst.Reset(src.Width, src.Height)
	}
	j.dst = *dst
	j.run(c)
}

// copyPixels copies src to a picture of the same size.
func copyPixels(c *compute.Context, dst, src *RGB) {
	turning{dst: *dst, src: src.Pix, across: Channels, down: src.Stride}.run(c)
}

// turning takes the pixel at (x, y) of dst from src[origin + x*across + y*down].
type turning struct {
	dst                  RGB
	src                  []byte
	origin, across, down int
}

func (j turning) run(c *compute.Context) {
	if j.dst.empty() {
		return
	}
	call := begin(c)
	defer call.end()
	each := compute.CostScalar
	if j.across == Channels {
		each = compute.CostStream
	}
	compute.Parallel(call.Context, bands(j.dst.Height), compute.Cost(j.dst.Width, bandRows*each), j, turnBands)
}

func turnBands(_ *compute.Context, j *turning, lo, hi int) {
	// A tile's rows of the source stay in the cache while a band takes its columns from them.
	tile := 64
	if j.across == Channels || j.across == -Channels {
		tile = j.dst.Width
	}
	for top := lo * bandRows; top < hi*bandRows; top += bandRows {
		for left := 0; left < j.dst.Width; left += tile {
			for y := top; y < min(top+bandRows, j.dst.Height); y++ {
				run := j.dst.Row(y)[left*Channels : min(left+tile, j.dst.Width)*Channels]
				gatherPixels(run, j.src, j.origin+left*j.across+y*j.down, j.across)
			}
		}
	}
}

// gatherPixels fills dst with the pixels at src[from], src[from+step] and so on.
func gatherPixels(dst, src []byte, from, step int) {
	if step == Channels {
		copy(dst, src[from:])
		return
	}
	x := 0
	if last := from + (len(dst)/Channels-1)*step; max(from, last)+4 <= len(src) {
		pixel := func(at int) uint64 { return uint64(binary.LittleEndian.Uint32(src[at : at+4])) }
		for ; x+8 <= len(dst); x, from = x+2*Channels, from+2*step {
			binary.LittleEndian.PutUint64(dst[x:x+8], pixel(from)&0xffffff|pixel(from+step)<<24)
		}
	}
	for ; x < len(dst); x, from = x+Channels, from+step {
		movePixel(dst, x, src, from)
	}
}

// movePixel may spoil the next pixel of dst, since four bytes move faster than three.
func movePixel(dst []byte, to int, src []byte, from int) {
	if to+4 <= len(dst) && from+4 <= len(src) {
		binary.LittleEndian.PutUint32(dst[to:to+4], binary.LittleEndian.Uint32(src[from:from+4]))
		return
	}
	dst[to], dst[to+1], dst[to+2] = src[from], src[from+1], src[from+2]
}
