package vision

import (
	"cmp"
	"context"
	"image"
	"slices"

	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// Box is a rectangle in a picture's coordinates, which for a sub-image are those of its parent.
type Box struct{ Left, Top, Right, Bottom float32 }

// Object is a thing that was found.
type Object struct {
	Label
	// Box lies within the picture, and is not empty.
	Box Box
}

// Detector finds objects in a picture.
type Detector struct{ runner *runner }

// NewDetector loads a model of PaddleDetection's or PaddleX's, with or without its NMS.
func NewDetector(ctx context.Context, config Config) (*Detector, error) {
	p, err := newRunner(ctx, &config, recipe.Detection)
	if err != nil {
		return nil, err
	}
	return &Detector{p}, nil
}

// Detect returns a picture's objects, the surest first. A layout model that gives an order of
// reading has them in that order. For a model that PaddleX exported, the boxes that PaddleX drops are left out.
func (d *Detector) Detect(ctx context.Context, picture image.Image) ([]Object, error) {
	return run(ctx, d.runner, picture, d.read)
}

// DetectBytes is Detect for a file's content, as [Decode] reads it.
func (d *Detector) DetectBytes(ctx context.Context, data []byte) ([]Object, error) {
	return runEncoded(ctx, d.runner, data, d.read)
}

// Close waits for the calls in progress and releases the memory. Later calls return [thole.ErrClosed].
func (d *Detector) Close() error { return d.runner.close() }

// candidate is an object in the model's own units.
type candidate struct {
	Object
	// order is its place in reading, and then what breaks a tie.
	order [2]float32
}

func surestFirst(a, b candidate) int { return cmp.Compare(b.Score, a.Score) }

func readingOrder(a, b candidate) int { return slices.Compare(a.order[:], b.order[:]) }

func (d *Detector) read(r *request) ([]Object, error) {
	found, scaled, err := d.candidates(r)
	if err != nil {
		return nil, err
	}
	x, y := r.placed.X, r.placed.Y
	if scaled { // The graph has undone the resizing, but knows of no crop or margin.
		x, y = pipeline.Axis{Scale: 1, Offset: x.Offset / x.Scale}, pipeline.Axis{Scale: 1, Offset: y.Offset / y.Scale}
	} else if areFractions(found) {
		x, y = x.Times(1/float64(r.placed.Input.Width)), y.Times(1/float64(r.placed.Input.Height))
	}
	back := func(v float32, a pipeline.Axis, side int) float32 {
		return float32(max(0, min((float64(v)-a.Offset)/a.Scale, float64(side))))
	}
	width, height := r.placed.Source.Width, r.placed.Source.Height
	for i, c := range found {
		found[i].Box = Box{back(c.Box.Left, x, width), back(c.Box.Top, y, height), back(c.Box.Right, x, width), back(c.Box.Bottom, y, height)}
	}
	found = slices.DeleteFunc(found, func(c candidate) bool { return !(c.Box.area() > 0) || !finite(c.Score) })
	slices.SortStableFunc(found, surestFirst)
	if model := d.runner.dir.Recipe.Model; model != "" {
		for i, c := range found {
			found[i].Name, _ = d.runner.name(c.Class) // A class without a label is an error only if it is reported.
		}
		slices.SortStableFunc(found, readingOrder)
		found = filterAsPaddleX(model, found, image.Pt(width, height))
		slices.SortStableFunc(found, surestFirst)
	}
	found = firstOf(found, d.runner.top)
	slices.SortStableFunc(found, readingOrder)

	objects := make([]Object, len(found))
	for i, c := range found {
		objects[i] = Object{c.Label, c.Box.moved(r.origin)}
		if objects[i].Name, err = d.runner.name(c.Class); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// candidates reads the outputs by their form. scaled says that the boxes are at the source's scale.
func (d *Detector) candidates(r *request) (found []candidate, scaled bool, err error) {
	sizes := d.runner.input.sizes
	_, scaled = sizes["scale_factor"]
	for _, name := range []string{"im_size", "im_info"} {
		_, takes := sizes[name]
		scaled = scaled || takes
	}
	if levels := headLevels(r.outputs, r.placed.Input); levels != nil {
		found, err = d.readHeads(levels)
		return found, false, err
	}
	if boxes, scores := unsuppressed(r.outputs); boxes != nil {
		found, err = d.readUnsuppressed(boxes, scores)
		return found, scaled, err
	}
	if found, ok := d.readRows(r.outputs); ok {
		return found, scaled, nil
	}
	return nil, false, wrongOutputs(r.outputs, "rows of class, score and box, boxes with their scores, or PicoDet's heads")
}

// readRows reads a table of class, score, left, top, right and bottom. One or two more columns give
// the order of reading. An integer output of one element counts the rows that are in use.
func (d *Detector) readRows(outputs []*tensor.Tensor) (found []candidate, ok bool) {
	for _, output := range outputs {
		shape, values := output.Shape(), floats(output)
		if output.DType() != tensor.Float32 || len(shape) < 2 || len(shape) > 3 {
			continue
		}
		if len(values) == 1 && values[0] == -1 { // Fluid's NMS says so that it found nothing.
			return nil, true
		}
		columns := shape[len(shape)-1]
		if columns < 6 || columns > 8 {
			continue
		}
		for _, other := range outputs {
			if count := integers(other); count != nil && len(other.Shape()) <= 1 && other.Len() == 1 {
				values = values[:int(max(0, min(count(0), int64(len(values)/columns))))*columns]
			}
		}
		for row := range slices.Chunk(values, columns) {
			class := int(max(-1, min(row[0], 1<<24))) // A row of padding has the class -1.
			if float32(class) != row[0] {
				return nil, false
			}
			if class >= 0 && d.runner.reports(class, row[1]) {
				c := candidate{Object: Object{Label{Class: class, Score: row[1]}, boxOf(row[2:])}}
				copy(c.order[:], row[6:])
				c.order[1] = -c.order[1]
				found = append(found, c)
			}
		}
		return found, true
	}
	return nil, false
}

// areFractions tells boxes that run from 0 to 1 across the input, as in Fluid's SSD, from those in
// its pixels. Such a box may overhang, but most do not by several times the picture.
func areFractions(found []candidate) bool {
	far := 0
	for _, c := range found {
		if max(c.Box.Right, c.Box.Bottom) > 4 {
			far++
		}
	}
	return 2*far < len(found)
}

func boxOf(sides []float32) Box { return Box{sides[0], sides[1], sides[2], sides[3]} }

func (b Box) moved(by image.Point) Box {
	x, y := float32(by.X), float32(by.Y)
	return Box{b.Left + x, b.Top + y, b.Right + x, b.Bottom + y}
}

func (b Box) area() float32 { return max(0, b.Right-b.Left) * max(0, b.Bottom-b.Top) }
