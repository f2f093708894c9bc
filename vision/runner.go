package vision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// runner is what the three tasks share: all up to the model's outputs.
type runner struct {
	dir       *modeldir.Dir
	input     input
	outputs   int
	labels    []string
	threads   int
	maxPixels int
	// top is 0 for no limit. thresholds, by class, take precedence over threshold.
	top        int
	threshold  float32
	thresholds map[int]float64

	gate *pipeline.Gate[request]
}

// request holds one picture's buffers, which the next one reuses.
type request struct {
	pipeline.Workspace
	// origin is the corner of the picture's bounds.
	origin  image.Point
	placed  pipeline.Placement
	outputs []*tensor.Tensor
	classes []uint8
}

func newRunner(ctx context.Context, config *Config, task recipe.Task) (*runner, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	load := append([]thole.Option{thole.WithThreads(config.Threads)}, config.Options...)
	dir, err := modeldir.Open(ctx, modeldir.Source(config.Model), modeldir.Options{Hub: config.Hub, Load: load, Notify: config.Notify})
	if err != nil {
		return nil, err
	}
	p := &runner{dir: dir, outputs: len(dir.Model.Outputs()), threads: config.Threads, maxPixels: config.MaxPixels}
	p.gate = pipeline.NewGate(workers.Size(), (*request).Settle)
	if err := p.configure(config, task); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return p, nil
}

func (p *runner) configure(config *Config, task recipe.Task) (err error) {
	if err := p.dir.Expect(task); err != nil {
		return fmt.Errorf("%w: %w", ErrModel, err)
	}
	if p.input, err = newInput(p.dir, config, task); err != nil {
		return err
	}
	config.noteAssumed(p.dir)
	p.chooseLimits(config, task)
	if p.labels = slices.Clone(config.Labels); len(p.labels) == 0 {
		p.labels, err = p.dir.Labels()
	}
	return err
}

func (p *runner) chooseLimits(config *Config, task recipe.Task) {
	r := p.dir.Recipe
	p.top, p.threshold, p.thresholds = 5, noThreshold, r.ClassThresholds
	if task == recipe.Detection || r.MultiLabel {
		p.top, p.threshold = 0, 0.5
	}
	if top := cmp.Or(config.Top, r.Top); top > 0 {
		p.top = top
	}
	switch {
	case config.Threshold < 0:
		p.threshold, p.thresholds = noThreshold, nil
	case config.Threshold > 0:
		p.threshold, p.thresholds = float32(config.Threshold), nil
	case r.Threshold != nil:
		p.threshold = float32(*r.Threshold)
	}
}

const noThreshold = -math.MaxFloat32

// reports says whether a class's score is high enough. NaN is not.
func (p *runner) reports(class int, score float32) bool {
	if threshold, ok := p.thresholds[class]; ok {
		return score >= float32(threshold)
	}
	return score >= p.threshold
}

// firstOf keeps as many results as are reported.
func firstOf[T any](results []T, top int) []T {
	if top > 0 && len(results) > top {
		return results[:top]
	}
	return results
}

// checkLabels is an error unless there is a label for each of the model's classes, or none at all.
func (p *runner) checkLabels(classes int) error {
	if len(p.labels) > 0 && len(p.labels) != classes {
		return unsuitable("it has %d classes, but there are %d labels", classes, len(p.labels))
	}
	return nil
}

// name returns a class's label, or if there are no labels its number.
func (p *runner) name(class int) (string, error) {
	switch {
	case class < 0:
		return "", unsuitable("it gave the class %d", class)
	case len(p.labels) == 0:
		return strconv.Itoa(class), nil
	case class >= len(p.labels):
		return "", unsuitable("it gave class %d, counted from 0, but there are only %d labels", class, len(p.labels))
	}
	return p.labels[class], nil
}

// run takes a picture through the model, and has read turn the request's outputs into a result.
func run[T any](ctx context.Context, p *runner, picture image.Image, read func(*request) (T, error)) (result T, err error) {
	err = p.gate.Serve(ctx, func(r *request) (err error) {
		result, err = runAdmitted(ctx, p, r, picture, read)
		return err
	})
	return result, err
}

// runEncoded is run for the first page of a file.
func runEncoded[T any](ctx context.Context, p *runner, data []byte, read func(*request) (T, error)) (result T, err error) {
	err = p.gate.ServePages(ctx, data, p.maxPixels, func(r *request, picture *raster.RGB) (err error) {
		result, err = runAdmitted(ctx, p, r, picture, read)
		return cmp.Or(err, decode.ErrSkipPages)
	})
	return result, err
}

func runAdmitted[T any](ctx context.Context, p *runner, r *request, picture image.Image,
	read func(*request) (T, error),
) (result T, err error) {
	defer stopwatch.From(ctx).Start(stopwatch.Model).Stop()
	if r.outputs == nil {
		r.outputs = make([]*tensor.Tensor, p.outputs)
	}
	if err := raster.Do(ctx, p.threads, func(c *compute.Context) error { return p.input.fill(c, r, picture) }); err != nil {
		return result, err
	}
	if err := p.dir.Model.RunInto(ctx, r.Inputs, r.outputs); err != nil {
		if thole.IsInputError(err) && !errors.Is(err, thole.ErrLimit) {
			err = blame.Model(err) // The picture is sound, and the tensors are made by the model's own config.
		}
		return result, err
	}
	if err := workers.Acquire(ctx); err != nil {
		return result, err
	}
	defer workers.Release()
	return read(r)
}

func (p *runner) close() error { return p.gate.Close(p.dir.Close) }

// floats returns a tensor's elements, or nil if they are not float32.
func floats(t *tensor.Tensor) []float32 {
	if t.DType() != tensor.Float32 {
		return nil
	}
	return memory.As[float32](t.Bytes())
}

// integers returns the function that reads a tensor's elements, or nil if they are not integers.
func integers(t *tensor.Tensor) func(i int) int64 {
	switch t.DType() {
	case tensor.Int64:
		return elements[int64](t)
	case tensor.Int32:
		return elements[int32](t)
	case tensor.Uint8, tensor.Bool:
		return elements[uint8](t)
	}
	return nil
}

func elements[T int64 | int32 | uint8](t *tensor.Tensor) func(int) int64 {
	values := memory.As[T](t.Bytes())
	return func(i int) int64 { return int64(values[i]) }
}

// wrongOutputs is the error for outputs in no form that the task knows.
func wrongOutputs(outputs []*tensor.Tensor, want string) error {
	forms := make([]string, len(outputs))
	for i, output := range outputs {
		forms[i] = output.DType().String() + output.Shape().String()
	}
	return unsuitable("it gives %s, and not %s", strings.Join(forms, ", "), want)
}
