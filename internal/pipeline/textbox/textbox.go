// Package textbox turns a text detector's map of probabilities into boxes, as PaddleOCR's
// DBPostProcess does, and puts boxes in reading order.
package textbox

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/pipeline/contour"
	"github.com/tholepin/thole/internal/pipeline/polygon"
)

// Box is the corners of a line of text: top left, top right, bottom right and bottom left.
type Box = [4]image.Point

// Settings are those of DBPostProcess.
type Settings struct {
	// Threshold is the probability above which a pixel is text.
	Threshold float64
	// BoxThreshold is the least mean probability in a box.
	BoxThreshold float64
	// UnclipRatio grows a box on each side by this many times its area over its perimeter.
	UnclipRatio float64
	// Dilate widens the text by a pixel first.
	Dilate bool
}

// The least short side of a rectangle in the map, before and after it is grown.
const (
	leastSide      = 3
	leastGrownSide = 5
)

// Finder holds memory between searches. The zero value is ready to use.
type Finder struct {
	contours    contour.Finder
	spans       []polygon.Span
	hull, grown []image.Point
}

// Find returns the boxes in a map, in the pixels of the picture of the given size that it stands for. Unlike
// DBPostProcess, it looks at every outline.
func (f *Finder) Find(m contour.Map, settings Settings, size image.Point) []Box {
	var boxes []Box
	for hull := range f.contours.Hulls(m, float32(settings.Threshold), settings.Dilate) {
		corners, short := rectangle(hull)
		if short < leastSide || f.mean(m, corners) < settings.BoxThreshold {
			continue
		}
		if corners, short = rectangle(f.unclip(corners, settings.UnclipRatio)); short < leastGrownSide {
			continue
		}
		var box Box
		for i, corner := range corners {
			box[i] = image.Pt(rescale(corner.X, m.Width, size.X), rescale(corner.Y, m.Height, size.Y))
		}
		boxes = append(boxes, box)
	}
	return boxes
}

// rectangle returns the least rectangle around a hull, with its corners in the order of a [Box].
func rectangle(hull []image.Point) ([4]polygon.Point, float64) {
	c, short := polygon.LeastRectangle(hull)
	slices.SortFunc(c[:], func(p, q polygon.Point) int { return cmp.Compare(p.X, q.X) })
	if c[1].Y <= c[0].Y {
		c[0], c[1] = c[1], c[0]
	}
	if c[3].Y <= c[2].Y {
		c[2], c[3] = c[3], c[2]
	}
	return [4]polygon.Point{c[0], c[2], c[3], c[1]}, short
}

// mean returns the mean of the map within a rectangle.
func (f *Finder) mean(m contour.Map, corners [4]polygon.Point) float64 {
	var bounds image.Rectangle
	for _, c := range corners {
		x, y := float64(c.X), float64(c.Y)
		bounds = bounds.Union(image.Rect(int(math.Floor(x)), int(math.Floor(y)), int(math.Ceil(x))+1, int(math.Ceil(y))+1))
	}
	bounds = bounds.Intersect(image.Rect(0, 0, m.Width, m.Height))
	whole := truncate(corners, bounds.Min)
	f.spans = polygon.Fill(f.spans, whole[:], bounds.Size())
	sum, count := 0.0, 0
	for y, span := range f.spans {
		for _, value := range m.Row(bounds.Min.Y + y)[bounds.Min.X:][span.Start:span.End] {
			sum += float64(value)
		}
		count += span.End - span.Start
	}
	return sum / float64(max(count, 1))
}

// unclip returns the hull of a rectangle that is grown back to its text: the detector learns shrunken lines.
func (f *Finder) unclip(corners [4]polygon.Point, ratio float64) []image.Point {
	width, height := corners[0].Distance(corners[1]), corners[1].Distance(corners[2])
	whole := truncate(corners, image.Point{})
	f.hull = polygon.Hull(f.hull, whole[:])
	f.grown = polygon.Grow(f.grown, f.hull, width*height*ratio/(2*(width+height)))
	f.hull = polygon.Hull(f.hull, f.grown)
	return f.hull
}

// truncate drops the fractions of the corners' offsets from an origin.
func truncate(corners [4]polygon.Point, origin image.Point) (whole [4]image.Point) {
	for i, c := range corners {
		whole[i] = image.Pt(int(c.X-float32(origin.X)), int(c.Y-float32(origin.Y)))
	}
	return whole
}

func rescale(position float32, from, to int) int {
	return int(min(max(math.RoundToEven(float64(position)*float64(to)/float64(from)), 0), float64(to)))
}

// sameRow is the difference in height, in pixels, below which two boxes are read from left to right.
const sameRow = 10

// Sort puts lines in PaddleOCR's reading order, by the first corners of their boxes.
func Sort[L any](lines []L, corner func(L) image.Point) {
	slices.SortStableFunc(lines, func(a, b L) int { return cmp.Or(corner(a).Y-corner(b).Y, corner(a).X-corner(b).X) })
	for next := range lines {
		for i := next; i > 0; i-- {
			if apart := corner(lines[i]).Sub(corner(lines[i-1])); apart.Y >= sameRow || apart.X >= 0 {
				break
			}
			lines[i], lines[i-1] = lines[i-1], lines[i]
		}
	}
}

// Stand returns a box from its true top left corner. Find takes the two leftmost corners for the left side, and
// those of a column that leans are its foot or its head.
func Stand(box Box) Box {
	switch top := box[1].Sub(box[0]); {
	case -top.Y > 2*top.X:
		return Box{box[1], box[2], box[3], box[0]}
	case top.Y > 2*top.X:
		return Box{box[3], box[0], box[1], box[2]}
	}
	return box
}

// Bounds returns the least upright rectangle around a box.
func Bounds(box Box) image.Rectangle {
	return image.Rect(
		min(box[0].X, box[1].X, box[2].X, box[3].X), min(box[0].Y, box[1].Y, box[2].Y, box[3].Y),
		max(box[0].X, box[1].X, box[2].X, box[3].X), max(box[0].Y, box[1].Y, box[2].Y, box[3].Y))
}

// Move returns a box that is shifted by an offset.
func Move(box Box, offset image.Point) Box {
	for i := range box {
		box[i] = box[i].Add(offset)
	}
	return box
}
