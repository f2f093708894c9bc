package vision

import (
	"fmt"
	"image"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// maxInputPixels bounds what a model is given. Its own maps take many times the input's 400 MB.
const maxInputPixels = 1 << 25

// axis takes a place in the source picture to one in the model's input.
type axis struct{ scale, offset float64 }

func (a axis) times(factor float64) axis { return axis{a.scale * factor, a.offset * factor} }

// placement is where a picture lies in the model's input.
type placement struct {
	x, y axis
	// resized is the size before any closing padding.
	source, resized, input recipe.Size
}

func sizeOf(picture *raster.RGB) recipe.Size {
	return recipe.Size{Width: picture.Width, Height: picture.Height}
}

// spare returns the buffer that does not hold the picture so far.
func (r *request) spare() *raster.RGB {
	r.turn = 1 - r.turn
	return &r.pictures[r.turn]
}

// fill sets a request's inputs and its placement.
func (in *input) fill(c *compute.Context, r *request, source image.Image) error {
	r.turn = 0 // The large buffer is always the same one.
	picture, err := raster.Convert(c, r.spare(), source)
	if err != nil {
		return fmt.Errorf("%w: %w", thole.ErrInput, err)
	}
	size := sizeOf(picture)
	r.origin = source.Bounds().Min
	r.placed = placement{x: axis{scale: 1}, y: axis{scale: 1}, source: size, resized: size}
	if r.placed.input, err = in.measure(size); err != nil {
		return err
	}
	for _, step := range in.steps {
		picture = in.apply(c, r, step, picture)
	}

	size = r.placed.input
	count := in.channels * size.Height * size.Width
	r.values = slices.Grow(r.values[:0], count)[:count]
	in.write(c, r.values, size, picture)
	shape := []int{1, in.channels, size.Height, size.Width}
	if in.channelsLast {
		shape = []int{1, size.Height, size.Width, in.channels}
	}
	if r.inputs[in.name], err = tensor.New(r.values, shape...); err != nil {
		return err
	}
	for name, info := range in.sizes {
		if r.inputs[name], err = r.placed.describe(info); err != nil {
			return err
		}
	}
	return nil
}

// measure returns the input's size for a picture, or says why a step cannot take it.
func (in *input) measure(source recipe.Size) (recipe.Size, error) {
	pixels := func(s recipe.Size) int64 { return int64(s.Width) * int64(s.Height) }
	size := source
	for _, step := range in.steps {
		from := size
		size = step.Result(from)
		if _, crops := step.(recipe.Crop); crops && (size.Width > from.Width || size.Height > from.Height) {
			return size, fmt.Errorf("%w: cannot crop %v from a picture of %v", thole.ErrInput, size, from)
		}
		if pixels(size) > maxInputPixels+min(2*pixels(source), 1<<29) {
			break
		}
	}
	for _, pad := range in.padding {
		size = pad.Result(size)
	}
	if pixels(size) > maxInputPixels {
		return size, fmt.Errorf("%w: a picture of %v would be prepared at %v, above the limit of %d pixels: give a smaller size",
			thole.ErrInput, source, size, maxInputPixels)
	}
	return size, nil
}

// apply returns the picture after a step, and moves the placement with it.
func (in *input) apply(c *compute.Context, r *request, step recipe.Step, picture *raster.RGB) *raster.RGB {
	from, placed := sizeOf(picture), &r.placed
	to := step.Result(from)
	margin := image.Pt(to.Width-from.Width, to.Height-from.Height).Div(2)
	switch step := step.(type) {
	case recipe.Resize:
		fx, fy := float64(to.Width)/float64(from.Width), float64(to.Height)/float64(from.Height)
		source := picture
		if step.ByRatio {
			fx, fy, picture = step.Ratio(from), step.Ratio(from), r.spare()
			raster.ResizeBy(c, picture, source, fx, fy, step.Filter)
		} else if to != from {
			picture = r.spare()
			picture.Reset(to.Width, to.Height)
			raster.Resize(c, picture, source, step.Filter)
		}
		placed.x, placed.y, placed.resized = placed.x.times(fx), placed.y.times(fy), to
		return picture
	case recipe.Crop:
		picture, placed.resized = picture.Sub(image.Rect(0, 0, to.Width, to.Height).Sub(margin)), to
	case recipe.Pad:
		if !step.Centred {
			margin = image.Point{}
		}
		picture = in.padBytes(r.spare(), picture, to, margin, step.Fill)
	}
	placed.x.offset += float64(margin.X)
	placed.y.offset += float64(margin.Y)
	return picture
}

func (in *input) padBytes(padded, picture *raster.RGB, size recipe.Size, margin image.Point, fill [3]float64) *raster.RGB {
	if in.order == recipe.BGR {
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

// write normalises a picture into the corner of an input, and fills the rest with the padding.
func (in *input) write(c *compute.Context, values []float32, size recipe.Size, picture *raster.RGB) {
	plane, pixel := size.Width*size.Height, 1
	if in.channelsLast {
		plane, pixel = 1, in.channels
	}
	row := func(channel, y int) []float32 { return values[channel*plane+y*size.Width*pixel:] }

	if in.order != recipe.Grey && !in.channelsLast {
		planes := raster.Planes{Data: values, Width: size.Width, Height: size.Height}
		raster.Normalize(c, planes, picture, raster.Norm{Scale: in.scale, Shift: in.shift, BGR: in.order == recipe.BGR})
	} else {
		for channel := range in.channels {
			for y := range picture.Height {
				in.writeRow(row(channel, y), pixel, picture.Row(y), channel)
			}
		}
	}

	inner := sizeOf(picture)
	for _, pad := range in.padding {
		outer := pad.Result(inner)
		for channel := range in.channels {
			fill := float32(pad.Fill[channel])
			if !pad.Normalized {
				fill = fill*in.scale[channel] + in.shift[channel]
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
func (in *input) writeRow(values []float32, stride int, pixels []byte, channel int) {
	// Grey has OpenCV's weights, in 15 bits.
	const one = 1 << 15
	weights := [3]int{9798, 19235, 3735}
	if in.order != recipe.Grey {
		weights = [3]int{}
		if weights[channel] = one; in.order == recipe.BGR {
			slices.Reverse(weights[:])
		}
	}
	for x := range len(pixels) / raster.Channels {
		rgb := pixels[x*raster.Channels:]
		level := (int(rgb[0])*weights[0] + int(rgb[1])*weights[1] + int(rgb[2])*weights[2] + one/2) / one
		values[x*stride] = float32(level)*in.scale[channel] + in.shift[channel]
	}
}

// describe makes one of the sizeInputs.
func (p *placement) describe(info thole.TensorInfo) (*tensor.Tensor, error) {
	values := []float32{float32(p.resized.Height), float32(p.resized.Width)}
	source := []float32{float32(p.source.Height), float32(p.source.Width)}
	switch {
	case info.Name == "scale_factor":
		values = []float32{float32(p.y.scale), float32(p.x.scale)}
	case info.Name == "im_size":
		values = source
	case info.Name == "im_info":
		values = []float32{float32(p.input.Height), float32(p.input.Width), float32(p.x.scale)}
	case len(info.Shape) == 2 && info.Shape[1] == 3: // im_shape was the source's before PaddleDetection 2.0.
		values = append(source, 1)
	}
	if info.DType == tensor.Int32 {
		return tensor.New([]int32{int32(values[0]), int32(values[1])}, 1, 2)
	}
	return tensor.New(values, 1, len(values))
}
