package ocr

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strings"
	"unicode"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// A crop that is at least this many times as high as it is wide is a column of text.
const columnAspect = 1.5

// line is a box of a view, with what has been read in it.
type line struct {
	box textbox.Box
	// first is the corner by which PaddleOCR orders the box.
	first image.Point
	// seen is the box's thickness in the detector's input.
	seen float64
	reading
	// read says that there is a reading, and settled that no other turn of it is left to try.
	read, settled bool
}

// reading is the text of a box that is taken to lie by some turn.
type reading struct {
	turn       turn
	characters []document.Character
	// weakest is the probability of the least sure character or gap.
	score, weakest float32
	words          []Word
}

func newLine(box textbox.Box, scale float64) *line {
	l := &line{box: textbox.Stand(box), first: box[0]}
	if size := cropSize(l.box); float64(size.Y) >= columnAspect*float64(size.X) {
		l.turn = sideways
	}
	l.seen = scale * float64(l.thickness())
	return l
}

func (l *line) thickness() int {
	size := cropSize(l.box)
	return min(size.X, size.Y)
}

func (l *line) elongation() float64 { return elongation(cropSize(l.box)) }

// signs returns the number of characters other than spaces.
func (r reading) signs() (count int) {
	for _, c := range r.characters {
		if !unicode.IsSpace(c.Rune) {
			count++
		}
	}
	return count
}

// merit compares readings of the same ink: it is the signs that are likely right, less those that are likely wrong.
// The score alone would favour a reading that skips what is hard.
func (r reading) merit() float64 { return float64(r.signs()) * (2*float64(r.score) - 1) }

// Scores that upright print of a fair size nearly always reaches, and that a turned or badly cut line seldom does.
const (
	fairScore    = 0.8
	sureScore    = 0.9
	steadyScore  = 0.94
	certainScore = 0.97
)

// scores reports whether a line has a least score, and about as many signs as its length has room for.
func (l *line) scores(least float32) bool {
	const mostHeightsPerSign = 2.5
	return l.score >= least && mostHeightsPerSign*float64(l.signs()) >= l.elongation()
}

func (l *line) sure() bool { return l.scores(sureScore) }

// longestFirst returns the lines in the order in which threads that share them finish together.
func longestFirst(lines []*line) []*line {
	return slices.SortedStableFunc(slices.Values(lines), func(a, b *line) int { return cmp.Compare(b.elongation(), a.elongation()) })
}

// each does something to lines in parallel.
func (r *Reader) each(ctx context.Context, w *workspace, lines []*line, do func(context.Context, *workspace, *line) error) error {
	queue := longestFirst(lines)
	return r.gate.Share(ctx, w, len(queue), r.threads, func(ctx context.Context, w *workspace, i int) error {
		return do(ctx, w, queue[i])
	})
}

// readLines reads the lines that are not yet read, and turns each one that then reads better.
func (r *Reader) readLines(ctx context.Context, w *workspace, v view, lines []*line) error {
	groups := r.groups(slices.DeleteFunc(longestFirst(lines), func(l *line) bool { return l.settled }))
	return r.gate.Share(ctx, w, len(groups), r.threads, func(ctx context.Context, w *workspace, i int) error {
		err := r.readGroup(ctx, w, v, groups[i])
		for _, l := range groups[i].lines {
			if err == nil {
				err = r.settle(ctx, w, v, l)
			}
		}
		return err
	})
}

func (r *Reader) settle(ctx context.Context, w *workspace, v view, l *line) error {
	if l.settled = true; r.turnsLines {
		if kept, err := r.readAsSign(ctx, w, v, l); err != nil || kept {
			return err
		}
	}
	if err := r.readOnce(ctx, w, v, l); err != nil {
		return err
	}
	if r.detector != nil && r.detector.sizing.adapts {
		if err := r.loosen(ctx, w, v, l); err != nil {
			return err
		}
	}
	return r.turnLine(ctx, w, v, l)
}

// loosen reads a short line of which it is in some doubt again, in a larger box, and keeps the surer reading. The
// detector's box of a short line is tight, and may clip dots and tails.
func (r *Reader) loosen(ctx context.Context, w *workspace, v view, l *line) error {
	const doubt, longest, growth = 0.8, 6, 0.16
	if l.weakest >= doubt || l.score < r.minScore || l.elongation() > longest {
		return nil
	}
	box := grown(l.box, growth*float64(l.thickness()), v.bounds())
	other, err := r.readTurned(ctx, w, v, box, l.turn)
	if other.weakest > l.weakest && other.score >= l.score && other.signs() >= max(l.signs(), 1) {
		l.box, l.reading = box, other
	}
	return err
}

func (r *Reader) readOnce(ctx context.Context, w *workspace, v view, l *line) (err error) {
	if !l.read {
		l.reading, err = r.readTurned(ctx, w, v, l.box, l.turn)
		l.read = true
	}
	return err
}

// readTurned reads a box whose text is taken to lie by a turn.
func (r *Reader) readTurned(ctx context.Context, w *workspace, v view, box textbox.Box, t turn) (reading, error) {
	return r.readScanned(ctx, w, v, box, t, scan{})
}

// readScanned is readTurned for a box that the recogniser may have been run on.
func (r *Reader) readScanned(ctx context.Context, w *workspace, v view, box textbox.Box, t turn, known scan) (result reading, err error) {
	crop, err := v.cut(ctx, w, box, t)
	if err != nil {
		return result, err
	}
	result.turn = t
	result.characters, result.score, err = r.recognizer.read(ctx, w, crop, known)
	result.weakest = weakest(w.steps)
	if err == nil && r.words {
		result.words = wordsOf(result, box, crop)
	}
	return result, err
}

// wholeLine returns all of a view as one line.
func wholeLine(v view) *line { return &line{box: cornersOf(v.bounds())} }

// longestCrop bounds the aspect of a picture that is taken for one line, and so the work: a sliver, enlarged to a
// line's height, would take minutes to read.
const longestCrop = 100

// mayBeCrop reports whether a picture has the shape of a line that is already cut out. Detectors
// often miss text that fills its picture.
func mayBeCrop(size image.Point) bool {
	const tallest = 128
	return size.Y <= tallest && size.Y < size.X && size.X <= longestCrop*size.Y
}

// omits is true for a score of NaN too.
func (r *Reader) omits(l *line) bool {
	return !(l.score >= r.minScore) || strings.TrimSpace(document.Text(l.characters)) == ""
}

// wordsOf returns the words of a reading of a box, whose crop it was read from.
func wordsOf(r reading, box textbox.Box, crop *raster.RGB) []Word {
	spans := document.Spans(r.characters, inkedColumns(crop), crop.Height)
	words := make([]Word, len(spans))
	for i, span := range spans {
		words[i] = Word{Text: span.Text, Box: r.turn.slice(box, float64(span.From)/float64(crop.Width), float64(span.To)/float64(crop.Width))}
	}
	return words
}

// slice returns the part of a box that lies between two shares of the way along text of this turn.
func (t turn) slice(box textbox.Box, from, to float64) textbox.Box {
	box = t.corners(box)
	along := func(p, q image.Point, share float64) image.Point { return p.Add(scaled(q.Sub(p), share)) }
	return upright.plus(-t).corners(textbox.Box{
		along(box[0], box[1], from), along(box[0], box[1], to), along(box[3], box[2], to), along(box[3], box[2], from),
	})
}
