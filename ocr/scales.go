package ocr

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// The detector's first look at a page is a cheap one. It looks again, closer or from further off, only at the parts
// that this leaves in doubt. A line that was read surely stays as it is, since a larger scale is not always better.

// Thicknesses of a box in the detector's input.
const (
	// A thinner box is apt to clip its line, and is not worth reading if a closer look can be had.
	thinBox = 9.0
	// A thinner box is at the limit of what the detector resolves, and must read without a doubt.
	slimBox = 11.5
	// A box this thick is seen well. If it reads badly, a closer look will not help.
	clearBox = 28.0
	// Thicker lines are found in fragments.
	hugeBox = 100.0
	// idealBox is what a look from further off aims for.
	idealBox = 40.0
)

// Scales of the detector's input to the picture.
const (
	// From this one on, the detector has seen all that there is, and only tiny print gains from enlarging.
	ampleScale = 0.7
	// No look follows a closer one that has reached this.
	fullScale = 0.9
)

// lookCloser reads the lines of a first look at some scale, and adds or mends those in print too small for it. Each
// round doubles the scale, where print is left that no line accounts for.
func (r *Reader) lookCloser(ctx context.Context, w *workspace, v view, lines []*line, scale float64) ([]*line, error) {
	err := r.readLines(ctx, w, v, slices.DeleteFunc(slices.Clone(lines), (*line).thin))
	if err != nil || scale >= ampleScale && !mayBeTiny(lines) {
		return lines, err
	}
	parts, first := []image.Rectangle{v.bounds()}, area(v.bounds().Size())*scale*scale
	for len(parts) > 0 {
		doubts, err := r.doubts(ctx, w, v, lines, parts, scale)
		if err != nil {
			return nil, err
		}
		around := surround(doubts, lines, v.bounds(), scale)
		scale, parts = 2*scale, nil
		for _, part := range around {
			closer := min(scale, math.Sqrt(longPixels/area(part.Size())))
			found, err := r.detector.look(ctx, w, v, part, closeFrame(part.Size(), closer))
			if err != nil {
				return nil, err
			}
			mayGoOn := closer == scale && scale < fullScale
			found = slices.DeleteFunc(found, func(l *line) bool { return isCutOff(l, lines, part, v.bounds()) })
			if lines, err = r.merge(ctx, w, v, lines, found, doubts, mayGoOn); err != nil {
				return nil, err
			}
			// A large part with no small print is a picture. A small one is cheap to follow further.
			if mayGoOn && (area(part.Size())*scale*scale < first/4 || slices.ContainsFunc(found, func(l *line) bool { return l.seen < slimBox })) {
				parts = append(parts, part)
			}
		}
	}
	return lines, nil
}

func (l *line) thin() bool { return l.seen < thinBox }

// explains reports whether a line was seen and read so well that a closer look would add nothing.
func (l *line) explains() bool {
	switch {
	case l.thin():
		return false
	case l.seen < slimBox:
		return l.scores(certainScore)
	case l.seen < clearBox:
		return l.sure()
	}
	return l.scores(fairScore) // Lines that are too small to be told apart make one thick box.
}

// mayBeTiny reports whether a page has print at the detector's limit, or none that could be read.
func mayBeTiny(lines []*line) bool {
	return !slices.ContainsFunc(lines, (*line).sure) || slices.ContainsFunc(lines, func(l *line) bool { return l.seen < slimBox && !l.explains() })
}

// isCutOff reports whether a line that was found in a part of a page is only a piece of a known one beyond its edge.
func isCutOff(l *line, known []*line, part, page image.Rectangle) bool {
	if textbox.Bounds(l.box).Inset(-1).Intersect(page).In(part) {
		return false
	}
	return slices.ContainsFunc(known, func(other *line) bool { return !textbox.Bounds(other.box).In(part) && share(l.box, other.box) > 0.2 })
}

// doubts returns the places within parts of a view that may have print too small for a scale.
func (r *Reader) doubts(ctx context.Context, w *workspace, v view, lines []*line, parts []image.Rectangle, scale float64) (places []textbox.Box, err error) {
	var explained []textbox.Box
	for _, l := range lines {
		if l.explains() {
			explained = append(explained, l.box)
		} else if l.seen < clearBox && slices.ContainsFunc(parts, textbox.Bounds(l.box).Overlaps) {
			places = append(places, l.box)
		}
	}
	err = raster.Do(ctx, 1, func(*compute.Context) error {
		for _, part := range parts {
			for _, place := range w.ink.find(v, part, min(2*scale, 1), explained) {
				places = append(places, cornersOf(place))
			}
		}
		return nil
	})
	return places, err
}

// surround returns parts of a page that hold the places, with room around them and the whole of each line that they touch.
func surround(places []textbox.Box, lines []*line, page image.Rectangle, scale float64) (parts []image.Rectangle) {
	const room, mostParts = 16, 12 // The room is in the detector's pixels, and bridges a cell without ink.
	margin := int(room / scale)
	for _, place := range places {
		bounds := textbox.Bounds(place)
		part := bounds
		for _, l := range lines {
			if other := textbox.Bounds(l.box); other.Overlaps(bounds.Inset(-margin/2)) && l.seen < hugeBox {
				part = part.Union(other)
			}
		}
		part = part.Inset(-margin).Intersect(page)
		for i := 0; i < len(parts); i++ {
			if parts[i].Overlaps(part) {
				part = part.Union(parts[i])
				parts, i = slices.Delete(parts, i, i+1), -1
			}
		}
		parts = append(parts, part)
	}
	if len(parts) > mostParts { // The engine plans for each new size.
		for _, part := range parts[1:] {
			parts[0] = parts[0].Union(part)
		}
		parts = parts[:1]
	}
	return parts
}

// lookFurther mends lines so large that they were found in fragments. If nothing was read surely, it looks for text
// that fills the picture, which detectors miss until it has room around it.
func (r *Reader) lookFurther(ctx context.Context, w *workspace, v view, lines []*line, scale float64) ([]*line, error) {
	var doubts []textbox.Box
	page, thickness := v.bounds(), 0
	for _, l := range lines {
		size := cropSize(l.box)
		if own := min(size.X, size.Y); scale*float64(own) > hugeBox {
			doubts, thickness = append(doubts, l.box), max(thickness, own)
		}
	}
	if !slices.ContainsFunc(lines, (*line).sure) {
		const longestAspect = 100 // as for a picture that may be a crop
		if elongation(page.Size()) > longestAspect {
			return lines, nil
		}
		doubts = append(doubts, cornersOf(page))
		if thickness == 0 {
			thickness = min(page.Dx(), page.Dy())
		}
	}
	if len(doubts) == 0 {
		return lines, nil
	}
	found, err := r.detector.look(ctx, w, v, page, roomyFrame(page.Size(), idealBox/float64(thickness)))
	if err != nil {
		return nil, err
	}
	return r.merge(ctx, w, v, lines, slices.DeleteFunc(found, func(l *line) bool { return l.seen < idealBox/3 }), doubts, false)
}
