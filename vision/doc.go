// Package vision takes a picture to labels, boxes or a mask, with a PaddlePaddle model as it was exported.
//
// A [Classifier], a [Detector] or a [Segmenter] reads its pre-processing and labels from the
// inference.yml, infer_cfg.yml or deploy.yaml beside the model. The fields of [Config] stand in for a
// config that is missing, and override one that is there.
//
//	detector, err := vision.NewDetector(ctx, vision.Config{Model: vision.Source{Path: "models/picodet"}})
//	...
//	defer detector.Close()
//	objects, err := detector.Detect(ctx, frame)
//
// Each serves any number of goroutines. Results are in the picture's own pixels, counted from the
// corner of its bounds, and belong to the caller. docs/vision.md is the manual.
package vision
