package vision

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// input says how a picture becomes a model's inputs.
type input struct {
	name         string
	channels     int
	channelsLast bool
	order        recipe.Order
	// steps work on bytes. padding follows them, and is written as values: its fill may be 127.5.
	steps        []recipe.Step
	padding      []recipe.Pad
	scale, shift [3]float32
	// sizes are a detector's other inputs, by name.
	sizes map[string]thole.TensorInfo
}

// sizeInputs are the names under which PaddleDetection's models ask about the picture.
var sizeInputs = []string{"im_shape", "scale_factor", "im_size", "im_info"}

func newInput(dir *modeldir.Dir, config *Config, task recipe.Task) (in input, err error) {
	var pictures []thole.TensorInfo
	in.sizes = map[string]thole.TensorInfo{}
	for _, info := range dir.Model.Inputs() {
		if task == recipe.Detection && slices.Contains(sizeInputs, info.Name) {
			in.sizes[info.Name] = info
		} else {
			pictures = append(pictures, info)
		}
	}
	declared, err := in.describe(pictures)
	if err != nil {
		return in, err
	}
	if err := in.chooseOrder(cmp.Or(recipe.Order(config.Channels), dir.Recipe.Order)); err != nil {
		return in, err
	}
	normalize, err := config.normalize(dir.Recipe.Normalize, task, in.order)
	if err != nil {
		return in, err
	}
	in.scale, in.shift = normalize.Linear()

	if dir.Recipe.LineSize != (recipe.Size{}) {
		return in, unsuitable("%s prepares lines of text, which is for OCR", dir.Config)
	}
	for in.steps = config.steps(dir.Recipe.Steps, declared); len(in.steps) > 0; in.steps = in.steps[:len(in.steps)-1] {
		pad, ok := in.steps[len(in.steps)-1].(recipe.Pad)
		if !ok || pad.Centred {
			break
		}
		in.padding = slices.Insert(in.padding, 0, pad)
	}
	return in, nil
}

// describe notes the form of the one input that takes the picture, and returns its size if that is fixed.
func (in *input) describe(inputs []thole.TensorInfo) (declared recipe.Size, err error) {
	if len(inputs) != 1 {
		names := make([]string, len(inputs))
		for i, info := range inputs {
			names[i] = info.Name
		}
		return declared, unsuitable("it takes the inputs %q, and not one picture", names)
	}
	info, shape := inputs[0], inputs[0].Shape
	if shape == nil {
		shape = tensor.Shape{-1, -1, -1, -1}
	}
	isChannels := func(n int) bool { return n == 1 || n == raster.Channels }
	if len(shape) == 4 && !isChannels(shape[1]) && isChannels(shape[3]) {
		in.channelsLast, shape = true, tensor.Shape{shape[0], shape[3], shape[1], shape[2]}
	}
	if len(shape) != 4 || shape[1] >= 0 && !isChannels(shape[1]) || cmp.Or(info.DType, tensor.Float32) != tensor.Float32 {
		return declared, unsuitable("its input %s is %v%v, and not a float32 picture of 1 or 3 channels", info.Name, info.DType, info.Shape)
	}
	in.name, in.channels = info.Name, shape[1]
	if shape[2] > 0 && shape[3] > 0 {
		declared = recipe.Size{Width: shape[3], Height: shape[2]}
	}
	return declared, nil
}

// chooseOrder settles the channels. Grey is repeated for a model that has three.
func (in *input) chooseOrder(order recipe.Order) error {
	switch {
	case in.channels == 1 && order != "" && order != recipe.Grey:
		return unsuitable("it takes one channel, and not %s: set the channels to grey", order)
	case in.channels == 1, in.channels < 0 && order == recipe.Grey:
		in.channels, in.order = 1, recipe.Grey
	default:
		in.channels, in.order = raster.Channels, cmp.Or(order, recipe.RGB)
	}
	return nil
}
