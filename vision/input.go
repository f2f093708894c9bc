package vision

import (
	"cmp"
	"image"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// input says how a picture becomes a model's inputs.
type input struct {
	pipeline.Input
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
	normalize, err := config.normalize(dir.Recipe.Normalize, task, in.Order)
	if err != nil {
		return in, err
	}
	in.Scale, in.Shift = normalize.Linear()

	if dir.Recipe.LineSize != (recipe.Size{}) {
		return in, unsuitable("%s prepares lines of text, which is for OCR", dir.Config)
	}
	for in.Steps = config.steps(dir.Recipe.Steps, declared); len(in.Steps) > 0; in.Steps = in.Steps[:len(in.Steps)-1] {
		pad, ok := in.Steps[len(in.Steps)-1].(recipe.Pad)
		if !ok || pad.Centred {
			break
		}
		in.Padding = slices.Insert(in.Padding, 0, pad)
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
		in.ChannelsLast, shape = true, tensor.Shape{shape[0], shape[3], shape[1], shape[2]}
	}
	if len(shape) != 4 || shape[1] >= 0 && !isChannels(shape[1]) || cmp.Or(info.DType, tensor.Float32) != tensor.Float32 {
		return declared, unsuitable("its input %s is %v%v, and not a float32 picture of 1 or 3 channels", info.Name, info.DType, info.Shape)
	}
	in.Name, in.Channels = info.Name, shape[1]
	if shape[2] > 0 && shape[3] > 0 {
		declared = recipe.Size{Width: shape[3], Height: shape[2]}
	}
	return declared, nil
}

// chooseOrder settles the channels. Grey is repeated for a model that has three.
func (in *input) chooseOrder(order recipe.Order) error {
	switch {
	case in.Channels == 1 && order != "" && order != recipe.Grey:
		return unsuitable("it takes one channel, and not %s: set the channels to grey", order)
	case in.Channels == 1, in.Channels < 0 && order == recipe.Grey:
		in.Channels, in.Order = 1, recipe.Grey
	default:
		in.Channels, in.Order = raster.Channels, cmp.Or(order, recipe.RGB)
	}
	return nil
}

// fill sets a request's inputs and its placement.
func (in *input) fill(c *compute.Context, r *request, source image.Image) error {
	picture, err := r.Convert(c, source)
	if err != nil {
		return err
	}
	r.origin = source.Bounds().Min
	if r.placed, err = in.Prepare(c, &r.Workspace, picture); err != nil {
		return err
	}
	for name, info := range in.sizes {
		if r.Inputs[name], err = sizeInput(&r.placed, info); err != nil {
			return err
		}
	}
	return nil
}

// sizeInput makes one of the sizeInputs.
func sizeInput(p *pipeline.Placement, info thole.TensorInfo) (*tensor.Tensor, error) {
	values := []float32{float32(p.Resized.Height), float32(p.Resized.Width)}
	source := []float32{float32(p.Source.Height), float32(p.Source.Width)}
	switch {
	case info.Name == "scale_factor":
		values = []float32{float32(p.Y.Scale), float32(p.X.Scale)}
	case info.Name == "im_size":
		values = source
	case info.Name == "im_info":
		values = []float32{float32(p.Input.Height), float32(p.Input.Width), float32(p.X.Scale)}
	case len(info.Shape) == 2 && info.Shape[1] == 3: // im_shape was the source's before PaddleDetection 2.0.
		values = append(source, 1)
	}
	if info.DType == tensor.Int32 {
		return tensor.New([]int32{int32(values[0]), int32(values[1])}, 1, 2)
	}
	return tensor.New(values, 1, len(values))
}
