package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/batch/score"
)

var decimalMarks = map[string]byte{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}

type scoreFlags struct {
	loader   modelFlags
	inputs   namedFlag[string]
	keep     []string
	noHeader bool
	decimal  string
	batch    int

	output        string
	resume, force bool
	shard         batch.Shard
}

func scoreCommand() *cobra.Command {
	f := scoreFlags{inputs: namedFlag[string]{form: "NAME=COLUMN,COLUMN...", parse: parseColumns, repeats: true}}
	command := &cobra.Command{
		Use:   "score MODEL FILE... [--input NAME=COLUMN,COLUMN...] [--keep COLUMN]",
		Short: "Run a model on each row of CSV, TSV or JSON Lines",
		Long: "Score writes a line of JSON for each row of the tables, in order. With no FILE, or for -, it reads standard input.\n\n" +
			"A COLUMN is a name in the header, a position such as #3, or a range FIRST:LAST. An input with no --input\n" +
			"takes the column of its own name or, if it is the only input, all the columns that are not kept.",
		Example: "  thole score models/churn customers.csv --input x=age,income,visits --keep id\n" +
			"  thole score models/mlp rows.csv --input x=f0:f63 -o scores.jsonl --resume\n" +
			"  thole score models/lac --input words=ids --keep text < sentences.jsonl",
		PreRunE: f.check,
		RunE:    work(f.run),
	}
	flags := command.Flags()
	flags.VarP(&f.inputs, "input", "i", "feed an input from these columns; repeat for each input")
	flags.StringArrayVar(&f.keep, "keep", nil, "copy `COLUMN` into each record as it was read; may be a list, and be repeated")
	flags.BoolVar(&f.noHeader, "no-header", false, "take the first line as a row, and name the columns 1, 2, 3...")
	flags.StringVar(&f.decimal, "decimal", "", "read `MARK` as the decimal mark: point or comma (default: as the numbers show)")
	flags.IntVar(&f.batch, "batch", 256, "give the model at most `N` rows at once")
	flags.StringVarP(&f.output, "output", "o", "", "write the records to `FILE`")
	flags.BoolVar(&f.resume, "resume", false, "continue the output, if it exists")
	flags.BoolVar(&f.force, "force", false, "overwrite the output")
	flags.Var(&f.shard, "shard", "take only share `I/N` of the rows, counted from 0")
	command.MarkFlagsMutuallyExclusive("resume", "force")
	f.loader.register(flags)
	return command
}

func parseColumns(text string) (string, error) {
	if text == "" {
		return "", errors.New("no column is named")
	}
	return text, nil
}

func (f *scoreFlags) check(command *cobra.Command, args []string) error {
	_, known := decimalMarks[f.decimal]
	stdin, _ := command.InOrStdin().(io.Writer)
	switch {
	case len(args) == 0 || len(args) == 1 && asTerminal(stdin) != nil:
		return errors.New("want a MODEL and a FILE of CSV, TSV or JSON Lines, or - for standard input")
	case command.Flags().Changed("output") && f.output == "":
		return errEmptyOutput
	case f.resume && (f.output == "" || f.output == "-"):
		return errors.New("--resume needs -o FILE")
	case f.batch < 1:
		return fmt.Errorf("--batch must be at least 1, got %d", f.batch)
	case !known:
		return fmt.Errorf("--decimal must be point or comma, got %q", f.decimal)
	case slices.Contains(f.keep, ""):
		return errors.New("--keep names no column")
	case len(args) > 1:
		return somePaths(command, args[1:])
	}
	return nil
}

func (f *scoreFlags) run(command *cobra.Command, args []string) error {
	path, err := locate(command, args[0])
	if err != nil {
		return err
	}
	model, err := f.loader.load(command, path)
	if err != nil {
		return err
	}
	defer model.Close()
	if err := f.inputs.checkNames(model.Inputs()); err != nil {
		return err
	}
	status := startRowProgress(command.ErrOrStderr())
	job := f.job(path, args[1:])
	job.Model, job.Operators, job.Report, job.Files.Notify = model, access.OriginOf(model).Operators, status.draw, status.notify
	job.Files.Command, job.Files.Stdin, job.Files.Stdout = command.Name(), command.InOrStdin(), status.above(command.OutOrStdout())

	summary, err := job.Run(command.Context())
	elapsed := status.stop()
	if err == nil || summary.Done+summary.Failed > 0 {
		status.print(rowSummaryText(summary, elapsed))
	}
	if failed := summary.Failed + summary.KeptFailed; err == nil && failed > 0 {
		return fmt.Errorf("%s failed", counted(int(failed), "row"))
	}
	return err
}

func (f *scoreFlags) job(model string, paths []string) *score.Job {
	job := &score.Job{Columns: map[string][]string{}, Keep: f.keep, NoHeader: f.noHeader, Decimal: decimalMarks[f.decimal], Batch: f.batch}
	settings := batch.Settings{
		"model": batch.Model(model), "--precision": f.loader.lowPrecision(),
		"--keep": f.keep, "--no-header": f.noHeader, "several files": len(paths) > 1,
	}
	if job.Decimal != 0 {
		settings["--decimal"] = string(rune(job.Decimal))
	}
	for _, use := range f.inputs.uses {
		job.Columns[use.name] = f.inputs.values(use.name)
		settings["--input "+use.name] = job.Columns[use.name]
	}
	if len(paths) == 0 {
		paths = []string{batch.List}
	}
	job.Files = batch.Job{Task: batch.Task{Settings: settings}, Paths: paths, Shard: f.shard}
	if f.output != "-" {
		job.Files.Output = f.output
	}
	switch {
	case f.resume:
		job.Files.Existing = batch.Resume
	case f.force:
		job.Files.Existing = batch.Overwrite
	}
	return job
}
