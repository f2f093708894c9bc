package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/batch/npystream"
	"github.com/tholepin/thole/tensor"
)

type runFlags struct {
	loader modelFlags
	given  inputFlags
	folder string

	batch          int
	whole          []string
	anyRows, force bool
}

func runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run MODEL -i NAME=FILE.npy... [--batch N] [-o DIR]",
		Short: "Run a model on NumPy files",
		Example: "  thole run models/det -i x=page.npy -o out\n  thole run models/lac -i words=ids.npy --lod words=0,3,7\n" +
			"  thole run models/resnet -i x=million.npy --batch 16 -o out",
		Args:    oneModel,
		PreRunE: f.check,
		RunE: work(func(command *cobra.Command, args []string) error {
			model, err := f.loader.load(command, args[0])
			if err != nil {
				return err
			}
			defer model.Close()
			return f.run(command, model)
		}),
	}
	flags := command.Flags()
	f.given.register(flags)
	flags.StringVarP(&f.folder, "output", "o", "", "write the outputs to `DIR` as 0.npy, 1.npy... (default: print a summary)")
	flags.IntVar(&f.batch, "batch", 0, "stream the inputs along axis 0, `N` samples at a time, and join the outputs")
	flags.StringArrayVar(&f.whole, "whole", nil, "with --batch, give the input `NAME` to every batch as it is")
	flags.BoolVar(&f.anyRows, "any-rows", false, "with --batch, also join outputs whose axis 0 is not the batch")
	flags.BoolVar(&f.force, "force", false, "with --batch, overwrite the outputs")
	f.loader.register(flags)
	return command
}

func (f *runFlags) check(command *cobra.Command, _ []string) error {
	switch {
	case command.Flags().Changed("output") && f.folder == "":
		return errEmptyOutput
	case command.Flags().Changed("batch") && f.batch < 1:
		return fmt.Errorf("--batch must be at least 1, got %d", f.batch)
	case f.batch == 0 && (len(f.whole) > 0 || f.anyRows):
		return errors.New("--whole and --any-rows need --batch N")
	}
	return nil
}

func (f *runFlags) run(command *cobra.Command, model *thole.Model) error {
	do := f.runOnce
	if f.batch > 0 {
		do = f.runBatches
	}
	if f.folder == "" {
		return do(command, model)
	}
	reads, count := batch.Reads{}, len(model.Outputs())
	for _, input := range f.given.files.uses {
		reads.Add(input.value)
	}
	for i := range count {
		if err := reads.Check(npystream.OutputPath(f.folder, i)); err != nil {
			return err
		}
	}
	if err := do(command, model); err != nil {
		return err
	}
	if stale := npystream.Stale(f.folder, count); len(stale) > 0 {
		notifier(command)(fmt.Sprintf("the model has %s, so this run did not write %.300s, left as before in %s",
			counted(count, "output"), strings.Join(stale, ", "), f.folder))
	}
	return nil
}

func missingInput(info thole.TensorInfo) error {
	return fmt.Errorf("missing: give a %s as -i %s=FILE.npy", describe(info), info.Name)
}

func (f *runFlags) runOnce(command *cobra.Command, model *thole.Model) error {
	inputs, err := f.given.gather(command, model, func(info thole.TensorInfo) (*tensor.Tensor, error) { return nil, missingInput(info) })
	if err != nil {
		return err
	}
	outputs, err := model.Run(command.Context(), inputs)
	if err != nil {
		return explainLoD(err, model, inputs)
	}
	if f.folder != "" {
		return writeOutputs(f.folder, outputs)
	}
	summaries := newSummaries(model.Outputs())
	summaries.add(outputs)
	return summaries.print(command.OutOrStdout())
}

func writeOutputs(folder string, outputs []*tensor.Tensor) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for i, output := range outputs {
		if err := tensor.SaveNPY(npystream.OutputPath(folder, i), output); err != nil {
			return err
		}
	}
	return nil
}
