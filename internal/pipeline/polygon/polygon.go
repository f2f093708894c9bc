// Package polygon holds the geometry of convex polygons on a grid of pixels, whose y points down.
package polygon

import (
	"cmp"
	"image"
	"math"
	"slices"
)

// Point is a position between pixels, with the precision of OpenCV's.
type Point struct{ X, Y float32 }

// Distance returns the length of the line to q.
func (p Point) Distance(q Point) float64 { return math.Hypot(float64(q.X-p.X), float64(q.Y-p.Y)) }

// Hull returns the corners of the convex hull of points, in dst's memory. They go clockwise on the
// screen, from the left end of the top. It sorts points.
func Hull(dst, points []image.Point) []image.Point {
	slices.SortFunc(points, func(p, q image.Point) int { return cmp.Or(p.Y-q.Y, p.X-q.X) })
	points = slices.Compact(points)
	if len(points) < 3 {
		return append(dst[:0], points...)
	}
	hull, fixed := dst[:0], 1
	add := func(p image.Point) {
		for len(hull) > fixed && cross(hull[len(hull)-1].Sub(hull[len(hull)-2]), p.Sub(hull[len(hull)-1])) <= 0 {
			hull = hull[:len(hull)-1]
		}
		hull = append(hull, p)
	}
	for _, p := range points {
		add(p)
	}
	fixed = len(hull)
	for _, p := range slices.Backward(points[:len(points)-1]) {
		add(p)
	}
	return hull[:len(hull)-1]
}

func cross(p, q image.Point) int64 { return int64(p.X)*int64(q.Y) - int64(p.Y)*int64(q.X) }
