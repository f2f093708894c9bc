package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/record"
	"github.com/tholepin/thole/ocr"
)

type ocrFlags struct {
	images imageFlags
	loader modelFlags
	config ocr.Config
	draw   string
}

func ocrCommand() *cobra.Command {
	var f ocrFlags
	command := &cobra.Command{
		Use:   "ocr PATH...",
		Short: "Read the text in pictures",
		Long: `OCR prints the lines of text in pictures, in reading order. Without --det and --rec it downloads
PP-OCRv5's mobile models, once. Flags override the inference.yml beside a model.

PATH is a picture, a folder, or - for paths on standard input.`,
		Example: "  thole ocr photo.jpg\n  thole ocr --det models/det --rec models/rec -o pages.jsonl scans",
		RunE:    work(f.run),
	}
	f.images.register(command)
	flags, c := command.Flags(), &f.config
	f.loader.register(flags)
	flags.StringVar(&c.Det.Path, "det", ocr.DefaultDet, "find lines with the detector `MODEL`")
	flags.StringVar(&c.Cls.Path, "cls", "", "turn lines that are upside down, with the orientation classifier `MODEL`")
	flags.StringVar(&c.Rec.Path, "rec", ocr.DefaultRec, "read lines with the recogniser `MODEL`")
	flags.StringVar(&c.Dict, "dict", "", "take the recogniser's characters from `FILE` (default: its config's, or its dict.txt)")
	flags.BoolVar(&c.NoSpace, "no-space", false, "the recogniser was trained without use_space_char, so its last class is the dictionary's last entry")
	flags.BoolVar(&c.NoDetect, "no-detect", false, "take each picture to be one line that is already cut out")
	flags.IntVar(&c.MaxSide, "max-side", 0, "detect in a copy whose long side is at most `N`; raise it for small print (default: the config's, or 960)")
	flags.IntVar(&c.MinSide, "min-side", 0, "enlarge that copy until its short side is `N`")
	flags.Float64Var(&c.Threshold, "threshold", 0, "take a pixel for text above the probability `X` (default: the config's, or 0.3)")
	flags.Float64Var(&c.BoxThreshold, "box-threshold", 0, "keep boxes whose mean probability is at least `X` (default: the config's, or 0.6)")
	flags.Float64Var(&c.UnclipRatio, "unclip-ratio", 0, "grow boxes around their text by the ratio `X` (default: the config's, or 1.5)")
	flags.BoolVar(&c.Dilate, "dilate", false, "widen the detected text by a pixel")
	flags.IntVar(&c.LineHeight, "line-height", 0, "give the recogniser lines `N` pixels high (default: its config's, or its graph's)")
	flags.Float64Var(&c.MinScore, "min-score", 0, "report only lines that score at least `X` (default: 0.5)")
	flags.StringVar(&f.draw, "draw", "", "save each picture with its lines in the folder `DIR`")
	return command
}

func (f *ocrFlags) run(command *cobra.Command, paths []string) error {
	c, err := f.resolve(command)
	if err != nil {
		return err
	}
	reader, err := ocr.New(command.Context(), c)
	if errors.Is(err, ocr.ErrConfig) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer reader.Close()
	return f.images.run(command, paths, batch.Task{
		Settings: batch.Settings{
			"--det": batch.Model(c.Det.Path), "--cls": batch.Model(c.Cls.Path), "--rec": batch.Model(c.Rec.Path),
			"--dict": batch.File(c.Dict), "--no-detect": c.NoDetect, "--max-side": c.MaxSide, "--min-side": c.MinSide,
			"--threshold": c.Threshold, "--box-threshold": c.BoxThreshold, "--unclip-ratio": c.UnclipRatio,
			"--dilate": c.Dilate, "--line-height": c.LineHeight, "--min-score": c.MinScore,
		},
		Folders: []string{f.draw},
		Do:      func(ctx context.Context, page batch.Page) (batch.Result, error) { return f.read(ctx, reader, page) },
	})
}

// resolve returns the config that the flags stand for, with each model in a local folder.
func (f *ocrFlags) resolve(command *cobra.Command) (c ocr.Config, err error) {
	c = f.config
	if c.Det.Path == "" || c.Rec.Path == "" { // An unset variable in a script should not start a download.
		return c, usageErrorf("--det and --rec cannot be empty")
	}
	if c.NoDetect && command.Flags().Changed("det") {
		return c, usageErrorf("--no-detect needs no --det")
	} else if c.NoDetect {
		c.Det.Path = ""
	}
	for name, value := range map[string]*float64{
		"threshold": &c.Threshold, "box-threshold": &c.BoxThreshold, "unclip-ratio": &c.UnclipRatio, "min-score": &c.MinScore,
	} {
		if err := keepZero(command, name, value); err != nil {
			return c, err
		}
	}
	if c.Options, err = f.loader.apply(); err != nil {
		return c, err
	}
	for _, source := range []*ocr.Source{&c.Det, &c.Cls, &c.Rec} {
		if source.Path, err = locate(command, source.Path); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (f *ocrFlags) read(ctx context.Context, reader *ocr.Reader, page batch.Page) (result batch.Result, err error) {
	lines, err := reader.Read(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	result.Fields = record.NewOCR(lines)
	for _, line := range lines {
		result.Text = append(result.Text, line.Text)
	}
	if f.draw != "" {
		_, err = savePNG(page, f.draw, ".png", drawLines(page, lines).Image())
	}
	return result, err
}

// drawLines captions each line with its text or, if the font lacks that, with its number from 1.
func drawLines(page batch.Page, lines []ocr.Line) *overlay.Canvas {
	canvas := overlay.New(page.Picture)
	for i, line := range lines {
		canvas.Outline(line.Box[:], i)
	}
	for i, line := range lines {
		if !overlay.CanWrite(line.Text) {
			line.Text = "#" + strconv.Itoa(i+1)
		}
		canvas.Caption(line.Box[0], line.Text, i)
	}
	return canvas
}
