package quant

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Rounder rounds its first input to a grid in one pass. For a measured grid, the two scalars are its other inputs.
type Rounder op.Grid

var (
	_ op.Describer      = Rounder{}
	_ op.LayoutChanger  = Rounder{}
	_ op.Overwriter     = Rounder{}
	_ op.SampleSplitter = Rounder{}
	_ op.Streamer       = Rounder{}
)

// Meaning implements op.Describer.
func (r Rounder) Meaning() op.Meaning { return op.Grid(r) }

// Infer implements op.Operator.
func (Rounder) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	return nil
}

// Run implements op.Operator.
func (r Rounder) Run(c *compute.Context, in, out []*op.Tensor) error {
	grid := op.Grid(r)
	if len(in) > 1 {
		grid = op.MeasuredGrid(in[1].Float32s(), in[2].Float32s())
	}
	s := sweep{dst: out[0].Float32s(), src: in[0].Float32s(), channels: 1, inner: in[0].Len()}
	s.activate(grid.Activation())
	s.inParallel(c)
	return nil
}

// MayOverwrite implements op.Overwriter.
func (Rounder) MayOverwrite(input int) bool { return input == 0 }

// SplitInputs implements op.SampleSplitter.
func (Rounder) SplitInputs(in, _ []*op.Tensor) []int {
	if in[0].Rank() == 0 {
		return nil
	}
	return firstInput
}

// ChannelsLast implements op.LayoutChanger.
func (r Rounder) ChannelsLast() (op.Layout, bool) {
	return op.Layout{Operator: r, Maps: firstInput}, true
}

// Stream implements op.Streamer.
func (r Rounder) Stream(in, _ []*op.Tensor) *op.Stream {
	x := in[0]
	if len(in) > 1 || x.Rank() != 4 || x.Shape[0] != 1 || x.Len() == 0 {
		return nil
	}
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){op.SameRows},
		Cost:  x.Shape[2] * x.Shape[3] * compute.CostStream,
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			c.Kernels.Activate(out.Data, in[0].Data, op.Grid(r).Activation())
		},
	}
}
