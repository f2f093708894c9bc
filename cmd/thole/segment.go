package main

import (
	"context"
	"fmt"
	"image"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/record"
	"github.com/tholepin/thole/vision"
)

type segmentFlags struct {
	visionFlags
	masks string
}

func segmentCommand() *cobra.Command {
	var f segmentFlags
	command := &cobra.Command{
		Use:   "segment MODEL PATH...",
		Short: "Give each pixel of pictures a class",
		Long: "Segment saves each picture's mask, a PNG of its size whose palette indices are the classes, and gives\n" +
			"each class's share of the picture.\n" + visionHelp,
		Example: "  thole segment humanseg portrait.jpg --draw tinted",
		RunE: work(func(command *cobra.Command, args []string) error {
			return runVision(&f.visionFlags, command, args, vision.NewSegmenter, f.segment, f.masks)
		}),
	}
	f.register(command, "mask")
	command.Flags().StringVar(&f.masks, "masks", "masks", "save the masks in the folder `DIR`, or nowhere if it is empty")
	return command
}

func (f *segmentFlags) segment(ctx context.Context, segmenter *vision.Segmenter, page batch.Page) (result batch.Result, err error) {
	mask, err := segmenter.Segment(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	fields := record.NewSegmentation(mask.Regions)
	if f.masks != "" {
		if fields.Mask, err = savePNG(page, f.masks, ".mask.png", overlay.Paletted(mask.Image)); err != nil {
			return result, err
		}
		result.Text = []string{fields.Mask}
	}
	for _, region := range mask.Regions {
		result.Text = append(result.Text, fmt.Sprintf("%s (%.1f%%)", region.Name, 100*region.Share))
	}
	result.Fields = fields
	if f.draw != "" {
		canvas := overlay.New(page.Picture)
		canvas.Mask(mask.Image)
		for _, region := range fields.Classes {
			if region.Number != 0 {
				canvas.Caption(image.Point{}, caption(region.Class, region.Share), region.Number)
			}
		}
		_, err = savePNG(page, f.draw, ".png", canvas.Image())
	}
	return result, err
}
