package onnx

import (
	"math"

	"github.com/tholepin/thole/tensor"
)

func init() {
	define("Resize", 1, 4, lowerResize, "Integers take only the mode nearest. With align_corners a scale must give "+
		"a whole size, and an axis that is cropped must change its size. On other forms, which fail when they run, "+
		"ONNX's reference and ONNX Runtime disagree.")
	define("Upsample", 1, 2, func(b *builder) value {
		if b.opset < 9 {
			return b.resizeBefore11(b.floatVector(b.floats("scales")))
		}
		return b.resizeBefore11(b.input(1))
	}, "")
}

func (b *builder) resizeBefore11(scales value) value {
	method := b.choice("mode", "nearest", "linear")
	return b.resize(nil, scales, nil, attrs{"method": method, "coordinates": "asymmetric", "rounding": "by_scale"})
}

func lowerResize(b *builder) value {
	if b.opset < 11 {
		b.check(len(b.in) == 2, "it has two inputs in opset 10")
		return b.resizeBefore11(b.in[1])
	}
	attributes := attrs{
		"method": b.choice("mode", "nearest", "linear", "cubic"),
		"coordinates": b.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
			"pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"),
		"rounding":        b.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		"policy":          b.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
		"cubic_a":         b.float("cubic_coeff_a", -0.75),
		"extrapolation":   b.float("extrapolation_value", 0),
		"exclude_outside": b.flag("exclude_outside", false),
		"antialias":       b.flag("antialias", false),
	}
	if b.has("axes") {
		attributes["axes"] = b.ints("axes")
	}
	var region value
	if attributes["coordinates"] == "tf_crop_and_resize" {
		region = b.input(1)
	}
	return b.resize(region, b.input(2), b.input(3), attributes)
}

func (b *builder) resize(region, scales, sizes value, attributes attrs) value {
	x := b.in[0]
	b.check(scales != nil || sizes != nil, "it needs scales or sizes")
	if !isFloat(x.DType) {
		b.need(x.DType != 0, "a type")
		if attributes["method"] != "nearest" {
			b.refuse("mode %s on %v", attributes["method"], x.DType)
		}
		x = b.cast(x, tensor.Float64)
	}
	shape := unknown(rank(x))
	if shape == nil && attributes["axes"] == nil {
		shape = unknown(max(listOf(scales).len(), listOf(sizes).len()))
		if len(shape) == 0 {
			shape = nil
		}
	}
	factors, _ := numbersOf(scales)
	if len(factors) == rank(x) && attributes["axes"] == nil {
		for i, factor := range factors {
			if scaled := float32(x.Shape[i]) * float32(factor.Float); x.Shape[i] >= 0 && scaled < math.MaxInt32 {
				shape[i] = int(scaled)
			}
		}
	}
	if sizes == nil && isPlainEnlargement(factors, attributes) {
		plain := attrs{"scale": []float64{factors[2].Float, factors[3].Float}, "align_corners": false}
		return b.cast(b.apply("nearest_interp_v2", x, plain, shape), b.in[0].DType)
	}
	in := slots{"X": {x}, "Region": {region}, "Scales": {scales}, "Sizes": {sizes}}
	return b.cast(b.emit("resize", in, attributes, "Out", x.DType, shape), b.in[0].DType)
}

// isPlainEnlargement reports whether Paddle's nearest interpolation takes the same pixels. That
// multiplies by the scale's reciprocal, which is exact for a power of two.
func isPlainEnlargement(scales []number, attributes attrs) bool {
	for _, scale := range scales {
		if fraction, _ := math.Frexp(scale.Float); fraction != 0.5 || scale.Float < 1 {
			return false
		}
	}
	return len(scales) == 4 && scales[0].Float == 1 && scales[1].Float == 1 && attributes["axes"] == nil &&
		attributes["method"] == "nearest" && attributes["coordinates"] == "asymmetric" &&
		(attributes["rounding"] == "floor" || attributes["rounding"] == "by_scale")
}
