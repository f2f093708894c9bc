// Package contour finds the outlines of the regions of a map that lie above a threshold.
//
// The outlines are those of OpenCV's findContours with RETR_LIST: one for each 8-connected region, and
// one for each hole in a region. Only their convex hulls are needed, so no border is followed. Instead
// each row is cut into runs, and runs that touch are joined.
package contour

import (
	"image"
	"iter"
	"math"

	"github.com/tholepin/thole/internal/pipeline/polygon"
)

// Map is a dense matrix of probabilities.
type Map struct {
	Values        []float32
	Width, Height int
}

// Row returns the values of row y.
func (m Map) Row(y int) []float32 { return m.Values[y*m.Width:][:m.Width] }

// run is the pixels from start up to end of row y. A row's runs are by turns outside and inside a
// region. The first and last are outside, and reach into a frame of one pixel around the map.
type run struct {
	y, start, end int32
	// parent leads to the first run of the same region, hole or outside.
	parent int32
	// next lists them all from that run on, and is 0 at the end.
	next   int32
	inside bool
}

// Finder holds memory between searches. The zero value is ready to use.
type Finder struct {
	runs         []run
	dilated      []float32
	points, hull []image.Point
}

// Hulls yields the convex hull of each outline in OpenCV's order, from the bottom of the map up. A hull
// is valid until the next. The threshold must not be negative. With dilate, each pixel above it also
// marks those to its right, below it and between them.
func (f *Finder) Hulls(m Map, threshold float32, dilate bool) iter.Seq[[]image.Point] {
	return func(yield func([]image.Point) bool) {
		f.label(m, threshold, dilate)
		// Run 0 is the frame, so what it leads is no hole.
		for i := int32(len(f.runs) - 1); i > 0; i-- {
			if first := f.first(i); first != i {
				f.runs[i].next, f.runs[first].next = f.runs[first].next, i
			} else if !yield(f.hullFrom(i)) {
				return
			}
		}
	}
}

func (f *Finder) label(m Map, threshold float32, dilate bool) {
	f.runs = f.runs[:0]
	f.add(-1, -1, m.Width+1, false)
	above := 0
	for y := range m.Height + 1 {
		var row []float32 // Below the last row is the frame.
		if y < m.Height {
			if row = m.Row(y); dilate {
				row = f.dilate(m.Row(max(y-1, 0)), row)
			}
		}
		here := len(f.runs)
		outside := -1
		for x := firstAbove(row, 0, threshold); x < len(row); x = firstAbove(row, x, threshold) {
			f.add(y, outside, x, false)
			start := x
			for x < len(row) && row[x] > threshold {
				x++
			}
			f.add(y, start, x, true)
			outside = x
		}
		f.add(y, outside, m.Width+1, false)
		f.join(above, here, here, 0)
		f.join(above+1, here, here+1, 1)
		above = here
	}
}

func (f *Finder) add(y, start, end int, inside bool) {
	f.runs = append(f.runs, run{y: int32(y), start: int32(start), end: int32(end), parent: int32(len(f.runs)), inside: inside})
}

func (f *Finder) dilate(above, row []float32) []float32 {
	f.dilated = append(f.dilated[:0], row...)
	var left float32
	for x, value := range row {
		if above[x] > value {
			value = above[x]
		}
		if f.dilated[x] = value; left > value {
			f.dilated[x] = left
		}
		left = value
	}
	return f.dilated
}

// firstAbove returns the first index from x on whose value is above the threshold, or len(row).
func firstAbove(row []float32, x int, threshold float32) int {
	// Floats that are not negative are ordered as their bits are, so one sign tests eight of them.
	bits := math.Float32bits
	for limit := bits(threshold); x+8 <= len(row); x += 8 {
		v := row[x : x+8 : x+8]
		if int32((limit-bits(v[0]))|(limit-bits(v[1]))|(limit-bits(v[2]))|(limit-bits(v[3]))|
			(limit-bits(v[4]))|(limit-bits(v[5]))|(limit-bits(v[6]))|(limit-bits(v[7]))) < 0 {
			break
		}
	}
	for ; x < len(row); x++ {
		if row[x] > threshold {
			break
		}
	}
	return x
}

// join unites every other run of the row above, from a up to aEnd, with those of the last row, from b on,
// that it touches. A reach of 1 counts touching at a corner.
func (f *Finder) join(a, aEnd, b int, reach int32) {
	for a < aEnd && b < len(f.runs) {
		upper, lower := &f.runs[a], &f.runs[b]
		if upper.start < lower.end+reach && lower.start < upper.end+reach {
			p, q := f.first(int32(a)), f.first(int32(b))
			f.runs[max(p, q)].parent = min(p, q)
		}
		if upper.end < lower.end {
			a += 2
		} else {
			b += 2
		}
	}
}

func (f *Finder) first(i int32) int32 {
	for f.runs[i].parent != i {
		f.runs[i].parent = f.runs[f.runs[i].parent].parent
		i = f.runs[i].parent
	}
	return i
}

func (f *Finder) hullFrom(first int32) []image.Point {
	f.points = f.points[:0]
	for i := first; i != 0; i = f.runs[i].next {
		r := f.runs[i]
		y, left, right := int(r.y), int(r.start), int(r.end)-1
		if r.inside {
			f.points = append(f.points, image.Pt(left, y), image.Pt(right, y))
			continue
		}
		// A hole's outline is the region's pixels that share a side with it.
		f.points = append(f.points, image.Pt(left, y-1), image.Pt(right, y-1), image.Pt(left-1, y),
			image.Pt(right+1, y), image.Pt(left, y+1), image.Pt(right, y+1))
	}
	f.hull = polygon.Hull(f.hull, f.points)
	return f.hull
}
