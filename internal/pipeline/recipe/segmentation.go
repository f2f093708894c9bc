package recipe

import (
	"math"

	"github.com/tholepin/thole/internal/picture/raster"
)

// readPaddleSeg reads the Deploy section of deploy.yaml.
func (r *Recipe) readPaddleSeg(deploy node) {
	r.Task = Segmentation
	r.Graph, r.Weights = deploy.get("model").text(""), deploy.get("params").text("")
	steps := deploy.get("transforms").typedSteps()
	r.NoSteps = len(steps) == 0
	for _, step := range steps {
		r.readSegmentationStep(step)
	}
	r.unscaled()
}

func (r *Recipe) readSegmentationStep(step node) {
	fill := func() [3]float64 { return step.get("im_padding_value").channels([3]float64{127.5, 127.5, 127.5}) }
	switch step.name {
	case "Resize":
		step.only("type", "target_size", "keep_ratio", "size_divisor", "interp")
		resize := Resize{Size: step.get("target_size").widthHeight(512)}
		if step.get("keep_ratio").flag(false) {
			resize = eitherWay(resize.Size)
		}
		resize.Multiple = step.get("size_divisor").side(0)
		resize.Filter = choice(step.get("interp"), raster.Linear, openCVFilters)
		r.add(step, resize)
	case "ResizeByLong":
		step.only("type", "long_size")
		r.add(step, Resize{Rule: Sides, Long: step.need("long_size").side(1), Filter: raster.Linear})
	case "ResizeByShort":
		step.only("type", "short_size", "max_size")
		long := int(min(step.get("max_size").within(0, 1, math.Inf(1)), math.MaxInt32)) // 1e10 stands for no bound.
		r.add(step, Resize{Rule: Sides, Short: step.need("short_size").side(1), Long: long, Filter: raster.Linear})
	case "LimitLong":
		step.only("type", "min_long", "max_long")
		r.add(step, Resize{Rule: Limit, Short: step.get("min_long").side(0), Long: step.get("max_long").side(0), Filter: raster.Linear})
	case "Padding":
		step.only("type", "target_size", "im_padding_value", "label_padding_value")
		r.pad(step, Pad{Size: step.need("target_size").widthHeight(1), Fill: fill()})
	case "PaddingByAspectRatio":
		step.only("type", "aspect_ratio", "im_padding_value", "label_padding_value")
		r.pad(step, Pad{Aspect: step.get("aspect_ratio").within(1, 1e-3, 1e3), Fill: fill()})
	case "Normalize":
		step.only("type", "mean", "std")
		r.normalize(step, Centred())
	default:
		step.unsupported()
	}
}
