package core

import (
	"math"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name:   "softmax",
		Types:  op.Floats,
		Limits: "A line that has a NaN or +Inf, or only -Inf, becomes all NaN.",
		Gradient: func(forward *graph.Node, outputGrad, inputGrad *graph.Value) *graph.Node {
			return gradientNode(forward, graph.Slots{"Out": forward.Outputs["Out"]}, outputGrad, inputGrad)
		},
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("X")
			a.Output("Out")
			return &Softmax{Axis: a.Int("axis", -1)}
		},
	}, op.Definition{
		Name:  "softmax_grad",
		Types: op.Floats,
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("Out")
			a.Input(outputGradSlot)
			a.Output(inputGradSlot)
			return &softmaxGrad{axis: a.Int("axis", -1)}
		},
	})
}

// Softmax normalises the lines along Axis, as kernel.Softmax describes. It can work in place.
type Softmax struct{ Axis int }

var (
	_ op.Describer      = (*Softmax)(nil)
	_ op.LayoutChanger  = (*Softmax)(nil)
	_ op.Overwriter     = (*Softmax)(nil)
	_ op.SampleSplitter = (*Softmax)(nil)
)

func (s *Softmax) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	_, err := op.Axis(s.Axis, in[0].Rank())
	return err
}

func (s *Softmax) Meaning() op.Meaning { return op.Softmax{Axis: s.Axis} }

type softmaxJob struct {
	lineGrid
	x, y *op.Tensor
}

func (s *Softmax) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	if x.Rank() == 0 {
		y.Store(0, op.IntNumber(1)) // even for NaN, as in Paddle
		return nil
	}
	axis, err := op.Axis(s.Axis, x.Rank())
	if err != nil {
		return err
	}
	job := softmaxJob{gridAlong(x, axis), x, y}
	if x.DType == tensor.Float32 {
		compute.Parallel(c, job.items(), job.itemLen()*compute.CostExp, job, softmax32)
	} else {
		compute.Parallel(c, job.items(), job.itemLen()*4*compute.CostScalar, job, softmax64)
	}
	return nil
}

func softmax32(c *compute.Context, job *softmaxJob, lo, hi int) {
	x, y := job.x.Float32s(), job.y.Float32s()
	for batch := range job.batches(lo, hi) {
		c.Kernels.Softmax(kernel.Softmax{Dst: y[batch.start:], Src: x[batch.start:], Lines: batch.Lines})
	}
}

// lowestExponent is where Paddle clips an element's distance below its line's maximum.
const lowestExponent = -64

func softmax64(_ *compute.Context, job *softmaxJob, lo, hi int) {
	x, y := op.Data[float64](job.x), op.Data[float64](job.y)
	for batch := range job.batches(lo, hi) {
		for line := range batch.Count {
			start, end, step := batch.line(line)
			largest, sum := math.Inf(-1), 0.0
			for i := start; i < end; i += step {
				largest = max(largest, x[i])
			}
			for i := start; i < end; i += step {
				y[i] = math.Exp(max(x[i]-largest, lowestExponent))
				sum += y[i]
			}
			scale := 1 / sum
			for i := start; i < end; i += step {
				y[i] *= scale
			}
		}
	}
}

func (s *Softmax) MayOverwrite(input int) bool { return true }

func (s *Softmax) SplitInputs(in, out []*op.Tensor) []int {
	if axis, _ := op.Axis(s.Axis, in[0].Rank()); axis == 0 {
		return nil
	}
	return onlyFirstInput
}

func (s *Softmax) ChannelsLast() (op.Layout, bool) {
	axis, err := op.Axis(s.Axis, 4)
	return op.Layout{Operator: &Softmax{Axis: [4]int{0, 3, 1, 2}[axis]}, Maps: onlyFirstInput}, err == nil
}

// softmaxGrad computes (dy - sum(dy*y)) * y along the axis, from softmax's output y.
type softmaxGrad struct{ axis int }

func (s *softmaxGrad) Infer(in, out []*op.Tensor) error {
	y, dy := in[0], in[1]
	if err := op.SameType(y, dy); err != nil {
		return err
	}
	if !y.Shape.Equal(dy.Shape) {
		return op.ShapeErrorf("the gradient must have the output's shape")
	}
	out[0].SetLike(y)
	_, err := op.Axis(s.axis, y.Rank())
	return err
}

type softmaxGradJob struct {
	lineGrid
	y, dy, dx *op.Tensor
}

func (s *softmaxGrad) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(s.axis, in[0].Rank())
	if err != nil {
		return err
	}
	job := softmaxGradJob{gridAlong(in[0], axis), in[0], in[1], out[0]}
	run := softmaxGradLines[float32]
	if in[0].DType == tensor.Float64 {
		run = softmaxGradLines[float64]
	}
	compute.Parallel(c, job.items(), job.itemLen()*compute.CostScalar, job, run)
	return nil
}

func softmaxGradLines[T op.Float](_ *compute.Context, job *softmaxGradJob, lo, hi int) {
	y, dy, dx := op.Data[T](job.y), op.Data[T](job.dy), op.Data[T](job.dx)
	for batch := range job.batches(lo, hi) {
		for line := range batch.Count {
			start, end, step := batch.line(line)
			dot := 0.0
			for i := start; i < end; i += step {
				dot += float64(dy[i]) * float64(y[i])
			}
			for i := start; i < end; i += step {
				dx[i] = T((float64(dy[i]) - dot) * float64(y[i]))
			}
		}
	}
}
