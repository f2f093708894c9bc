package vision

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

var (
	// ErrConfig marks a [Config] with a value that cannot be used.
	ErrConfig = errors.New("bad setting")
	// ErrModel marks a model whose inputs or outputs are not those of the task, or do not fit its labels.
	ErrModel = blame.Model(errors.New("unsuitable model"))
)

// Config describes a pipeline. Only Model is required. A field that is zero takes its value from the
// model's config, and failing that has the default that is given here.
type Config struct {
	Model Source
	// Hub says how a model that is given by name is downloaded.
	Hub hub.Options
	// Threads caps the threads that one picture uses. The default is every idle core.
	Threads int
	// Options are for loading the model. A [Source.Model] keeps its own, its thread limit included.
	Options []thole.Option
	// MaxPixels is the limit for encoded pictures, as in [Decode].
	MaxPixels int
	// Notify, if set, is told while the pipeline is made what is assumed or ignored, and may make its results wrong.
	Notify func(message string)

	// Size is the width and height that pictures are stretched to. The default is the size that the
	// model declares, or if it declares none each picture's own.
	Size image.Point
	// ShortSide, in place of Size, scales pictures so that their short side has this length.
	ShortSide int
	// Crop is the size of the middle part that is then kept.
	Crop image.Point

	// Channels is "rgb", "bgr" or "grey". The default is "rgb", or "grey" for a model with one channel.
	Channels string
	// A byte v of channel c becomes (v*Scale - Mean[c]) / Std[c]. Mean and Std have one value, or
	// three in the order of Channels. With no config and none of these, a Classifier and a Detector
	// take ImageNet's values and a Segmenter the range -1 to 1. For one channel, or once any of them
	// is set, the defaults are 1/255, 0 and 1.
	Scale     float64
	Mean, Std []float64

	// Labels names the classes. The default is a labels.txt or label_list.txt beside the model, or
	// else the classes' numbers.
	Labels []string
	// Top is the most labels or objects to report. The default is 5 labels, and no limit for a
	// multi-label Classifier or a Detector.
	Top int
	// Threshold is the least score to report, or negative for no limit. The default is 0.5 for a
	// multi-label Classifier or a Detector, and otherwise no limit.
	Threshold float64
	// Activation is what a Classifier applies to the model's output: "softmax", "sigmoid" or "none".
	// The default leaves probabilities as they are, and turns other values into probabilities.
	Activation string
}

func badSetting(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConfig, fmt.Sprintf(format, args...))
}

func unsuitable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrModel, fmt.Sprintf(format, args...))
}

func (c *Config) check() error {
	isSide := func(n int) bool { return 0 < n && n <= recipe.MaxSide }
	isSize := func(p image.Point) bool { return p == image.Point{} || isSide(p.X) && isSide(p.Y) }
	isPerChannel := func(values []float64) bool { return slices.Contains([]int{0, 1, 3}, len(values)) }
	notFinite := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	switch {
	case c.Model.Path == "" && c.Model.FS == nil && c.Model.Model == nil:
		return badSetting("no model is given")
	case c.Threads < 0 || c.Top < 0 || c.MaxPixels < 0:
		return badSetting("threads, top and the limit on pixels cannot be negative")
	case !isSize(c.Size) || !isSize(c.Crop) || c.ShortSide != 0 && !isSide(c.ShortSide):
		return badSetting("a side must be from 1 to %d pixels", recipe.MaxSide)
	case c.Size != image.Point{} && c.ShortSide != 0:
		return badSetting("give a size or a short side, not both")
	case !slices.Contains([]recipe.Order{"", recipe.RGB, recipe.BGR, recipe.Grey}, recipe.Order(c.Channels)):
		return badSetting("the channels must be rgb, bgr or grey, not %q", c.Channels)
	case !isPerChannel(c.Mean) || !isPerChannel(c.Std):
		return badSetting("the mean and std must have 1 or 3 values")
	case slices.ContainsFunc(slices.Concat(c.Mean, c.Std, []float64{c.Scale, c.Threshold}), notFinite):
		return badSetting("the scale, mean, std and threshold must be finite")
	case slices.Contains(c.Std, 0):
		return badSetting("the std cannot hold 0")
	case c.Threshold > 1 && c.Activation != none:
		return badSetting("the threshold cannot be above 1, got %v", c.Threshold)
	case !slices.Contains([]string{"", softmax, sigmoid, none}, c.Activation):
		return badSetting("the activation must be softmax, sigmoid or none, not %q", c.Activation)
	}
	return nil
}

// steps returns a config's steps as the fields override them. declared is the model's size, or zero.
func (c *Config) steps(steps []recipe.Step, declared recipe.Size) []recipe.Step {
	resize := recipe.Resize{Size: recipe.Size{Width: c.Size.X, Height: c.Size.Y}}
	if c.ShortSide > 0 {
		resize = recipe.Resize{Rule: recipe.Sides, Short: c.ShortSide}
	}
	resizes, crops := resize != recipe.Resize{}, c.Crop != image.Point{}
	resize.Filter = raster.Linear

	var shaping, padding []recipe.Step
	for _, step := range steps {
		switch step := step.(type) {
		case recipe.Resize:
			if resize.Filter = step.Filter; !resizes {
				shaping, padding = append(append(shaping, padding...), step), nil
			}
		case recipe.Crop:
			if !crops && c.Size == (image.Point{}) {
				shaping, padding = append(append(shaping, padding...), step), nil
			}
		case recipe.Pad:
			if !resizes || step.Multiple > 0 { // The model needs its stride at any size.
				padding = append(padding, step)
			}
		}
	}
	if resizes {
		shaping = slices.Insert(shaping, 0, recipe.Step(resize))
	}
	if crops {
		shaping = append(shaping, recipe.Crop{Size: recipe.Size{Width: c.Crop.X, Height: c.Crop.Y}})
	}
	if len(shaping)+len(padding) == 0 && declared != (recipe.Size{}) {
		return []recipe.Step{recipe.Resize{Size: declared, Filter: raster.Linear}}
	}
	return append(shaping, padding...)
}

// noteAssumed speaks up if neither the model's config nor the fields say how bytes are normalised.
func (c *Config) noteAssumed(dir *modeldir.Dir) {
	const values = "values are assumed for the scale, mean and std"
	switch r := dir.Recipe; {
	case c.Notify == nil || c.Scale != 0 || len(c.Mean)+len(c.Std) > 0:
	case dir.Config == "":
		c.Notify("the model has no config, so the usual " + values)
	case r.Normalize == nil:
		c.Notify(dir.Config + " has no step that normalises under PreProcess or Preprocess, so the usual " + values)
	case r.NoSteps:
		c.Notify(dir.Config + " lists no steps of pre-processing, so it is assumed that the scale is 1, the mean 0 and the std 1")
	}
}

// normalize returns a config's normalisation, which may be nil, as the fields override it.
func (c *Config) normalize(given *recipe.Normalize, task recipe.Task, order recipe.Order) (recipe.Normalize, error) {
	var n recipe.Normalize
	switch {
	case given != nil:
		n = *given
	case order == recipe.Grey || c.Scale != 0 || len(c.Mean)+len(c.Std) > 0:
		n = recipe.Normalize{Scale: 1.0 / 255, Std: [3]float64{1, 1, 1}}
	case task == recipe.Segmentation:
		n = recipe.Centred()
	default:
		n = recipe.ImageNet()
	}
	if len(c.Mean) > 0 {
		copy(n.Mean[:], slices.Repeat(c.Mean, 3))
	}
	if len(c.Std) > 0 {
		copy(n.Std[:], slices.Repeat(c.Std, 3))
	}
	if c.Scale != 0 {
		n.Scale = c.Scale
	} else if len(c.Mean) > 0 && slices.Max(c.Mean) > 1 && n.Scale == 1.0/255 {
		return n, badSetting("the mean %v is above every pixel at the scale of 1/255: give the scale, which is 1 for a mean in bytes", c.Mean)
	}
	if order == recipe.Grey && (n.Mean != [3]float64{n.Mean[0], n.Mean[0], n.Mean[0]} || n.Std != [3]float64{n.Std[0], n.Std[0], n.Std[0]}) {
		return n, badSetting("grey needs one mean and one std, not %v and %v", n.Mean, n.Std)
	}
	return n, nil
}
