package batch

import (
	"context"
	"io"
	"path/filepath"

	"github.com/tholepin/thole/internal/base/stopwatch"
)

// Document is a side file that is made of all the pages of an input. It is whole on the disk before the
// input's records are written, and is not made if a page fails.
type Document struct {
	// Folder must be one of the task's.
	Folder, Suffix string
	// Write is given each page's [Result.Content]. An error of w ends the run, and any other fails the input.
	Write func(ctx context.Context, w io.Writer, source *Source, pages []any) error
}

func (p *processor) saveDocument(ctx context.Context, d Document, source *Source, pages []any) error {
	defer stopwatch.From(ctx).Start(stopwatch.Write).Stop()
	path := filepath.Join(d.Folder, sideStem(source.File)+d.Suffix)
	if err := p.side.check(path, source.File); err != nil {
		return err
	}
	var failure error
	err := p.side.write(path, func(w io.Writer) error {
		disk := &watchedWriter{Writer: w}
		err := contain(func() error { return d.Write(ctx, disk, source, pages) })
		if !disk.failed {
			failure = err
		}
		return err
	})
	if failure == nil && err != nil {
		return fatalError{err}
	}
	return failure
}

type watchedWriter struct {
	io.Writer
	failed bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.failed = w.failed || err != nil
	return n, err
}
