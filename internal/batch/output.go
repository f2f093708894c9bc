package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// output is where the records go; see [journal] for the methods.
type output interface {
	find(path string) span
	add(*Outcome) error
	finish(context.Context) (strays int, err error)
	close()
}

func (j *Job) openOutput(ctx context.Context) (output, error) {
	switch {
	case j.Output == "" && j.Stdout == nil:
		return pipe{Writer: io.Discard}, nil
	case j.Output == "":
		return pipe{Writer: j.Stdout}, nil
	case isFolder(j.Output) || os.IsPathSeparator(j.Output[len(j.Output)-1]):
		return nil, fmt.Errorf("the output %s is a folder: want a file", j.Output)
	case !isPipe(j.Output) && j.outputIsAnInput():
		return nil, fmt.Errorf("the output %s is also an input: choose another file", j.Output)
	case !isPipe(j.Output):
		return openJournal(ctx, j.Output, j.Existing, j.settings())
	case j.Existing == Resume:
		return nil, fmt.Errorf("cannot resume %s: it is not a regular file", j.Output)
	}
	file, err := os.OpenFile(j.Output, os.O_WRONLY|os.O_APPEND, 0)
	return pipe{file, file}, err
}

// outputIsAnInput is false of an earlier run's output, which has a state, and is left out of the inputs.
func (j *Job) outputIsAnInput() bool {
	output, err := os.Stat(j.Output)
	if _, stateErr := os.Stat(followLinks(j.Output) + stateSuffix); err != nil || stateErr == nil || output.Size() == 0 {
		return false
	}
	return slices.ContainsFunc(j.Paths, func(path string) bool {
		input, err := os.Stat(path)
		if list, ok := j.Stdin.(*os.File); ok && path == List {
			input, err = list.Stat()
		}
		return err == nil && os.SameFile(input, output)
	})
}

// isPipe is true of devices and FIFOs, and of the names of open descriptors even if a shell has
// pointed them at a regular file.
func isPipe(path string) bool {
	if folder := filepath.Dir(path); folder == "/dev/fd" || folder == "/proc/self/fd" || path == "/dev/stdout" || path == "/dev/stderr" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// pipe is an output that cannot be read back.
type pipe struct {
	io.Writer
	owned io.Closer // or nil
}

func (pipe) find(string) span { return span{} }

func (p pipe) add(o *Outcome) error {
	_, err := p.Write(o.records)
	return err
}

func (pipe) finish(context.Context) (int, error) { return 0, nil }

func (p pipe) close() {
	if p.owned != nil {
		_ = p.owned.Close() // Nothing is buffered.
	}
}
