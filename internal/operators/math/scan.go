package math

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const limits = "With exclusive set, a tensor of one element gives the empty sum or product; Paddle copies it."
	op.Register(
		op.Definition{Name: "cumsum", Types: op.Numbers, Limits: limits, Attach: func(a *op.Attacher) op.Operator {
			return attachScan(a, "axis", false)
		}},
		op.Definition{Name: "cumprod", Types: op.Numbers, Limits: limits, Attach: func(a *op.Attacher) op.Operator {
			return attachScan(a, "dim", true)
		}},
	)
}

// scan gives the running sums or products along an axis.
type scan struct {
	axis                                    op.NumberParam
	multiplies, flatten, exclusive, reverse bool
}

var (
	_ op.Overwriter     = (*scan)(nil)
	_ op.SampleSplitter = (*scan)(nil)
)

func attachScan(a *op.Attacher, axis string, multiplies bool) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &scan{
		axis: a.NumberParam(axis, op.IntNumber(-1)), multiplies: multiplies,
		flatten: a.Bool("flatten", false), exclusive: a.Bool("exclusive", false), reverse: a.Bool("reverse", false),
	}
}

// along returns the axis of the output.
func (o *scan) along(in, out []*op.Tensor) (int, error) {
	axis, err := o.axis.Get(in)
	if err != nil {
		return 0, err
	}
	return op.Axis(axis.Index(), out[0].Rank())
}

func (o *scan) Infer(in, out []*op.Tensor) error {
	if out[0].SetLike(in[0]); o.flatten && in[0].Rank() != 1 {
		out[0].Set(in[0].DType, in[0].Len())
	}
	_, err := o.along(in, out)
	return err
}

func (o *scan) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := o.along(in, out)
	if err != nil {
		return err
	}
	j := scanning{scan: o, dst: out[0], x: in[0]}
	var outer int
	outer, j.length, j.inner = out[0].Around(axis)
	cost := compute.Cost(j.length, compute.CostScalar)
	compute.Parallel(c, outer*j.inner, cost, j, scanners[in[0].DType])
	return nil
}

func (o *scan) MayOverwrite(input int) bool { return input == 0 }

func (o *scan) SplitInputs(in, out []*op.Tensor) []int {
	if axis, err := o.along(in, out); err != nil || axis == 0 {
		return nil
	}
	return []int{0}
}

type scanning struct {
	*scan
	dst, x        *op.Tensor
	length, inner int
}

var scanners = [...]func(c *compute.Context, j *scanning, lo, hi int){
	tensor.Int32: scanLines[int32, int32], tensor.Int64: scanLines[int64, int64],
	tensor.Float32: scanLines[float32, float64], tensor.Float64: scanLines[float64, float64],
}

// scanLines scans the lines [lo, hi), and takes those that lie side by side together. Totals are
// kept as Total, so that long lines of float32 do not drift.
func scanLines[T, Total op.Real](c *compute.Context, j *scanning, lo, hi int) {
	var room [64]Total
	dst, x := op.Data[T](j.dst), op.Data[T](j.x)
	for lo < hi {
		totals := room[:min(len(room), hi-lo, j.inner-lo%j.inner)]
		for i := range totals {
			totals[i] = Total(bit(j.multiplies))
		}
		at, step := lo/j.inner*j.length*j.inner+lo%j.inner, j.inner
		if j.reverse {
			at, step = at+(j.length-1)*step, -step
		}
		for done := range j.length {
			c.PollAt(done)
			for i, before := range totals {
				after := before + Total(x[at+i])
				if j.multiplies {
					after = before * Total(x[at+i])
				}
				if totals[i], dst[at+i] = after, T(after); j.exclusive {
					dst[at+i] = T(before)
				}
			}
			at += step
		}
		lo += len(totals)
	}
}
