package ocr

import (
	"image"
	"math"

	"github.com/tholepin/thole/internal/base/memory"
)

// frame is the size of the detector's input, a picture's place in it, and the tiles in which the detector takes it.
type frame struct {
	size  image.Point
	place image.Rectangle
	tiles []tile
	// piecemeal scales each tile on its own, so that the input never exists whole.
	piecemeal bool
}

// tile is a part of the detector's input, and the part of that whose result counts.
type tile struct{ seen, kept image.Rectangle }

const (
	// tilePixels is about the most that the detector takes at once of a long picture, or in a closer look.
	tilePixels = 1 << 20
	// tileMargin is what it sees beyond each end of a long picture's tile.
	tileMargin = 4 * stride
)

// scale returns the input's pixels for each one of a picture of some size.
func (f frame) scale(picture image.Point) float64 {
	return math.Sqrt(area(f.place.Size()) / area(picture))
}

// source returns the part of a picture of some size that lies in a part of its place.
func (f frame) source(part image.Rectangle, picture image.Point) image.Rectangle {
	back := func(p image.Point) image.Point {
		p = p.Sub(f.place.Min)
		return image.Pt(scaled(p, float64(picture.X)/float64(f.place.Dx())).X, scaled(p, float64(picture.Y)/float64(f.place.Dy())).Y)
	}
	return image.Rectangle{back(part.Min), back(part.Max)}
}

func centred(inner, size image.Point) image.Rectangle {
	return image.Rectangle{Max: inner}.Add(size.Sub(inner).Div(2))
}

// closeFrame returns the frame for a closer look at a part of a page. Its print is small, so its tiles need little margin.
func closeFrame(part image.Point, scale float64) frame {
	const tileSide, margin = 20 * stride, stride
	f := paddedFrame(part, scale, 0)
	longest := max(tileSide, tileSide*tileSide/min(f.size.X, f.size.Y))
	f.tiles = grid(f.size, image.Pt(longest, longest), margin)
	f.piecemeal = len(f.tiles) > 1
	return f
}

// roomyFrame returns a frame with room all around the picture.
func roomyFrame(picture image.Point, scale float64) frame {
	f := paddedFrame(picture, scale, stride)
	f.tiles = tilesOf(f.size)
	return f
}

// paddedFrame keeps the picture's aspect, and leaves at least a margin on each side.
func paddedFrame(picture image.Point, scale float64, margin int) frame {
	inner := scaled(picture, scale)
	inner = image.Pt(max(inner.X, 1), max(inner.Y, 1))
	side := func(length int) int { return max(memory.RoundUp(length+2*margin, stride), leastBreadth) }
	size := image.Pt(side(inner.X), side(inner.Y))
	return frame{size: size, place: centred(inner, size)}
}

// tilesOf cuts a long picture along its length. Any other is one tile.
func tilesOf(size image.Point) []tile {
	if elongation(size) <= longAspect {
		return grid(size, size, 0)
	}
	longest := max(tilePixels/min(size.X, size.Y), 4*tileMargin)
	if size.X > size.Y {
		return grid(size, image.Pt(longest, size.Y), tileMargin)
	}
	return grid(size, image.Pt(size.X, longest), tileMargin)
}

// grid cuts an input into tiles of about equal size, none much above the largest.
func grid(size, largest image.Point, margin int) (tiles []tile) {
	side := func(length, longest int) int {
		return memory.RoundUp(memory.CeilDiv(length, memory.CeilDiv(length, longest)), stride)
	}
	all, width, height := image.Rectangle{Max: size}, side(size.X, largest.X), side(size.Y, largest.Y)
	for y := 0; y < size.Y; y += height {
		for x := 0; x < size.X; x += width {
			kept := image.Rect(x, y, x+width, y+height)
			tiles = append(tiles, tile{kept.Inset(-margin).Intersect(all), kept.Intersect(all)})
		}
	}
	return tiles
}
