package batch

import (
	"context"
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
	path    string
	file    *os.File
	size    int64
	earlier *earlier
	order   []span
	unlock  func()
}

func openJournal(ctx context.Context, path string, existing Existing, settings Settings) (*journal, error) {
	encoded, err := settings.encode()
	if err != nil {
		return nil, err
	}
	j := &journal{path: followLinks(path), earlier: &earlier{}}
	if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
		return nil, err
	}
	if j.unlock, err = Lock(j.path); err != nil {
		return nil, err
	}
	if err := j.open(ctx, existing, state{formatVersion, encoded}); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// followLinks returns the file that path leads to, which need not exist yet. The lock and the
// rewrite must act on that, and not on a link to it.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target
		}
		path = target
	}
	return path
}

func (j *journal) open(ctx context.Context, existing Existing, current state) error {
	info, err := os.Stat(j.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return j.start(current)
	case err != nil:
		return err
	case existing == Refuse:
		return fmt.Errorf("%s exists: use --resume to continue it, or --force to overwrite it", j.path)
	case existing == Overwrite:
		return j.start(current)
	}
	switch err := current.check(j.path); {
	case err == nil:
		return j.resume(ctx)
	case errors.Is(err, fs.ErrNotExist) && info.Size() == 0:
		return j.start(current)
	default:
		return fmt.Errorf("cannot resume %s: %w (--force starts again)", j.path, err)
	}
}

// start empties the output. At no moment does a state lie beside records that it does not describe.
func (j *journal) start(current state) (err error) {
	if err := os.Remove(j.path + stateSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if j.file, err = os.Create(j.path); err != nil {
		return err
	}
	if err := j.file.Sync(); err != nil {
		return err
	}
	return current.save(j.path)
}

func (j *journal) resume(ctx context.Context) (err error) {
	_ = os.Remove(temporaryName(j.path)) // A rewrite that was killed may be what fills the disk.
	if j.file, err = os.OpenFile(j.path, os.O_RDWR, 0); err != nil {
		return err
	}
	if j.earlier, err = readEarlier(ctx, j.file); err != nil {
		return err
	}
	j.size = j.earlier.end()
	if read, err := j.file.Seek(0, io.SeekCurrent); err != nil || read == j.size {
		return err
	}
	return j.file.Truncate(j.size)
}

// find returns the records of a file that an earlier run finished, if there are any.
func (j *journal) find(path string) span { return j.earlier.claim(keyOf([]byte(path), false)) }

// add puts a file's records next in the order. It writes only those that are not there already.
func (j *journal) add(o *Outcome) error {
	place := o.kept
	if o.Err != nil {
		place = j.earlier.claim(keyOf(o.records, true))
	}
	if place == (span{}) {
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
	order, strays := j.earlier.withStrays(j.order)
	if j.size == 0 || len(order) == 1 && order[0] == (span{0, j.size}) {
		return strays, j.file.Sync()
	}
	return strays, replace(j.path, func(w io.Writer) error {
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
