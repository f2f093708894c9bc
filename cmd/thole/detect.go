package main

import (
	"context"
	"fmt"
	"image"
	"math"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/vision"
)

func detectCommand() *cobra.Command {
	var f visionFlags
	command := &cobra.Command{
		Use:     "detect MODEL PATH...",
		Short:   "Find objects in pictures",
		Long:    "Detect gives each object's label, score and box: its left, top, right and bottom in the picture's pixels.\n" + visionHelp,
		Example: "  thole detect picodet photos --threshold 0.3 --draw found",
		RunE: work(func(command *cobra.Command, args []string) error {
			return runVision(&f, command, args, vision.NewDetector, f.detect)
		}),
	}
	f.register(command, "boxes")
	f.registerScored(command, "all", "the config's, or 0.5")
	return command
}

type boxRecord struct {
	scoredClass
	Box [4]float64 `json:"box"`
}

func (b boxRecord) pixels() image.Rectangle {
	side := func(i int) int { return int(math.Round(b.Box[i])) }
	return image.Rect(side(0), side(1), side(2), side(3))
}

func (f *visionFlags) detect(ctx context.Context, detector *vision.Detector, page batch.Page) (result batch.Result, err error) {
	objects, err := detector.Detect(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	var record struct {
		Boxes []boxRecord `json:"boxes"`
	}
	record.Boxes = make([]boxRecord, len(objects))
	for i, object := range objects {
		b := boxRecord{scoredClass: newScoredClass(object.Label)}
		for side, place := range []float32{object.Box.Left, object.Box.Top, object.Box.Right, object.Box.Bottom} {
			b.Box[side] = math.Round(100*float64(place)) / 100
		}
		record.Boxes[i] = b
		box := b.pixels()
		result.Text = append(result.Text, fmt.Sprintf("%v %d,%d %d,%d", b.scoredClass, box.Min.X, box.Min.Y, box.Max.X, box.Max.Y))
	}
	result.Fields = record
	if f.draw != "" {
		canvas := overlay.New(page.Picture)
		for _, b := range record.Boxes {
			canvas.Box(b.pixels(), b.Class)
		}
		for _, b := range record.Boxes {
			canvas.Caption(b.pixels().Min, b.caption(float64(b.Score)), b.Class)
		}
		_, err = savePNG(page, f.draw, ".png", canvas.Image())
	}
	return result, err
}
