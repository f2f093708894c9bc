package pipeline

import (
	"fmt"
	"image"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// maxInputPixels bounds what a model is given. Its own maps take many times the input's 400 MB.
const maxInputPixels = 1 << 25

// Input says how a picture becomes a model's input.
type Input struct {
	Name string
	// Channels is 3, or 1 for grey.
	Channels     int
	ChannelsLast bool
	Order        recipe.Order
	// Steps work on bytes. Padding follows them, and is written as values: its fill may be 127.5.
	Steps   []recipe.Step
	Padding []recipe.Pad
	// A byte v of the model's channel c becomes v*Scale[c] + Shift[c].
	Scale, Shift [3]float32
}

// Axis takes a place in the source picture to one in the model's input.
type Axis struct{ Scale, Offset float64 }

// Times returns the axis of an input that is larger by a factor.
func (a Axis) Times(factor float64) Axis { return Axis{a.Scale * factor, a.Offset * factor} }

// Placement is where a picture lies in the model's input.
type Placement struct {
	X, Y Axis
	// Resized is the size before any closing padding.
	Source, Resized, Input recipe.Size
}

func sizeOf(picture *raster.RGB) recipe.Size {
	return recipe.Size{Width: picture.Width, Height: picture.Height}
}

// Prepare takes a picture through the steps, and writes it.
func (in *Input) Prepare(c *compute.Context, w *Workspace, picture *raster.RGB) (placed Placement, err error) {
	size := sizeOf(picture)
	placed = Placement{X: Axis{Scale: 1}, Y: Axis{Scale: 1}, Source: size, Resized: size}
	if placed.Input, err = in.measure(size); err != nil {
		return placed, err
	}
	for _, step := range in.Steps {
		picture = in.apply(c, w, &placed, step, picture)
	}
	_, err = in.Write(c, w, picture, placed.Input, 0)
	return placed, err
}

// Write makes a tensor of a size, with the picture at its top left, the only one of the workspace's Inputs.
// Beyond the picture lies the Padding, or without that 0 in planes of colour. Write also returns room
// for so many values of an output. Both are valid until the next call.
func (in *Input) Write(c *compute.Context, w *Workspace, picture *raster.RGB, size recipe.Size, room int) ([]float32, error) {
	spare, err := in.Reserve(w, 1, size, room)
	if err == nil {
		in.Put(c, w, 0, picture, size)
	}
	return spare, err
}

// Reserve is Write for a batch of samples, each of which is left to Put.
func (in *Input) Reserve(w *Workspace, samples int, size recipe.Size, room int) ([]float32, error) {
	count := samples * in.Channels * size.Height * size.Width
	offset := memory.RoundUp(count, memory.CacheLine)
	values := memory.As[float32](w.tensors.Reserve((offset + room) * memory.SizeOf[float32]()))

	shape := []int{samples, in.Channels, size.Height, size.Width}
	if in.ChannelsLast {
		shape = []int{samples, size.Height, size.Width, in.Channels}
	}
	input, err := tensor.New(values[:count], shape...)
	if w.Inputs == nil {
		w.Inputs = map[string]*tensor.Tensor{}
	}
	clear(w.Inputs)
	w.Inputs[in.Name] = input
	return values[offset:], err
}

// Put writes one sample of the batch that was reserved last, at the same size.
func (in *Input) Put(c *compute.Context, w *Workspace, sample int, picture *raster.RGB, size recipe.Size) {
	count := in.Channels * size.Height * size.Width
	in.normalize(c, memory.As[float32](w.Inputs[in.Name].Bytes())[sample*count:][:count], size, picture)
	w.next = 0 // The large buffer is always the same one.
}

// measure returns the input's size for a picture, or says why a step cannot take it.
func (in *Input) measure(source recipe.Size) (recipe.Size, error) {
	pixels := func(s recipe.Size) int64 { return int64(s.Width) * int64(s.Height) }
	size := source
	for _, step := range in.Steps {
		from := size
		size = step.Result(from)
		if _, crops := step.(recipe.Crop); crops && (size.Width > from.Width || size.Height > from.Height) {
			return size, fmt.Errorf("%w: cannot crop %v from a picture of %v", thole.ErrInput, size, from)
		}
		if pixels(size) > maxInputPixels+min(2*pixels(source), 1<<29) {
			break
		}
	}
	for _, pad := range in.Padding {
		size = pad.Result(size)
	}
	if pixels(size) > maxInputPixels {
		return size, fmt.Errorf("%w: a picture of %v would be prepared at %v, above the limit of %d pixels: give a smaller size",
			thole.ErrInput, source, size, maxInputPixels)
	}
	return size, nil
}

// apply returns the picture after a step, and moves the placement with it.
func (in *Input) apply(c *compute.Context, w *Workspace, placed *Placement, step recipe.Step, picture *raster.RGB) *raster.RGB {
	from := sizeOf(picture)
	to := step.Result(from)
	margin := image.Pt(to.Width-from.Width, to.Height-from.Height).Div(2)
	switch step := step.(type) {
	case recipe.Resize:
		fx, fy := float64(to.Width)/float64(from.Width), float64(to.Height)/float64(from.Height)
		source := picture
		if step.ByRatio {
			fx, fy, picture = step.Ratio(from), step.Ratio(from), w.spare()
			raster.ResizeBy(c, picture, source, fx, fy, step.Filter)
		} else {
			picture = w.Stretch(c, source, image.Pt(to.Width, to.Height), step.Filter)
		}
		placed.X, placed.Y, placed.Resized = placed.X.Times(fx), placed.Y.Times(fy), to
		return picture
	case recipe.Crop:
		picture, placed.Resized = picture.Sub(image.Rect(0, 0, to.Width, to.Height).Sub(margin)), to
	case recipe.Pad:
		if !step.Centred {
			margin = image.Point{}
		}
		picture = in.padBytes(w.spare(), picture, to, margin, step.Fill)
	}
	placed.X.Offset += float64(margin.X)
	placed.Y.Offset += float64(margin.Y)
	return picture
}

func (in *Input) padBytes(padded, picture *raster.RGB, size recipe.Size, margin image.Point, fill [3]float64) *raster.RGB {
	if in.Order == recipe.BGR {
		slices.Reverse(fill[:])
	}
	var colour [raster.Channels]byte
	for c := range colour {
		colour[c] = uint8(max(0, min(fill[c]+0.5, 255)))
	}
	padded.Reset(size.Width, size.Height)
	padded.FillAround(picture.Bounds().Add(margin), colour)
	for y := range picture.Height {
		copy(padded.Row(margin.Y + y)[margin.X*raster.Channels:], picture.Row(y))
	}
	return padded
}

// normalize writes a picture into the corner of an input, and fills the rest with the padding.
func (in *Input) normalize(c *compute.Context, values []float32, size recipe.Size, picture *raster.RGB) {
	plane, pixel := size.Width*size.Height, 1
	if in.ChannelsLast {
		plane, pixel = 1, in.Channels
	}
	row := func(channel, y int) []float32 { return values[channel*plane+y*size.Width*pixel:] }

	if in.Order != recipe.Grey && !in.ChannelsLast {
		planes := raster.Planes{Data: values, Width: size.Width, Height: size.Height}
		raster.Normalize(c, planes, picture, raster.Norm{Scale: in.Scale, Shift: in.Shift, BGR: in.Order == recipe.BGR})
	} else {
		for channel := range in.Channels {
			for y := range picture.Height {
				in.writeRow(row(channel, y), pixel, picture.Row(y), channel)
			}
		}
	}

	inner := sizeOf(picture)
	for _, pad := range in.Padding {
		outer := pad.Result(inner)
		for channel := range in.Channels {
			fill := float32(pad.Fill[channel])
			if !pad.Normalized {
				fill = fill*in.Scale[channel] + in.Shift[channel]
			}
			for y := range outer.Height {
				start, to := inner.Width, row(channel, y)
				if y >= inner.Height {
					start = 0
				}
				for x := start; x < outer.Width; x++ {
					to[x*pixel] = fill
				}
			}
		}
		inner = outer
	}
}

// writeRow normalises one channel of a row, for the forms of input that raster has no kernel for.
func (in *Input) writeRow(values []float32, stride int, pixels []byte, channel int) {
	// Grey has OpenCV's weights, in 15 bits.
	const one = 1 << 15
	weights := [3]int{9798, 19235, 3735}
	if in.Order != recipe.Grey {
		weights = [3]int{}
		if weights[channel] = one; in.Order == recipe.BGR {
			slices.Reverse(weights[:])
		}
	}
	for x := range len(pixels) / raster.Channels {
		rgb := pixels[x*raster.Channels:]
		level := (int(rgb[0])*weights[0] + int(rgb[1])*weights[1] + int(rgb[2])*weights[2] + one/2) / one
		values[x*stride] = float32(level)*in.Scale[channel] + in.Shift[channel]
	}
}
