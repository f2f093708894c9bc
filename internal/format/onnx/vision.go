package onnx

import "github.com/tholepin/thole/tensor"

func init() {
	define("GridSample", 2, 2, lowerGridSample, "Rank 4 only, and the cubic mode is refused.")
	define("AffineGrid", 2, 2, func(b *builder) value {
		theta, sizes := b.in[0], listOf(b.in[1])
		attributes := attrs{"output_shape": sizes, "align_corners": b.flag("align_corners", false)}
		return b.emit("affine_grid", slots{"Theta": {theta}}, attributes, "Output", theta.DType, unknown(sizes.len()))
	}, "")
	define("NonMaxSuppression", 2, 5, func(b *builder) value {
		attributes := attrs{"centred": b.flag("center_point_box", false)}
		for i, name := range []string{"most", "iou_threshold", "score_threshold"} {
			if given := b.input(2 + i); given != nil && product(given.Shape) != 0 {
				attributes[name] = given
			}
		}
		in := slots{"Boxes": {b.in[0]}, "Scores": {b.in[1]}}
		return b.emit("non_max_suppression", in, attributes, "Out", tensor.Int64, []int{-1, 3})
	}, "")
	define("RoiAlign", 3, 3, lowerRoiAlign, "The mode max is refused.")
}

func lowerGridSample(b *builder) value {
	x, grid, mode := b.in[0], b.in[1], "bilinear"
	if rank(x) >= 0 && rank(x) != 4 {
		b.refuse("rank %d", rank(x))
	}
	if b.choice("mode", "linear", "bilinear", "nearest") == "nearest" {
		mode = "nearest"
	}
	attributes := attrs{
		"mode": mode, "padding_mode": b.choice("padding_mode", "zeros", "border", "reflection"),
		"align_corners": b.flag("align_corners", false),
	}
	shape := []int{size(x, 0), size(x, 1), size(grid, 1), size(grid, 2)}
	return b.emit("grid_sampler", slots{"X": {x}, "Grid": {b.cast(grid, x.DType)}}, attributes, "Output", x.DType, shape)
}

// lowerRoiAlign sorts the boxes by image, as Paddle wants them, and the results back.
func lowerRoiAlign(b *builder) value {
	x, images := b.in[0], b.in[2]
	b.choice("mode", "avg")
	coordinates := "half_pixel"
	if b.opset < 16 {
		coordinates = "output_half_pixel"
	}
	coordinates = b.choice("coordinate_transformation_mode", coordinates, "half_pixel", "output_half_pixel")
	height, width := b.int("output_height", 1), b.int("output_width", 1)
	attributes := attrs{
		"aligned": coordinates == "half_pixel", "pooled_height": height, "pooled_width": width,
		"sampling_ratio": b.int("sampling_ratio", 0), "spatial_scale": b.float("spatial_scale", 1),
	}
	order := func(keys value) value {
		return b.emit("argsort", slots{"X": {keys}}, attrs{"stable": true}, "Indices", tensor.Int64, keys.Shape)
	}
	belongs := b.equal(b.unsqueeze(b.upTo(b.sizeAlong(x, 0)), fixed(1)), images)
	counts := b.reduce("reduce_sum", b.cast(belongs, tensor.Int32), fixed(1), false)
	byImage := order(images)
	in := slots{"X": {x}, "ROIs": {b.gather(b.in[1], byImage, 0)}, "RoisNum": {counts}}
	shape := append([]int{-1, size(x, 1)}, fixed(height, width).sizes()...)
	return b.gather(b.emit("roi_align", in, attributes, "Out", x.DType, shape), order(byImage), 0)
}
