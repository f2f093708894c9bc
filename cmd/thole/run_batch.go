package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/batch/npystream"
	"github.com/tholepin/thole/tensor"
)

func (f *runFlags) runBatches(command *cobra.Command, model *thole.Model) error {
	inputs, err := f.openInputs(model.Inputs())
	if err != nil {
		return err
	}
	defer inputs.Close()
	if f.folder == "" {
		summaries := newSummaries(model.Outputs())
		err := f.stream(command, model, inputs, func(outputs []*tensor.Tensor) error {
			summaries.add(outputs)
			return nil
		})
		if err != nil {
			return err
		}
		return summaries.print(command.OutOrStdout())
	}
	outputs, err := npystream.Create(f.folder, len(model.Outputs()), f.force)
	if err != nil {
		return err
	}
	defer outputs.Close()
	if err := f.stream(command, model, inputs, outputs.Append); err != nil {
		return err
	}
	return outputs.Commit()
}

func (f *runFlags) openInputs(infos []thole.TensorInfo) (*npystream.Inputs, error) {
	if err := f.given.checkNames(infos); err != nil {
		return nil, err
	}
	for _, name := range f.whole {
		if err := checkInputName(name, infos); err != nil {
			return nil, err
		}
	}
	files := make([]npystream.File, len(infos))
	for i, info := range infos {
		paths := f.given.files.values(info.Name)
		if len(paths) == 0 {
			return nil, fmt.Errorf("input %q: %w", info.Name, missingInput(info))
		}
		files[i] = npystream.File{Name: info.Name, Path: paths[0], LoD: f.given.lods.values(info.Name), Whole: slices.Contains(f.whole, info.Name)}
	}
	return npystream.Open(files)
}

// stream hands each batch's outputs to add, and tells of its progress on standard error.
func (f *runFlags) stream(command *cobra.Command, model *thole.Model, inputs *npystream.Inputs, add func([]*tensor.Tensor) error) error {
	started := time.Now()
	bar := newBar(command, progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("samples"))
	bar.show(0, int64(inputs.Samples))
	types := newConverter(command, model)
	run := func(ctx context.Context, given map[string]*tensor.Tensor) ([]*tensor.Tensor, error) {
		tensors, err := types.convert(given)
		if err != nil {
			return nil, err
		}
		return model.Run(ctx, tensors)
	}
	job := npystream.Job{Inputs: inputs, Model: run, Size: f.batch, AnyRows: f.anyRows}
	err := job.Run(command.Context(), func(outputs []*tensor.Tensor, done int) error {
		bar.show(int64(done), int64(inputs.Samples))
		return add(outputs)
	})
	bar.erase()
	if elapsed := time.Since(started); err == nil {
		command.PrintErrf("%s in %v, %s\n", counted(inputs.Samples, "sample"), elapsed.Round(time.Millisecond),
			rateText(float64(inputs.Samples)/elapsed.Seconds(), "samples"))
		for _, path := range inputs.Unread() {
			noteUnread(command, path)
		}
	}
	if errors.As(err, new(*thole.OperatorError)) {
		for _, info := range model.Inputs() {
			if info.LoDLevels > 0 && len(f.given.lods.values(info.Name)) == 0 {
				return fmt.Errorf("%w; divide %q into sequences with --lod", err, info.Name)
			}
		}
	}
	return err
}
