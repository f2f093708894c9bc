package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/internal/record"
	"github.com/tholepin/thole/vision"
)

const visionHelp = `
The pre-processing and labels come from the inference.yml, infer_cfg.yml or deploy.yaml beside the
model. Flags override it, or stand in for it. A byte v becomes (v*scale - mean) / std. With no
config, those are ImageNet's values; segment gives the range -1 to 1, and grey the range 0 to 1.

PATH is a picture, a folder, or - for paths on standard input.`

// visionFlags are the flags that classify, detect and segment share.
type visionFlags struct {
	images       imageFlags
	loader       modelFlags
	config       vision.Config
	labels, draw string
}

func (f *visionFlags) register(command *cobra.Command, drawn string) {
	f.images.register(command)
	command.Args = modelAndPaths
	flags := command.Flags()
	f.loader.register(flags)
	flags.StringVar(&f.draw, "draw", "", "save each picture with its "+drawn+" in the folder `DIR`")
	flags.StringVar(&f.labels, "labels", "", "read the classes' names from `FILE`, one a line")
	flags.Var((*sizeValue)(&f.config.Size), "size", "stretch pictures to `WxH` (default: the size that the model declares, or their own)")
	flags.IntVar(&f.config.ShortSide, "short-side", 0, "scale pictures so that their short side is `N`")
	flags.StringVar(&f.config.Channels, "channels", "", "give the model the channels `ORDER`: rgb, bgr or grey (default: rgb)")
	flags.Var((*numberValue)(&f.config.Scale), "scale", "multiply each byte by `X`, such as 1 or 1/255")
	flags.Float64SliceVar(&f.config.Mean, "mean", nil, "then subtract `M,M,M`, or one value")
	flags.Float64SliceVar(&f.config.Std, "std", nil, "then divide by `S,S,S`, or one value")
	flags.Lookup("mean").DefValue, flags.Lookup("std").DefValue = "", ""
}

// registerScored adds the flags of the commands that give a list of scores.
func (f *visionFlags) registerScored(command *cobra.Command, top, threshold string) {
	flags := command.Flags()
	flags.Var((*sizeValue)(&f.config.Crop), "crop", "keep only the middle `WxH` of the resized picture")
	flags.IntVar(&f.config.Top, "top", 0, "report at most `N` results a page (default: "+top+")")
	flags.Float64Var(&f.config.Threshold, "threshold", 0, "report only scores of at least `X` (default: "+threshold+")")
}

// runVision opens a pipeline on the model in args, and has do apply it to every page of the paths there.
func runVision[P io.Closer](f *visionFlags, command *cobra.Command, args []string, open func(context.Context, vision.Config) (P, error),
	do func(context.Context, P, batch.Page) (batch.Result, error), folders ...string,
) (err error) {
	config := f.config
	config.Notify = notifier(command)
	if config.Options, err = f.loader.apply(); err != nil {
		return err
	}
	if err := keepZero(command, "threshold", &config.Threshold); err != nil {
		return err
	}
	if config.Channels = strings.ToLower(config.Channels); config.Channels == "gray" {
		config.Channels = "grey"
	}
	if f.labels != "" {
		if config.Labels, err = modeldir.ReadFile(f.labels, recipe.ReadLabels); err != nil {
			return err
		}
	}
	if config.Model.Path, err = locate(command, args[0]); err != nil {
		return err
	}
	pipeline, err := open(command.Context(), config)
	if errors.Is(err, vision.ErrConfig) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer pipeline.Close()

	return f.images.run(command, args[1:], batch.Task{
		Settings: batch.Settings{
			"--precision": f.loader.lowPrecision(),
			"MODEL":       batch.Model(config.Model.Path), "--labels": batch.File(f.labels),
			"--size": sizeValue(config.Size).String(), "--short-side": config.ShortSide, "--crop": sizeValue(config.Crop).String(),
			"--channels": config.Channels, "--scale": config.Scale, "--mean": config.Mean, "--std": config.Std,
			"--top": config.Top, "--threshold": config.Threshold, "--activation": config.Activation,
		},
		Folders: append([]string{f.draw}, folders...),
		Do:      func(ctx context.Context, page batch.Page) (batch.Result, error) { return do(ctx, pipeline, page) },
	})
}

// keepZero turns a flag's 0 into the negative number that stands for it in a Config, where 0 is the default.
func keepZero(command *cobra.Command, flag string, value *float64) error {
	if *value < 0 {
		return usageErrorf("--%s cannot be negative, got %v", flag, *value)
	}
	if *value == 0 && command.Flags().Changed(flag) {
		*value = -1
	}
	return nil
}

// caption falls back on the class's number for a label that the font lacks.
func caption(c record.Class, fraction float64) string {
	if !overlay.CanWrite(c.Label) {
		c.Label = strconv.Itoa(c.Number)
	}
	return fmt.Sprintf("%s: %.0f%%", c.Label, 100*fraction)
}

func savePNG(page batch.Page, folder, suffix string, picture image.Image) (string, error) {
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return page.Save(folder, suffix, func(w io.Writer) error { return encoder.Encode(w, picture) })
}

// sizeValue is a flag's width and height, or one side for both.
type sizeValue image.Point

func (s *sizeValue) Set(text string) (err error) {
	width, height, both := strings.Cut(strings.ToLower(text), "x")
	if !both {
		height = width
	}
	if s.X, err = strconv.Atoi(width); err == nil {
		s.Y, err = strconv.Atoi(height)
	}
	if err != nil || s.X < 1 || s.Y < 1 {
		return errors.New("want a width and height such as 640x480, or one side")
	}
	return nil
}

func (s sizeValue) String() string {
	if s == (sizeValue{}) {
		return ""
	}
	return fmt.Sprintf("%dx%d", s.X, s.Y)
}

func (sizeValue) Type() string { return "size" }

// numberValue is a flag's number or quotient, which is not 0.
type numberValue float64

func (n *numberValue) Set(text string) error {
	value, err := recipe.ParseNumber(text)
	if *n = numberValue(value); err == nil && value == 0 {
		return errors.New("it cannot be 0")
	}
	return err
}

func (n numberValue) String() string { return fmt.Sprint(float64(n)) }

func (numberValue) Type() string { return "number" }
