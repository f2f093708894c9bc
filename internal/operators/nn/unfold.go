package nn

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "unfold", Types: op.Floats, Attach: attachUnfold})
}

// unfold lays out each window of a map as a column.
type unfold struct{ h, w window.Axis }

var _ op.SampleSplitter = (*unfold)(nil)

func attachUnfold(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Y")
	attrs := window.Attach(a)
	o := &unfold{attrs.H, attrs.W}
	o.h.Size, o.w.Size = window.Pair(a, "kernel_sizes", 0)
	if len(a.Ints("paddings")) == 4 {
		// Unlike other operators, this one lists top, left, bottom, right.
		o.h.After, o.w.Before = o.w.Before, o.h.After
	}
	return o
}

// positions returns the number of windows down and across a channels-first map.
func positions(x *op.Tensor, h, w window.Axis) (outH, outW int, err error) {
	outH, outW = h.Out(x.Shape[2], false), w.Out(x.Shape[3], false)
	if !isPair([]int{outH, outW}) || outH > maxSide/outW {
		err = op.ShapeErrorf("a window of %dx%d has %dx%d positions on this map", h.Span(), w.Span(), outH, outW)
	}
	return outH, outW, err
}

func (o *unfold) Infer(in, out []*op.Tensor) error {
	x := in[0]
	if err := needRank("X", x, 4); err != nil {
		return err
	}
	outH, outW, err := positions(x, o.h, o.w)
	if err != nil {
		return err
	}
	// The product is checked while its factors are still apart.
	out[0].Set(x.DType, x.Shape[1], o.h.Size, o.w.Size)
	if _, err := out[0].ByteLen(); err != nil {
		return err
	}
	out[0].Set(x.DType, x.Shape[0], out[0].Len(), outH*outW)
	return nil
}

func (o *unfold) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		return runUnfold[float64](c, o, out[0], in[0])
	}
	return runUnfold[float32](c, o, out[0], in[0])
}

func (o *unfold) SplitInputs(in, out []*op.Tensor) []int { return firstInput }

type unfoldJob[T op.Float] struct {
	*unfold
	dst, src   []T
	in         window.Map
	outH, outW int
}

func runUnfold[T op.Float](c *compute.Context, o *unfold, y, x *op.Tensor) error {
	outH, outW, err := positions(x, o.h, o.w)
	if err == nil {
		job := unfoldJob[T]{o, op.Data[T](y), op.Data[T](x), window.MapOf(x, false), outH, outW}
		compute.Share(c, y.Shape[:2].Len(), compute.Cost(outH, outW, 2*compute.CostStream), job)
	}
	return err
}

// Work writes what each tap sees of each plane.
func (j *unfoldJob[T]) Work(_ *compute.Context, lo, hi int) {
	for item := lo; item < hi; item++ {
		tapX, tapY, plane := item%j.w.Size, item/j.w.Size%j.h.Size, item/j.w.Size/j.h.Size
		top, left := tapY*j.h.Dilation-j.h.Before, tapX*j.w.Dilation-j.w.Before
		rows, cols := inside(top, j.h.Stride, j.in.H, j.outH), inside(left, j.w.Stride, j.in.W, j.outW)
		dst := j.dst[item*j.outH*j.outW:][:j.outH*j.outW]
		if rows.len() < j.outH || cols.len() < j.outW {
			clear(dst)
		}
		for y := rows.lo; y < rows.hi && cols.len() > 0; y++ {
			to := dst[y*j.outW:][cols.lo:cols.hi]
			from := j.src[(plane*j.in.H+top+y*j.h.Stride)*j.in.W+left+cols.lo*j.w.Stride:]
			if j.w.Stride == 1 {
				copy(to, from)
				continue
			}
			for x := range to {
				to[x] = from[x*j.w.Stride]
			}
		}
	}
}

// inside returns the i below out for which first + i*stride lies in [0, in).
func inside(first, stride, in, out int) interval {
	return interval{(stride - 1 - first) / stride, (in - first + stride - 1) / stride}.within(out)
}
