package polygon

import (
	"image"
	"math"
)

// arcTolerance is how far a chord may lie from the arc that it stands for, as in Clipper.
const arcTolerance = 0.25

// Grow returns, in dst's memory, the outline at a distance around a [Hull] of two or more points. It has
// the points of Clipper's offset with round joins: arcs are cut into as many chords, and rounded alike.
func Grow(dst, hull []image.Point, distance float64) []image.Point {
	if distance <= 0 {
		return append(dst[:0], hull...)
	}
	dst = dst[:0]
	chords := min(math.Pi/math.Acos(1-min(arcTolerance/distance, arcTolerance)), distance*math.Pi)
	turn := 2 * math.Pi / chords
	stepSin, stepCos := math.Sincos(turn)
	x, y := normal(hull[len(hull)-1], hull[0])
	for i, p := range hull {
		add := func() {
			dst = append(dst, image.Pt(int(math.Round(float64(p.X)+x*distance)), int(math.Round(float64(p.Y)+y*distance))))
		}
		nextX, nextY := normal(p, hull[(i+1)%len(hull)])
		sin, cos := math.Abs(x*nextY-y*nextX), x*nextX+y*nextY
		add()
		if sin*distance < 1 && cos > 0 { // The arc is within a pixel.
			x, y = nextX, nextY
			continue
		}
		for range int(math.Round(math.Atan2(sin, cos)/turn)) - 1 {
			x, y = x*stepCos-y*stepSin, x*stepSin+y*stepCos
			add()
		}
		x, y = nextX, nextY
		add()
	}
	return dst
}

// normal returns the unit vector that points out of a hull at its edge from p to q.
func normal(p, q image.Point) (x, y float64) {
	edge := q.Sub(p)
	scale := 1 / math.Hypot(float64(edge.X), float64(edge.Y))
	return float64(edge.Y) * scale, float64(-edge.X) * scale
}
