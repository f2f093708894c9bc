package ocr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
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
	input   string
	// declared is the input's size in the graph, with -1 for a free side. It is only a hint.
	declared image.Point
	norm     raster.Norm
	filter   raster.Filter
}

func newNetwork(dir *modeldir.Dir, path string, wanted job, threads int) (*network, error) {
	n := &network{Dir: dir, job: wanted, path: path, threads: threads, filter: raster.Linear}
	if err := dir.Expect(wanted.task); err != nil {
		return nil, n.unsuitable("does not fit: %w", err)
	}
	inputs, outputs := dir.Model.Inputs(), dir.Model.Outputs()
	if len(inputs) != 1 || len(outputs) != 1 {
		return nil, n.unsuitable("must have one input and one output, not %d and %d", len(inputs), len(outputs))
	}
	n.input = inputs[0].Name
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
	n.norm.Scale, n.norm.Shift = cmp.Or(n.Recipe.Normalize, &values).Linear()
	n.norm.BGR = cmp.Or(n.Recipe.Order, order) == recipe.BGR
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
// valid until the desk's next run.
func (n *network) run(ctx context.Context, d *desk, picture *raster.RGB, size image.Point, canvas int, expected ...int) (tensor.Shape, []float32, error) {
	count := raster.Channels * size.Y * canvas
	offset := memory.RoundUp(count, memory.CacheLine)
	values := memory.As[float32](d.tensors.Reserve((offset + tensor.Shape(expected).Len()) * memory.SizeOf[float32]()))
	input, err := tensor.New(values[:count], 1, raster.Channels, size.Y, canvas)
	if err != nil {
		return nil, nil, err
	}
	outputs := make([]*tensor.Tensor, 1)
	if outputs[0], err = tensor.New(values[offset:], expected...); err != nil {
		return nil, nil, err
	}
	err = raster.Do(ctx, n.threads, func(c *compute.Context) error {
		if picture.Bounds().Size() != size {
			d.scaled.Reset(size.X, size.Y)
			raster.Resize(c, &d.scaled, picture, n.filter)
			picture = &d.scaled
		}
		raster.Normalize(c, raster.Planes{Data: values[:count], Width: canvas, Height: size.Y}, picture, n.norm)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if err := n.Model.RunInto(ctx, map[string]*tensor.Tensor{n.input: input}, outputs); err != nil {
		return nil, nil, n.explain(ctx, err, input.Shape())
	}
	shape := outputs[0].Shape()
	values, err = tensor.Data[float32](outputs[0])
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
