package polygon

import (
	"image"
	"math"
)

// Overlap returns the area that two convex quadrilaterals share. Their corners go clockwise on the screen.
func Overlap(a, b [4]image.Point) float64 {
	type point struct{ x, y float64 }
	var buffers [2][12]point
	shape := buffers[0][:0]
	for _, corner := range a {
		shape = append(shape, point{float64(corner.X), float64(corner.Y)})
	}
	// Each side of b cuts off what lies beyond it.
	for i, from := range b {
		side, kept := b[(i+1)%4].Sub(from), buffers[(i+1)%2][:0]
		depth := func(p point) float64 {
			return float64(side.X)*(p.y-float64(from.Y)) - float64(side.Y)*(p.x-float64(from.X))
		}
		for j, p := range shape {
			q := shape[(j+1)%len(shape)]
			here, there := depth(p), depth(q)
			if here >= 0 {
				kept = append(kept, p)
			}
			if here*there < 0 {
				share := here / (here - there)
				kept = append(kept, point{p.x + share*(q.x-p.x), p.y + share*(q.y-p.y)})
			}
		}
		shape = kept
	}
	area := 0.0
	for j, p := range shape {
		q := shape[(j+1)%len(shape)]
		area += p.x*q.y - q.x*p.y
	}
	return math.Abs(area) / 2
}
