package ocr

import (
	"context"
	"image"
	"slices"

	"github.com/tholepin/thole/internal/pipeline/polygon"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// contest is the lines of an earlier look and of a new one that lie on the same ink.
type contest struct{ old, found []*line }

// merge returns the lines with those of a new look that are new, or that touch a doubt and read better than the
// lines that they overlap. With deferThin, thin boxes are left unread for a closer look still.
func (r *Reader) merge(ctx context.Context, w *workspace, v view, lines, found []*line, doubts []textbox.Box, deferThin bool) ([]*line, error) {
	var open []contest
	var unread []*line
	lost := map[*line]bool{}
	for _, c := range contests(lines, found) {
		switch {
		case len(c.old) > 0 && !slices.ContainsFunc(c.found, func(l *line) bool { return touches(l.box, doubts) }):
		case len(c.old) == 1 && len(c.found) == 1 && c.old[0].read && sameBox(c.old[0].box, c.found[0].box):
			c.old[0].seen = c.found[0].seen
		default:
			open = append(open, c)
			unread = append(unread, c.found...)
			// An old box that was too thin to read stands if the new ones miss much of it.
			if length(c.found) < 0.8*length(c.old) {
				unread = append(unread, c.old...)
			}
		}
	}
	if deferThin {
		unread = slices.DeleteFunc(unread, func(l *line) bool { return l.thin() && slices.Contains(found, l) })
	}
	if err := r.readLines(ctx, w, v, unread); err != nil {
		return nil, err
	}
	for _, c := range open {
		won := c.won()
		if won {
			lines = append(lines, c.found...)
		}
		for _, l := range c.old {
			if lost[l] = won; l.read && !won {
				l.seen = max(l.seen, c.found[0].seen) // It has stood the closer look.
			}
		}
	}
	return slices.DeleteFunc(lines, func(l *line) bool { return lost[l] }), nil
}

// won reports whether the new lines should take the place of the old.
func (c contest) won() bool {
	var old, found float64
	for _, l := range c.old {
		merit := max(l.merit(), 0)
		switch {
		case l.seen > hugeBox && len(c.old) > len(c.found):
			merit /= 2 // Fragments overlap, and so read some signs twice.
		case l.seen < slimBox:
			merit *= 0.98
		}
		old += merit
	}
	for _, l := range c.found {
		if !l.read {
			return !slices.ContainsFunc(c.old, (*line).sure)
		}
		// A short and weak reading is likelier a speck or a symbol than text.
		if l.sure() || l.signs() > 3 {
			found += max(l.merit(), 0)
		}
	}
	return found > old
}

// contests groups each new line with the old ones that it overlaps, and with the other new ones that those overlap.
func contests(old, found []*line) (all []contest) {
	bounds := make([]image.Rectangle, len(old))
	for i, l := range old {
		bounds[i] = textbox.Bounds(l.box)
	}
	contestOf := map[*line]int{}
	for _, l := range found {
		c, own := contest{found: []*line{l}}, textbox.Bounds(l.box)
		for i, other := range old {
			if !own.Overlaps(bounds[i]) || !other.liesOn(l.box) {
				continue
			}
			if at, ok := contestOf[other]; !ok {
				c.old = append(c.old, other)
			} else {
				c.old, c.found = append(c.old, all[at].old...), append(c.found, all[at].found...)
				all[at] = contest{}
			}
		}
		for _, other := range c.old {
			contestOf[other] = len(all)
		}
		all = append(all, c)
	}
	return all
}

// liesOn reports whether a line has the same ink as a box, and is not just a close neighbour whose margin overlaps it.
// A line that does not read may be a smear across two.
func (l *line) liesOn(box textbox.Box) bool {
	if l.sure() {
		return share(l.box, box) > sameInk
	}
	return share(l.box, box) > sameInk/2
}

const sameInk = 0.45

// share returns how much of the smaller of two boxes the other covers.
func share(a, b textbox.Box) float64 {
	return polygon.Overlap(a, b) / min(area(cropSize(a)), area(cropSize(b)))
}

// sameBox reports whether two boxes are so alike that they would be read alike.
func sameBox(a, b textbox.Box) bool {
	size := cropSize(a)
	for i := range a {
		if d := a[i].Sub(b[i]); 8*max(d.X, -d.X, d.Y, -d.Y) > min(size.X, size.Y) {
			return false
		}
	}
	return true
}

func touches(box textbox.Box, places []textbox.Box) bool {
	bounds := textbox.Bounds(box)
	return slices.ContainsFunc(places, func(place textbox.Box) bool {
		return bounds.Overlaps(textbox.Bounds(place)) && share(box, place) > sameInk/2
	})
}

func length(lines []*line) (sum float64) {
	for _, l := range lines {
		size := cropSize(l.box)
		sum += float64(max(size.X, size.Y))
	}
	return sum
}
