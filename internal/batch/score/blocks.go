package score

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"
	"time"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/batch/table"
)

// position is how far the tables have been read.
type position struct {
	// read and sum are those of a [batch.Mark].
	read int64
	sum  uint32
	// passed is about how many bytes that is.
	passed int64
}

// block is adjacent rows of one table, which one core takes from text to records.
type block struct {
	source *source
	format table.Format
	// rows include those of other shards. The first has the number first.
	rows  []table.Row
	first int64
	// position is that after the rows.
	position
	err error // that ends the run
}

func (r *run) owns(row int64) bool {
	shard := r.Files.Shard
	return shard.Count <= 1 || uint64(row)%shard.Count == shard.Index
}

// blocks yields the rows that follow an earlier run's mark, once those before it have proved to be the same.
func (r *run) blocks(all sources, earlier batch.Mark) iter.Seq[block] {
	return func(yield func(block) bool) {
		c := cutter{run: r, earlier: earlier, yield: yield}
		var err error
		for i := 0; i < len(all) && err == nil; i++ {
			err = c.table(all[i], r.Files.Paths[i])
		}
		if err == nil && c.read < earlier.Read {
			err = c.changed()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(block{err: err})
		}
	}
}

var errStopped = errors.New("no more blocks are wanted")

type cutter struct {
	*run
	position
	earlier batch.Mark
	yield   func(block) bool
}

func (c *cutter) changed() error {
	return fmt.Errorf("cannot resume %s: it was made from another input, whose first %d rows are not these (--force starts again)",
		c.Files.Output, c.earlier.Read)
}

func (c *cutter) table(s *source, path string) (err error) {
	if s == nil {
		if s, err = c.open(path, c.Files.Notify); err != nil {
			return err
		}
		defer s.file.Close()
	}
	var count int64
	if s.reader != nil {
		c.sum = batch.Checksum(c.sum, fmt.Appendf(nil, "%d%d", s.reader.Format.Inputs, s.reader.Format.Keep))
	}
	for s.reader != nil {
		rows, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if err := c.cut(s, rows, count); err != nil {
			return err
		}
		count += int64(len(rows))
	}
	if count == 0 {
		c.notifyf("%s has no rows", s.name)
	}
	return nil
}

// cut yields all the rows, since the next may be long in coming.
func (c *cutter) cut(s *source, rows []table.Row, first int64) error {
	var start int
	var size int64
	for i, row := range rows {
		// The increment makes the sum depend on where the rows end.
		c.position = position{c.read + 1, batch.Checksum(c.sum+1, row.Text), c.passed + int64(len(row.Text)) + 1}
		if c.read <= c.earlier.Read {
			if start = i + 1; c.read == c.earlier.Read && c.sum != c.earlier.Sum {
				return c.changed()
			}
			continue
		}
		if c.owns(first + int64(i)) {
			size += int64(len(row.Text)) + 1
		}
		if size > 0 && (size >= c.pace.bytes.Load() || i == len(rows)-1) {
			if !c.yield(block{source: s, format: s.reader.Format, rows: rows[start : i+1], first: first + int64(start), position: c.position}) {
				return errStopped
			}
			start, size = i+1, 0
		}
	}
	return nil
}

// pace sizes blocks by what earlier ones cost. A row may take a microsecond or a second, and give ten bytes
// or a megabyte: so this bounds the memory, and the work that a kill loses. The first blocks have one row.
type pace struct{ bytes atomic.Int64 }

// learn takes the bytes in a block's rows, in those that were scored and in its records, and its time.
func (p *pace) learn(text, scored, records int, took time.Duration) {
	const (
		wantTime    = 200 * time.Millisecond
		wantRecords = 1 << 20
		mostGrowth  = 4
		mostText    = 1 << 20
		// Rows that fail say little of what the next will cost, so they earn only a small block.
		mostUnscored = 16 << 10
	)
	scale := min(float64(wantTime)/float64(max(took, 1)), wantRecords/float64(records))
	fitting := max(scale*float64(scored), min(scale*float64(text), mostUnscored))
	p.bytes.Store(int64(min(fitting, mostGrowth*float64(max(int64(text), p.bytes.Load())), mostText)))
}
