// Package plane has the transformations and rectangles of a PDF's page.
package plane

// Matrix takes (x, y) to (ax + cy + e, bx + dy + f). Its elements are a to f, as PDF writes them.
type Matrix [6]float64

// Scale returns the matrix that multiplies each coordinate.
func Scale(x, y float64) Matrix { return Matrix{x, 0, 0, y, 0, 0} }

// Apply transforms a point.
func (m Matrix) Apply(x, y float64) (float64, float64) {
	return m[0]*x + m[2]*y + m[4], m[1]*x + m[3]*y + m[5]
}

// Then returns the matrix that does m and then n.
func (m Matrix) Then(n Matrix) Matrix {
	e, f := n.Apply(m[4], m[5])
	return Matrix{m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3], e, f}
}

// Inverse returns the matrix that undoes m, which must have one.
func (m Matrix) Inverse() Matrix {
	det := m[0]*m[3] - m[1]*m[2]
	return Matrix{1, 0, 0, 1, -m[4], -m[5]}.Then(Matrix{m[3] / det, -m[1] / det, -m[2] / det, m[0] / det, 0, 0})
}

// Unit returns the bounds of the square from (0, 0) to (1, 1), transformed.
func (m Matrix) Unit() Rect {
	return Rect{
		m[4] + min(m[0], 0) + min(m[2], 0), m[5] + min(m[1], 0) + min(m[3], 0),
		m[4] + max(m[0], 0) + max(m[2], 0), m[5] + max(m[1], 0) + max(m[3], 0),
	}
}

// Orientations has, for each EXIF orientation, the matrix that takes the unit square of a stored picture to
// that of the upright one. Both have (0, 0) at the top left.
var Orientations = [...]Matrix{
	1: {1, 0, 0, 1, 0, 0}, {-1, 0, 0, 1, 1, 0}, {-1, 0, 0, -1, 1, 1}, {1, 0, 0, -1, 0, 1},
	{0, 1, 1, 0, 0, 0}, {0, 1, -1, 0, 1, 0}, {0, -1, -1, 0, 1, 1}, {0, -1, 1, 0, 0, 1},
}

// Rect is a rectangle along the axes.
type Rect struct{ MinX, MinY, MaxX, MaxY float64 }

// Intersect returns what is in both, which may have no area.
func (r Rect) Intersect(s Rect) Rect {
	return Rect{max(r.MinX, s.MinX), max(r.MinY, s.MinY), min(r.MaxX, s.MaxX), min(r.MaxY, s.MaxY)}
}

// Area is 0 for an empty rectangle.
func (r Rect) Area() float64 { return max(r.MaxX-r.MinX, 0) * max(r.MaxY-r.MinY, 0) }
