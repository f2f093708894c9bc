package main

import (
	"context"
	"fmt"
	"image"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/record"
	"github.com/tholepin/thole/vision"
)

func classifyCommand() *cobra.Command {
	var f visionFlags
	command := &cobra.Command{
		Use:   "classify MODEL PATH...",
		Short: "Say what pictures show",
		Long:  "Classify gives each picture's likeliest labels, with their scores.\n" + visionHelp,
		Example: "  thole classify examples/digits/model examples/digits/pictures\n" +
			"  thole classify resnet --short-side 256 --crop 224 --labels imagenet.txt photo.jpg",
		RunE: work(func(command *cobra.Command, args []string) error {
			return runVision(&f, command, args, vision.NewClassifier, f.classify)
		}),
	}
	f.register(command, "labels")
	f.registerScored(command, "the config's, or 5", "none, or 0.5 for multi-label")
	command.Flags().StringVar(&f.config.Activation, "activation", "", "apply `NAME` to the output: softmax, sigmoid or none (default: what the graph lacks)")
	return command
}

func scoredText(s record.Scored) string { return fmt.Sprintf("%s (%.3f)", s.Label, s.Score) }

func (f *visionFlags) classify(ctx context.Context, classifier *vision.Classifier, page batch.Page) (result batch.Result, err error) {
	labels, err := classifier.Classify(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	fields := record.NewClassification(labels)
	result.Fields = fields
	for _, label := range fields.Labels {
		result.Text = append(result.Text, scoredText(label))
	}
	if f.draw != "" {
		canvas := overlay.New(withRoomForText(page.Picture))
		for _, label := range fields.Labels {
			canvas.Caption(image.Point{}, caption(label.Class, float64(label.Score)), label.Number)
		}
		_, err = savePNG(page, f.draw, ".png", canvas.Image())
	}
	return result, err
}

// withRoomForText enlarges a thumbnail by a whole factor.
func withRoomForText(picture *raster.RGB) *raster.RGB {
	const side = 256
	factor := side / max(picture.Width, picture.Height)
	if factor < 2 {
		return picture
	}
	larger := raster.New(picture.Width*factor, picture.Height*factor)
	raster.Resize(nil, larger, picture, raster.Nearest)
	return larger
}
