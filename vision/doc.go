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
// Each serves any number of goroutines. Those beyond the number of cores wait their turn, and take no
// working memory meanwhile. Results are in the picture's coordinates, and belong to the caller.
// docs/vision.md is the manual.
package vision
