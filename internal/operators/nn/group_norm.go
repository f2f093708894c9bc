package nn

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{Name: "group_norm", Types: op.Floats, Limits: noStatistics, Attach: attachGroupNorm},
		op.Definition{Name: "instance_norm", Types: op.Floats, Limits: noStatistics, Attach: attachInstanceNorm},
	)
}

// groupNorm normalises groups of channels by their own statistics.
type groupNorm struct {
	layout
	epsilon float64
	// groups is 0 if each channel is a group.
	groups int
	// acrossBatch is set if a group spans all samples.
	acrossBatch bool
}

var (
	_ op.Overwriter     = (*groupNorm)(nil)
	_ op.SampleSplitter = (*groupNorm)(nil)
)

func attachGroupNorm(a *op.Attacher) op.Operator {
	attachNormInputs(a)
	a.Output("Y")
	o := &groupNorm{layout: attachLayout(a, "data_layout"), epsilon: a.Float("epsilon", 1e-5), groups: a.Int("groups", 0)}
	if o.groups < 1 {
		a.Failf("groups must be positive, got %d", o.groups)
	}
	return o
}

func attachInstanceNorm(a *op.Attacher) op.Operator {
	attachNormInputs(a)
	a.Output("Y")
	return &groupNorm{epsilon: a.Float("epsilon", 1e-5)}
}

func (o *groupNorm) Infer(in, out []*op.Tensor) error {
	if in[0].Rank() < 2 && !o.acrossBatch {
		return op.ShapeErrorf("X must have a batch axis and a channel axis")
	}
	if err := inferPerChannel(o.layout, in, out); err != nil {
		return err
	}
	if _, channels, _ := o.aroundChannels(in[0]); o.groups > 0 && channels%o.groups != 0 {
		return op.ShapeErrorf("%d channels do not divide into %d groups", channels, o.groups)
	}
	return nil
}

func (o *groupNorm) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runGroupNorm[float64](c, o, in, out)
	} else {
		runGroupNorm[float32](c, o, in, out)
	}
	return nil
}

func (o *groupNorm) MayOverwrite(input int) bool { return input == 0 }

func (o *groupNorm) SplitInputs(in, out []*op.Tensor) []int {
	if o.acrossBatch {
		return nil
	}
	return firstInput
}

// groupNormJob views the data as [samples, runs, groups, width, inner].
type groupNormJob[T op.Float] struct {
	in                         []*op.Tensor
	dst, src                   []T
	runs, groups, width, inner int
	epsilon                    float64
	// scale and shift have an entry for each channel of one sample.
	scale, shift []T
}

func runGroupNorm[T op.Float](c *compute.Context, o *groupNorm, in, out []*op.Tensor) {
	outer, channels, inner := o.aroundChannels(in[0])
	samples, groups := in[0].Shape[0], o.groups
	if o.acrossBatch {
		samples = 1
	}
	if groups == 0 {
		groups = channels
	}
	dst, src := op.Data[T](out[0]), op.Data[T](in[0])
	job := groupNormJob[T]{
		in: in, dst: dst, src: src, epsilon: o.epsilon,
		runs: outer / samples, groups: groups, width: channels / groups, inner: inner,
	}
	size := len(src) / samples
	if job.runs == 1 {
		compute.Share(c, samples*groups, 3*size/groups*compute.CostStream, denseGroupsJob[T](job))
		return
	}
	job.scale, job.shift = compute.Scratch[T](c, channels), compute.Scratch[T](c, channels)
	for sample := range samples {
		job.src = src[sample*size:]
		compute.Share(c, groups, size/groups*compute.CostScalar, job)
		affineJob[T]{dst[sample*size:][:size], job.src, job.scale, job.shift, inner}.spread(c)
	}
}

// denseGroupsJob handles groups whose elements lie together, one at a time in the cache.
type denseGroupsJob[T op.Float] groupNormJob[T]

func (j *denseGroupsJob[T]) Work(c *compute.Context, lo, hi int) {
	size := j.width * j.inner
	rows := layerNormJob[T]{dst: j.dst, src: j.src, cols: size, epsilon: j.epsilon}
	scale, shift := compute.Scratch[T](c, j.width), compute.Scratch[T](c, j.width)
	for item := lo; item < hi; item++ {
		rows.Work(c, item, item+1)
		for i := range scale {
			scale[i], shift[i] = standardize[T](j.in, item%j.groups*j.width+i, 0, 1)
		}
		group := j.dst[item*size:][:size]
		scaleRows(c, group, group, scale, shift)
	}
}

// Work finds the scale and shift of each channel in groups that are interleaved.
func (j *groupNormJob[T]) Work(c *compute.Context, lo, hi int) {
	length := j.width * j.inner
	for group := lo; group < hi; group++ {
		mean, deviation := moments(c, j.src[group*length:], j.runs, length, j.groups*length, j.epsilon)
		for channel := group * j.width; channel < (group+1)*j.width; channel++ {
			j.scale[channel], j.shift[channel] = standardize[T](j.in, channel, mean, deviation)
		}
	}
}
