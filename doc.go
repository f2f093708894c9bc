// Package thole runs PaddlePaddle, Paddle Lite and ONNX models on the CPU, as they were exported.
//
// [Load] reads a model once. The [Model] then serves any number of goroutines, on inputs of any
// size that its operators accept:
//
//	model, err := thole.Load("models/det")
//	...
//	defer model.Close()
//	outputs, err := model.Run(ctx, map[string]*tensor.Tensor{"x": x})
//
// The arithmetic runs in vector kernels that are chosen for the CPU at run time, with or without
// cgo. All models in a process share one pool of threads, sized by GOMAXPROCS. On one backend and
// CPU, results are the same bit for bit at any number of threads.
//
// [Stream] spreads many requests over the cores. Package [github.com/tholepin/thole/tensor] makes
// inputs and reads outputs, [github.com/tholepin/thole/ocr] and [github.com/tholepin/thole/vision]
// take pictures in their place, and [github.com/tholepin/thole/hub] downloads a model by name.
package thole
