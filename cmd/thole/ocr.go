package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/pipeline/catalog"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/record"
	"github.com/tholepin/thole/internal/record/drawing"
	"github.com/tholepin/thole/ocr"
)

type ocrFlags struct {
	images imageFlags
	loader modelFlags
	config ocr.Config
	draw   string
	saved  documentFlags
}

func ocrCommand() *cobra.Command {
	var f ocrFlags
	command := &cobra.Command{
		Use:   "ocr PATH...",
		Short: "Read the text in pictures",
		Long: `OCR prints the lines of text in pictures, in reading order. It downloads PP-OCRv6 small, once, or the
models that --size and --lang choose. Without those two, a lone --det or --rec in Paddle's form, or
a --dict, is completed with PP-OCRv5 mobile. Flags override the inference.yml beside a model.

MODEL is a folder, an ONNX or .nb file, or an hf: name. PATH is a picture, a PDF, a folder, or - for paths
on standard input.`,
		Example: "  thole ocr photo.jpg\n  thole ocr --size tiny receipts\n  thole ocr --lang korean sign.jpg\n" +
			"  thole ocr --det det.onnx --rec rec.onnx -o pages.jsonl scans",
		RunE: work(f.run),
	}
	f.images.register(command)
	f.loader.register(command.Flags())
	f.registerReading(command.Flags())
	command.Flags().StringVar(&f.draw, "draw", "", "save each picture with its lines in the folder `DIR`")
	f.saved.register(command)
	return command
}

// registerReading registers the flags that describe a reader.
func (f *ocrFlags) registerReading(flags *pflag.FlagSet) {
	c := &f.config
	flags.StringVar(&c.Size, "size", "", "take PP-OCRv6 in the size `NAME`: tiny, small or medium (default: small)")
	flags.StringVar(&c.Lang, "lang", "", "take the models for PaddleOCR's language `CODE`, such as en, japan, korean, ru or ar")
	flags.StringVar(&c.Det.Path, "det", "", "find lines with the detector `MODEL`")
	flags.StringVar(&c.Cls.Path, "cls", "", "find lines that are upside down, with the orientation classifier `MODEL`")
	flags.StringVar(&c.Rec.Path, "rec", "", "read lines with the recogniser `MODEL`")
	flags.StringVar(&c.Dict, "dict", "", "take the recogniser's characters from `FILE` (default: its config's, its metadata's or its dict.txt)")
	flags.BoolVar(&c.NoSpace, "no-space", false, "the recogniser was trained without use_space_char, so its last class is the dictionary's last entry")
	flags.BoolVar(&c.NoDetect, "no-detect", false, "take each picture to be one line that is already cut out")
	flags.IntVar(&c.MaxSide, "max-side", 0, "detect in a copy whose long side is at most `N` (default: the config's, or as the print needs)")
	flags.IntVar(&c.MinSide, "min-side", 0, "enlarge that copy until its short side is `N`")
	flags.Float64Var(&c.Threshold, "threshold", 0, "take a pixel for text above the probability `X` (default: the config's, or 0.2 for PP-OCRv6, or 0.3)")
	flags.Float64Var(&c.BoxThreshold, "box-threshold", 0, "keep boxes whose mean probability is at least `X` (default: the config's, or PP-OCRv6's own, or 0.6)")
	flags.Float64Var(&c.UnclipRatio, "unclip-ratio", 0, "grow boxes around their text by the ratio `X` (default: the config's, or 1.4 for PP-OCRv6, or 1.5)")
	flags.BoolVar(&c.Dilate, "dilate", false, "widen the detected text by a pixel")
	flags.IntVar(&c.LineHeight, "line-height", 0, "give the recogniser lines `N` pixels high (default: its config's, or its graph's)")
	flags.Float64Var(&c.MinScore, "min-score", 0, "report only lines that score at least `X` (default: 0.5)")
	flags.StringVar(&c.Rotate, "rotate", "", "take the text to be turned clockwise by `ANGLE`: 0, 90, 180, 270, or auto to find it (default: auto)")
	flags.StringVar(&c.Order, "order", "", "order the lines by `RULE`: auto, which tells columns from tables, or rows, as PaddleOCR does (default: auto)")
	flags.BoolVar(&c.Words, "words", false, "give each line of a record its words, with their boxes")
}

func (f *ocrFlags) run(command *cobra.Command, paths []string) error {
	c, err := f.resolve(command)
	if err != nil {
		return err
	}
	rotate, order := f.continueReading(&c)
	c.Words = c.Words || f.saved.needWords()
	reader, err := ocr.New(command.Context(), c)
	if errors.Is(err, ocr.ErrConfig) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer reader.Close()
	return f.images.run(command, paths, f.saved.addTo(batch.Task{
		Settings: batch.Settings{
			"--det": batch.Model(c.Det.Path), "--cls": batch.Model(c.Cls.Path), "--rec": batch.Model(c.Rec.Path),
			"--dict": batch.File(c.Dict), "--no-detect": c.NoDetect, "--max-side": c.MaxSide, "--min-side": c.MinSide,
			"--threshold": c.Threshold, "--box-threshold": c.BoxThreshold, "--unclip-ratio": c.UnclipRatio,
			"--dilate": c.Dilate, "--line-height": c.LineHeight, "--min-score": c.MinScore,
			"--rotate": rotate, "--order": order, "--words": f.config.Words, "--precision": f.loader.lowPrecision(),
		},
		Folders: []string{f.draw},
		Do:      func(ctx context.Context, page batch.Page) (batch.Result, error) { return f.read(ctx, reader, page) },
	}, &f.images))
}

// continueReading returns --rotate and --order as an output's state has them. An output that has neither was begun
// by the first release, which took every page upright, at one scale and by rows. The config is set to go on so.
func (f *ocrFlags) continueReading(c *ocr.Config) (rotate, order string) {
	rotate, order = strings.ToLower(c.Rotate), strings.ToLower(c.Order)
	began := func(order string) bool { return batch.Began(f.images.output, batch.Settings{"--order": order}) }
	if f.images.resume && began("") && !began("auto") && !began("rows") && cmp.Or(rotate, "0") == "0" && order != "auto" {
		c.Rotate, c.Order, c.FixedScale = "0", "rows", true
		return "", ""
	}
	return cmp.Or(rotate, "auto"), cmp.Or(order, "auto")
}

// resolve returns the config that the flags stand for, with each model in a local folder.
func (f *ocrFlags) resolve(command *cobra.Command) (c ocr.Config, err error) {
	c = f.config
	c.Notify = func(message string) { command.PrintErrln("thole:", escape(message)) }
	for name, value := range map[string]string{"det": c.Det.Path, "rec": c.Rec.Path, "size": c.Size, "lang": c.Lang, "rotate": c.Rotate, "order": c.Order} {
		if value == "" && command.Flags().Changed(name) { // An unset variable in a script should not start a download.
			return c, usageErrorf("--%s cannot be empty", name)
		}
	}
	if c.NoDetect && c.Det.Path != "" {
		return c, usageErrorf("--no-detect needs no --det")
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
	request := catalog.Request{
		Size: c.Size, Lang: c.Lang, NoDetect: c.NoDetect,
		HasDet: c.Det.Path != "", HasRec: c.Rec.Path != "", HasDict: c.Dict != "",
	}
	choice, err := catalog.Choose(request)
	if err != nil {
		return c, usageError{err}
	}
	for _, source := range []*ocr.Source{&c.Det, &c.Cls, &c.Rec} {
		if source.Path, err = locate(command, source.Path); err != nil {
			return c, err
		}
	}
	if request.Lone() && modeldir.IsONNX(command.Context(), modeldir.Source{Path: c.Det.Path + c.Rec.Path}, hub.Options{}) {
		request.InONNX = true
		choice, _ = catalog.Choose(request) // It has passed the checks.
	}
	folders, err := f.fetch(command, choice, c.Notify)
	c.Det.Path, c.Rec.Path = cmp.Or(c.Det.Path, folders.Det), cmp.Or(c.Rec.Path, folders.Rec)
	c.Size, c.Lang = "", ""
	return c, err
}

// fetch returns the folders of the chosen models, or of the former defaults for an output that they began.
func (f *ocrFlags) fetch(command *cobra.Command, choice catalog.Choice, notify func(string)) (catalog.Pair, error) {
	ctx, fetcher := command.Context(), catalog.Fetcher{
		Pull: func(ctx context.Context, name string, options hub.Options) (string, error) {
			return downloadWithin(ctx, command, name, options)
		},
		Notify: notify,
	}
	if !f.images.resume || choice.Former == (catalog.Pair{}) || !batch.Began(f.images.output, nil) {
		return fetcher.Fetch(ctx, choice)
	}
	// The state has the hashes of the models, and not their names.
	var failure error
	for _, get := range []func(context.Context, catalog.Pair) (catalog.Pair, error){fetcher.Cached, fetcher.Get} {
		failure = nil
		for _, names := range []catalog.Pair{choice.Pair, choice.Former} {
			folders, err := get(ctx, names)
			failure = cmp.Or(failure, err)
			if err != nil || !batch.Began(f.images.output, modelSettings(folders)) {
				continue
			}
			if names == choice.Former {
				notify("using the older PP-OCRv5 mobile, with which the output was begun")
			}
			return folders, nil
		}
	}
	if failure != nil {
		return catalog.Pair{}, fmt.Errorf("cannot resume %s: it was begun with other models than the defaults that can be had: %w", f.images.output, failure)
	}
	return fetcher.Cached(ctx, choice.Pair) // The batch will say what differs.
}

func modelSettings(folders catalog.Pair) batch.Settings {
	return batch.Settings{"--det": batch.Model(folders.Det), "--rec": batch.Model(folders.Rec)}
}

func (f *ocrFlags) read(ctx context.Context, reader *ocr.Reader, page batch.Page) (result batch.Result, err error) {
	layout, err := reader.ReadLayout(ctx, page.Picture)
	if err != nil {
		return result, err
	}
	result.Fields, result.Content = record.NewOCR(layout, f.config.Words), layout
	for _, line := range layout.Lines {
		result.Text = append(result.Text, line.Text)
	}
	if f.draw != "" {
		_, err = savePNG(page, f.draw, ".png", drawing.Lines(page.Picture, layout.Lines))
	}
	return result, err
}
