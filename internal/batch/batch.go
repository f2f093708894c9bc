// Package batch runs a task over many picture files, on every core and in order, and writes records
// that a later run can resume. docs/batch.md states the behaviour and the formats.
package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/document/pdfium"
)

// Task is what a command does to each page.
type Task struct {
	Settings Settings
	// Folders are where Do saves side files. The run makes them, and takes no input from them.
	// Empty names are ignored.
	Folders []string
	// Do is called from several goroutines at once. Its error fails the page's file.
	Do func(context.Context, Page) (Result, error)
	// Documents are saved for each file.
	Documents []Document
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
	PDF       pdfium.Options
	// PasswordFile is where the password came from, which no output may replace.
	PasswordFile string
	// Output is the file for the records. Without one they go to Stdout, unless that is nil.
	Output   string
	Existing Existing
	Stdout   io.Writer
	// Report is called for each file in order, once its records are written. Its error ends the run.
	Report func(*Outcome, Summary) error
	// Notify, if not nil, is told what the run assumes.
	Notify func(message string)
}

// Outcome is what became of one file.
type Outcome struct {
	File string
	// Text has the plain output of each page that this run processed.
	Text [][]string
	Err  error

	records []byte
	notices []string
	kept    span // where an earlier run wrote the records
	skipped string
}

// Summary counts files, but for Pages.
type Summary struct {
	// Done were processed by this run, and had Pages between them.
	Done, Pages int
	Failed      int
	// Kept were done by an earlier run. So were Strays, which are no longer among the inputs.
	Kept, Strays int
	// Skipped were passed over. Kinds counts them by their extension, such as ".txt", or by another reason.
	Skipped int
	Kinds   map[string]int
}

// ErrNoPictures ends a run that found files, and skipped them all.
var ErrNoPictures = errors.New("no picture was found: every file was skipped")

// fatalError ends the run, where any other error of a file costs only a record.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Run returns an error only if the run ends early, or [ErrNoPictures]. Files that fail are counted in the summary.
func (j *Job) Run(ctx context.Context) (Summary, error) {
	var summary Summary
	if err := j.makeFolders(); err != nil {
		return summary, err
	}
	settings := sync.OnceValues(j.settings().record) // It reads the models again, which not every run needs.
	out, err := j.openOutput(ctx, settings)
	if err != nil {
		return summary, err
	}
	defer out.close()

	// Earlier results are claimed in the inputs' order, which the calls do not keep.
	inputs := func(yield func(input) bool) {
		for in := range j.inputs() {
			if in.skipped == "" && in.err == nil {
				in.kept = out.find(in.path)
			}
			if in.foreign && in.kept == (span{}) {
				continue
			} else if in.foreign {
				in = input{err: fatalError{fmt.Errorf(
					"cannot resume %s: it has %s under another spelling, and a file's shard depends on that: give the paths as before",
					j.Output, in.path)}}
			}
			if !yield(in) {
				return
			}
		}
	}
	p := newProcessor(j, j.newSideFiles(out.tag(), settings))
	for outcome, err := range thole.Stream(ctx, inputs, p.process, thole.WithParallelism(readersPerCore*p.cores)) {
		if err != nil {
			return summary, err
		}
		if outcome.skipped != "" {
			summary.skip(outcome.skipped)
			continue
		}
		writing := stopwatch.From(ctx).Start(stopwatch.Write)
		err = out.add(outcome)
		writing.Stop()
		if err != nil {
			return summary, err
		}
		summary.count(outcome)
		for _, notice := range outcome.notices {
			j.notify(outcome.File + ": " + notice)
		}
		if err := j.Report(outcome, summary); err != nil {
			return summary, err
		}
	}
	summary.Strays, err = out.finish(ctx)
	if err != nil || summary.Done+summary.Failed+summary.Kept+summary.Strays > 0 || j.othersHavePictures() {
		return summary, err
	}
	if summary.Skipped > 0 {
		return summary, ErrNoPictures
	}
	j.notify("no picture was found: the folder or list is empty")
	return summary, nil
}

func (j *Job) notify(message string) {
	if j.Notify != nil {
		j.Notify(message)
	}
}

// othersHavePictures reports whether another shard has any, or may have.
func (j *Job) othersHavePictures() bool {
	if j.Shard.Count <= 1 {
		return false
	}
	if slices.Contains(j.Paths, List) {
		return true
	}
	whole := *j
	whole.Shard = Shard{}
	for in := range whole.inputs() {
		if in.skipped == "" {
			return true
		}
	}
	return false
}

func (s *Summary) skip(kind string) {
	const maxKinds = 100 // Names such as core.1234 have no end of extensions.
	if s.Kinds == nil {
		s.Kinds = map[string]int{}
	}
	if s.Skipped++; s.Kinds[kind] > 0 || len(s.Kinds) < maxKinds {
		s.Kinds[kind]++
	}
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
		if in.skipped == "" && !in.foreign {
			files++
		}
	}
	return files, true
}

// settings adds to the task's settings those of the job. The limits and the password are not among them: they
// decide only which files fail, and a resumed run tries those again.
func (j *Job) settings() Settings {
	settings := Settings{"command": j.Command, "--shard": j.Shard.String(), "--dpi": j.PDF.DPI}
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
