package recipe

import (
	"strings"

	"github.com/tholepin/thole/internal/picture/raster"
)

// readPaddleX reads the inference.yml of PaddleClas and PaddleOCR, as PaddleX does.
func (r *Recipe) readPaddleX(root node) {
	var steps []node
	if pre := root.get("PreProcess"); pre.present() {
		steps = pre.need("transform_ops").steps()
	}
	for _, item := range steps {
		entries := item.entries()
		if len(entries) != 1 {
			item.failf("must hold steps of one name each: indent a step's settings further than its name")
			return
		}
		r.readPaddleXStep(entries[0].value)
	}
	post := root.get("PostProcess")
	if name := post.get("name"); name.present() {
		post.name = name.text("")
		r.readPostProcess(post)
	} else if main := post.get("main_indicator"); main.present() {
		r.readPostProcess(post.get(main.text("")))
	} else {
		for _, entry := range post.entries() {
			r.readPostProcess(entry.value)
		}
	}
	if r.Task == Classification && len(steps) > 0 && r.LineSize == (Size{}) {
		r.unscaled()
	}
}

func (r *Recipe) readPaddleXStep(step node) {
	switch step.name {
	case "DecodeImage":
		step.only("img_mode", "to_rgb", "channel_first", "to_np", "backend", "ignore_orientation")
		step.get("channel_first").insist(false)
		if toRGB := step.get("to_rgb"); toRGB.present() {
			r.Order = map[bool]Order{true: RGB, false: BGR}[toRGB.flag(true)]
		}
		r.Order = choice(step.get("img_mode"), r.Order, map[string]Order{"rgb": RGB, "bgr": BGR, "gray": Grey, "grey": Grey})
	case "ResizeImage":
		r.add(step, readResizeImage(step))
	case "CropImage":
		step.only("size")
		r.add(step, Crop{step.get("size").widthHeight(224)})
	case "NormalizeImage":
		step.only("scale", "mean", "std", "order", "channel_num", "output_fp16")
		if count := step.get("channel_num"); choice(count, false, map[string]bool{"1": true, "3": false}) {
			r.Order = Grey
		}
		n := ImageNet()
		n.Scale = step.get("scale").number(n.Scale)
		r.normalize(step, n)
	case "DetResizeForTest":
		r.DetResize = readDetResize(step)
	case "RecResizeImg", "ClsResizeImg":
		r.readLineSize(step)
	case "ToCHWImage", "KeepKeys":
	default:
		if !strings.HasSuffix(step.name, "LabelEncode") { // These prepare the truth, for training.
			step.unsupported()
		}
	}
}

func readResizeImage(step node) Resize {
	step.only("size", "resize_short", "interpolation", "backend", "return_numpy")
	var resize Resize
	if short := step.get("resize_short"); short.number(0) > 0 {
		resize = Resize{Rule: Sides, Short: short.side(0)}
	} else {
		resize.Size = step.need("size").widthHeight(1)
	}
	if choice(step.get("backend"), false, map[string]bool{"cv2": false, "pil": true}) {
		resize.Filter = choice(step.get("interpolation"), raster.PillowLinear, pillowFilters)
	} else {
		resize.Filter = choice(step.get("interpolation"), raster.Linear, openCVFilters)
	}
	return resize
}

func (r *Recipe) readPostProcess(post node) {
	switch post.name {
	case "Topk", "ClsPostProcess":
		r.readClasses(post)
		r.Top = post.get("topk").integer(0)
	case "MultiLabelThreshOutput", "MultiLabelTopk":
		r.readClasses(post)
		r.MultiLabel = true
		r.readThresholds(post.get("threshold"))
	case "DBPostProcess", "DistillationDBPostProcess": // A student is exported with the config that trained it.
		r.Task, r.DB = TextDetection, readDB(post)
	case "CTCLabelDecode", "DistillationCTCLabelDecode":
		r.Task, r.Characters = TextRecognition, post.get("character_dict").texts()
	case "SavePreLabel": // It copies pictures into folders.
	default:
		post.unsupported()
	}
}

func (r *Recipe) readClasses(post node) {
	r.Task = Classification
	r.Labels, r.LabelFile = post.get("label_list").texts(), post.get("class_id_map_file").text("")
}
