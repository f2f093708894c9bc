package sequence

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "sequence_pool", Types: op.Floats, Attach: attachPool,
		Limits: "MaxIndex cannot be read. A maximum is NaN if any element is.",
	})
}

// pool reduces each sequence of the last LoD level to one row.
type pool struct {
	kind string
	// padding is the result for an empty sequence.
	padding float64
}

func attachPool(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	return &pool{a.Choice("pooltype", "AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"), a.Float("pad_value", 0)}
}

func (o *pool) Infer(in, out []*op.Tensor) error {
	x := in[0]
	offsets, err := offsetsOf("X", x, 2)
	if err != nil {
		return err
	}
	out[0].Set(x.DType, x.Shape...)
	out[0].Shape[0] = len(offsets) - 1
	if len(x.LoD) > 1 {
		out[0].LoD = x.LoD[:1]
	}
	return nil
}

func (o *pool) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runPool[float64](c, o, out[0], in[0])
	} else {
		runPool[float32](c, o, out[0], in[0])
	}
	return nil
}

type poolJob[T op.Float] struct {
	*pool
	dst, src block[T]
	offsets  []int
}

func runPool[T op.Float](c *compute.Context, o *pool, y, x *op.Tensor) {
	count, cols := y.Shape[0], y.Shape[1:].Len()
	job := poolJob[T]{o, dense(op.Data[T](y), count, cols), dense(op.Data[T](x), x.Shape[0], cols), x.LoD[len(x.LoD)-1]}
	compute.Share(c, count, compute.Cost(x.Shape[0]/count+1, cols, compute.CostStream), job)
}

func (j *poolJob[T]) Work(c *compute.Context, lo, hi int) {
	for i := lo; i < hi; i++ {
		dst, rows := j.dst.line(i), j.src.lines(j.offsets[i], j.offsets[i+1]-j.offsets[i])
		switch {
		case rows.rows == 0:
			for k := range dst {
				dst[k] = T(j.padding)
			}
		case j.kind == "FIRST":
			copy(dst, rows.line(0))
		case j.kind == "LAST":
			copy(dst, rows.line(rows.rows-1))
		case j.kind == "MAX":
			rows.reduce(c, dst, kernel.Max, 1)
		case j.kind == "SUM":
			rows.reduce(c, dst, kernel.Add, 1)
		case j.kind == "SQRT":
			rows.reduce(c, dst, kernel.Add, T(1/math.Sqrt(float64(rows.rows))))
		default:
			rows.reduce(c, dst, kernel.Add, 1/T(rows.rows))
		}
	}
}

// reduce sets dst to each column's maximum, or to its sum times scale.
func (b block[T]) reduce(c *compute.Context, dst []T, operation kernel.BinaryOp, scale T) {
	if src := generic.Float32s(b.data); src != nil {
		lines := kernel.Lines{Count: b.cols, Len: b.rows, Stride: b.row, Columns: true}
		c.Kernels.Reduce(kernel.Reduce{Op: operation, Dst: generic.Float32s(dst), Src: src, Lines: lines, Scale: float32(scale)})
		return
	}
	copy(dst, b.line(0))
	for i := 1; i < b.rows; i++ {
		for j, v := range b.line(i) {
			if operation == kernel.Max {
				dst[j] = max(dst[j], v)
			} else {
				dst[j] += v
			}
		}
	}
	for j := range dst {
		dst[j] *= scale
	}
}
