package polygon

import (
	"image"
	"math"
	"slices"
)

// Span is the pixels of a row from Start up to End.
type Span struct{ Start, End int }

// Fill returns, in dst's memory, the span that a convex polygon covers in each row of a picture of the
// given size. As with OpenCV's fillPoly, that includes the pixels of the lines drawn along its edges.
func Fill(dst []Span, corners []image.Point, size image.Point) []Span {
	spans := slices.Grow(dst[:0], size.Y)[:size.Y]
	for y := range spans {
		spans[y] = Span{math.MaxInt, 0}
	}
	for i, p := range corners {
		line(p, corners[(i+1)%len(corners)], func(p image.Point) {
			if p.Y >= 0 && p.Y < size.Y {
				spans[p.Y] = Span{min(spans[p.Y].Start, p.X), max(spans[p.Y].End, p.X+1)}
			}
		})
	}
	for y, span := range spans {
		end := min(span.End, size.X)
		spans[y] = Span{min(max(span.Start, 0), end), end}
	}
	return spans
}

// line visits the pixels of Bresenham's line, which breaks ties as when drawn from left to right.
func line(from, to image.Point, visit func(image.Point)) {
	if to.X < from.X {
		from, to = to, from
	}
	long, short, major, minor := to.X-from.X, to.Y-from.Y, image.Pt(1, 0), image.Pt(0, 1)
	if short < 0 {
		short, minor.Y = -short, -1
	}
	if short > long {
		long, short, major, minor = short, long, minor, major
	}
	slack := long
	for range long + 1 {
		visit(from)
		from = from.Add(major)
		if slack -= 2 * short; slack < 0 {
			from, slack = from.Add(minor), slack+2*long
		}
	}
}
