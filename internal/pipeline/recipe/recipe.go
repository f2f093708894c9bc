// Package recipe reads the YAML files that Paddle's toolkits export beside a model, which say how to
// prepare a picture and how to read the answer. Their dialects all become one [Recipe].
//
// Files are not trusted. A step or a setting that is not implemented is an error that names it.
package recipe

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tholepin/thole/internal/base/textfile"
)

// Task is what a config says that its model does.
type Task string

// A config that does not say has the task "".
const (
	Classification  Task = "classification"
	Detection       Task = "object detection"
	Segmentation    Task = "segmentation"
	TextDetection   Task = "text detection"
	TextRecognition Task = "text recognition"
)

// Order is the meaning of an input's channels. It is "" where the config does not say.
type Order string

// Grey is one channel of luma.
const (
	RGB  Order = "rgb"
	BGR  Order = "bgr"
	Grey Order = "grey"
)

// Recipe is a config. What the config leaves out is zero, unless its toolkit has one plain default.
type Recipe struct {
	Task Task
	// Model is a detector's name in PaddleX, which chooses its filters by that.
	Model string
	// Graph and Weights are the model's files, which only PaddleSeg names.
	Graph, Weights string

	Order Order
	// Steps bring a picture to the input's size.
	Steps     []Step
	Normalize *Normalize
	// NoSteps says that Normalize leaves bytes as they are only because the config lists no step at all.
	NoSteps bool

	// Labels names the classes. Otherwise LabelFile may name a file for [ReadLabels].
	Labels    []string
	LabelFile string
	// Top is the number of classes to report.
	Top int
	// MultiLabel says that the classes are scored independently.
	MultiLabel bool
	// Threshold is the least score to report. ClassThresholds, by class, take precedence.
	Threshold       *float64
	ClassThresholds map[int]float64
	// Overlap is the IoU above which a box suppresses another, where the graph has no NMS.
	Overlap float64

	// DetResize is DetResizeForTest. It is zero if the step is absent or has no settings.
	DetResize DetResize
	DB        DB
	// LineSize is the canvas of RecResizeImg or ClsResizeImg, on which a line keeps its aspect.
	LineSize Size
	// Characters is character_dict, each entry as it is written, without CTC's blank or an added space.
	Characters []string
}

// Normalize turns a byte v of the input's channel c into (v*Scale - Mean[c]) / Std[c].
type Normalize struct {
	Scale     float64
	Mean, Std [3]float64
}

// ImageNet is the normalisation that most toolkits take by default.
func ImageNet() Normalize {
	return Normalize{1.0 / 255, [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}}
}

// Centred takes bytes to [-1, 1].
func Centred() Normalize {
	return Normalize{1.0 / 255, [3]float64{0.5, 0.5, 0.5}, [3]float64{0.5, 0.5, 0.5}}
}

// Linear restates the normalisation as v*scale[c] + shift[c].
func (n Normalize) Linear() (scale, shift [3]float32) {
	for c := range scale {
		scale[c], shift[c] = float32(n.Scale/n.Std[c]), float32(-n.Mean[c]/n.Std[c])
	}
	return scale, shift
}

// Read parses a config in any of the dialects, which it tells by their keys.
func Read(file io.Reader) (*Recipe, error) {
	text, err := textfile.ReadAll(file)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		if strings.Contains(err.Error(), "cannot start any token") {
			err = fmt.Errorf("%w, such as a tab in the indentation or the backticks of Markdown", err)
		}
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the config is empty")
	}
	root := newNode(document.Content[0], "the config", &err)
	r := new(Recipe)
	switch {
	case root.get("Deploy").present():
		r.readPaddleSeg(root.get("Deploy"))
	case root.get("Preprocess").present():
		r.readPaddleDetection(root)
	case root.get("PreProcess").present(), root.get("PostProcess").present():
		r.readPaddleX(root)
	case !root.get("Global").present() && !root.get("Hpi").present():
		root.failf("has none of PreProcess, Preprocess, PostProcess and Deploy")
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// add appends a step. Sizes change on bytes, so only padding may follow padding with normalised values.
func (r *Recipe) add(at node, step Step) {
	if _, pads := step.(Pad); !pads && len(r.Steps) > 0 {
		if last, ok := r.Steps[len(r.Steps)-1].(Pad); ok && last.Normalized {
			at.failf("is not supported after the padding of normalised values")
		}
	}
	r.Steps = append(r.Steps, step)
}

// normalize reads a step's mean and std over its defaults.
func (r *Recipe) normalize(step node, n Normalize) {
	if r.Normalize != nil {
		step.failf("is not supported a second time")
	}
	n.Mean, n.Std = step.get("mean").channels(n.Mean), step.get("std").channels(n.Std)
	if n.Std[0] == 0 || n.Std[1] == 0 || n.Std[2] == 0 {
		step.get("std").failf("cannot hold 0")
	}
	r.Normalize = &n
}

// unscaled is the normalisation of a config that lists its steps, and has none for it.
func (r *Recipe) unscaled() {
	if r.Normalize == nil {
		r.Normalize = &Normalize{Scale: 1, Std: [3]float64{1, 1, 1}}
	}
}

// readThresholds reads one threshold, or a list or mapping of them by class.
func (r *Recipe) readThresholds(n node) {
	switch {
	case !n.present():
	case n.yaml.Kind == yaml.ScalarNode:
		r.Threshold = new(n.fraction(0))
	case n.yaml.Kind == yaml.SequenceNode:
		r.ClassThresholds = map[int]float64{}
		for class, item := range n.items() {
			r.ClassThresholds[class] = item.fraction(0)
		}
	default:
		r.ClassThresholds = map[int]float64{}
		for _, entry := range n.entries() {
			if entry.value.name == "default" {
				r.Threshold = new(entry.value.fraction(0))
			} else {
				r.ClassThresholds[entry.key.integer(0)] = entry.value.fraction(0)
			}
		}
	}
}
