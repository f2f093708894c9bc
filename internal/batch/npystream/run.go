package npystream

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// Job is a model's run in batches.
type Job struct {
	Inputs *Inputs
	Model  func(context.Context, map[string]*tensor.Tensor) ([]*tensor.Tensor, error)
	// Size is the number of samples in each batch but the last. It is at least 1.
	Size int
	// AnyRows joins outputs even if their axis 0 does not follow the samples.
	AnyRows bool
}

// result is the outputs for the samples from..to.
type result struct {
	from, to int
	outputs  []*tensor.Tensor
}

// Run runs a batch on each core. It hands each batch's outputs to add in order, with the number of
// samples that are then done. They can be joined along axis 0, unless that batch is the only one.
func (j Job) Run(ctx context.Context, add func(outputs []*tensor.Tensor, done int) error) error {
	var first result
	// Batches take equally long, so a short queue keeps the cores busy.
	for r, err := range thole.Stream(ctx, j.Inputs.batches(j.Size), j.do, thole.WithWindow(runtime.GOMAXPROCS(0)+2)) {
		if err != nil {
			return err
		}
		if r.from == 0 {
			first = r
		} else if err := checkAlike(first, r); err != nil {
			return err
		}
		if err := add(r.outputs, r.to); err != nil {
			return err
		}
	}
	return nil
}

func (j Job) do(ctx context.Context, b chunk) (result, error) {
	if b.err != nil {
		return result{}, b.err
	}
	outputs, err := j.Model(ctx, b.tensors)
	r := result{b.from, b.to, outputs}
	switch {
	case j.Inputs.Samples <= j.Size: // There is nothing to join.
		return r, err
	case err != nil:
		return r, fmt.Errorf("%v: %w", r, err)
	}
	if err = j.checkRows(b, r); err == nil && b.from == 0 && b.to > 1 && !j.AnyRows {
		err = j.probe(ctx, b, r)
	}
	return r, err
}

// probe runs the first sample alone. That shows at once an output which only happens to fit a full
// batch, as a mean over ten samples of ten classes does.
func (j Job) probe(ctx context.Context, b chunk, full result) error {
	one, err := j.Inputs.firstSample(b)
	if err != nil {
		return err
	}
	r := result{from: one.from, to: one.to}
	if r.outputs, err = j.Model(ctx, one.tensors); err != nil {
		return nil // The model may take only batches of one size.
	}
	if err := j.checkRows(one, r); err != nil {
		return err
	}
	return checkAlike(full, r)
}

func (r result) String() string {
	if r.to-r.from == 1 {
		return fmt.Sprintf("sample %d", r.from)
	}
	return fmt.Sprintf("samples %d to %d", r.from, r.to-1)
}

func (j Job) checkRows(b chunk, r result) error {
	for i, output := range r.outputs {
		switch {
		case len(output.Shape()) == 0:
			return fmt.Errorf("output %d has rank 0, so batches cannot be joined; run without --batch", i)
		case !j.AnyRows && !j.followsSamples(b, r, output):
			return fmt.Errorf("output %d is %v for %v: its axis 0 is not the batch; run without --batch, or add --any-rows to join it all the same", i, output, r)
		}
	}
	return nil
}

// followsSamples reports whether each row of an output belongs to one sample.
func (j Job) followsSamples(b chunk, r result, output *tensor.Tensor) bool {
	samples, rows, lod := b.to-b.from, output.Shape()[0], output.LoD()
	return rows == samples ||
		len(lod) > 0 && len(lod[0]) == samples+1 ||
		slices.ContainsFunc(j.Inputs.divided, func(i input) bool { return b.tensors[i.Name].Shape()[0] == rows }) ||
		slices.ContainsFunc(r.outputs, func(t *tensor.Tensor) bool { return isCounts(t, samples, rows) })
}

// isCounts reports whether t shares rows out among samples, as a detector's count of boxes does.
func isCounts(t *tensor.Tensor, samples, rows int) bool {
	if t.DType() != tensor.Int32 && t.DType() != tensor.Int64 || t.Len() != samples {
		return false
	}
	counts, sum := op.Of(t), int64(0)
	for i := range samples {
		sum += counts.At(i).Int
	}
	return sum == int64(rows)
}

func checkAlike(a, b result) error {
	for i, x := range a.outputs {
		if y := b.outputs[i]; x.DType() != y.DType() || !x.Shape()[1:].Equal(y.Shape()[1:]) {
			return fmt.Errorf("output %d is %v for %v, but %v for %v: batches can be joined only if they differ in axis 0 alone", i, x, a, y, b)
		}
	}
	return nil
}
