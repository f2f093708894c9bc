package paddle

func init() {
	registerPIR(pirTable{
		"prior_box": {in: "Input Image", out: "Boxes Variances"},
		"box_coder": {in: "PriorBox PriorBoxVar TargetBox", out: "OutputBox"},
		"yolo_box":  {in: "X ImgSize", out: "Boxes Scores"},
		"roi_align": {in: "X ROIs RoisNum"},

		"multiclass_nms3": {in: "BBoxes Scores RoisNum", out: "Out Index NmsRoisNum"},
		"matrix_nms":      {in: "BBoxes Scores", out: "Out Index RoisNum"},
		"nms":             {in: "Boxes", out: "KeepBoxesIdxs", rename: "threshold=iou_threshold"},
	})
}
