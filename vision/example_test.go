package vision_test

import (
	"context"
	"fmt"
	"image"
	"log"
	"os"

	"github.com/tholepin/thole/vision"
)

// The model's inference.yml gives the pre-processing and the labels.
func ExampleClassifier() {
	ctx := context.Background()
	classifier, err := vision.NewClassifier(ctx, vision.Config{Model: vision.Source{Path: "../examples/digits/model"}})
	if err != nil {
		log.Fatal(err)
	}
	defer classifier.Close()

	file, err := os.ReadFile("../examples/digits/pictures/7.png")
	if err != nil {
		log.Fatal(err)
	}
	labels, err := classifier.ClassifyBytes(ctx, file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(labels[0].Name)
	// Output: 7
}

// This untrained model has no config, so the fields describe its input.
func ExampleDetector() {
	ctx := context.Background()
	detector, err := vision.NewDetector(ctx, vision.Config{
		Model:     vision.Source{Path: "testdata/fractions"},
		Size:      image.Pt(30, 30),
		Channels:  "bgr",
		Scale:     1,
		Mean:      []float64{104, 117, 123},
		Std:       []float64{127.5},
		Labels:    []string{"disc", "block", "edge"},
		Threshold: 0.45,
		Top:       2,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer detector.Close()

	file, err := os.ReadFile("testdata/wide.png")
	if err != nil {
		log.Fatal(err)
	}
	objects, err := detector.DetectBytes(ctx, file)
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range objects {
		fmt.Printf("%s %.2f %.0f\n", object.Name, object.Score, object.Box)
	}
	// Output:
	// edge 0.72 {0 0 45 37}
	// edge 0.68 {43 0 97 36}
}

// Any image.Image will do, such as a camera's frame. The model here is untrained.
func ExampleSegmenter() {
	ctx := context.Background()
	segmenter, err := vision.NewSegmenter(ctx, vision.Config{
		Model: vision.Source{FS: os.DirFS("testdata"), Path: "score_maps"},
		Size:  image.Pt(64, 48),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer segmenter.Close()

	frame := image.NewYCbCr(image.Rect(0, 0, 640, 480), image.YCbCrSubsampleRatio420)
	mask, err := segmenter.Segment(ctx, frame)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mask.Image.Bounds(), int(mask.Image.GrayAt(320, 240).Y) == mask.Regions[0].Class)
	// Output: (0,0)-(640,480) true
}

func ExampleDecodePages() {
	file, err := os.ReadFile("testdata/wide.png")
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range vision.DecodePages(file, 0) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page.Bounds().Size())
	}
	// Output: (97,61)
}
