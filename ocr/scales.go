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

const (
	// mostLookPixels bounds the memory of a closer look, whose map is held whole. It is A3 at 250 dots an inch.
	mostLookPixels = 12_000_000
	// mostClosePixels bounds the work on one page, at that of a hundred first looks.
	mostClosePixels = 64_000_000
)

// Scales of the detector's input to the picture.
const (
	// From this one on, the detector has seen all that there is, and only tiny print gains from enlarging.
	ampleScale = 0.7
	// No look follows a closer one that has reached this.
	fullScale = 0.9
)

// closeSearch is the closer looks at one page.
type closeSearch struct {
	*Reader
	w     *workspace
	view  view
	lines []*line
	// first is the pixels of the first look, and spare those that the closer ones may still take.
	first, spare float64
}

// lookCloser reads the lines of a first look at some scale, and adds or mends those in print too small for it.
func (r *Reader) lookCloser(ctx context.Context, w *workspace, v view, lines []*line, scale float64) ([]*line, error) {
	if err := r.readLines(ctx, w, v, slices.DeleteFunc(slices.Clone(lines), (*line).thin)); err != nil {
		return nil, err
	}
	s := closeSearch{r, w, v, lines, area(v.bounds().Size()) * scale * scale, mostClosePixels}
	if scale >= ampleScale && !mayBeTiny(lines) {
		s.spare = s.first / 10 // enough for a line or two that the detector has passed over
	}
	err := s.within(ctx, v.bounds(), scale)
	return s.lines, err
}

// within looks closer at the print that no line accounts for in a part that was seen at a scale, and so on within that.
func (s *closeSearch) within(ctx context.Context, seen image.Rectangle, scale float64) error {
	doubts, err := s.doubts(ctx, seen, scale)
	if err != nil {
		return err
	}
	for _, part := range surround(doubts, s.lines, s.view.bounds(), scale) {
		pixels, closer := area(part.Size()), 2*scale
		if further := min(4*scale, 1); further > closer && pixels*further*further < s.first/2 {
			closer = further // A step saved is lines that are not read twice.
		}
		if closer = min(closer, math.Sqrt(min(mostLookPixels, s.spare)/pixels)); closer < 1.3*scale {
			continue
		}
		f := closeFrame(part.Size(), closer)
		s.spare = max(s.spare-area(f.size), 0)
		found, err := s.detector.look(ctx, s.w, s.view, part, f)
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(l *line) bool { return isCutOff(l, s.lines, part, s.view.bounds()) })
		// A large part with no small print is a picture. A small one is cheap to follow further.
		goesOn := closer < fullScale &&
			(pixels*closer*closer < s.first/4 || slices.ContainsFunc(found, func(l *line) bool { return l.seen < slimBox }))
		if s.lines, err = s.merge(ctx, s.w, s.view, s.lines, found, doubts, goesOn); err == nil && goesOn {
			err = s.within(ctx, part, closer)
		}
		if err != nil {
			return err
		}
	}
	return nil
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

// doubts returns the places in a part that may have print too small for a scale.
func (s *closeSearch) doubts(ctx context.Context, part image.Rectangle, scale float64) (places []textbox.Box, err error) {
	var explained []textbox.Box
	for _, l := range s.lines {
		switch {
		case !textbox.Bounds(l.box).Overlaps(part):
		case l.explains():
			explained = append(explained, l.box)
		case l.seen >= clearBox:
		case l.seen >= slimBox && scale >= ampleScale: // It is the print that is poor.
			explained = append(explained, l.box)
		default:
			places = append(places, l.box)
		}
	}
	err = raster.Do(ctx, 1, func(*compute.Context) error {
		// Where there is no text at all, any mark may be a lone sign.
		s.w.ink.anyMark = len(s.lines) == 0
		for _, place := range s.w.ink.find(s.view, part, min(2*scale, 1), explained) {
			places = append(places, cornersOf(place))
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

// lookFurther mends lines so large that a first look at some scale found them in fragments. If nothing was read
// surely, it looks for text that fills the picture or much of it, which detectors miss until it has room around it.
func (r *Reader) lookFurther(ctx context.Context, w *workspace, v view, lines []*line, scale float64) ([]*line, error) {
	page := v.bounds()
	look := func(scale float64, doubts ...textbox.Box) error {
		found, err := r.detector.look(ctx, w, v, page, roomyFrame(page.Size(), scale))
		if err == nil {
			lines, err = r.merge(ctx, w, v, lines, slices.DeleteFunc(found, func(l *line) bool { return l.seen < slimBox }), doubts, false)
		}
		return err
	}
	var huge []textbox.Box
	thickest := 0
	for _, l := range lines {
		if thickness := l.thickness(); scale*float64(thickness) > hugeBox {
			huge, thickest = append(huge, l.box), max(thickest, thickness)
		}
	}
	if huge != nil {
		if err := look(idealBox/float64(thickest), huge...); err != nil {
			return nil, err
		}
	}
	filling := idealBox / float64(min(page.Dx(), page.Dy()))
	for _, further := range []float64{filling, 3 * filling} {
		if slices.ContainsFunc(lines, (*line).sure) || elongation(page.Size()) > longestCrop || further > max(scale/2, filling) {
			break
		}
		if err := look(further, cornersOf(page)); err != nil {
			return nil, err
		}
	}
	return lines, nil
}
