package nn

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "lrn", Types: op.Floats, Limits: "MidOut cannot be read.", Attach: attachLRN})
}

// lrn is local response normalisation: x / (k + alpha*s)^beta, where s adds up the squares of the
// channels within a radius.
type lrn struct {
	layout
	radius         int
	k, alpha, beta float64
}

var (
	_ op.Costly         = (*lrn)(nil)
	_ op.LayoutChanger  = (*lrn)(nil)
	_ op.SampleSplitter = (*lrn)(nil)
)

func attachLRN(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	n := a.Int("n", 5)
	if n < 1 || n%2 == 0 || n > maxSide {
		a.Failf("n must be positive and odd, got %d", n)
	}
	o := &lrn{attachLayout(a, "data_format"), n / 2, a.Float("k", 2), a.Float("alpha", 1e-4), a.Float("beta", 0.75)}
	if !(min(o.k, o.alpha, o.beta) >= 0) {
		a.Failf("k, alpha and beta must not be negative")
	}
	return o
}

func (o *lrn) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	return needRank("X", in[0], 4)
}

func (o *lrn) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runLRN[float64](c, o, out[0], in[0])
	} else {
		runLRN[float32](c, o, out[0], in[0])
	}
	return nil
}

func (o *lrn) ChannelsLast() (op.Layout, bool) {
	moved := *o
	moved.channelsLast = true
	return op.Layout{Operator: &moved, Maps: firstInput}, !o.channelsLast
}

func (*lrn) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func (o *lrn) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

type lrnJob[T op.Float] struct {
	*lrn
	dst, src        []T
	channels, inner int
}

func runLRN[T op.Float](c *compute.Context, o *lrn, y, x *op.Tensor) {
	outer, channels, inner := o.aroundChannels(x)
	job := lrnJob[T]{o, op.Data[T](y), op.Data[T](x), channels, inner}
	compute.Share(c, outer*channels, compute.Cost(inner, min(2*o.radius, channels)+4, compute.CostScalar), job)
}

func (j *lrnJob[T]) Work(_ *compute.Context, lo, hi int) {
	for outer, channels := range byGroup(lo, hi, j.channels) {
		first := outer * j.channels * j.inner
		src, dst := j.src[first:], j.dst[first:]
		for channel := channels.lo; channel < channels.hi; channel++ {
			near := interval{channel - j.radius, channel + j.radius + 1}.within(j.channels)
			for i := range j.inner {
				var squares float64
				for at := near.lo*j.inner + i; at < near.hi*j.inner; at += j.inner {
					squares += float64(src[at]) * float64(src[at])
				}
				at := channel*j.inner + i
				dst[at] = T(float64(src[at]) / power(j.k+j.alpha*squares, j.beta))
			}
		}
	}
}

// power is math.Pow, but many times faster for the exponent that nearly all networks use.
func power(x, exponent float64) float64 {
	if exponent == 0.75 {
		root := math.Sqrt(x)
		return root * math.Sqrt(root)
	}
	return math.Pow(x, exponent)
}
