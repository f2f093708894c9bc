package nn

import "math"

// coordinates is one of ONNX's ways to place an output in the input.
type coordinates uint8

const (
	// paddleCoordinates leaves that to the attributes of Paddle's operators.
	paddleCoordinates coordinates = iota
	halfPixel
	halfPixelSymmetric
	halfPixelUnlessSingle
	alignedCorners
	asymmetric
	halfPixelForward
	cropped
)

var coordinatesByName = map[string]coordinates{
	"half_pixel": halfPixel, "half_pixel_symmetric": halfPixelSymmetric, "pytorch_half_pixel": halfPixelUnlessSingle,
	"align_corners": alignedCorners, "asymmetric": asymmetric, "tf_half_pixel_for_nn": halfPixelForward,
	"tf_crop_and_resize": cropped,
}

// rounding is a way to choose the nearest pixel.
type rounding uint8

const (
	tiesDown rounding = iota
	tiesUp
	down
	up
	// byScale rounds up where an axis shrinks, and otherwise down.
	byScale
)

var roundingByName = map[string]rounding{
	"round_prefer_floor": tiesDown, "round_prefer_ceil": tiesUp, "floor": down, "ceil": up, "by_scale": byScale,
}

// mapping places the outputs along one axis as ONNX does.
type mapping struct {
	coordinates coordinates
	rounding    rounding
	// start and end bound the region that is cropped, as shares of the axis.
	scale, start, end float32
}

// isKept reports whether the axis stays as it is.
func (a *resizeAxis) isKept() bool {
	return a.in == a.out && a.scale == 1 && (a.coordinates != cropped || a.start == 0 && a.end == 1)
}

// at returns where output i lies in the input. It rounds to float32 where ONNX Runtime does, which
// decides ties between nearest pixels.
func (a *resizeAxis) at(i int) float32 {
	x, in, out := float32(i), float32(a.in), float32(a.out)
	switch {
	case a.isKept():
		return x
	case a.coordinates == asymmetric:
		return x / a.scale
	case a.coordinates == halfPixelForward:
		return (x + 0.5) / a.scale
	case a.coordinates == halfPixelSymmetric:
		offset := float32(in / 2 * (1 - out/(a.scale*in)))
		return float32(float64(offset) + (float64(x)+0.5)/float64(a.scale) - 0.5)
	case a.coordinates == cropped && a.out == 1:
		return (a.start + a.end) / 2 * (in - 1)
	case a.coordinates == cropped:
		return float32(a.start*(in-1)) + x*(a.end-a.start)*(in-1)/(out-1)
	case a.coordinates != halfPixel && a.out == 1:
		return 0
	case a.coordinates == alignedCorners:
		return x * (in - 1) / (out - 1)
	}
	return (x+0.5)/a.scale - 0.5
}

// nearest returns the input that output i copies.
func (a *resizeAxis) nearest(i int) int {
	at := float64(a.at(i))
	switch {
	case a.rounding == tiesDown:
		at = math.Ceil(at - 0.5)
	case a.rounding == tiesUp:
		at = math.Floor(at + 0.5)
	case a.rounding == up, a.rounding == byScale && a.scale < 1:
		at = math.Ceil(at)
	}
	return a.clamp(at)
}

// clamp returns the pixel at a position, or the one at the nearer end.
func (a *resizeAxis) clamp(at float64) int {
	if !(at > 0) {
		return 0
	}
	return int(min(at, float64(a.in-1)))
}
