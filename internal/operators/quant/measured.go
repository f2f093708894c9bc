package quant

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// measured applies a formula with the greatest magnitude of each channel, or of the whole input, as
// the scale. Its second output holds the scales.
type measured struct {
	formula formula
	axis    int
}

var _ op.Overwriter = measured{}

func attachMeasured(a *op.Attacher, f formula, axis int) op.Operator {
	a.Input("X")
	a.Output("Out")
	a.OptionalOutput("OutScale")
	return measured{f, axis}
}

func (m measured) Infer(in, out []*op.Tensor) error {
	if err := checkAxis(in[0], m.axis); err != nil {
		return err
	}
	out[0].SetLike(in[0])
	if out[1] != nil {
		channels, _ := channelsOf(in[0], m.axis)
		out[1].Set(tensor.Float32, channels)
	}
	return nil
}

func (m measured) Run(c *compute.Context, in, out []*op.Tensor) error {
	s := sweep{dst: out[0].Float32s(), src: in[0].Float32s()}
	s.channels, s.inner = channelsOf(in[0], m.axis)
	scales := compute.Scratch[float32](c, s.channels)
	greatestMagnitudes(c, scales, s.src, s.inner)
	copy(out[1].Float32s(), scales)
	s.recipe = m.formula.recipe(c, scales, nil)
	s.inParallel(c)
	return nil
}

func (measured) MayOverwrite(input int) bool { return true }

// greatestMagnitudes reduces x, laid out as [any, len(dst), inner], to one value per channel.
func greatestMagnitudes(c *compute.Context, dst, x []float32, inner int) {
	clear(dst)
	if len(x) == 0 {
		return
	}
	channels := len(dst)
	lines := kernel.Lines{Count: len(x) / inner, Len: inner, Stride: inner}
	if inner == 1 {
		lines = kernel.Lines{Count: channels, Len: len(x) / channels, Stride: channels, Columns: true}
	}
	highs, lows := compute.Scratch[float32](c, lines.Count), compute.Scratch[float32](c, lines.Count)
	c.Kernels.Reduce(kernel.Reduce{Op: kernel.Max, Dst: highs, Src: x, Lines: lines})
	c.Kernels.Reduce(kernel.Reduce{Op: kernel.Min, Dst: lows, Src: x, Lines: lines})
	for i, high := range highs {
		dst[i%channels] = max(dst[i%channels], high, -lows[i])
	}
}
