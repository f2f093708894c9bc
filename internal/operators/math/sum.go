package math

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(op.Definition{Name: "sum", Types: adding.types(), Attach: func(a *op.Attacher) op.Operator {
		a.Output("Out")
		return sum{a.Inputs("X").Len()}
	}})
}

// sum adds tensors of one shape, from the first to the last.
type sum struct{ terms int }

var (
	_ op.Describer      = sum{}
	_ op.LayoutChanger  = sum{}
	_ op.Overwriter     = sum{}
	_ op.SampleSplitter = sum{}
	_ op.Viewer         = sum{}
)

func (sum) Infer(in, out []*op.Tensor) error {
	for _, t := range in {
		if !t.Shape.Equal(in[0].Shape) {
			return op.ShapeErrorf("the terms must have one shape")
		}
	}
	out[0].SetLike(in[0])
	return op.SameType(in...)
}

func (sum) Run(c *compute.Context, in, out []*op.Tensor) error {
	type job struct {
		in  []*op.Tensor
		out *op.Tensor
	}
	cost := blockLen * len(in) * adding[out[0].DType].cost
	compute.Parallel(c, memory.CeilDiv(out[0].Len(), blockLen), cost, job{in, out[0]}, func(c *compute.Context, j *job, lo, hi int) {
		// Partial sums go to scratch memory, because the output may be the memory of a later term.
		size := blockLen * j.out.DType.Size()
		partial := compute.Scratch[byte](c, size)
		for at := lo * size; at < hi*size; at += size {
			dst := j.out.Data[at:min(at+size, len(j.out.Data))]
			total := j.in[0].Data[at:][:len(dst)]
			if len(j.in) == 1 {
				copy(dst, total)
			}
			for i := 1; i < len(j.in); i++ {
				next := partial[:len(dst)]
				if i == len(j.in)-1 {
					next = dst
				}
				adding[j.out.DType].applyDense(c, next, operands{total, j.in[i].Data[at:]})
				total = next
			}
		}
	})
	return nil
}

func (o sum) IsView(_, _ []*op.Tensor) bool { return o.terms == 1 }

func (sum) MayOverwrite(int) bool { return true }

func (o sum) Meaning() op.Meaning {
	if o.terms != 2 {
		return nil
	}
	return op.Binary{Op: kernel.Add, Axis: strided.Trailing}
}

func (o sum) SplitInputs(_, out []*op.Tensor) []int {
	if out[0].Rank() == 0 {
		return nil
	}
	return indices(o.terms)
}

func (o sum) ChannelsLast() (op.Layout, bool) {
	return op.Layout{Operator: o, Maps: indices(o.terms)}, true
}
