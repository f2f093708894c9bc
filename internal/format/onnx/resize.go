package onnx

import "math"

func init() {
	define("Resize", 1, 4, lowerResize, "")
}

func lowerResize(b *builder) value {
	b.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")
	x := b.in[0]
	scales, ok := numbersOf(b.input(2))
	if !ok || len(scales) != 4 || scales[0].Float != 1 || scales[1].Float != 1 || b.text("mode", "nearest") != "nearest" ||
		b.text("coordinate_transformation_mode", "") != "asymmetric" || b.text("nearest_mode", "") != "floor" {
		b.refuse("this form")
	}
	for _, scale := range scales {
		if fraction, _ := math.Frexp(scale.Float); fraction != 0.5 || scale.Float < 1 {
			b.refuse("this form")
		}
	}
	return b.apply("nearest_interp_v2", x, attrs{"scale": []float64{scales[2].Float, scales[3].Float}, "align_corners": false}, unknown(4))
}
