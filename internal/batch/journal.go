package batch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Existing says what to do with an output that already exists.
type Existing int

const (
	Refuse Existing = iota
	Resume
	Overwrite
)

// journal is an output file that can be resumed. Records are only ever appended to it, so a kill
// can harm none but the last. Their right order is kept in memory, and restored by finish.
type journal struct {
	path    string // with links followed
	state   state
	file    *os.File
	size    int64
	earlier *earlier
	speller *speller
	order   []span
	unlock  func()
	// unchecked are the models' files that a resumed state did not cover.
	unchecked []string
}

// recall reads the open output of an earlier run, and sets the journal's size to what stays of it.
type recall func(ctx context.Context, j *journal, saved state) error

func openJournal(ctx context.Context, path string, existing Existing, settings recorded, read recall) (*journal, error) {
	encoded, err := settings.encode()
	if err != nil {
		return nil, err
	}
	j := &journal{path: path, earlier: &earlier{}, state: state{formatVersion, encoded, rand.Text(), workingFolder()}}
	if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
		return nil, err
	}
	if j.unlock, err = Lock(j.path); err != nil {
		return nil, err
	}
	if err := j.open(ctx, existing, settings, read); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) open(ctx context.Context, existing Existing, settings recorded, read recall) error {
	saved, stateErr := readState(j.path)
	j.state.Tag = cmp.Or(saved.Tag, j.state.Tag)
	info, err := os.Stat(j.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return j.start()
	case err != nil:
		return err
	case existing == Refuse:
		return fmt.Errorf("%s exists: use --resume to continue it, or --force to overwrite it", j.path)
	case existing == Overwrite, errors.Is(stateErr, fs.ErrNotExist) && info.Size() == 0:
		return j.start()
	case stateErr == nil:
		j.unchecked, stateErr = saved.check(settings, j.state.Settings)
	}
	if stateErr != nil {
		return fmt.Errorf("cannot resume %s: %w (--force starts again)", j.path, stateErr)
	}
	return j.resume(ctx, saved, read)
}

// start empties the output. At no moment does a state lie beside records that it does not describe.
func (j *journal) start() (err error) {
	_ = os.Remove(temporaryName(j.path)) // There is one only after a kill.
	old, _ := os.Stat(statePath(j.path))
	if err := os.Remove(statePath(j.path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if j.file, err = os.Create(j.path); err != nil {
		return err
	}
	if err := j.file.Sync(); err != nil {
		return err
	}
	return j.state.save(j.path, old)
}

func (j *journal) resume(ctx context.Context, saved state, read recall) (err error) {
	_ = os.Remove(temporaryName(j.path)) // A rewrite that was killed may be what fills the disk.
	if saved.Tag == "" {
		old, _ := os.Stat(statePath(j.path))
		if err := j.state.save(j.path, old); err != nil {
			return err
		}
	}
	if j.file, err = os.OpenFile(j.path, os.O_RDWR, 0); err != nil {
		return err
	}
	return read(ctx, j, saved)
}

// recallFiles indexes the records of each file.
func recallFiles(ctx context.Context, j *journal, saved state) (err error) {
	j.speller = newSpeller(saved.Folder)
	if j.earlier, err = readEarlier(ctx, j.file, j.speller.spell); err != nil {
		return err
	}
	j.size = j.earlier.end()
	if read, err := j.file.Seek(0, io.SeekCurrent); err != nil || read == j.size {
		return err
	}
	return j.file.Truncate(j.size)
}

// tag is that of the temporary side files.
func (j *journal) tag() string { return j.state.Tag }

// find returns the records of a file that an earlier run finished, if there are any.
func (j *journal) find(path string) span {
	if len(j.earlier.entries) == 0 {
		return span{}
	}
	return j.earlier.claim(keyOf([]byte(j.speller.spell(path)), false))
}

// checkPlace is an error once the output has been deleted, replaced or cut: its records would reach no one.
func (j *journal) checkPlace() (fs.FileInfo, error) {
	held, err := j.file.Stat()
	if err != nil {
		return nil, err
	}
	if named, err := os.Stat(j.path); err != nil || !os.SameFile(held, named) || held.Size() < j.size {
		return nil, fmt.Errorf("the output %s was deleted, moved or overwritten during the run", j.path)
	}
	return held, nil
}

// add puts a file's records next in the order. It writes only those that are not there already.
func (j *journal) add(o *Outcome) error {
	place := o.kept
	if o.Err != nil {
		place = j.earlier.claim(keyOf(o.records, true))
	}
	if place == (span{}) {
		if _, err := j.checkPlace(); err != nil {
			return err
		}
		if _, err := j.file.WriteAt(o.records, j.size); err != nil {
			return err
		}
		place = span{j.size, j.size + int64(len(o.records))}
		j.size = place.end
	}
	j.order = extend(j.order, place)
	return nil
}

// finish leaves the records in order, and counts the files that are kept though they were not inputs.
func (j *journal) finish(ctx context.Context) (strays int, err error) {
	info, err := j.checkPlace()
	if err != nil {
		return 0, err
	}
	order, strays := j.earlier.withStrays(j.order)
	if j.size == 0 || len(order) == 1 && order[0] == (span{0, j.size}) {
		return strays, j.file.Sync()
	}
	return strays, replace(j.path, info, func(w io.Writer) error {
		const piece = 1 << 20
		buffer := make([]byte, piece)
		for _, s := range order {
			for at := s.start; at < s.end; at += piece {
				part := buffer[:min(piece, s.end-at)]
				if _, err := j.file.ReadAt(part, at); err != nil {
					return err
				}
				if _, err := w.Write(part); err != nil {
					return err
				}
				if err := ctx.Err(); err != nil {
					return err
				}
			}
		}
		return j.file.Close() // Windows cannot replace an open file.
	})
}

func (j *journal) close() {
	_ = j.file.Close() // Either finish has synced it, or the run has failed already.
	j.unlock()
}
