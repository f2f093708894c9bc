package recipe

import (
	"slices"

	"github.com/tholepin/thole/internal/picture/raster"
)

// readPaddleDetection reads infer_cfg.yml, which PaddleX calls inference.yml.
func (r *Recipe) readPaddleDetection(root node) {
	r.Task, r.Order = Detection, RGB
	steps := root.get("Preprocess").typedSteps()
	r.Model, r.NoSteps = root.get("Global").get("model_name").text(""), len(steps) == 0
	for _, step := range steps {
		r.readDetectionStep(step, root.get("arch").text(""))
	}
	r.unscaled()
	r.Labels = root.get("label_list").texts()
	r.readThresholds(root.get("draw_threshold"))
	r.Overlap = root.get("NMS").get("nms_threshold").fraction(0)

	root.get("layout_nms").insist(false)
	for _, key := range []string{"tracker", "layout_unclip_ratio", "layout_merge_bboxes_mode"} {
		if value := root.get(key); value.present() {
			value.unsupported()
		}
	}
}

func (r *Recipe) readDetectionStep(step node, arch string) {
	switch step.name {
	case "Resize":
		r.add(step, readDetectionResize(step, arch))
	case "LetterBoxResize":
		step.only("type", "target_size")
		if r.Normalize != nil {
			step.failf("is not supported after normalising")
		}
		size := step.need("target_size").heightWidth(1)
		r.add(step, Resize{Rule: Fit, Size: size, Filter: raster.Area})
		r.pad(step, Pad{Size: size, Centred: true, Fill: [3]float64{128, 128, 128}})
	case "Pad":
		step.only("type", "size", "fill_value")
		r.pad(step, Pad{Size: step.need("size").heightWidth(1), Fill: step.get("fill_value").channels([3]float64{114, 114, 114})})
	case "PadStride":
		step.only("type", "stride")
		r.pad(step, Pad{Multiple: step.get("stride").whole(0, -1, MaxSide)})
	case "NormalizeImage", "Normalize":
		step.only("type", "mean", "std", "is_scale", "norm_type", "is_channel_first")
		n := ImageNet()
		if !step.get("is_scale").flag(true) {
			n.Scale = 1
		}
		r.normalize(step, n)
		if !choice(step.get("norm_type"), true, map[string]bool{"mean_std": true, "none": false}) {
			r.Normalize.Mean, r.Normalize.Std = [3]float64{}, [3]float64{1, 1, 1}
		}
	case "Permute":
		step.only("type", "to_bgr", "channel_first")
		step.get("channel_first").insist(true)
		if step.get("to_bgr").flag(false) {
			r.swapChannels()
		}
	default:
		step.unsupported()
	}
}

func readDetectionResize(step node, arch string) Resize {
	step.only("type", "target_size", "keep_ratio", "interp", "max_size", "use_cv2", "image_shape", "resize_box") // The last is for training.
	step.get("use_cv2").insist(true)
	resize := Resize{Size: step.need("target_size").heightWidth(1)}
	if long := step.get("max_size"); !long.present() {
		if step.get("keep_ratio").flag(true) {
			resize = eitherWay(resize.Size)
		}
	} else if long.integer(0) > 0 && slices.Contains([]string{"RCNN", "RetinaNet", "FCOS"}, arch) {
		// Before version 2.0 there was no keep_ratio, and the architecture decided.
		resize = Resize{Rule: Sides, Short: resize.Size.Width, Long: long.side(0)}
		if shape := step.get("image_shape"); shape.present() {
			shape.failf("is not supported together with max_size")
		}
	}
	resize.Filter, resize.ByRatio = choice(step.get("interp"), raster.Linear, openCVFilters), resize.Rule != Stretch
	return resize
}

// pad adds a step whose fill is normalised with the picture, unless that has been done already.
func (r *Recipe) pad(at node, pad Pad) {
	pad.Normalized = r.Normalize != nil
	r.add(at, pad)
}

// swapChannels exchanges red and blue, and so also in the values that earlier steps gave them.
func (r *Recipe) swapChannels() {
	r.Order = map[Order]Order{RGB: BGR, BGR: RGB}[r.Order]
	if r.Normalize != nil {
		slices.Reverse(r.Normalize.Mean[:])
		slices.Reverse(r.Normalize.Std[:])
	}
	for i, step := range r.Steps {
		if pad, ok := step.(Pad); ok {
			slices.Reverse(pad.Fill[:])
			r.Steps[i] = pad
		}
	}
}
