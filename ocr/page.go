package ocr

import (
	"context"
	"image"
	"slices"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// read returns the text of a picture, whose top left corner is at an origin.
func (r *Reader) read(ctx context.Context, w *workspace, picture *raster.RGB, origin image.Point) (Layout, error) {
	v, readView := view{picture, r.turn}, r.readFound
	if r.detector == nil {
		readView = r.readWhole
	}
	lines, further, err := readView(ctx, w, v, r.findsTurns)
	if err == nil && further != upright {
		v.turn = further
		lines, _, err = readView(ctx, w, v, false)
	}
	if err != nil {
		return Layout{}, err
	}
	textbox.Sort(lines, func(l *line) image.Point { return l.first })
	if r.findings != nil {
		r.reportOmitted(v, lines, origin)
	}
	return r.layOut(v, slices.DeleteFunc(lines, r.omits), origin), nil
}

// readFound reads the lines that the detector finds. With mayTurn, it stops as soon as they show that the text is
// turned, and returns that turn. The page is then searched anew, as the detector does best on upright text.
func (r *Reader) readFound(ctx context.Context, w *workspace, v view, mayTurn bool) (lines []*line, further turn, err error) {
	frame := r.detector.sizing.frame(v.bounds().Size())
	if lines, err = r.detector.look(ctx, w, v, v.bounds(), frame); err != nil {
		return nil, upright, err
	}
	scale, known := frame.scale(v.bounds().Size()), !mayTurn
	if !known {
		if further, known, err = r.findTurn(ctx, w, v, lines); err != nil || further != upright {
			return nil, further, err
		}
	}
	if r.detector.sizing.adapts {
		if lines, err = r.lookCloser(ctx, w, v, lines, scale); err != nil {
			return nil, upright, err
		}
	}
	if err = r.readLines(ctx, w, v, lines); err == nil && r.detector.sizing.adapts {
		lines, err = r.lookFurther(ctx, w, v, lines, scale)
	}
	if err == nil && r.triesCrops && !slices.ContainsFunc(lines, func(l *line) bool { return !r.omits(l) }) && mayBeCrop(v.bounds().Size()) {
		whole := []*line{wholeLine(v)}
		err = r.readLines(ctx, w, v, whole)
		// A weak reading cannot stand without a detected box.
		lines = slices.DeleteFunc(whole, func(l *line) bool { return l.score < sureScore || len(l.characters) < 2 })
	}
	if err == nil && !known {
		further, known, err = r.findTurn(ctx, w, v, lines)
	}
	if err == nil && !known {
		further, err = r.findTurnOfSquares(ctx, w, v, lines)
	}
	return lines, further, err
}

// readWhole is readFound for a view that is one line.
func (r *Reader) readWhole(ctx context.Context, w *workspace, v view, mayTurn bool) ([]*line, turn, error) {
	lines := []*line{wholeLine(v)}
	if err := r.readLines(ctx, w, v, lines); err != nil || !mayTurn {
		return lines, upright, err
	}
	return lines, lines[0].turn, nil
}

// layOut puts the lines of a view in order, and in the coordinates of its picture.
func (r *Reader) layOut(v view, lines []*line, origin image.Point) Layout {
	page := Layout{Width: v.picture.Width, Height: v.picture.Height, Angle: 90 * int(v.turn), Lines: make([]LayoutLine, len(lines))}
	for i, l := range lines {
		page.Lines[i] = LayoutLine{Text: document.Text(l.characters), Score: l.score, Box: l.box, Words: l.words}
	}
	if r.byRows {
		page.Lines = document.Number(page.Lines)
	} else {
		page.Lines = document.Order(page.Lines)
	}
	if r.findings != nil {
		r.reportReversed(lines, page.Lines)
	}
	place := func(box *textbox.Box) { *box = textbox.Move(v.inPicture(*box), origin) }
	for i := range page.Lines {
		line := &page.Lines[i]
		place(&line.Box)
		for j := range line.Words {
			place(&line.Words[j].Box)
		}
	}
	return page
}
