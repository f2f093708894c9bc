package ocr

import (
	"context"
	"image"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/quant"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// A short line is too little work to pay for a pass over the recogniser's weights. So those that have the same
// canvas go through it as one batch, in which each gets the bits that it would get alone.
const (
	groupColumns = 384
	// Threads finish together if each has several groups.
	groupsPerThread = 4
)

// takesGroups holds for PP-OCRv6 with a free batch, unless a quantiser takes its scale from the whole of that.
func (r *recognizer) takesGroups() bool {
	shape := r.Model.Inputs()[0].Shape
	return r.padding.least < r.trained && r.classes > 0 && shape != nil && shape[0] < 0 &&
		quant.OverBatch(access.OriginOf(r.Model).Operators) == ""
}

// group is the lines that one thread reads. If there are several, they are upright and unread, and have this canvas.
type group struct {
	lines  []*line
	canvas int
}

// scan is the recogniser's output for a crop on a canvas.
type scan struct {
	canvas int
	scores []float32
}

// groups keeps the order of the lines.
func (r *Reader) groups(lines []*line) (groups []group) {
	most := 1
	if r.recognizer.grouped {
		most = len(lines) / (groupsPerThread * workers.Size())
	}
	for _, l := range lines {
		canvas := 0
		if size := cropSize(l.box); !l.read && l.turn == upright && size.Y > 0 {
			canvas = r.recognizer.canvas(size)
		}
		if last := len(groups) - 1; last >= 0 && canvas > 0 && canvas == groups[last].canvas &&
			len(groups[last].lines) < min(most, groupColumns/canvas) {
			groups[last].lines = append(groups[last].lines, l)
		} else {
			groups = append(groups, group{[]*line{l}, canvas})
		}
	}
	return groups
}

// readGroup reads a group of several lines once. If the model refuses the batch, they are left unread.
func (r *Reader) readGroup(ctx context.Context, w *workspace, v view, g group) error {
	if len(g.lines) == 1 {
		return nil
	}
	rec, size := r.recognizer, recipe.Size{Width: g.canvas, Height: r.recognizer.height}
	if _, err := rec.input.Reserve(&w.Workspace, len(g.lines), size, 0); err != nil {
		return err
	}
	for i, l := range g.lines {
		crop, err := v.cut(ctx, w, l.box, upright)
		if err == nil {
			err = raster.Do(ctx, 1, func(c *compute.Context) error {
				scaled := w.Stretch(c, crop, image.Pt(lineWidth(crop, size.Height, size.Width), size.Height), rec.filter)
				rec.input.Put(c, &w.Workspace, i, scaled, size)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	watch := stopwatch.From(ctx).Start(stopwatch.Recognise)
	rec.pixels.Add(int64(len(g.lines) * size.Width * size.Height))
	outputs, err := rec.Model.Run(ctx, w.Inputs)
	watch.Stop()
	if err != nil || outputs[0].Len() == 0 || outputs[0].Shape()[0] != len(g.lines) {
		return ctx.Err()
	}
	scores, err := tensor.Data[float32](outputs[0])
	each := len(scores) / len(g.lines)
	for i := 0; err == nil && i < len(g.lines); i++ {
		l := g.lines[i]
		l.reading, err = r.readScanned(ctx, w, v, l.box, upright, scan{g.canvas, scores[i*each:][:each]})
		l.read = true
	}
	return err
}
