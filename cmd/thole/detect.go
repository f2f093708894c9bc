package main

import (
	"context"
	"fmt"
	"image"
	"math"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/record"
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

func wholePixels(b record.Object) image.Rectangle {
	side := func(i int) int { return int(math.Round(b.Box[i])) }
	return image.Rect(side(0), side(1), side(2), side(3))
}

func (f *visionFlags) detect(ctx context.Context, detector *vision.Detector, page batch.Page) (result batch.Result, err error) {
	objects, err := detector.Detect(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	fields := record.NewDetection(objects)
	result.Fields = fields
	for _, b := range fields.Boxes {
		box := wholePixels(b)
		result.Text = append(result.Text, fmt.Sprintf("%s %d,%d %d,%d", scoredText(b.Scored), box.Min.X, box.Min.Y, box.Max.X, box.Max.Y))
	}
	if f.draw != "" {
		canvas := overlay.New(page.Picture)
		for _, b := range fields.Boxes {
			canvas.Box(wholePixels(b), b.Number)
		}
		for _, b := range fields.Boxes {
			canvas.Caption(wholePixels(b).Min, caption(b.Class, float64(b.Score)), b.Number)
		}
		_, err = savePNG(page, f.draw, ".png", canvas.Image())
	}
	return result, err
}
