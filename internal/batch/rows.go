package batch

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

const marksSuffix = ".marks"

// Mark says how far a run over rows has come. Its encoding is part of the resume format.
type Mark struct {
	// Read counts the rows of the input, those of other shards too, and Sum is their [Checksum].
	Read int64
	Sum  uint32
	// Records have been written, of which Failed are errors.
	Records, Failed int64
	// Retry is set if a row since the last mark failed for a reason that another run may not have.
	Retry bool
	// Sampled is set once records have been written of which only a sample was checked.
	Sampled bool
}

// savedMark is a mark in FILE.marks. The sum of the records is continued over the mark, so it vouches for both.
type savedMark struct {
	Mark
	Bytes int64 // of the records since the last mark
	Check uint32
}

func (m savedMark) check(records uint32) uint32 {
	m.Check = 0
	encoded, _ := binary.Append(nil, binary.LittleEndian, m) // Its size is fixed.
	return Checksum(records, encoded)
}

// Checksum continues a CRC-32C.
func Checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// Rows is an output with a record for each row of a stream. Rows are too many to index, and a pipe's
// cannot be checked beforehand, so a mark follows each block of records. A resumed run continues from the
// last mark that the output bears out, once it has read the same rows again.
type Rows struct {
	// Earlier is the mark that the run continues from.
	Earlier Mark

	pipe    pipe
	journal *journal // or nil, for a pipe
	marks   *os.File
	// marksSize is that of the marks up to Earlier. Nothing is cut off until the first write.
	marksSize int64
	cut       bool
}

// OpenRows opens the job's output for the rows of its Paths, among which [List] is the rows of Stdin.
func (j *Job) OpenRows(ctx context.Context) (*Rows, error) {
	direct, err := j.openPipe()
	if err != nil || direct.Writer != nil {
		return &Rows{pipe: direct}, err
	}
	path := atomicfile.Target(j.Output)
	settings, err := j.settings().record()
	if err != nil {
		return nil, err
	}
	reads := j.named()
	reads.Add(settings.files()...)
	if err := reads.Check(path, path+stateSuffix, path+lockSuffix, path+marksSuffix, temporaryName(path)); err != nil {
		return nil, err
	}
	r := new(Rows)
	if r.journal, err = openJournal(ctx, path, j.Existing, settings, r.readMarks); err != nil {
		_ = r.marks.Close()
		return nil, err
	}
	if r.marks == nil {
		if r.marks, err = os.Create(path + marksSuffix); err != nil {
			r.journal.close()
			return nil, err
		}
	}
	return r, nil
}

// readMarks stops before records that are torn or damaged, and before any that deserve another try.
func (r *Rows) readMarks(ctx context.Context, j *journal, _ state) (err error) {
	if info, err := j.file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	if r.marks, err = os.OpenFile(j.path+marksSuffix, os.O_RDWR, 0); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot resume %s: %s is missing (--force starts again)", j.path, j.path+marksSuffix)
	} else if err != nil {
		return err
	}
	marks, records := bufio.NewReader(r.marks), bufio.NewReaderSize(j.file, 1<<20)
	buffer := make([]byte, 64<<10)
	for ctx.Err() == nil {
		var m savedMark
		if err := binary.Read(marks, binary.LittleEndian, &m); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
		n, err := io.CopyBuffer(sum, io.LimitReader(records, m.Bytes), buffer)
		if err != nil || n != m.Bytes || m.check(sum.Sum32()) != m.Check || m.Retry {
			return err
		}
		r.Earlier, r.marksSize, j.size = m.Mark, r.marksSize+int64(binary.Size(m)), j.size+n
	}
	return ctx.Err()
}

// Add appends whole records, and the mark that they reach.
func (r *Rows) Add(records []byte, reached Mark) error {
	j := r.journal
	if j == nil {
		_, err := r.pipe.Write(records)
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	if _, err := j.file.WriteAt(records, j.size); err != nil {
		return err
	}
	j.size += int64(len(records))
	m := savedMark{Mark: reached, Bytes: int64(len(records))}
	m.Check = m.check(Checksum(0, records))
	return binary.Write(r.marks, binary.LittleEndian, m)
}

// prepare checks that the output is still in its place, and the first time, drops all that follows the earlier mark.
func (r *Rows) prepare() error {
	if _, err := r.journal.checkPlace(); err != nil || r.cut {
		return err
	}
	r.cut = true
	_, err := r.marks.Seek(r.marksSize, io.SeekStart)
	return errors.Join(err, r.marks.Truncate(r.marksSize), r.journal.file.Truncate(r.journal.size))
}

// Disown drops the marks, so that a resumed run keeps none of the records.
func (r *Rows) Disown() error {
	if r.journal == nil {
		return nil
	}
	return errors.Join(r.marks.Truncate(0), r.marks.Sync())
}

// Finish puts the records on the disk.
func (r *Rows) Finish() error {
	if r.journal == nil {
		return nil
	}
	if err := r.prepare(); err != nil {
		return err
	}
	return errors.Join(r.journal.file.Sync(), r.marks.Sync())
}

// Close frees the output for other runs.
func (r *Rows) Close() {
	if r.pipe.close(); r.journal != nil {
		_ = r.marks.Close() // Either Finish has synced it, or the run has failed already.
		r.journal.close()
	}
}
