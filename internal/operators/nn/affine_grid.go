package nn

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "affine_grid", Types: op.Floats, Attach: attachAffineGrid})
}

// affineGrid transforms an even grid over [-1, 1], of two or three axes, by each sample's matrix.
type affineGrid struct {
	shape        op.IntsParam
	alignCorners bool
}

var _ op.SampleSplitter = (*affineGrid)(nil)

const maxGridAxes = 3

func attachAffineGrid(a *op.Attacher) op.Operator {
	a.Input("Theta")
	a.Output("Output")
	// Unusually, the attribute has priority over the tensor.
	if a.HasInput("OutputShape") && len(a.Ints("output_shape")) == 0 {
		return &affineGrid{a.IntsParam("output_shape", "OutputShape"), a.Bool("align_corners", true)}
	}
	return &affineGrid{a.IntsParam("output_shape"), a.Bool("align_corners", true)}
}

func (o *affineGrid) Infer(in, out []*op.Tensor) error {
	theta := in[0]
	if theta.Rank() != 3 || theta.Shape[1] < 2 || theta.Shape[1] > maxGridAxes || theta.Shape[2] != theta.Shape[1]+1 {
		return op.ShapeErrorf("Theta must have shape [N,2,3] or [N,3,4]")
	}
	var buffer [op.MaxRank]int
	shape, err := o.shape.Get(in, buffer[:0])
	if err != nil {
		return err
	}
	axes := theta.Shape[1]
	if len(shape) != axes+2 {
		return op.ShapeErrorf("output_shape must have %d elements, got %v", axes+2, slices.Clone(shape))
	}
	shape[1] = theta.Shape[0]
	out[0].Set(theta.DType, append(shape[1:], axes)...)
	out[0].LoD = theta.LoD
	return nil
}

func (o *affineGrid) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runAffineGrid[float64](c, o, out[0], in[0])
	} else {
		runAffineGrid[float32](c, o, out[0], in[0])
	}
	return nil
}

func (o *affineGrid) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

type affineGridJob[T op.Float] struct {
	dst, theta []T
	axes       int
	// ticks has the grid's coordinates along x, y and z.
	ticks [maxGridAxes][]T
}

func runAffineGrid[T op.Float](c *compute.Context, o *affineGrid, y, theta *op.Tensor) {
	job := affineGridJob[T]{dst: op.Data[T](y), theta: op.Data[T](theta), axes: theta.Shape[1]}
	for axis := range job.axes {
		ticks := compute.Scratch[T](c, y.Shape[job.axes-axis])
		n := float64(len(ticks))
		for i := range ticks {
			if o.alignCorners {
				// For a side of 1 this is NaN, as in Paddle.
				ticks[i] = T(2*float64(i)/(n-1) - 1)
			} else {
				ticks[i] = T((2*float64(i)+1)/n - 1)
			}
		}
		job.ticks[axis] = ticks
	}
	row := len(job.ticks[0]) * job.axes
	compute.Share(c, len(job.dst)/row, compute.Cost(row, compute.CostScalar), job)
}

func (j *affineGridJob[T]) Work(_ *compute.Context, lo, hi int) {
	for row := lo; row < hi; row++ {
		point, sample := [maxGridAxes]T{}, row
		for axis := 1; axis < j.axes; axis++ {
			ticks := j.ticks[axis]
			point[axis], sample = ticks[sample%len(ticks)], sample/len(ticks)
		}
		for axis := range j.axes {
			weights := j.theta[(sample*j.axes+axis)*(j.axes+1):]
			base, dst := weights[j.axes], j.dst[row*len(j.ticks[0])*j.axes+axis:]
			for k := 1; k < j.axes; k++ {
				base += weights[k] * point[k]
			}
			for i, x := range j.ticks[0] {
				dst[i*j.axes] = weights[0]*x + base
			}
		}
	}
}
