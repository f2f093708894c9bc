package core

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "conj",
		Gradient: func(forward *graph.Node, outputGrad, inputGrad *graph.Value) *graph.Node {
			return &graph.Node{
				Type:    forward.Type,
				Version: forward.Version,
				Inputs:  graph.Slots{"X": {outputGrad}},
				Outputs: graph.Slots{"Out": {inputGrad}},
			}
		},
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("X")
			a.Output("Out")
			return Conj{}
		},
	})
}

// Conj negates the imaginary parts of complex numbers and keeps others. It can work in place.
type Conj struct{}

var (
	_ op.Overwriter = Conj{}
	_ op.Viewer     = Conj{}
)

func (Conj) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	return nil
}

func (j Conj) Run(c *compute.Context, in, out []*op.Tensor) error {
	if j.IsView(in, out) {
		copy(out[0].Data, in[0].Data)
		return nil
	}
	job := kernel.Conjugate{Dst: out[0].Data, Src: in[0].Data, Size: in[0].DType.Size()}
	compute.Parallel(c, blocks(job.Src), blockCost, job, func(c *compute.Context, job *kernel.Conjugate, lo, hi int) {
		c.Kernels.Conjugate(kernel.Conjugate{Dst: cut(job.Dst, lo, hi), Src: cut(job.Src, lo, hi), Size: job.Size})
	})
	return nil
}

func (Conj) IsView(in, out []*op.Tensor) bool {
	return in[0].DType != tensor.Complex64 && in[0].DType != tensor.Complex128
}

func (Conj) MayOverwrite(input int) bool { return true }
