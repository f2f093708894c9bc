package ocr

import (
	"cmp"
	"context"
	"slices"

	"github.com/tholepin/thole/internal/document"
)

// The turn of a page, and of a line, is found by how well the recogniser reads it each way.

const (
	// probeCount is the most lines by which a page's turn is judged.
	probeCount = 6
	// wordAspect is the least elongation of a box with several signs.
	wordAspect = 1.2
)

// findTurn returns the further turn by which a view's text lies, and whether its lines read well enough to tell.
//
// The boxes show the axis, and the longest lines are read along it. Those readings are kept, so a page that is
// upright and reads well costs nothing more.
func (r *Reader) findTurn(ctx context.Context, w *workspace, v view, lines []*line) (found turn, known bool, err error) {
	found = axisOf(lines)
	probes := probesOf(lines, found)
	if len(probes) == 0 {
		return upright, false, nil
	}
	err = r.each(ctx, w, probes, func(ctx context.Context, w *workspace, l *line) error { return r.readOnce(ctx, w, v, l) })
	if err != nil {
		return upright, false, err
	}
	found, probes, err = r.findWay(ctx, w, v, probes, found)
	if err != nil || !legible(probes) {
		return upright, false, err
	}
	if found == upright {
		return upright, true, nil
	}
	// A column of upright characters reads just as a line that is turned by a quarter.
	standing, err := r.standing(ctx, w, v, probes)
	if standing {
		found = found.plus(-sideways)
	}
	return found, true, err
}

// findTurnOfSquares is findTurn for boxes that show no axis, such as pairs of figures, once they have been read. If one
// of them is in doubt, a few are read all four ways.
func (r *Reader) findTurnOfSquares(ctx context.Context, w *workspace, v view, lines []*line) (turn, error) {
	const leastSquares, mostSquares = 4, 8
	certain := func(l *line) bool { return l.scores(certainScore) }
	squares := slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return l.elongation() >= columnAspect })
	if len(squares) < leastSquares || !slices.ContainsFunc(squares, func(l *line) bool { return l.turn != upright || !certain(l) }) {
		return upright, nil
	}
	squares = squares[:min(len(squares), mostSquares)]
	var best turn
	var merits [4]float64
	for way := range turn(len(merits)) {
		tries := make([]*line, len(squares))
		for i, l := range squares {
			tries[i] = &line{box: l.box, reading: reading{turn: way}}
		}
		err := r.each(ctx, w, tries, func(ctx context.Context, w *workspace, l *line) error { return r.readOnce(ctx, w, v, l) })
		if err != nil {
			return upright, err
		}
		for _, l := range tries {
			merits[way] += l.merit()
		}
		// Lone signs and pictograms read as something every way, and are no reason to turn a page.
		words := slices.DeleteFunc(tries, func(l *line) bool { return !certain(l) || l.signs() < 2 })
		if 4*len(words) >= 3*len(squares) && merits[way] > merits[best]+meritMargin {
			best = way
		}
	}
	return best, nil
}

// probesOf returns the longest lines that run along an axis.
func probesOf(lines []*line, axis turn) (probes []*line) {
	for _, l := range longestFirst(lines) {
		size := cropSize(l.box)
		switch {
		case len(probes) == probeCount || elongation(size) < wordAspect:
			return probes
		case size.Y > size.X != (axis == sideways):
		case l.turn%2 == axis:
			probes = append(probes, l)
		case l.read && !l.sure(): // It is too short to be taken for a column, yet it is no sign either.
			probes = append(probes, &line{box: l.box, reading: reading{turn: sideways}})
		}
	}
	return probes
}

// axisOf returns sideways if most of the lines' length runs from top to bottom.
func axisOf(lines []*line) turn {
	var lengths [2]float64
	for _, l := range lines {
		size := cropSize(l.box)
		lengths[0] += float64(max(size.X-size.Y, 0))
		lengths[1] += float64(max(size.Y-size.X, 0))
	}
	if lengths[1] > lengths[0] {
		return sideways
	}
	return upright
}

// findWay returns the way along an axis in which lines read better, and the lines as they read so.
func (r *Reader) findWay(ctx context.Context, w *workspace, v view, probes []*line, axis turn) (turn, []*line, error) {
	worst := slices.MinFunc(probes, compareReadings)
	if worst.turn == axis && worst.scores(certainScore) && axis == upright {
		return axis, probes, nil
	}
	opposite := map[*line]*line{}
	for _, l := range probes {
		opposite[l] = &line{box: l.box, reading: reading{turn: l.turn.plus(upsideDown)}}
	}
	readOpposite := func(ctx context.Context, w *workspace, l *line) error { return r.readOnce(ctx, w, v, opposite[l]) }
	if err := readOpposite(ctx, w, worst); err != nil {
		return axis, nil, err
	}
	// If even the worst line reads well, and much worse the other way, the rest need not be asked.
	if worst.turn == axis && worst.sure() && better(worst.reading, opposite[worst].reading) {
		worst.settled = r.orienter == nil
		return axis, probes, nil
	}
	if err := r.each(ctx, w, probes, readOpposite); err != nil {
		return axis, nil, err
	}
	var ways [2][]*line // as the axis runs, and against it
	var merits [2]float64
	for _, l := range probes {
		for _, read := range []*line{l, opposite[l]} {
			way := read.turn / 2
			ways[way], merits[way] = append(ways[way], read), merits[way]+read.merit()
		}
	}
	// Figures such as 609 read both ways, and then a page is rather upright.
	if merits[1] > merits[0]+meritMargin*float64(1-axis) {
		return axis.plus(upsideDown), ways[1], nil
	}
	return axis, ways[0], nil
}

// compareReadings puts the line that reads worse first.
func compareReadings(a, b *line) int {
	worth := func(l *line) float32 {
		if !l.scores(0) {
			return 0
		}
		return l.score
	}
	return cmp.Compare(worth(a), worth(b))
}

// meritMargin is the least difference of merit that is not chance.
const meritMargin = 0.3

func better(a, b reading) bool { return a.merit() > b.merit()+meritMargin }

// legible reports whether lines have a few signs, most of which were read well.
func legible(lines []*line) bool {
	const leastSigns = 2
	fair, all := 0, 0
	for _, l := range lines {
		if all += l.signs(); l.scores(fairScore) && l.signs() >= leastSigns {
			fair += l.signs()
		}
	}
	return 2*fair > all
}

// standing reports whether the characters of lines stand across them, as in vertical writing. It reads a few on
// their own, turned by a quarter.
func (r *Reader) standing(ctx context.Context, w *workspace, v view, lines []*line) (bool, error) {
	const samples = 7
	tried, agreeing := 0, 0
	for _, l := range lines {
		if tried == samples {
			break
		}
		crop, err := v.cut(ctx, w, l.box, l.turn)
		if err != nil {
			return false, err
		}
		width := float64(crop.Width)
		for _, span := range document.Spans(l.characters, inkedColumns(crop), crop.Height) {
			if !document.IsIdeograph(span.Text) || tried == samples {
				continue
			}
			cell := l.turn.slice(l.box, float64(span.From-1)/width, float64(span.To+1)/width)
			alone, err := r.readTurned(ctx, w, v, cell, l.turn.plus(-sideways))
			if err != nil {
				return false, err
			}
			tried++
			if alone.score >= sureScore && document.Text(alone.characters) == span.Text {
				agreeing++
			}
		}
	}
	return 2*agreeing > tried, nil
}

// readAsSign reads a short column as it stands, since a narrow sign such as 1 has the same box. It reports whether
// that reading is kept.
func (r *Reader) readAsSign(ctx context.Context, w *workspace, v view, l *line) (bool, error) {
	const narrowestSign = 3.5
	if l.turn != sideways || l.elongation() >= narrowestSign || l.signs() > 1 && l.sure() {
		return false, nil
	}
	sign, err := r.readTurned(ctx, w, v, l.box, upright)
	if err != nil || sign.signs() == 0 {
		return false, err
	}
	if sign.score < sureScore || document.IsIdeograph(document.Text(sign.characters)) {
		if err := r.readOnce(ctx, w, v, l); err != nil || l.merit() >= sign.merit() {
			return false, err
		}
	}
	l.reading, l.read = sign, true
	return true, nil
}

// turnLine turns a line upside down if the classifier or a poor reading suggests so, and it then reads better.
func (r *Reader) turnLine(ctx context.Context, w *workspace, v view, l *line) error {
	if r.orienter != nil {
		crop, err := v.cut(ctx, w, l.box, l.turn)
		if err != nil {
			return err
		}
		if reversed, err := r.orienter.reversed(ctx, w, crop); err != nil {
			return err
		} else if reversed {
			other, err := r.readTurned(ctx, w, v, l.box, l.turn.plus(upsideDown))
			if other.merit() > l.merit() {
				l.reading = other
			}
			return err
		}
	}
	if !r.turnsLines || l.scores(steadyScore) || l.elongation() < wordAspect {
		return nil
	}
	other, err := r.readTurned(ctx, w, v, l.box, l.turn.plus(upsideDown))
	if other.score >= sureScore && other.signs() > 1 && better(other, l.reading) {
		l.reading = other
	}
	return err
}
