package polygon

import (
	"image"
	"math"
)

// LeastRectangle returns the corners, in turn, of the rectangle of least area around a [Hull], and the
// length of its shorter side. For a hull without area, both are zero.
//
// It rounds at the steps where OpenCV's minAreaRect and boxPoints do. PaddleOCR truncates the corners,
// so one that comes out as 19.999998 and not as 20 moves a box by a pixel, and many do.
func LeastRectangle(hull []image.Point) (corners [4]Point, short float64) {
	if len(hull) < 3 {
		return corners, 0
	}
	var best rectangle
	least := float32(math.Inf(1))
	// Four jaws, each a quarter turn from the last, close on the hull and roll a quarter turn around it.
	jaws := extremes(hull)
	for range hull {
		axis := roll(hull, &jaws)
		top, right, bottom, left := hull[jaws[0]], hull[jaws[1]], hull[jaws[2]], hull[jaws[3]]
		r := rectangle{axis, at(left), at(top), at(right.Sub(left)).dot(axis), at(bottom.Sub(top)).dot(axis.turned())}
		if area := r.width * r.height; area <= least {
			least, best = area, r
		}
	}
	return best.corners()
}

// extremes returns the indices of a hull's top, right, bottom and left. Of two that tie it takes the one
// that comes first in OpenCV's hull of a contour, which starts one corner later.
func extremes(hull []image.Point) [4]int {
	found := [4]int{1, 1, 1, 1}
	for i := range hull {
		i = (i + 1) % len(hull)
		for side, known := range found {
			if turnedBack(hull[i].Sub(hull[known]), side).Y < 0 {
				found[side] = i
			}
		}
	}
	return found
}

// roll moves the jaw that next lies flat on an edge to that edge's end, and returns the first jaw's new direction.
func roll(hull []image.Point, jaws *[4]int) Point {
	var moved int
	var direction image.Point
	for side, corner := range jaws {
		edge := turnedBack(hull[(corner+1)%len(hull)].Sub(hull[corner]), side)
		if side == 0 || cross(edge, direction) > 0 {
			moved, direction = side, edge
		}
	}
	jaws[moved] = (jaws[moved] + 1) % len(hull)
	return at(direction).times(float32(1 / at(direction).Distance(Point{})))
}

func turnedBack(p image.Point, quarters int) image.Point {
	for range quarters {
		p = image.Pt(p.Y, -p.X)
	}
	return p
}

// rectangle has its width along a unit axis. Its first two sides pass through left and top.
type rectangle struct {
	axis, left, top Point
	width, height   float32
}

func (r rectangle) corners() ([4]Point, float64) {
	across := r.axis.turned()
	origin := r.axis.times(r.left.dot(r.axis)).plus(across.times(r.top.dot(across))).times(1 / r.axis.dot(r.axis))
	along, down := r.axis.times(r.width), across.times(r.height)
	centre := origin.plus(along.plus(down).times(0.5))
	width, height := float32(along.Distance(Point{})), float32(down.Distance(Point{}))

	// The sides' directions come back from an angle in degrees.
	degrees := float32(math.Atan2(float64(along.X), float64(along.Y)) * 180 / math.Pi)
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	half := Point{float32(sin), float32(cos)}.times(0.5)
	corner := func(w, h float32) Point { return centre.plus(half.times(w)).plus(half.turned().times(h)) }
	return [4]Point{corner(-width, -height), corner(width, -height), corner(width, height), corner(-width, height)},
		float64(min(width, height))
}

func at(p image.Point) Point { return Point{float32(p.X), float32(p.Y)} }

func (p Point) turned() Point { return Point{-p.Y, p.X} }

func (p Point) plus(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// The conversions keep the compiler from fusing a product with a sum, which would round otherwise.

func (p Point) times(factor float32) Point {
	return Point{float32(p.X * factor), float32(p.Y * factor)}
}

func (p Point) dot(q Point) float32 { return float32(p.X*q.X) + float32(p.Y*q.Y) }
