package score

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tholepin/thole/internal/batch/table"
	"github.com/tholepin/thole/tensor"
)

// worker takes a block from text to records. Its memory serves block after block.
type worker struct {
	*run
	block
	parser *table.Parser

	items []item
	// values has each input's elements for all the items, and bounds where each item's start, and the last one's end.
	values [][]byte
	bounds [][]int
	groups []*group
	spare  []int // for the items of the first group, which is often the only one
	byKey  map[string]*group
	shapes []tensor.Shape // of the row that is being read
	key    []byte

	gathered [][]byte
	inputs   map[string]*tensor.Tensor
	// The outputs of batches and of lone rows are kept apart, so that each is reused.
	batchOutputs, rowOutputs []*tensor.Tensor

	// text has the pieces of the records, in no order.
	text    []byte
	records []byte
	failed  int64
	retry   bool
}

// span is a part of a worker's text.
type span struct{ start, end int }

// item is a row on its way to a record. It does not point to the row, as a spare one would keep old text alive.
type item struct {
	line, size    int
	number        int64
	keep, outputs span
	err           error
}

func (it *item) message() string { return fmt.Sprintf("line %d: %v", it.line, it.err) }

// group is the items that can share a batch without padding.
type group struct {
	key string
	// shapes are the first item's. The others differ only in the length of sequences with a LoD.
	shapes []tensor.Shape
	whole  bool
	items  []int
}

func (r *run) newWorker() *worker {
	if w, ok := r.workers.Get().(*worker); ok {
		return w
	}
	inputs, outputs := len(r.feeds), len(r.outputKeys)
	return &worker{
		run: r, values: make([][]byte, inputs), bounds: make([][]int, inputs), shapes: make([]tensor.Shape, inputs),
		byKey: map[string]*group{}, gathered: make([][]byte, inputs), inputs: map[string]*tensor.Tensor{},
		batchOutputs: make([]*tensor.Tensor, outputs), rowOutputs: make([]*tensor.Tensor, outputs),
	}
}

// score returns a worker with the block's records.
func (r *run) score(ctx context.Context, b block) (*worker, error) {
	if b.err != nil {
		return nil, b.err
	}
	started, w := time.Now(), r.newWorker()
	w.start(b)
	for i, row := range b.rows {
		if number := b.first + int64(i); r.owns(number) {
			w.add(row, number)
		}
	}
	size := r.Batch
	if r.fixed > 0 {
		size = min(size, r.fixed)
	}
	for _, g := range w.groups {
		for items := range slices.Chunk(g.items, size) {
			w.runItems(ctx, g, items)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	text, scored := w.assemble()
	r.pace.learn(text, scored, len(w.records), time.Since(started))
	return w, nil
}

func (w *worker) start(b block) {
	if len(w.groups) > 0 {
		w.spare = w.groups[0].items
	}
	w.block, w.items, w.groups, w.text, w.failed, w.retry = b, w.items[:0], w.groups[:0], w.text[:0], 0, false
	w.parser = table.NewParser(&w.format)
	clear(w.byKey)
	for i := range w.feeds {
		w.values[i], w.bounds[i] = w.values[i][:0], append(w.bounds[i][:0], 0)
	}
}

func (w *worker) add(row table.Row, number int64) {
	it := item{line: row.Line, size: len(row.Text), number: number}
	cells, err := w.parser.Cells(row)
	if it.keep, it.err = w.encodeKept(cells); err != nil {
		it.err = err
	}
	whole := false
	for i := range w.feeds {
		if it.err == nil {
			var fills bool
			fills, it.err = w.readInput(i, cells)
			whole = whole || fills
		}
		w.bounds[i] = append(w.bounds[i], len(w.values[i]))
	}
	if it.err == nil {
		g := w.groupOfRow(whole)
		g.items = append(g.items, len(w.items))
	}
	w.items = append(w.items, it)
}

// readInput appends a row's values for an input, and sets their shape.
func (w *worker) readInput(input int, cells [][]byte) (whole bool, err error) {
	f, columns, values := &w.feeds[input], w.format.Inputs[input], w.values[input]
	single := len(columns) == 1
	var sizes []int
	empty := -1 // the first of the columns that end the row early
	for i, column := range columns {
		values, sizes, err = w.parser.Numbers(values, cells[column], f.kind, single && f.width != 1)
		switch {
		case err == nil && empty < 0:
			continue
		case i > 0 && f.mayEndEarly() && errors.Is(err, table.ErrEmpty):
			if empty < 0 {
				empty = column
			}
			continue
		case empty >= 0:
			column, err = empty, table.ErrEmpty
		}
		return false, fmt.Errorf("%s: %w", w.format.Describe([]int{column}), err)
	}
	if !single {
		sizes = nil
	}
	count := (len(values) - len(w.values[input])) / f.kind.Size
	if w.shapes[input], whole, err = f.shape(w.shapes[input][:0], count, sizes); err != nil {
		return false, fmt.Errorf("%s: %w", w.format.Describe(columns), err)
	}
	w.values[input] = values
	return whole, nil
}

func (w *worker) groupOfRow(whole bool) *group {
	w.key = w.key[:0]
	length := -1 // of the first sequence with a LoD
	for i, shape := range w.shapes {
		w.key = binary.AppendVarint(w.key, int64(len(shape)))
		for axis, size := range shape {
			if axis == 0 && w.feeds[i].isSequence() {
				if length < 0 {
					length = size
				}
				size -= length // Or else one row's surplus could make up for another's lack.
			}
			w.key = binary.AppendVarint(w.key, int64(size))
		}
	}
	if last := len(w.groups) - 1; last >= 0 && w.groups[last].key == string(w.key) {
		return w.groups[last]
	}
	g := w.byKey[string(w.key)]
	if g == nil {
		g = &group{key: string(w.key), whole: whole}
		if len(w.groups) == 0 {
			g.items = w.spare[:0]
		}
		for _, shape := range w.shapes {
			g.shapes = append(g.shapes, slices.Clone(shape))
		}
		w.byKey[g.key], w.groups = g, append(w.groups, g)
	}
	return g
}

func (w *worker) valuesOf(input, item int) []byte {
	return w.values[input][w.bounds[input][item]:w.bounds[input][item+1]]
}
