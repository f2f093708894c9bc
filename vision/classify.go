package vision

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// Label is a class with its score.
type Label struct {
	// Class counts from 0.
	Class int
	// Name is the class's label, or its number if the model has no labels.
	Name  string
	Score float32
}

// Classifier says what a picture shows.
type Classifier struct {
	runner     *runner
	activation string
}

const (
	softmax = "softmax"
	sigmoid = "sigmoid"
	none    = "none"
)

// NewClassifier loads a model that gives a score for each class, or the best class.
func NewClassifier(ctx context.Context, config Config) (*Classifier, error) {
	p, err := newRunner(ctx, &config, recipe.Classification)
	if err != nil {
		return nil, err
	}
	// Where the graph declares its classes, labels that do not fit fail here, and not on every picture.
	if outputs := p.dir.Model.Outputs(); len(outputs) == 1 && outputs[0].DType == tensor.Float32 {
		if shape := outputs[0].Shape; len(shape) == 2 && shape[1] > 0 {
			if err := p.checkLabels(shape[1]); err != nil {
				return nil, errors.Join(err, p.close())
			}
		}
	}
	return &Classifier{p, config.Activation}, nil
}

// Classify returns a picture's labels, the best first.
func (c *Classifier) Classify(ctx context.Context, picture image.Image) ([]Label, error) {
	return run(ctx, c.runner, picture, c.read)
}

// ClassifyBytes is Classify for a file's content, as [Decode] reads it.
func (c *Classifier) ClassifyBytes(ctx context.Context, data []byte) ([]Label, error) {
	return runEncoded(ctx, c.runner, data, c.read)
}

// Close waits for the calls in progress and releases the memory. Later calls return [thole.ErrClosed].
func (c *Classifier) Close() error { return c.runner.close() }

func (c *Classifier) read(r *request) ([]Label, error) {
	for _, output := range r.outputs {
		if scores := floats(output); len(scores) > 0 && slices.Max(append([]int{1}, output.Shape()...)) == len(scores) {
			return c.rank(scores)
		}
	}
	for _, output := range r.outputs {
		if at := integers(output); at != nil && output.Len() == 1 {
			name, err := c.runner.name(int(at(0)))
			if err != nil {
				return nil, err
			}
			return []Label{{int(at(0)), name, 1}}, nil
		}
	}
	return nil, wrongOutputs(r.outputs, "a score for each class")
}

func (c *Classifier) rank(scores []float32) (labels []Label, err error) {
	p := c.runner
	if err := p.checkLabels(len(scores)); err != nil {
		return nil, err
	}
	switch cmp.Or(c.activation, c.missingActivation(scores)) {
	case softmax:
		applySoftmax(scores)
	case sigmoid:
		for i, score := range scores {
			scores[i] = float32(1 / (1 + math.Exp(-float64(score))))
		}
	}
	labels = []Label{}
	for class, score := range scores {
		if !finite(score) {
			return nil, unsuitable("it gave the score %v", score)
		}
		if full := p.top > 0 && len(labels) == p.top; !p.reports(class, score) || full && score <= labels[p.top-1].Score {
			continue
		}
		place, _ := slices.BinarySearchFunc(labels, score, func(l Label, score float32) int { return cmp.Or(cmp.Compare(score, l.Score), -1) })
		labels = firstOf(slices.Insert(labels, place, Label{Class: class, Score: score}), p.top)
	}
	for i := range labels {
		if labels[i].Name, err = p.name(labels[i].Class); err != nil {
			return nil, err
		}
	}
	return labels, nil
}

// missingActivation returns what the graph has left to do. Scores from 0 to 1 count as probabilities,
// which must also add up to 1 if the config says that the classes exclude each other.
func (c *Classifier) missingActivation(scores []float32) string {
	r := c.runner.dir.Recipe
	independent := r.MultiLabel || len(scores) == 1
	sum := 0.0
	for _, score := range scores {
		sum += float64(score)
	}
	switch {
	case areProbabilities(scores) && (independent || r.Task == "" || math.Abs(sum-1) < 0.01):
		return none
	case independent:
		return sigmoid
	}
	return softmax
}

func areProbabilities(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return v < 0 || v > 1.0001 })
}

func finite(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }

func applySoftmax(values []float32) {
	largest, sum := slices.Max(values), 0.0
	for i, value := range values {
		values[i] = float32(math.Exp(float64(value - largest)))
		sum += float64(values[i])
	}
	for i := range values {
		values[i] = float32(float64(values[i]) / sum)
	}
}
