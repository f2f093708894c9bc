// Package score runs a model on each row of some tables, on every core, and writes a JSON record for each
// in order. docs/score.md states the behaviour and the formats.
package score

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/batch/table"
	"github.com/tholepin/thole/internal/operators/quant"
	"github.com/tholepin/thole/tensor"
)

// Model is what a job needs of a [thole.Model].
type Model interface {
	Inputs() []thole.TensorInfo
	Outputs() []thole.TensorInfo
	RunInto(ctx context.Context, inputs map[string]*tensor.Tensor, outputs []*tensor.Tensor) error
}

// Job is one run of a model over tables.
type Job struct {
	// Files gives the tables as its Paths, and the shard and the output. Its Notify must be safe for concurrent use.
	Files batch.Job
	Model Model
	// Operators is that of the model's [thole.Summary].
	Operators map[string]int
	// Columns has the lists of columns for each input that is given any, and Keep those to copy. See [table.Selection].
	Columns  map[string][]string
	Keep     []string
	NoHeader bool
	Decimal  byte
	// Batch is the most rows in one run of the model. It is at least 1.
	Batch int
	// Report is called after each block of records is written.
	Report func(Summary)
}

// Summary counts rows.
type Summary struct {
	// Done and Failed are this run's. Kept were written by an earlier one, and KeptFailed of those are errors.
	Done, Failed, Kept, KeptFailed int64
	// Share is roughly how much of the input has been passed, from 0 to 1, or 0 if its size is not known.
	Share float64
}

// toldFailures is how many failed rows get a notice. A table may have millions.
const toldFailures = 10

var errMixed = errors.New("the model's rows affect one another, so the records that were written may be wrong: start again with --batch 1")

// run is a job in progress.
type run struct {
	*Job
	feeds []feed
	// outputKeys are the outputs' names as they start a member of a JSON object.
	outputKeys [][]byte
	// fixed is the size of batch that the model declares, if that is above 1.
	fixed int
	// like is the columns of the first table.
	like *table.Columns

	pace         pace
	independence independence
	workers      sync.Pool
}

// Run returns an error if the run ends early, or if its records cannot be trusted. Rows that fail are only counted.
func (j *Job) Run(ctx context.Context) (summary Summary, err error) {
	r, err := newRun(j)
	if err != nil {
		return summary, err
	}
	sources, size, err := r.prepare(ctx)
	if err != nil {
		return summary, err
	}
	defer sources.close()
	out, err := j.Files.OpenRows(ctx)
	if err != nil {
		return summary, err
	}
	defer out.Close()

	mark := out.Earlier
	r.independence.trusted.Store(mark.Sampled)
	// Blocks take about equally long, so a short queue keeps the cores busy.
	window := thole.WithWindow(2*runtime.GOMAXPROCS(0) + 2)
	for w, err := range thole.Stream(ctx, r.blocks(sources, out.Earlier), r.score, window) {
		if err != nil {
			return summary, err
		}
		if r.independence.mixed.Load() && r.independence.trusted.Load() {
			return summary, errors.Join(errMixed, out.Disown())
		}
		mark.Read, mark.Sum, mark.Retry, mark.Sampled = w.read, w.sum, w.retry, r.independence.trusted.Load()
		mark.Records, mark.Failed = mark.Records+int64(len(w.items)), mark.Failed+w.failed
		if err := out.Add(w.records, mark); err != nil {
			return summary, err
		}
		r.tellFailures(w, summary.Failed)
		summary.Done, summary.Failed = summary.Done+int64(len(w.items))-w.failed, summary.Failed+w.failed
		if size > 0 {
			summary.Share = min(float64(w.passed)/float64(size), 1)
		}
		w.block = block{}
		r.workers.Put(w)
		j.Report(summary)
	}
	summary.Kept, summary.KeptFailed = out.Earlier.Records, out.Earlier.Failed
	return summary, out.Finish()
}

func newRun(j *Job) (*run, error) {
	r := &run{Job: j}
	for _, info := range j.Model.Inputs() {
		f, err := newFeed(info)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", info.Name, err)
		}
		r.feeds = append(r.feeds, f)
		if f.fixed() > 1 {
			r.fixed = max(r.fixed, f.fixed())
		}
	}
	if len(r.feeds) == 0 {
		return nil, errors.New("the model has no input for the rows")
	}
	// The trial can miss a shared scale, as that seldom changes a label.
	if name := quant.OverBatch(j.Operators); name != "" && j.Batch > 1 {
		r.giveUpBatches(name + " gives all the rows of a batch one scale")
	}
	for _, info := range j.Model.Outputs() {
		r.outputKeys = append(r.outputKeys, key(info.Name))
	}
	return r, nil
}

func (r *run) notifyf(format string, args ...any) { r.Files.Notify(fmt.Sprintf(format, args...)) }

func (r *run) tellFailures(w *worker, told int64) {
	for i := 0; i < len(w.items) && w.failed > 0 && told <= toldFailures; i++ {
		if it := &w.items[i]; it.err == nil {
			continue
		} else if told++; told > toldFailures {
			r.notifyf("more rows fail, and only their records say why")
		} else {
			r.notifyf("%s: %s", w.source.name, it.message())
		}
	}
}
