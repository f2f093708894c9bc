package ocr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"strings"
	"sync/atomic"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// job is a model's place in the pipeline.
type job struct {
	name string
	task recipe.Task
	// rank is that of the output, which output describes.
	rank   int
	output string
}

var (
	detecting   = job{"detector", recipe.TextDetection, 4, "a map [N,1,H,W]"}
	recognizing = job{"recogniser", recipe.TextRecognition, 3, "a sequence [N,steps,classes]"}
	orienting   = job{"orientation classifier", recipe.Classification, 2, "the scores [N,2] of 0 and 180 degrees"}
)

// network is a model that takes one picture and gives one tensor.
type network struct {
	*modeldir.Dir
	job     job
	path    string
	threads int
	input   pipeline.Input
	// declared is the input's size in the graph, with -1 for a free side. It is only a hint.
	declared image.Point
	filter   raster.Filter
	// classes, unless it is 0, is that of access.WithBestClass: a step is then a class and its probability.
	classes int
	// pixels counts those of all its inputs so far, by which tests bound the work.
	pixels atomic.Int64
}

func newNetwork(dir *modeldir.Dir, path string, wanted job, threads, classes int) (*network, error) {
	n := &network{Dir: dir, job: wanted, path: path, threads: threads, filter: raster.Linear, classes: classes}
	if err := dir.Expect(wanted.task); err != nil {
		return nil, n.unsuitable("does not fit: %w", err)
	}
	inputs, outputs := dir.Model.Inputs(), dir.Model.Outputs()
	if len(inputs) != 1 || len(outputs) != 1 {
		return nil, n.unsuitable("must have one input and one output, not %d and %d", len(inputs), len(outputs))
	}
	n.input = pipeline.Input{Name: inputs[0].Name, Channels: raster.Channels}
	if shape := inputs[0].Shape; shape != nil {
		if len(shape) != 4 || shape[1] >= 0 && shape[1] != raster.Channels {
			return nil, n.unsuitable("takes %v, and not a colour picture [N,3,H,W]", shape)
		}
		n.declared = image.Pt(shape[3], shape[2])
	}
	if dir.Recipe.Order == recipe.Grey {
		return nil, n.unsuitable("takes grey pictures, which is not supported")
	}
	if shape := outputs[0].Shape; len(shape) > 0 && len(shape) != wanted.rank {
		return nil, n.wrongOutput(shape)
	}
	return n, nil
}

// normalizeBy sets how bytes become the input, where the config does not say.
func (n *network) normalizeBy(values recipe.Normalize, order recipe.Order) {
	n.input.Scale, n.input.Shift = cmp.Or(n.Recipe.Normalize, &values).Linear()
	n.input.Order = cmp.Or(n.Recipe.Order, order)
}

func (n *network) unsuitable(format string, args ...any) error {
	return fmt.Errorf("%w: the %s %w", ErrModel, strings.TrimSpace(n.job.name+" "+n.path), fmt.Errorf(format, args...))
}

func (n *network) wrongOutput(shape tensor.Shape) error {
	hint := ""
	for _, other := range []job{detecting, recognizing, orienting} {
		if other != n.job && other.rank == len(shape) {
			hint = ": is it the " + other.name + "?"
		}
	}
	return n.unsuitable("gives %v, and not %s%s", shape, n.job.output, hint)
}

// run stretches a picture to a size, lays it at the left of a canvas of the same height, and returns
// the model's output for that. If the output has the expected shape it takes no new memory, and is
// valid until the workspace's next run.
func (n *network) run(ctx context.Context, w *workspace, picture *raster.RGB, size image.Point, canvas int, expected ...int) (tensor.Shape, []float32, error) {
	n.pixels.Add(int64(canvas * size.Y))
	var room []float32
	err := raster.Do(ctx, n.threads, func(c *compute.Context) (err error) {
		scaled := w.Stretch(c, picture, size, n.filter)
		room, err = n.input.Write(c, &w.Workspace, scaled, recipe.Size{Width: canvas, Height: size.Y}, tensor.Shape(expected).Len())
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	outputs := make([]*tensor.Tensor, 1)
	if outputs[0], err = tensor.New(room, expected...); err != nil {
		return nil, nil, err
	}
	if err := n.Model.RunInto(ctx, w.Inputs, outputs); err != nil {
		return nil, nil, n.explain(ctx, err, w.Inputs[n.input.Name].Shape())
	}
	shape := outputs[0].Shape()
	values, err := tensor.Data[float32](outputs[0])
	if err != nil || len(shape) != n.job.rank || shape[0] != 1 || len(values) == 0 {
		return nil, nil, n.wrongOutput(shape)
	}
	return shape, values, nil
}

// explain says which model failed, and blames the model if it refused its input.
func (n *network) explain(ctx context.Context, err error, input tensor.Shape) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !errors.As(err, new(*thole.OperatorError)) && !errors.Is(err, thole.ErrInput) {
		return fmt.Errorf("the %s: %w", n.job.name, err)
	}
	return n.unsuitable("fails on the input %v: %w", input, err)
}
