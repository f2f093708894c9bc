package ocr

import (
	"context"
	"image"
	"math"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// turn counts the clockwise quarter turns by which text lies.
type turn int

const (
	upright turn = iota
	sideways
	upsideDown
)

func (t turn) plus(other turn) turn { return (t + other) & 3 }

// undoing returns the orientation that sets such text upright.
func (t turn) undoing() raster.Orientation {
	return [...]raster.Orientation{raster.Upright, raster.Anticlockwise, raster.HalfTurn, raster.Clockwise}[t]
}

// size returns a size as it is after the turn.
func (t turn) size(size image.Point) image.Point {
	if t%2 == 1 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// point takes a point of the upright page to the turned one, which has the given size.
func (t turn) point(p, size image.Point) image.Point {
	return [...]image.Point{p, {size.X - p.Y, p.X}, size.Sub(p), {p.Y, size.Y - p.X}}[t]
}

func (t turn) rectangle(r image.Rectangle, size image.Point) image.Rectangle {
	return image.Rectangle{t.point(r.Min, size), t.point(r.Max, size)}.Canon()
}

// corners returns a box from the corner at which text that lies so begins.
func (t turn) corners(box textbox.Box) textbox.Box {
	return textbox.Box{box[t], box[t.plus(1)], box[t.plus(2)], box[t.plus(3)]}
}

// view is a picture as it is seen when its text is upright. Only the parts that a model takes are really turned,
// since a copy of a large scan would double its memory.
type view struct {
	picture *raster.RGB
	turn    turn
}

func (v view) bounds() image.Rectangle {
	return image.Rectangle{Max: v.turn.size(v.picture.Bounds().Size())}
}

// part returns a rectangle of the view.
func (v view) part(r image.Rectangle) view {
	return view{v.picture.Sub(v.turn.rectangle(r, v.picture.Bounds().Size())), v.turn}
}

// inPicture returns a box of the view in the picture's coordinates, with its corners in the same order.
func (v view) inPicture(box textbox.Box) textbox.Box {
	for i, corner := range box {
		box[i] = v.turn.point(corner, v.picture.Bounds().Size())
	}
	return box
}

// cut returns a box's part of the view, seen from straight on, with text that lies by a further turn set upright.
func (v view) cut(ctx context.Context, w *workspace, box textbox.Box, further turn) (*raster.RGB, error) {
	defer stopwatch.From(ctx).Start(stopwatch.Crop).Stop()
	box = upright.plus(-v.turn).corners(v.inPicture(box))
	var quad raster.Quad
	for i, corner := range box {
		quad[i] = [2]float64{float64(corner.X), float64(corner.Y)}
	}
	crop, size := &w.crops[0], cropSize(box)
	err := raster.Do(ctx, 1, func(c *compute.Context) error {
		if box == cornersOf(v.picture.Bounds()) {
			crop = v.picture
		} else {
			crop.Reset(size.X, size.Y)
			raster.Warp(c, crop, v.picture, quad)
		}
		crop = w.turn(c, crop, v.turn.plus(further))
		return nil
	})
	return crop, err
}

// cropSize returns the longer of each pair of opposite sides.
func cropSize(box textbox.Box) image.Point {
	length := func(from, to int) int {
		x, y := float64(box[to].X-box[from].X), float64(box[to].Y-box[from].Y)
		return int(math.Sqrt(x*x + y*y))
	}
	return image.Pt(max(length(0, 1), length(3, 2), 1), max(length(0, 3), length(1, 2), 1))
}

// grown returns a box with a margin on each side, as far as a page allows.
func grown(box textbox.Box, margin float64, page image.Rectangle) (larger textbox.Box) {
	for i, corner := range box {
		for _, neighbour := range []image.Point{box[(i+1)%4], box[(i+3)%4]} {
			outward := box[i].Sub(neighbour)
			corner = corner.Add(scaled(outward, margin/max(math.Hypot(float64(outward.X), float64(outward.Y)), 1)))
		}
		larger[i] = image.Pt(min(max(corner.X, 0), page.Max.X), min(max(corner.Y, 0), page.Max.Y))
	}
	return larger
}

func cornersOf(r image.Rectangle) textbox.Box {
	return textbox.Box{r.Min, {r.Max.X, r.Min.Y}, r.Max, {r.Min.X, r.Max.Y}}
}

// elongation returns the long side over the short one.
func elongation(size image.Point) float64 {
	return float64(max(size.X, size.Y)) / float64(min(size.X, size.Y))
}

func area(size image.Point) float64 { return float64(size.X) * float64(size.Y) }
