// Package window holds the geometry that convolution and pooling share: Paddle's padding
// attributes, output sizes, and the cutting of a map into strips of rows.
package window

import (
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// MaxExtent bounds a window's size, stride, dilation and padding, so that no product of two overflows.
const MaxExtent = 1 << 15

// Axis is a window along the height or the width.
type Axis struct {
	Size, Stride, Dilation int
	Before, After          int // padding
}

// Span returns the distance from the first tap to just past the last.
func (a Axis) Span() int { return (a.Size-1)*a.Dilation + 1 }

// Out returns the number of positions over an input of the given size. With ceil, a last window
// that does not fit counts too. As in Paddle, the division rounds towards zero.
func (a Axis) Out(in int, ceil bool) int {
	room := in + a.Before + a.After - a.Span()
	if ceil {
		room += a.Stride - 1
	}
	return room/a.Stride + 1
}

// Reads returns the part of an input of the given size that the outputs [lo, hi) read.
func (a Axis) Reads(in, lo, hi int) (int, int) {
	first := min(max(lo*a.Stride-a.Before, 0), in)
	return first, min(max((hi-1)*a.Stride-a.Before+a.Span(), first), in)
}

// Attrs are the attributes that place a window.
type Attrs struct {
	// H and W lack Size, which comes from a filter or another attribute.
	H, W Axis
	// Same is set if the padding depends on the input's size.
	Same bool
	// Dilated and OddFirst are for ONNX's kinds of such padding, which allow for dilation and may put
	// an odd pixel at the start. Paddle's drops the dilation.
	Dilated, OddFirst bool
	// ChannelsLast is set if data_format is NHWC.
	ChannelsLast bool
}

// Attach reads strides, dilations, paddings, padding_algorithm and data_format.
func Attach(a *op.Attacher) Attrs {
	var w Attrs
	w.H.Stride, w.W.Stride = Pair(a, "strides", 1)
	w.H.Dilation, w.W.Dilation = Pair(a, "dilations", 1)
	w.ChannelsLast = a.Choice("data_format", "NCHW", "NHWC", "AnyLayout") == "NHWC"
	algorithm := a.Choice("padding_algorithm", "EXPLICIT", "SAME", "VALID", "SAME_UPPER", "SAME_LOWER")
	w.SetAlgorithm(algorithm)
	switch pads := a.Ints("paddings", 0, 0); {
	case algorithm != "EXPLICIT":
	case len(pads) != 2 && len(pads) != 4 || slices.Min(pads) < 0 || slices.Max(pads) > MaxExtent:
		a.Failf("paddings must be 2 or 4 numbers from 0 to %d, got %v", MaxExtent, pads)
	case len(pads) == 2:
		w.H.Before, w.H.After, w.W.Before, w.W.After = pads[0], pads[0], pads[1], pads[1]
	default:
		w.H.Before, w.H.After, w.W.Before, w.W.After = pads[0], pads[1], pads[2], pads[3]
	}
	return w
}

// SetAlgorithm follows a value of padding_algorithm.
func (w *Attrs) SetAlgorithm(name string) {
	w.Same, w.Dilated, w.OddFirst = strings.HasPrefix(name, "SAME"), strings.HasPrefix(name, "SAME_"), name == "SAME_LOWER"
}

// Pair reads an attribute that holds a positive number for the height and one for the width.
func Pair(a *op.Attacher, name string, fallback int) (h, w int) {
	pair := a.Ints(name, fallback, fallback)
	if len(pair) != 2 || slices.Min(pair) < 1 || slices.Max(pair) > MaxExtent {
		a.Failf("%s must be 2 numbers from 1 to %d, got %v", name, MaxExtent, pair)
		return 1, 1
	}
	return pair[0], pair[1]
}

// Over returns both axes for a window of the given size over an input of the given size.
func (w *Attrs) Over(inH, inW, sizeH, sizeW int) (Axis, Axis) {
	return w.over(w.H, inH, sizeH), w.over(w.W, inW, sizeW)
}

func (w *Attrs) over(a Axis, in, size int) Axis {
	a.Size = size
	if !w.Same {
		return a
	}
	if !w.Dilated {
		a.Dilation = 1
	}
	total := max(((in+a.Stride-1)/a.Stride-1)*a.Stride+a.Span()-in, 0)
	a.Before, a.After = total/2, total-total/2
	if w.OddFirst {
		a.Before, a.After = a.After, a.Before
	}
	return a
}

// Map is the size of a batch of feature maps.
type Map struct{ N, H, W, C int }

// MapOf returns the size of t, which has rank 4.
func MapOf(t *op.Tensor, channelsLast bool) Map {
	s := t.Shape
	if channelsLast {
		return Map{N: s[0], H: s[1], W: s[2], C: s[3]}
	}
	return Map{N: s[0], C: s[1], H: s[2], W: s[3]}
}

// Dims returns the map's shape in the given layout.
func (m Map) Dims(channelsLast bool) [4]int {
	if channelsLast {
		return [4]int{m.N, m.H, m.W, m.C}
	}
	return [4]int{m.N, m.C, m.H, m.W}
}

// Row returns the elements in one channels-last row.
func (m Map) Row() int { return m.W * m.C }

// Sample returns the elements in one map.
func (m Map) Sample() int { return m.H * m.W * m.C }

// Rows returns the rows [lo, hi) of one sample of channels-last data.
func (m Map) Rows(data []float32, sample, lo, hi int) op.Band {
	first := sample * m.H
	return op.Band{Data: data[(first+lo)*m.Row() : (first+hi)*m.Row()], Lo: lo, Hi: hi}
}

// Strip returns the kernel's window that computes the rows of out from the rows of in.
func Strip(h, w Axis, inW, outW, channels int, in, out op.Band) kernel.Window {
	return kernel.Window{
		InH: in.Hi - in.Lo, InW: inW, OutH: out.Hi - out.Lo, OutW: outW, Channels: channels,
		KernelH: h.Size, KernelW: w.Size, StrideH: h.Stride, StrideW: w.Stride,
		DilationH: h.Dilation, DilationW: w.Dilation,
		PadTop: h.Before + in.Lo - out.Lo*h.Stride, PadLeft: w.Before,
	}
}
