package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

// output is where the records go; see [journal] for the methods.
type output interface {
	tag() string
	find(path string) span
	add(*Outcome) error
	finish(context.Context) (strays int, err error)
	close()
}

func (j *Job) openOutput(ctx context.Context, settings func() (recorded, error)) (output, error) {
	if direct, err := j.openPipe(); err != nil || direct.Writer != nil {
		return direct, err
	}
	return j.openJournal(ctx, settings)
}

// openPipe returns one with no Writer if the output is to be a journal.
func (j *Job) openPipe() (pipe, error) {
	switch {
	case j.Output == "" && j.Stdout == nil:
		return pipe{Writer: io.Discard}, nil
	case j.Output == "":
		return pipe{Writer: j.Stdout}, nil
	case isFolder(j.Output) || os.IsPathSeparator(j.Output[len(j.Output)-1]):
		return pipe{}, fmt.Errorf("the output %s is a folder: want a file", j.Output)
	case !isPipe(j.Output):
		return pipe{}, nil
	case j.Existing == Resume:
		return pipe{}, fmt.Errorf("cannot resume %s: it is not a regular file", j.Output)
	}
	file, err := os.OpenFile(j.Output, os.O_WRONLY|os.O_APPEND, 0)
	return pipe{file, file}, err
}

// openJournal also clears away the temporary side files of a killed run.
func (j *Job) openJournal(ctx context.Context, record func() (recorded, error)) (output, error) {
	path := atomicfile.Target(j.Output)
	settings, err := record()
	if err != nil {
		return nil, err
	}
	if err := j.checkOutput(path, settings); err != nil {
		return nil, err
	}
	out, err := openJournal(ctx, path, j.Existing, settings, recallFiles)
	if err != nil {
		return nil, err
	}
	for _, folder := range j.Task.Folders {
		atomicfile.Sweep(folder, out.tag())
	}
	if len(out.unchecked) > 0 {
		j.notify(fmt.Sprintf("the release that began %s did not record %s: assuming no change since then",
			j.Output, strings.Join(out.unchecked, " or ")))
	}
	return out, nil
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

func (pipe) tag() string { return "" }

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
