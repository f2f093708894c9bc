package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/picture/decode"
)

// imageFlags are the flags of every command that reads pictures.
type imageFlags struct {
	json, resume, force bool
	profile             bool
	output              string
	shard               batch.Shard
	maxPixels           int
	pdf                 pdfFlags
}

// register also makes the command check these flags, and want PATH... as its arguments.
func (f *imageFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each page")
	flags.StringVarP(&f.output, "output", "o", "", "write those lines to `FILE`")
	flags.BoolVar(&f.resume, "resume", false, "continue the output, if it exists, and try the files that failed again")
	flags.BoolVar(&f.force, "force", false, "overwrite the output")
	flags.Var(&f.shard, "shard", "take only share `I/N` of the files, counted from 0")
	flags.IntVar(&f.maxPixels, "max-pixels", decode.MaxPixels, "refuse a page of more than `N` pixels")
	flags.BoolVar(&f.profile, "profile", false, "print the time of each stage on standard error")
	f.pdf.register(command)
	command.MarkFlagsMutuallyExclusive("resume", "force")
	command.Args = somePaths
	command.PreRunE = f.check
}

func somePaths(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("want a PATH: a picture, a PDF, a folder, or - for paths on standard input")
	}
	if i := slices.Index(args, batch.List); i >= 0 && slices.Contains(args[i+1:], batch.List) {
		return errors.New("- is given twice, but standard input can be read only once")
	}
	return nil
}

func modelAndPaths(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("want a MODEL and at least one PATH")
	}
	return somePaths(command, args[1:])
}

func (f *imageFlags) check(command *cobra.Command, _ []string) error {
	if command.Flags().Changed("output") && f.output == "" {
		return errEmptyOutput
	}
	if f.output == "-" {
		f.output, f.json = "", true
	}
	switch {
	case f.resume && f.output == "":
		return errors.New("--resume needs -o FILE")
	case f.maxPixels < 1:
		return fmt.Errorf("--max-pixels must be at least 1, got %d", f.maxPixels)
	}
	return f.pdf.check(command)
}

// run does a task on every page of the paths.
func (f *imageFlags) run(command *cobra.Command, paths []string, task batch.Task) error {
	pdf, err := f.pdf.options()
	if err != nil {
		return err
	}
	job := &batch.Job{
		Task: task, Command: command.Name(), Paths: paths, Stdin: command.InOrStdin(),
		Shard: f.shard, MaxPixels: f.maxPixels, Output: f.output, PDF: pdf, PasswordFile: f.pdf.passwordFile,
	}
	switch {
	case f.resume:
		job.Existing = batch.Resume
	case f.force:
		job.Existing = batch.Overwrite
	}
	status := startProgress(command.Context(), command.ErrOrStderr(), job)
	stdout, stderr := status.above(command.OutOrStdout()), status.above(command.ErrOrStderr())
	if f.json {
		job.Stdout = stdout
	}
	job.Notify = func(message string) { fmt.Fprintln(stderr, "thole:", escape(message)) }
	named := !isOneFile(paths)
	job.Report = func(outcome *batch.Outcome, summary batch.Summary) error {
		status.update(summary)
		if !f.json && f.output == "" {
			if _, err := io.WriteString(stdout, plainText(outcome, named)); err != nil {
				return err
			}
		}
		if outcome.Err != nil {
			fmt.Fprintf(stderr, "thole: %s: %s\n", escape(outcome.File), escape(outcome.Err.Error()))
		}
		return nil
	}

	var times *stopwatch.Times
	if f.profile {
		times = new(stopwatch.Times)
	}
	summary, err := job.Run(stopwatch.With(command.Context(), times))
	elapsed := status.stop()
	if err == nil || summary.Done+summary.Failed+summary.Kept+summary.Skipped > 0 {
		fmt.Fprintln(command.ErrOrStderr(), summaryText(summary, elapsed))
	}
	if err == nil && f.profile {
		err = printStages(command.ErrOrStderr(), times.Totals())
	}
	if err == nil && summary.Failed > 0 {
		return fmt.Errorf("%s failed", counted(summary.Failed, "file"))
	}
	return err
}

func isOneFile(paths []string) bool {
	info, err := os.Stat(paths[0])
	return len(paths) == 1 && paths[0] != batch.List && (err != nil || !info.IsDir())
}

// plainText starts each line with its file, as grep does, and with its page if there are several.
// Without names, a blank line parts the pages.
func plainText(outcome *batch.Outcome, named bool) string {
	var text strings.Builder
	for page, lines := range outcome.Text {
		prefix := ""
		switch {
		case named && len(outcome.Text) > 1:
			prefix = fmt.Sprintf("%s[%d]: ", escape(outcome.File), page)
		case named:
			prefix = escape(outcome.File) + ": "
		case page > 0:
			text.WriteString("\n")
		}
		if named && len(lines) == 0 {
			text.WriteString(strings.TrimSuffix(prefix, " ") + "\n")
		}
		for _, line := range lines {
			text.WriteString(prefix + escape(line) + "\n")
		}
	}
	return text.String()
}
