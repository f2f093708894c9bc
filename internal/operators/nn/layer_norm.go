package nn

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/tensor"
)

const noStatistics = "The outputs that hold the mean and the variance cannot be read."

func init() {
	op.Register(op.Definition{Name: "layer_norm", Types: op.Floats, Limits: noStatistics, Attach: attachLayerNorm})
}

// layerNorm normalises over all axes from one on.
type layerNorm struct {
	axis    int
	epsilon float64
}

var (
	_ op.Overwriter     = (*layerNorm)(nil)
	_ op.SampleSplitter = (*layerNorm)(nil)
)

func attachLayerNorm(a *op.Attacher) op.Operator {
	attachNormInputs(a)
	a.Output("Y")
	return &layerNorm{axis: a.Int("begin_norm_axis", 1), epsilon: a.Float("epsilon", 1e-5)}
}

// firstAxis returns the first normalised axis of x.
func (o *layerNorm) firstAxis(x *op.Tensor) int {
	if o.axis < 0 {
		return o.axis + x.Rank()
	}
	return o.axis
}

func (o *layerNorm) Infer(in, out []*op.Tensor) error {
	x := in[0]
	axis := o.firstAxis(x)
	if axis < 0 || axis >= x.Rank() {
		return op.ShapeErrorf("begin_norm_axis %d is out of range for rank %d", o.axis, x.Rank())
	}
	if err := op.SameType(in...); err != nil {
		return err
	}
	out[0].SetLike(x)
	return needLength(x.Shape[axis:].Len(), in[1:]...)
}

func (o *layerNorm) Run(c *compute.Context, in, out []*op.Tensor) error {
	cols := in[0].Shape[o.firstAxis(in[0]):].Len()
	if in[0].DType == tensor.Float64 {
		runLayerNorm[float64](c, in, out, cols, o.epsilon)
	} else {
		runLayerNorm[float32](c, in, out, cols, o.epsilon)
	}
	return nil
}

func (o *layerNorm) MayOverwrite(input int) bool { return input == 0 }

func (o *layerNorm) SplitInputs(in, out []*op.Tensor) []int {
	if o.firstAxis(in[0]) == 0 {
		return nil
	}
	return firstInput
}

func runLayerNorm[T op.Float](c *compute.Context, in, out []*op.Tensor, cols int, epsilon float64) {
	job := layerNormJob[T]{
		dst: op.Data[T](out[0]), src: op.Data[T](in[0]),
		scale: generic.Data[T](in[normScale]), shift: generic.Data[T](in[normBias]),
		cols: cols, epsilon: epsilon,
	}
	compute.Share(c, len(job.dst)/cols, 2*cols*compute.CostStream, job)
}

// layerNormJob is kernel.LayerNorm for either type.
type layerNormJob[T op.Float] struct {
	dst, src, scale, shift []T
	cols                   int
	epsilon                float64
}

func (j *layerNormJob[T]) Work(c *compute.Context, lo, hi int) {
	if j, ok := any(j).(*layerNormJob[float32]); ok {
		c.Kernels.LayerNorm(kernel.LayerNorm{
			Dst: j.dst[lo*j.cols:], Src: j.src[lo*j.cols:], Scale: j.scale, Shift: j.shift,
			Rows: hi - lo, Cols: j.cols, Epsilon: float32(j.epsilon),
		})
		return
	}
	for row := lo; row < hi; row++ {
		src, dst := j.src[row*j.cols:][:j.cols], j.dst[row*j.cols:]
		mean, deviation := moments(c, src, 1, j.cols, j.cols, j.epsilon)
		for i, v := range src {
			dst[i] = T((float64(v) - mean) / deviation)
			if j.scale != nil {
				dst[i] *= j.scale[i]
			}
			if j.shift != nil {
				dst[i] += j.shift[i]
			}
		}
	}
}

// moments returns the mean and sqrt(variance + epsilon) of runs of data that lie a stride apart.
func moments[T op.Float](c *compute.Context, data []T, runs, length, stride int, epsilon float64) (mean, deviation float64) {
	count := float64(runs * length)
	for run := range runs {
		c.PollAt(run)
		for _, v := range data[run*stride:][:length] {
			mean += float64(v)
		}
	}
	mean /= count
	var squares float64
	for run := range runs {
		c.PollAt(run)
		for _, v := range data[run*stride:][:length] {
			squares += (float64(v) - mean) * (float64(v) - mean)
		}
	}
	return mean, math.Sqrt(squares/count + epsilon)
}
