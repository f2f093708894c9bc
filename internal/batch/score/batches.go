package score

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/tensor"
)

const (
	// trialRows differ from their neighbours, and give the same alone as in a batch, before batches are trusted.
	trialRows = 64
	// After that a batch has one row checked, if checkEvery rows have passed since the last.
	checkEvery = 32
	// A batch that fails is cut in so many parts. Halves would take more runs where many rows are bad, and
	// more sizes than the engine keeps plans for.
	retryParts = 16
)

// independence is what a run has seen of whether rows affect one another. A row's result is by
// definition the one that it gets alone, and batches are only a faster way to it.
type independence struct {
	// alone is set once batches have been given up, mixed once a row has differed in one, and trusted
	// once one has passed on a sample. The last two together mean that records may be wrong.
	alone, mixed, trusted atomic.Bool
	tried, unproven       atomic.Int64
}

func (r *run) giveUpBatches(reason string) {
	if !r.independence.alone.Swap(true) {
		r.notifyf("%s, so each row is run alone", reason)
	}
}

// runItems gives each item its outputs or its error, and reports whether all have outputs.
func (w *worker) runItems(ctx context.Context, g *group, items []int) bool {
	if ctx.Err() != nil {
		return false
	}
	if len(items) == 1 {
		return w.runAlone(ctx, g, items[0])
	}
	if g.whole || w.independence.alone.Load() {
		return w.runParts(ctx, g, items, 1)
	}
	count, err := w.infer(ctx, g, items, w.batchOutputs)
	if err != nil {
		ok := w.runParts(ctx, g, items, memory.CeilDiv(len(items), retryParts))
		if ok && !errors.Is(err, thole.ErrLimit) {
			w.giveUpBatches("the model refuses a batch of rows that it takes one by one")
		}
		return ok
	}
	if slices.ContainsFunc(w.batchOutputs, func(t *tensor.Tensor) bool { return !w.follows(t, count) }) {
		w.giveUpBatches("an output has no axis for the rows of a batch")
		return w.runParts(ctx, g, items, 1)
	}
	for i, item := range items {
		w.items[item].outputs = w.encodeOutputs(w.batchOutputs, i, count)
	}
	if !w.check(ctx, g, items) && ctx.Err() == nil {
		w.giveUpBatches("a row's result in a batch is not the one that it has alone")
		return w.runParts(ctx, g, items, 1)
	}
	return true
}

func (w *worker) runParts(ctx context.Context, g *group, items []int, size int) bool {
	ok := true
	for part := range slices.Chunk(items, size) {
		ok = w.runItems(ctx, g, part) && ok
	}
	return ok
}

func (w *worker) runAlone(ctx context.Context, g *group, item int) bool {
	it := &w.items[item]
	count, err := w.infer(ctx, g, []int{item}, w.rowOutputs)
	if it.err = nil; err != nil {
		it.err = fmt.Errorf("%s: %w", w.format.Describe(w.culprits(item, err)), err)
		w.retry = w.retry || errors.Is(err, thole.ErrLimit)
		return false
	}
	it.outputs = w.encodeOutputs(w.rowOutputs, 0, count)
	return true
}

// check runs some or all of a batch's rows alone, and reports whether they give the same.
func (w *worker) check(ctx context.Context, g *group, items []int) bool {
	state := &w.independence
	same := func(item int) bool {
		it := &w.items[item]
		batched := it.outputs
		ok := w.runAlone(ctx, g, item) && bytes.Equal(w.textOf(batched), w.textOf(it.outputs))
		if !ok && ctx.Err() == nil {
			state.mixed.Store(true)
		}
		return ok
	}
	if state.tried.Load() >= trialRows {
		if state.unproven.Add(int64(len(items))) >= checkEvery {
			state.unproven.Store(0)
			if turn := state.tried.Add(1); !same(items[turn%int64(len(items))]) {
				return false
			}
		}
		if state.alone.Load() {
			return false
		}
		state.trusted.Store(true)
		return true
	}
	distinct := 0
	for i, item := range items {
		if i > 0 && w.differ(item, items[i-1]) {
			distinct++
		} else if i > 0 && bytes.Equal(w.textOf(w.items[item].outputs), w.textOf(w.items[items[i-1]].outputs)) {
			continue // It repeats a row that has passed.
		}
		if !same(item) {
			return false
		}
	}
	state.tried.Add(int64(distinct))
	return true
}

func (w *worker) differ(a, b int) bool {
	for input := range w.feeds {
		if !bytes.Equal(w.valuesOf(input, a), w.valuesOf(input, b)) {
			return true
		}
	}
	return false
}

// infer runs the model on count samples: the items, and copies of the last if the batch has a fixed size.
func (w *worker) infer(ctx context.Context, g *group, items []int, outputs []*tensor.Tensor) (count int, err error) {
	if count = len(items); !g.whole {
		count = max(count, w.fixed)
	}
	for input := range w.feeds {
		f, shape, data := &w.feeds[input], slices.Clone(g.shapes[input]), w.gathered[input][:0]
		if count > len(items) && int64(count) > mostPadded/int64(len(w.valuesOf(input, items[0]))) {
			return 0, fmt.Errorf("the model's batch of %d rows is above the limit of %d MiB", count, mostPadded>>20)
		}
		var offsets []int
		for i := range count {
			if f.isSequence() {
				offsets = append(offsets, len(data)/f.kind.Size/shape[1:].Len())
			}
			data = append(data, w.valuesOf(input, items[min(i, len(items)-1)])...)
		}
		if w.gathered[input] = data; len(shape) > 0 {
			shape[0] = len(data) / f.kind.Size / shape[1:].Len()
		}
		t, err := tensor.FromBytes(f.DType, data, shape...)
		if err == nil && f.isSequence() {
			t, err = t.WithLoD(tensor.LoD{append(offsets, shape[0])})
		}
		if err != nil {
			return 0, err
		}
		w.inputs[f.Name] = t
	}
	return count, w.Model.RunInto(ctx, w.inputs, outputs)
}

// mostPadded bounds the bytes of an input that a model's declared size of batch can ask for.
const mostPadded = 1 << 30

// refusedIndex finds the value in the complaint of an operator that looks values up.
var refusedIndex = regexp.MustCompile(`(?:id|index) (-?\d+) is out of range`)

// culprits returns the columns that hold the value which the model refused, or if that is not known, all that it reads.
func (w *worker) culprits(item int, refusal error) (columns []int) {
	if match := refusedIndex.FindStringSubmatch(refusal.Error()); match != nil {
		for input, f := range w.feeds {
			value, err := f.kind.Parse(nil, []byte(match[1]))
			if err != nil {
				continue
			}
			own, values := w.format.Inputs[input], w.valuesOf(input, item)
			for i := range len(values) / len(value) {
				if !bytes.HasPrefix(values[i*len(value):], value) {
					continue
				} else if len(values) > len(own)*len(value) { // A column holds a list.
					columns = append(columns, own...)
					break
				}
				columns = append(columns, own[i])
			}
		}
	}
	if columns == nil {
		return slices.Concat(w.format.Inputs...)
	}
	return columns
}
