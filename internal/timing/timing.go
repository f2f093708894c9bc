// Package timing times a model's runs and steps, on inputs that it can make up.
package timing

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// Times summarises a model's runs. The first is not among those of the other fields.
type Times struct {
	First, Min, Median, P95 time.Duration
	// PerSecond is the runs of all callers over the time that they took together.
	PerSecond float64
}

// Runs times a first run, and then n more by each of several callers at once. Each reuses the outputs
// of a run that is not counted. n and callers must be positive.
func Runs(ctx context.Context, model *thole.Model, inputs map[string]*tensor.Tensor, n, callers int) (Times, error) {
	outputs, times := make([][]*tensor.Tensor, callers), make([][]time.Duration, callers)
	for i := range outputs {
		outputs[i] = make([]*tensor.Tensor, len(model.Outputs()))
	}
	round := func(callers, n int) (time.Duration, error) {
		var group errgroup.Group
		began := time.Now()
		for i := range callers {
			group.Go(func() error {
				for times[i] = times[i][:0]; len(times[i]) < n; {
					start := time.Now()
					if err := model.RunInto(ctx, inputs, outputs[i]); err != nil {
						return err
					}
					times[i] = append(times[i], time.Since(start))
				}
				return nil
			})
		}
		err := group.Wait()
		return time.Since(began), err
	}
	if _, err := round(1, 1); err != nil {
		return Times{}, err
	}
	first := times[0][0]
	if callers > 1 { // Requests that overlap have plans and arenas of their own to warm.
		if _, err := round(callers, 1); err != nil {
			return Times{}, err
		}
	}
	elapsed, err := round(callers, n)
	if err != nil {
		return Times{}, err
	}
	return summarize(first, slices.Concat(times...), elapsed), nil
}

// summarize takes the 95th percentile by nearest rank.
func summarize(first time.Duration, warm []time.Duration, elapsed time.Duration) Times {
	slices.Sort(warm)
	n := len(warm)
	return Times{
		First: first, Min: warm[0], Median: (warm[(n-1)/2] + warm[n/2]) / 2, P95: warm[n-1-n/20],
		PerSecond: float64(n) / max(elapsed, 1).Seconds(),
	}
}

// Steps profiles n runs and returns each step with its least time. The inputs are the same each
// time, and so are the steps.
func Steps(ctx context.Context, model *thole.Model, inputs map[string]*tensor.Tensor, n int) ([]thole.Step, error) {
	var best []thole.Step
	for range n {
		steps, err := model.Profile(ctx, inputs)
		if err != nil {
			return nil, err
		}
		for i := range min(len(best), len(steps)) {
			steps[i].Time = min(steps[i].Time, best[i].Time)
		}
		best = steps
	}
	return best, nil
}

// FLOPs returns the arithmetic in one run, as [thole.Step] counts it.
func FLOPs(ctx context.Context, model *thole.Model, inputs map[string]*tensor.Tensor) (float64, error) {
	steps, err := model.Profile(ctx, inputs)
	total := 0.0
	for _, step := range steps {
		total += step.FLOPs
	}
	return total, err
}
