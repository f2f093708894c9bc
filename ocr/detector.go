package ocr

import (
	"cmp"
	"context"
	"image"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/contour"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/internal/pipeline/textbox"
	"github.com/tholepin/thole/tensor"
)

// detector finds lines of text with a DB model.
type detector struct {
	*network
	sizing   sizing
	settings textbox.Settings
}

func newDetector(ctx context.Context, n *network, config *Config) (*detector, error) {
	db := n.Recipe.DB
	if db.SlowScore {
		return nil, n.unsuitable("has the score_mode slow, which is not supported: change it to fast in %s", n.Config)
	}
	n.normalizeBy(recipe.ImageNet(), recipe.BGR)
	defaults := defaultsOfDetector(n)
	det := &detector{n, newSizing(config, n.Recipe.DetResize, defaults.maxSide), textbox.Settings{
		Threshold:     setting(config.Threshold, db.Thresh, defaults.db.Thresh),
		BoxThreshold:  setting(config.BoxThreshold, db.BoxThresh, defaults.db.BoxThresh),
		UnclipRatio:   setting(config.UnclipRatio, db.UnclipRatio, defaults.db.UnclipRatio),
		MaxCandidates: cmp.Or(db.MaxCandidates, defaults.db.MaxCandidates),
		Dilate:        config.Dilate || db.Dilate,
	}}
	trial := image.Pt(stride, stride)
	if det.sizing.fixed.X > 0 {
		trial = det.sizing.of(trial)
	}
	_, err := det.survey(ctx, new(workspace), raster.New(1, 1), trial)
	return det, err
}

// find returns the boxes of a picture's lines, in reading order.
func (det *detector) find(ctx context.Context, w *workspace, picture *raster.RGB) (boxes []textbox.Box, err error) {
	var probabilities contour.Map
	settings := det.settings
	size, place := det.sizing.frame(picture.Bounds().Size())
	if tiles := tilesOf(size); len(tiles) == 1 && place.Size() == size {
		probabilities, err = det.survey(ctx, w, picture, size)
	} else {
		probabilities, err = det.surveyTiles(ctx, w, picture, size, place, tiles)
		settings.MaxCandidates = min(settings.MaxCandidates, size.X*size.Y/len(tiles)) * len(tiles)
	}
	if err != nil {
		return nil, err
	}
	err = raster.Do(ctx, 1, func(*compute.Context) error {
		boxes = w.boxes.Find(probabilities, settings, picture.Bounds().Size())
		textbox.Sort(boxes)
		return nil
	})
	return boxes, err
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

// surveyTiles is survey a part at a time, of a picture at a place in the input. The parts make one
// map of that place, so a line may cross them.
func (det *detector) surveyTiles(ctx context.Context, w *workspace, picture *raster.RGB, size image.Point, place image.Rectangle, tiles []tile) (contour.Map, error) {
	whole := contour.Map{Values: make([]float32, place.Dx()*place.Dy()), Width: place.Dx(), Height: place.Dy()}
	scaled := &w.crops[0]
	err := raster.Do(ctx, det.threads, func(c *compute.Context) error {
		scaled.Reset(size.X, size.Y)
		raster.Resize(c, scaled.Sub(place), picture, det.filter)
		if place.Size() != size {
			scaled.FillAround(place, ground(scaled.Sub(place)))
		}
		return nil
	})
	if err != nil {
		return whole, err
	}
	for _, t := range tiles {
		part, err := det.survey(ctx, w, scaled.Sub(t.seen), t.seen.Size())
		if err != nil {
			return whole, err
		}
		kept := t.kept.Intersect(place)
		from, to := kept.Sub(t.seen.Min), kept.Sub(place.Min)
		for y := range kept.Dy() {
			copy(whole.Row(to.Min.Y + y)[to.Min.X:to.Max.X], part.Row(from.Min.Y + y)[from.Min.X:])
		}
	}
	return whole, nil
}

// ground returns the median of each channel, which is the colour behind a picture's text.
func ground(picture *raster.RGB) (colour [raster.Channels]byte) {
	var counts [raster.Channels][256]int
	for y := range picture.Height {
		for i, level := range picture.Row(y) {
			counts[i%raster.Channels][level]++
		}
	}
	for c := range colour {
		for below := counts[c][0]; 2*below < picture.Width*picture.Height; below += counts[c][colour[c]] {
			colour[c]++
		}
	}
	return colour
}

const (
	// tilePixels is about the most that the detector takes of a long picture at once.
	tilePixels = 1 << 20
	// tileMargin is what it sees beyond each end of a tile.
	tileMargin = 4 * stride
)

// tile is a part of the detector's input, and the part of that whose result counts.
type tile struct{ seen, kept image.Rectangle }

// tilesOf cuts a long picture into tiles of about equal length. Any other is one tile.
func tilesOf(size image.Point) []tile {
	all := image.Rectangle{Max: size}
	if elongation(size) <= longAspect {
		return []tile{{all, all}}
	}
	long, short := max(size.X, size.Y), min(size.X, size.Y)
	count := memory.CeilDiv(long, max(tilePixels/short, 4*tileMargin))
	length := memory.RoundUp(memory.CeilDiv(long, count), stride)
	kept, advance := image.Rect(0, 0, length, short), image.Pt(length, 0)
	if size.Y > size.X {
		kept, advance = image.Rect(0, 0, short, length), image.Pt(0, length)
	}
	var tiles []tile
	for ; kept.Overlaps(all); kept = kept.Add(advance) {
		tiles = append(tiles, tile{kept.Inset(-tileMargin).Intersect(all), kept.Intersect(all)})
	}
	return tiles
}
