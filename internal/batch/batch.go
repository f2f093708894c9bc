// Package batch runs a task over many picture files, on every core and in order, and writes records
// that a later run can resume. docs/batch.md states the behaviour and the formats.
package batch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tholepin/thole"
)

// Task is what a command does to each page.
type Task struct {
	Settings Settings
	// Folders are where Do saves side files. The run makes them, and takes no input from them.
	// Empty names are ignored.
	Folders []string
	// Do is called from several goroutines at once. Its error fails the page's file.
	Do func(context.Context, Page) (Result, error)
}

// Job is one run of a task.
type Job struct {
	Task Task
	// Command names the task, so that no other can resume its output.
	Command string
	// Paths are files, folders and at most one [List].
	Paths []string
	Stdin io.Reader
	Shard Shard
	// MaxPixels limits a page. 0 is the decoder's default.
	MaxPixels int
	// Output is the file for the records. Without one they go to Stdout, unless that is nil.
	Output   string
	Existing Existing
	Stdout   io.Writer
	// Report is called for each file in order, once its records are written. Its error ends the run.
	Report func(*Outcome, Summary) error
}

// Outcome is what became of one file.
type Outcome struct {
	File string
	// Text has the plain output of each page that this run processed.
	Text [][]string
	Err  error

	records []byte
	kept    span // where an earlier run wrote the records
	skipped bool
}

// Summary counts files, but for Pages.
type Summary struct {
	// Done were processed by this run, and had Pages between them.
	Done, Pages int
	Failed      int
	// Kept were done by an earlier run. So were Strays, which are no longer among the inputs.
	Kept, Strays int
	// Skipped were in a folder, and are not pictures by name or by kind.
	Skipped int
}

// fatalError ends the run, where any other error of a file costs only a record.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Run returns an error only if the run ends early. Files that fail are counted in the summary.
func (j *Job) Run(ctx context.Context) (Summary, error) {
	var summary Summary
	if err := j.makeFolders(); err != nil {
		return summary, err
	}
	out, err := j.openOutput(ctx)
	if err != nil {
		return summary, err
	}
	defer out.close()

	// Earlier results are claimed in the inputs' order, which the calls do not keep.
	inputs := func(yield func(input) bool) {
		for in := range j.inputs() {
			if !in.skipped && in.err == nil {
				in.kept = out.find(in.path)
			}
			if !yield(in) {
				return
			}
		}
	}
	p := newProcessor(j)
	for outcome, err := range thole.Stream(ctx, inputs, p.process, thole.WithParallelism(readersPerCore*p.cores)) {
		if err != nil {
			return summary, err
		}
		if outcome.skipped {
			summary.Skipped++
			continue
		}
		if err := out.add(outcome); err != nil {
			return summary, err
		}
		summary.count(outcome)
		if err := j.Report(outcome, summary); err != nil {
			return summary, err
		}
	}
	summary.Strays, err = out.finish(ctx)
	return summary, err
}

func (s *Summary) count(o *Outcome) {
	switch {
	case o.Err != nil:
		s.Failed++
	case o.kept != span{}:
		s.Kept++
	default:
		s.Done++
		s.Pages += len(o.Text)
	}
}

// Count returns how many files the run will report. That is unknown for a list, or if ctx ends.
func (j *Job) Count(ctx context.Context) (files int, known bool) {
	if slices.Contains(j.Paths, List) {
		return 0, false
	}
	for in := range j.inputs() {
		if ctx.Err() != nil {
			return 0, false
		}
		if !in.skipped {
			files++
		}
	}
	return files, true
}

func (j *Job) makeFolders() error {
	for _, folder := range j.Task.Folders {
		if folder == "" {
			continue
		}
		if slices.ContainsFunc(j.Paths, func(path string) bool { return sameFile(path, folder) }) {
			return fmt.Errorf("%s is an input, so the pictures saved there would become inputs too: choose another folder", folder)
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	return nil
}

// settings adds to the task's settings those of the job. The pixel limit is not one: it decides only
// which files fail, and a resumed run tries those again.
func (j *Job) settings() Settings {
	settings := Settings{"command": j.Command, "--shard": j.Shard.String()}
	maps.Copy(settings, j.Task.Settings)
	folders := make([]string, len(j.Task.Folders))
	for i, folder := range j.Task.Folders {
		if folder != "" {
			folders[i] = filepath.ToSlash(filepath.Clean(folder))
			settings["side folders"] = folders[:i+1]
		}
	}
	return settings
}
