package linear

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

// tiling is a transposed convolution whose windows tile the output. That is a pointwise convolution
// with an output for each channel of each tap, and a row of taps is a run of the output.
type tiling struct {
	// direct is set if each row of taps has a matrix of its own, whose product is stored in place.
	// Otherwise all rows share one, which wastes no lanes, and its product is copied into place.
	direct  bool
	weights []float32
	// shared is that one matrix, whose padding is multiplied too.
	shared matrix.Weights
	cols   int // of one matrix
	// epilogue has each channel's entries repeated for every tap.
	epilogue kernel.Epilogue
}

// tiles reports whether the windows along an axis neither overlap nor leave gaps, and start uncut.
func tiles(a window.Axis) bool { return a.Size == a.Stride && a.Dilation == 1 && a.Before == 0 }

func (o *transposedConv) tile(c *compute.Context, w *op.Tensor, keep bool) *tiling {
	inputs, channels, taps := w.Shape[0], w.Shape[1], w.Shape[2]*w.Shape[3]
	used := w.Shape[3] * channels
	t := &tiling{direct: used%c.Kernels.Lanes == 0 && o.W.After == 0 && !o.Same}
	if !t.direct {
		used = taps * channels
	}
	t.cols = c.Kernels.PackedCols(used)
	folds := keep && !t.direct && matrix.Fold(c, inputs, used, inputs) > 0
	if folds {
		t.cols = used
	}
	repeated := func(values []float32) []float32 {
		if values == nil {
			return nil
		}
		return append(slices.Repeat(values, used/channels), make([]float32, t.cols-used)...)
	}
	t.epilogue = kernel.Epilogue{
		Bias: repeated(o.tail.Bias), Activation: o.tail.Activation, Scale: repeated(o.tail.Scale), Shift: repeated(o.tail.Shift),
	}
	matrices := taps * channels / used
	t.weights = (&filterSpec{keep: keep}).allocate(c, matrices*matrix.PackedLen(c, inputs, used))
	byTap := toChannelsLast(c, w.Float32s(), window.Map{H: taps, W: 1, C: channels})
	for i := range matrices {
		packed := matrix.PackInto(c, t.weights[i*inputs*t.cols:], matrix.RowMajor(byTap[i*used:], taps*channels), inputs, used)
		packed.ScaleColumns(c, repeated(o.tail.Gain))
		if t.shared = (matrix.Packed{Data: packed.Data, Depth: inputs, Cols: t.cols}).Plain(); folds {
			t.shared = packed.Weights(c, inputs, false)
		}
	}
	return t
}

func (s *spread) tiledRows(c *compute.Context, in, out op.Band) {
	g, t := &s.g, s.tiling
	p := matrix.Product{CRow: t.cols, Rows: g.in.W, Depth: g.in.C, Cols: t.cols, Packed: t.weights, Epilogue: t.epilogue}
	// A costly activation waits until the padding lanes have been left behind.
	var last kernel.Activation
	if !t.direct {
		p.C = compute.Scratch[float32](c, g.in.W*t.cols)
		if e := &p.Epilogue; !e.Activation.Cheap() && e.Scale == nil {
			last, e.Activation = e.Activation, last
		}
	}
	run, whole := g.w.Stride*g.out.C, min(g.in.W, g.out.W/g.w.Stride)
	for y := out.Lo; y < min(out.Hi, g.in.H*g.h.Stride); y++ {
		row, tap := y/g.h.Stride, y%g.h.Stride
		dst := out.Data[(y-out.Lo)*g.out.Row():][:min(g.out.Row(), g.in.W*run)]
		p.A = matrix.RowMajor(in.Data[(row-in.Lo)*g.in.Row():], g.in.C)
		if t.direct {
			p.C, p.Packed = dst, t.weights[tap*g.in.C*t.cols:]
			matrix.Multiply(c, p)
			continue
		}
		if tap == 0 || y == out.Lo {
			t.shared.Multiply(c, p)
		}
		src := p.C[tap*run:]
		c.Kernels.Copy(kernel.Copy{Dst: dst, DstRow: run, Src: src, SrcRow: t.cols, Rows: whole, Cols: run})
		if whole < g.in.W {
			copy(dst[whole*run:], src[whole*t.cols:]) // The padding cuts this window short.
		}
		if last.Kind != kernel.Identity {
			c.Kernels.Activate(dst, dst, last)
		}
	}
}
