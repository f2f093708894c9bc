package npystream

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/atomicfile"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/format/npy"
	"github.com/tholepin/thole/tensor"
)

// OutputPath returns the file of a model's output.
func OutputPath(folder string, i int) string { return filepath.Join(folder, fmt.Sprintf("%d.npy", i)) }

// Stale returns the names in a folder that are those of outputs past the first count.
func Stale(folder string, count int) (names []string) {
	entries, _ := os.ReadDir(folder) // A folder may be writable and yet not readable.
	for _, entry := range entries {
		i, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".npy"))
		if err == nil && i >= count && entry.Name() == OutputPath("", i) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Outputs is a model's output files. They grow under hidden names, which are fixed, so that the next
// run clears away what a killed one left.
type Outputs struct {
	folder    string
	overwrite bool
	files     []*growingFile
	unlock    func()
}

type growingFile struct {
	*os.File
	target  string // the file that it is to become, with links followed
	rows    int
	started bool
}

// Create starts count outputs in a folder, and keeps other runs out of it until Close.
func Create(folder string, count int, overwrite bool) (*Outputs, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	unlock, err := batch.Lock(OutputPath(folder, 0))
	if err != nil {
		return nil, err
	}
	o := &Outputs{folder: folder, overwrite: overwrite, unlock: unlock}
	for i := range count {
		if err := o.start(i); err != nil {
			o.Close()
			return nil, err
		}
	}
	return o, nil
}

func (o *Outputs) start(i int) error {
	if err := o.checkFree(i); err != nil {
		return err
	}
	target := atomicfile.Target(OutputPath(o.folder, i))
	folder, name := filepath.Split(target)
	path := folder + "." + name + ".partial"
	old, _ := os.Stat(target) // There may be none.
	_ = os.Remove(path)
	file, err := atomicfile.Create(path, old)
	if err == nil {
		o.files = append(o.files, &growingFile{File: file, target: target})
	}
	return err
}

func (o *Outputs) checkFree(i int) error {
	path := OutputPath(o.folder, i)
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil
	case info.IsDir():
		return fmt.Errorf("%s is a folder", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case !o.overwrite:
		return fmt.Errorf("%s exists; add --force to overwrite it", path)
	}
	return nil
}

// Append adds a batch's rows to each file.
func (o *Outputs) Append(outputs []*tensor.Tensor) error {
	for i, t := range outputs {
		if err := o.files[i].append(t); err != nil {
			return err
		}
	}
	return nil
}

func (f *growingFile) append(t *tensor.Tensor) error {
	if shape := t.Shape(); len(shape) > 0 {
		if shape[0] > math.MaxInt-f.rows {
			return fmt.Errorf("%s: more than %d rows", f.Name(), math.MaxInt)
		}
		f.rows += shape[0]
	}
	if !f.started {
		f.started = true
		return tensor.WriteNPY(f, t)
	}
	_, err := f.Write(t.Bytes())
	return err
}

// writeRows corrects the first batch's header in place: NumPy leaves room for that.
func (f *growingFile) writeRows() error {
	header, err := npy.ReadHeader(io.NewSectionReader(f, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	header.Shape = withRows(header.Shape, f.rows)
	_, err = f.WriteAt(header.Bytes(), 0)
	return err
}

// Commit gives the files their names. 0.npy comes last, and an earlier run's goes first, so where
// there is a 0.npy the others are of the same run.
func (o *Outputs) Commit() error {
	for i, f := range o.files {
		if err := atomicfile.Finish(f.File, f.writeRows()); err != nil {
			return err
		}
		if err := o.checkFree(i); err != nil {
			return err
		}
	}
	if len(o.files) > 1 {
		_ = os.Remove(o.files[0].target) // There may be none.
	}
	for _, f := range slices.Backward(o.files) {
		if err := os.Rename(f.Name(), f.target); err != nil {
			return err
		}
	}
	return nil
}

// Close removes whatever has not been committed.
func (o *Outputs) Close() {
	for _, f := range o.files {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
	o.unlock()
}
