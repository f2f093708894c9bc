package vision

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"

	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// Mask gives each pixel of a picture a class.
type Mask struct {
	// Image has the picture's bounds. A pixel's value is its class.
	Image *image.Gray
	// Regions has the classes that occur, the largest first.
	Regions []Region
}

// Region is all the pixels of one class.
type Region struct {
	Class int
	// Name is the class's label, or its number if the model has no labels.
	Name string
	// Share is the fraction of the picture that it covers.
	Share float64
}

// Segmenter divides a picture into classes.
type Segmenter struct{ runner *runner }

const maxClasses = 256

// NewSegmenter loads a model that gives a map of classes, or one of scores for each of up to 256 classes.
func NewSegmenter(ctx context.Context, config Config) (*Segmenter, error) {
	p, err := newRunner(ctx, &config, recipe.Segmentation)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.input.Steps, func(step recipe.Step) bool { _, crops := step.(recipe.Crop); return crops }) {
		return nil, errors.Join(badSetting("a crop would leave part of the picture without a class"), p.close())
	}
	return &Segmenter{p}, nil
}

// Segment returns a picture's mask.
func (s *Segmenter) Segment(ctx context.Context, picture image.Image) (*Mask, error) {
	return run(ctx, s.runner, picture, s.read)
}

// SegmentBytes is Segment for a file's content, as [Decode] reads it.
func (s *Segmenter) SegmentBytes(ctx context.Context, data []byte) (*Mask, error) {
	return runEncoded(ctx, s.runner, data, s.read)
}

// Close waits for the calls in progress and releases the memory. Later calls return [thole.ErrClosed].
func (s *Segmenter) Close() error { return s.runner.close() }

func (s *Segmenter) read(r *request) (*Mask, error) {
	for _, output := range r.outputs {
		m, ok := newClassMap(output, r.placed.Input)
		if !ok {
			continue
		}
		if m.scores != nil {
			if err := s.runner.checkLabels(max(m.channels, 2)); err != nil {
				return nil, err
			}
		}
		r.classes = slices.Grow(r.classes[:0], m.width*m.height)[:m.width*m.height]
		if err := m.choose(r.classes, output); err != nil {
			return nil, err
		}
		pixels, counts := m.enlarge(&r.placed)
		pixels.Rect = pixels.Rect.Add(r.origin)
		return s.describe(pixels, counts)
	}
	return nil, wrongOutputs(r.outputs, "a map of classes or of their scores")
}

func (s *Segmenter) describe(pixels *image.Gray, counts *[maxClasses]int) (*Mask, error) {
	mask := &Mask{Image: pixels}
	for class, count := range counts {
		if count == 0 {
			continue
		}
		name, err := s.runner.name(class)
		if err != nil {
			return nil, err
		}
		mask.Regions = append(mask.Regions, Region{class, name, float64(count) / float64(len(pixels.Pix))})
	}
	slices.SortStableFunc(mask.Regions, func(a, b Region) int { return cmp.Compare(b.Share, a.Share) })
	return mask, nil
}

// classMap is a model's output, which covers the whole of its input at any resolution.
type classMap struct {
	width, height, channels int
	// scores is nil for a map of classes. plane and pixel are its strides.
	scores       []float32
	plane, pixel int
	// boundary is the score above which a lone channel means class 1.
	boundary float32
	classes  []uint8
}

// newClassMap reads the shapes [1, H, W], [1, C, H, W] and [1, H, W, C]. Integers have one channel.
func newClassMap(output *tensor.Tensor, input recipe.Size) (m classMap, ok bool) {
	shape := output.Shape()
	if len(shape) == 3 {
		shape = tensor.Shape{shape[0], 1, shape[1], shape[2]}
	}
	if len(shape) != 4 || shape[0] != 1 || output.Len() == 0 {
		return m, false
	}
	m = classMap{channels: shape[1], height: shape[2], width: shape[3], plane: shape[2] * shape[3], pixel: 1, scores: floats(output)}
	whole := tensor.Shape{input.Height, input.Width}
	if !whole.Equal(shape[2:]) && (whole.Equal(shape[1:3]) || m.scores == nil && shape[3] == 1) {
		m.height, m.width, m.channels, m.plane, m.pixel = shape[1], shape[2], shape[3], 1, shape[3]
	}
	return m, m.scores != nil || integers(output) != nil && m.channels == 1
}

// choose fills classes with the class at each of the map's own pixels.
func (m *classMap) choose(classes []uint8, output *tensor.Tensor) error {
	m.classes = classes
	if at := integers(output); at != nil {
		for i := range classes {
			if classes[i] = uint8(at(i)); int64(classes[i]) != at(i) {
				return unsuitable("it gave the class %d, and a mask holds 0 to %d", at(i), maxClasses-1)
			}
		}
		return nil
	}
	if m.channels > maxClasses {
		return unsuitable("it has %d classes, and a mask holds %d", m.channels, maxClasses)
	}
	if i := slices.IndexFunc(m.scores, func(score float32) bool { return !finite(score) }); i >= 0 {
		return unsuitable("it gave the score %v", m.scores[i])
	}
	if m.channels == 1 && areProbabilities(m.scores) {
		m.boundary = 0.5
	}
	for i := range classes {
		scores := m.scores[i*m.pixel:]
		classes[i] = m.best(func(offset int) float32 { return scores[offset] })
	}
	return nil
}

// best returns the first class with the highest score, which it asks for by the offset of its channel.
func (m *classMap) best(score func(offset int) float32) (class uint8) {
	highest := score(0)
	if m.channels == 1 && highest > m.boundary {
		return 1
	}
	for channel := 1; channel < m.channels; channel++ {
		if value := score(channel * m.plane); value > highest {
			class, highest = uint8(channel), value
		}
	}
	return class
}
