package ocr

import (
	"context"
	"fmt"
	"image"
	"runtime/debug"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/contour"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/internal/pipeline/textbox"
	"github.com/tholepin/thole/tensor"
	"github.com/tholepin/thole/vision"
)

// detector finds lines of text with a DB model.
type detector struct {
	*network
	sizing    sizing
	settings  textbox.Settings
	mostBoxes int
	// sized says that the sizing is the Config's, and not the model's or the default.
	sized bool
}

func newDetector(ctx context.Context, n *network, config *Config) (*detector, error) {
	db := n.Recipe.DB
	if db.SlowScore {
		return nil, n.unsuitable("has the score_mode slow, which is not supported: change it to fast in %s", n.Config)
	}
	n.normalizeBy(recipe.ImageNet(), recipe.BGR)
	defaults := defaultsOfDetector(n)
	det := &detector{n, newSizing(config, n.Recipe.DetResize), textbox.Settings{
		Threshold:    setting(config.Threshold, db.Thresh, defaults.Thresh),
		BoxThreshold: setting(config.BoxThreshold, db.BoxThresh, defaults.BoxThresh),
		UnclipRatio:  setting(config.UnclipRatio, db.UnclipRatio, defaults.UnclipRatio),
		Dilate:       config.Dilate || db.Dilate,
	}, mostBoxes, config.MinSide > 0 || config.MaxSide > 0}
	trial := image.Pt(stride, stride)
	if det.sizing.fixed.X > 0 {
		trial = det.sizing.of(trial)
	}
	_, err := det.survey(ctx, new(workspace), raster.New(1, 1), trial)
	return det, err
}

// mostBoxes is more lines than a page holds: A3 full of figures in 5 points has some 25,000.
const mostBoxes = 50_000

// look returns the lines that the detector finds in a part of a view, when that is laid in a frame.
func (det *detector) look(ctx context.Context, w *workspace, v view, part image.Rectangle, f frame) (lines []*line, err error) {
	defer stopwatch.From(ctx).Start(stopwatch.Detect).Stop()
	if area(f.size) > tilePixels/4 {
		collectAround(v.picture)
	}
	probabilities, err := det.surveyFrame(ctx, w, v.part(part), f)
	if err != nil {
		return nil, err
	}
	err = raster.Do(ctx, 1, func(*compute.Context) error {
		boxes := w.boxes.Find(probabilities, det.settings, part.Size())
		if len(boxes) > det.mostBoxes {
			return fmt.Errorf("%w: it has %d pieces of text, and the limit is %d", vision.ErrTooLarge, len(boxes), det.mostBoxes)
		}
		for _, box := range boxes {
			lines = append(lines, newLine(textbox.Move(box, part.Min), f.scale(part.Size())))
		}
		return nil
	})
	return lines, err
}

// collectAround frees the garbage beside a very large picture: what its decoder has left, and earlier looks. Go would
// let that grow as large as the picture.
func collectAround(picture *raster.RGB) {
	const largePixels = 32 << 20 // A4 at 600 dots an inch is just above.
	if area(picture.Bounds().Size()) > largePixels {
		debug.FreeOSMemory()
	}
}

// survey returns the probability of text at each pixel of the picture, stretched to a size.
func (det *detector) survey(ctx context.Context, w *workspace, picture *raster.RGB, size image.Point) (contour.Map, error) {
	want := tensor.Shape{1, 1, size.Y, size.X}
	shape, values, err := det.run(ctx, w, picture, size, size.X, want...)
	if err == nil && !shape.Equal(want) {
		err = det.wrongOutput(shape)
	}
	return contour.Map{Values: values, Width: size.X, Height: size.Y}, err
}

// surveyFrame is survey of a view in a frame, a tile at a time. The tiles make one map of the view's place, so a line
// may cross them.
func (det *detector) surveyFrame(ctx context.Context, w *workspace, v view, f frame) (whole contour.Map, err error) {
	var input *raster.RGB
	if !f.piecemeal {
		if input, err = det.lay(ctx, w, v, f.size, f.place); err != nil {
			return whole, err
		}
	}
	if len(f.tiles) == 1 && f.place.Size() == f.size {
		return det.survey(ctx, w, input, f.size)
	}
	whole = contour.Map{Values: make([]float32, f.place.Dx()*f.place.Dy()), Width: f.place.Dx(), Height: f.place.Dy()}
	for _, t := range f.tiles {
		var seen *raster.RGB
		if f.piecemeal {
			place := t.seen.Intersect(f.place)
			seen, err = det.lay(ctx, w, v.part(f.source(place, v.bounds().Size())), t.seen.Size(), place.Sub(t.seen.Min))
			if err != nil {
				return whole, err
			}
		} else {
			seen = input.Sub(t.seen)
		}
		part, err := det.survey(ctx, w, seen, t.seen.Size())
		if err != nil {
			return whole, err
		}
		kept := t.kept.Intersect(f.place)
		from, to := kept.Sub(t.seen.Min), kept.Sub(f.place.Min)
		for y := range kept.Dy() {
			copy(whole.Row(to.Min.Y + y)[to.Min.X:to.Max.X], part.Row(from.Min.Y + y)[from.Min.X:])
		}
	}
	return whole, nil
}

// lay returns an input of some size, with a view upright at a place in it and the view's ground around that.
func (det *detector) lay(ctx context.Context, w *workspace, v view, size image.Point, place image.Rectangle) (*raster.RGB, error) {
	size = v.turn.size(size)
	place = v.turn.rectangle(place, size)
	input, filter := &w.crops[0], det.filter
	// Interpolation skips pixels once it shrinks by more than half, and with them the strokes of small print.
	if det.sizing.adapts && v.picture.Width > 2*place.Dx() {
		filter = raster.Area
	}
	err := raster.Do(ctx, det.threads, func(c *compute.Context) error {
		input.Reset(size.X, size.Y)
		raster.Resize(c, input.Sub(place), v.picture, filter)
		if place.Size() != size {
			input.FillAround(place, ground(input.Sub(place)))
		}
		input = w.turn(c, input, v.turn)
		return nil
	})
	return input, err
}
