package ocr

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// A crop that is at least this many times as high as it is wide is a column of text.
const columnAspect = 1.5

// readFound reads the lines that the detector finds.
func (r *Reader) readFound(ctx context.Context, w *workspace, picture *raster.RGB) ([]Line, error) {
	boxes, err := r.detector.find(ctx, w, picture)
	if err != nil {
		return nil, err
	}
	return r.readBoxes(ctx, w, picture, boxes)
}

// readBoxes reads the lines in parallel, and keeps their order.
func (r *Reader) readBoxes(ctx context.Context, w *workspace, picture *raster.RGB, boxes []textbox.Box) ([]Line, error) {
	lines, queue := make([]Line, len(boxes)), make([]*Line, len(boxes))
	for i, box := range boxes {
		lines[i].Box, queue[i] = box, &lines[i]
	}
	// With the widest first, the threads finish together.
	slices.SortFunc(queue, func(a, b *Line) int { return cmp.Compare(elongation(cropSize(b.Box)), elongation(cropSize(a.Box))) })
	err := r.gate.Share(ctx, w, len(queue), r.threads, func(ctx context.Context, w *workspace, i int) error {
		crop, err := cut(ctx, w, picture, queue[i].Box)
		if err != nil {
			return err
		}
		return r.readCrop(ctx, w, crop, queue[i])
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lines, r.omits), nil
}

// readWhole reads a picture as one line.
func (r *Reader) readWhole(ctx context.Context, w *workspace, picture *raster.RGB) ([]Line, error) {
	lines := []Line{{Box: textbox.Box{{}, {X: picture.Width}, {X: picture.Width, Y: picture.Height}, {Y: picture.Height}}}}
	if err := r.readCrop(ctx, w, picture, &lines[0]); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lines, r.omits), nil
}

// mayBeCrop reports whether a picture has the shape of a line that is already cut out. Detectors
// often miss text that fills its picture. The bound on the aspect is one on the work: a sliver, enlarged
// to a line's height, would take minutes to read.
func mayBeCrop(picture *raster.RGB) bool {
	const tallest, longestAspect = 128, 100
	return picture.Height <= tallest && picture.Height < picture.Width && picture.Width <= longestAspect*picture.Height
}

// doubtful reports whether a reading is too weak to stand without a detected box.
func doubtful(line Line) bool { return line.Score < 0.9 || utf8.RuneCountInString(line.Text) < 2 }

// readCrop sets a line's text and score.
func (r *Reader) readCrop(ctx context.Context, w *workspace, crop *raster.RGB, line *Line) (err error) {
	if r.orienter != nil {
		if crop, err = r.orienter.upright(ctx, w, crop); err != nil {
			return err
		}
	}
	line.Text, line.Score, err = r.recognizer.read(ctx, w, crop)
	return err
}

// omits is true for a score of NaN too.
func (r *Reader) omits(line Line) bool {
	return !(line.Score >= r.minScore) || strings.TrimSpace(line.Text) == ""
}

// cut returns a box's part of the picture, seen from straight on. A column is laid on its side.
func cut(ctx context.Context, w *workspace, picture *raster.RGB, box textbox.Box) (*raster.RGB, error) {
	var quad raster.Quad
	for i, corner := range box {
		quad[i] = [2]float64{float64(corner.X), float64(corner.Y)}
	}
	crop, size := &w.crops[0], cropSize(box)
	err := raster.Do(ctx, 1, func(c *compute.Context) error {
		crop.Reset(size.X, size.Y)
		raster.Warp(c, crop, picture, quad)
		if float64(size.Y) >= columnAspect*float64(size.X) {
			crop = w.turn(c, crop, raster.Anticlockwise)
		}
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

// elongation returns the long side over the short one.
func elongation(size image.Point) float64 {
	return float64(max(size.X, size.Y)) / float64(min(size.X, size.Y))
}
