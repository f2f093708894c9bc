package score

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/batch/table"
)

// source is a table whose header has been read.
type source struct {
	// name is for messages.
	name string
	// reader is nil if the table is empty.
	reader *table.Reader
	file   *os.File // or nil
	// opening starts each record, up to the number of its row. keepKeys start the members of "keep".
	opening  []byte
	keepKeys [][]byte
}

// sources has a place for each path. Those that can be opened again are nil until their turn.
type sources []*source

func (all sources) close() {
	for _, s := range all {
		if s != nil {
			_ = s.file.Close()
		}
	}
}

// prepare checks the tables' headers, so that a fault in one costs no work and no output. It also
// returns their size, or 0 if one is a pipe. A pipe that follows another table is left for its turn.
func (r *run) prepare(ctx context.Context) (all sources, size int64, err error) {
	all, sized := make(sources, len(r.Files.Paths)), true
	for i, path := range r.Files.Paths {
		info, err := os.Stat(path)
		regular := path != batch.List && err == nil && info.Mode().IsRegular()
		if sized = sized && regular; regular {
			size += info.Size()
		}
		switch {
		case path != batch.List && err != nil:
		case path != batch.List && info.IsDir():
			err = fmt.Errorf("%s is a folder: name the tables in it", path)
		case r.like == nil && !regular:
			all[i], err = r.openUnlessDone(ctx, path)
		case regular && r.printsTo(info):
			err = fmt.Errorf("%s is also the standard output: choose another place for that", path)
		case regular:
			err = r.checkHeader(path)
		default:
			err = nil
		}
		if err != nil {
			all.close()
			return nil, 0, err
		}
	}
	if !sized {
		size = 0
	}
	return all, size, nil
}

func (r *run) checkHeader(path string) error {
	s, err := r.open(path, func(string) {})
	if err != nil {
		return err
	}
	_, err = s.file.Seek(0, io.SeekStart) // On some systems, all who open /dev/stdin share one offset.
	return errors.Join(err, s.file.Close())
}

func (r *run) printsTo(input fs.FileInfo) bool {
	stdout, ok := r.Files.Stdout.(*os.File)
	if !ok || r.Files.Output != "" {
		return false
	}
	info, err := stdout.Stat()
	return err == nil && os.SameFile(info, input)
}

// openUnlessDone gives up on a pipe when ctx ends, since its header may never come.
func (r *run) openUnlessDone(ctx context.Context, path string) (*source, error) {
	var s *source
	done := make(chan error, 1)
	go func() {
		var err error
		s, err = r.open(path, r.Files.Notify)
		done <- err
	}()
	select {
	case err := <-done:
		return s, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *run) open(path string, notify func(string)) (_ *source, err error) {
	s, text := &source{name: "standard input", opening: []byte(`{"row":`)}, r.Files.Stdin
	if len(r.Files.Paths) > 1 {
		s.opening = append(appendString([]byte(`{"file":`), []byte(path)), `,"row":`...)
	}
	if path != batch.List {
		if s.file, err = os.Open(path); err != nil {
			return nil, err
		}
		s.name, text = path, s.file
	}
	options := table.Options{
		Selection: table.Selection{Keep: r.Keep, Like: r.like}, NoHeader: r.NoHeader, Decimal: r.Decimal,
		JSON:  slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path))),
		Check: r.checkWidths, Notify: func(message string) { notify(s.name + ": " + message) },
	}
	for _, f := range r.feeds {
		options.Inputs = append(options.Inputs, table.Input{Name: f.Name, Columns: r.Columns[f.Name]})
	}
	if len(r.feeds) == 1 {
		options.Width = r.feeds[0].width
	}
	if s.reader, err = table.Open(text, options); err == nil {
		r.bind(s)
	} else if !errors.Is(err, io.EOF) {
		_ = s.file.Close()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s, nil
}

// checkWidths refuses columns that no row could fill the inputs from.
func (r *run) checkWidths(format *table.Format) error {
	for i, f := range r.feeds {
		count := len(format.Inputs[i])
		mayHoldLists := count == 1 || format.Lists && count < f.width
		if f.width > 0 && count != f.width && count != f.width*f.fixed() && !mayHoldLists {
			return fmt.Errorf("input %q is %v and takes %d values for each row, but gets %s: choose them with --input %s=FIRST:LAST, and others with --keep",
				f.Name, f.Shape, f.width, format.Describe(format.Inputs[i]), f.Name)
		}
	}
	return nil
}

// bind also makes the first table's columns the pattern for the others.
func (r *run) bind(s *source) {
	columns := s.reader.Format.Columns
	for _, name := range columns.KeepAs {
		s.keepKeys = append(s.keepKeys, key(name))
	}
	if r.like != nil {
		return
	}
	r.like = &columns
	if name := r.feeds[0].Name; len(r.feeds) == 1 && r.Columns[name] == nil {
		r.notifyf("input %q takes %s", name, columns.Describe(columns.Inputs[0]))
	}
}
