package shape

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{Name: "pixel_shuffle", Attach: func(a *op.Attacher) op.Operator {
			return pixelShuffle{attachShuffle(a, "upscale_factor")}
		}},
		op.Definition{Name: "pixel_unshuffle", Attach: func(a *op.Attacher) op.Operator {
			return pixelUnshuffle{attachShuffle(a, "downscale_factor")}
		}},
		op.Definition{Name: "shuffle_channel", Attach: func(a *op.Attacher) op.Operator {
			return channelShuffle{attachShuffle(a, "group")}
		}},
		op.Definition{Name: "channel_shuffle", Attach: func(a *op.Attacher) op.Operator {
			return channelShuffle{attachShuffle(a, "groups")}
		}},
	)
}

// shuffle is the part of an operator that divides the axes of a feature map by a factor, and
// reorders the pieces.
type shuffle struct {
	factor int
	nhwc   bool
}

func attachShuffle(a *op.Attacher, attribute string) shuffle {
	a.Input("X")
	a.Output("Out")
	s := shuffle{a.Int(attribute, 1), a.Choice("data_format", "NCHW", "NHWC") == "NHWC"}
	if s.factor < 1 {
		a.Failf("%s must be positive, got %d", attribute, s.factor)
	}
	return s
}

func (s shuffle) dims(x *op.Tensor) (batch, channels, height, width int) {
	if s.nhwc {
		return x.Shape[0], x.Shape[3], x.Shape[1], x.Shape[2]
	}
	return x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3]
}

func (s shuffle) set(out, x *op.Tensor, channels, height, width int) {
	if s.nhwc {
		out.Set(x.DType, x.Shape[0], height, width, channels)
	} else {
		out.Set(x.DType, x.Shape[0], channels, height, width)
	}
}

func checkMap(x *op.Tensor) error {
	if x.Rank() != len(nhwcAxis) {
		return op.ShapeErrorf("a feature map has rank 4, got %d", x.Rank())
	}
	return nil
}

func permute(c *compute.Context, in, out []*op.Tensor, shape []int, perm ...int) {
	strided.Permute(c, out[0].Data, in[0].Data, in[0].DType.Size(), shape, perm)
}

func (s shuffle) IsView(_, _ []*op.Tensor) bool { return s.factor == 1 }

func (shuffle) SplitInputs(_, _ []*op.Tensor) []int { return firstInput }

// layout returns moved as the channels-last form, unless s has that layout already.
func (s shuffle) layout(moved op.Operator) (op.Layout, bool) {
	return op.Layout{Operator: moved, Maps: firstInput}, !s.nhwc
}

type pixelShuffle struct{ shuffle }

var (
	_ op.LayoutChanger  = pixelShuffle{}
	_ op.SampleSplitter = pixelShuffle{}
	_ op.Viewer         = pixelShuffle{}
)

func (s pixelShuffle) Infer(in, out []*op.Tensor) error {
	if err := checkMap(in[0]); err != nil {
		return err
	}
	_, channels, height, width := s.dims(in[0])
	r := s.factor
	if channels%r != 0 || channels/r%r != 0 {
		return op.ShapeErrorf("%d channels are not a multiple of the square of the factor %d", channels, r)
	}
	s.set(out[0], in[0], channels/r/r, height*r, width*r)
	return nil
}

func (s pixelShuffle) Run(c *compute.Context, in, out []*op.Tensor) error {
	batch, channels, height, width := s.dims(in[0])
	if r := s.factor; s.nhwc {
		permute(c, in, out, []int{batch * height, width, channels / r / r, r, r}, 0, 3, 1, 4, 2)
	} else {
		permute(c, in, out, []int{batch * channels / r / r, r, r, height, width}, 0, 3, 1, 4, 2)
	}
	return nil
}

func (s pixelShuffle) ChannelsLast() (op.Layout, bool) {
	return s.layout(pixelShuffle{shuffle{s.factor, true}})
}

type pixelUnshuffle struct{ shuffle }

var (
	_ op.LayoutChanger  = pixelUnshuffle{}
	_ op.SampleSplitter = pixelUnshuffle{}
	_ op.Viewer         = pixelUnshuffle{}
)

func (s pixelUnshuffle) Infer(in, out []*op.Tensor) error {
	if err := checkMap(in[0]); err != nil {
		return err
	}
	_, channels, height, width := s.dims(in[0])
	r := s.factor
	if height%r != 0 || width%r != 0 {
		return op.ShapeErrorf("the sides %d and %d are not multiples of the factor %d", height, width, r)
	}
	s.set(out[0], in[0], channels*r*r, height/r, width/r)
	return nil
}

func (s pixelUnshuffle) Run(c *compute.Context, in, out []*op.Tensor) error {
	batch, channels, height, width := s.dims(in[0])
	if r := s.factor; s.nhwc {
		permute(c, in, out, []int{batch * height / r, r, width / r, r, channels}, 0, 2, 4, 1, 3)
	} else {
		permute(c, in, out, []int{batch * channels, height / r, r, width / r, r}, 0, 2, 4, 1, 3)
	}
	return nil
}

func (s pixelUnshuffle) ChannelsLast() (op.Layout, bool) {
	return s.layout(pixelUnshuffle{shuffle{s.factor, true}})
}

// channelShuffle takes a channel from each of its groups in turn.
type channelShuffle struct{ shuffle }

var (
	_ op.LayoutChanger  = channelShuffle{}
	_ op.SampleSplitter = channelShuffle{}
	_ op.Viewer         = channelShuffle{}
)

func (s channelShuffle) Infer(in, out []*op.Tensor) error {
	if err := checkMap(in[0]); err != nil {
		return err
	}
	_, channels, height, width := s.dims(in[0])
	if channels%s.factor != 0 {
		return op.ShapeErrorf("%d channels cannot be divided into %d groups", channels, s.factor)
	}
	s.set(out[0], in[0], channels, height, width)
	return nil
}

func (s channelShuffle) Run(c *compute.Context, in, out []*op.Tensor) error {
	batch, channels, height, width := s.dims(in[0])
	switch pixels := height * width; {
	case !s.nhwc:
		permute(c, in, out, []int{batch, s.factor, channels / s.factor, pixels}, 0, 2, 1, 3)
	case in[0].DType == tensor.Float32 && s.factor == 2:
		job := interleaving{out[0].Float32s(), in[0].Float32s(), channels, s.factor}
		compute.Parallel(c, batch*pixels, channels*compute.CostStream, job, interleaveHalves)
	case in[0].DType == tensor.Float32 && batch*pixels >= stripPixels:
		job := interleaving{out[0].Float32s(), in[0].Float32s(), channels, s.factor}
		compute.Parallel(c, batch*pixels, 2*channels*compute.CostStream, job, interleaveGroups)
	default:
		permute(c, in, out, []int{batch * pixels, s.factor, channels / s.factor}, 0, 2, 1)
	}
	return nil
}

// stripPixels is the number of channels-last pixels that are shuffled together.
const stripPixels = 32

type interleaving struct {
	dst, src         []float32
	channels, groups int
}

func interleaveHalves(c *compute.Context, j *interleaving, lo, hi int) {
	c.Kernels.Interleave(kernel.Interleave{Dst: j.dst[lo*j.channels:], Src: j.src[lo*j.channels:], Rows: hi - lo, Half: j.channels / 2})
}

// interleaveGroups transposes a strip to one row for each channel, in the new order, and back.
// Within a pixel there are too few groups to fill a vector.
func interleaveGroups(c *compute.Context, j *interleaving, lo, hi int) {
	rows, width := compute.Scratch[float32](c, j.channels*stripPixels), j.channels/j.groups
	for ; lo < hi; lo += stripPixels {
		pixels := min(stripPixels, hi-lo)
		for group := range j.groups {
			c.Kernels.Transpose(kernel.Transpose{
				Dst: rows[group*stripPixels:], DstRow: j.groups * stripPixels,
				Src: j.src[lo*j.channels+group*width:], SrcRow: j.channels,
				Rows: pixels, Cols: width,
			})
		}
		c.Kernels.Transpose(kernel.Transpose{
			Dst: j.dst[lo*j.channels:], DstRow: j.channels,
			Src: rows, SrcRow: stripPixels,
			Rows: j.channels, Cols: pixels,
		})
	}
}

func (s channelShuffle) ChannelsLast() (op.Layout, bool) {
	return s.layout(channelShuffle{shuffle{s.factor, true}})
}
