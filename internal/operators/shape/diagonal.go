package shape

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(
		op.Definition{Name: "diagonal", Attach: func(a *op.Attacher) op.Operator {
			return takeDiagonal{attachDiagonal(a, "Input", a.Int("axis1", 0), a.Int("axis2", 1))}
		}},
		op.Definition{Name: "diag_embed", Attach: func(a *op.Attacher) op.Operator {
			return embedDiagonal{diagonal: attachDiagonal(a, "Input", a.Int("dim1", -2), a.Int("dim2", -1))}
		}},
		op.Definition{Name: "diag_v2", Attach: func(a *op.Attacher) op.Operator {
			d := attachDiagonal(a, "X", 0, 1)
			return diag{takeDiagonal{d}, embedDiagonal{d, a.Number("padding_value", op.Number{})}}
		}},
	)
}

// diagonal places a line in each of the matrices that two axes span. A positive offset is above
// the main diagonal.
type diagonal struct{ rowAxis, colAxis, offset int }

func attachDiagonal(a *op.Attacher, slot string, rowAxis, colAxis int) diagonal {
	a.Input(slot)
	a.Output("Out")
	offset := a.Int("offset", 0)
	if limit := math.MaxInt32 / 2; offset < -limit || offset > limit {
		a.Failf("offset %d is out of range", offset)
	}
	return diagonal{rowAxis, colAxis, offset}
}

// axes returns the axes of the rows and of the columns in a tensor of some rank.
func (d diagonal) axes(rank int) (rows, cols int, err error) {
	if rows, err = op.Axis(d.rowAxis, rank); err == nil {
		cols, err = op.Axis(d.colAxis, rank)
	}
	if err == nil && rows == cols {
		err = op.ShapeErrorf("a diagonal needs two axes, but %d and %d are the same at rank %d", d.rowAxis, d.colAxis, rank)
	}
	return rows, cols, err
}

// copy moves the diagonals of matrices to the last axis of lines, or with embeds the other way.
func (d diagonal) copy(c *compute.Context, lines, matrices *op.Tensor, embeds bool) error {
	rows, cols, err := d.axes(matrices.Rank())
	stride := func(axis int) int { return matrices.Shape[axis+1:].Len() }
	start := max(-d.offset, 0)*stride(rows) + max(d.offset, 0)*stride(cols)
	block := strided.NewBlock(lines, matrices)
	if block.SrcAt = start; embeds {
		block = strided.NewBlock(matrices, lines)
		block.DstAt = start
	}
	axis := 0
	for i, n := range lines.Shape {
		for axis == rows || axis == cols {
			axis++
		}
		dense, sparse := lines.Shape[i+1:].Len(), stride(rows)+stride(cols)
		if axis < matrices.Rank() {
			sparse = stride(axis)
		}
		if axis++; embeds {
			block.Add(n, sparse, dense)
		} else {
			block.Add(n, dense, sparse)
		}
	}
	block.Copy(c)
	return err
}

type takeDiagonal struct{ diagonal }

func (o takeDiagonal) Infer(in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	rows, cols, err := o.axes(x.Rank())
	if err != nil {
		return err
	}
	y.Set(x.DType)
	for axis, n := range x.Shape {
		if axis != rows && axis != cols {
			y.Shape = append(y.Shape, n)
		}
	}
	y.Shape = append(y.Shape, max(min(x.Shape[rows]-max(-o.offset, 0), x.Shape[cols]-max(o.offset, 0)), 0))
	return nil
}

func (o takeDiagonal) Run(c *compute.Context, in, out []*op.Tensor) error {
	return o.copy(c, out[0], in[0], false)
}

type embedDiagonal struct {
	diagonal
	padding op.Number
}

func (o embedDiagonal) Infer(in, out []*op.Tensor) error {
	x, last := in[0], in[0].Rank()-1
	rows, cols, err := o.axes(x.Rank() + 1)
	if err != nil {
		return err
	}
	side := x.Shape[last] + max(o.offset, -o.offset)
	out[0].Set(x.DType, x.Shape[:last]...)
	out[0].Shape = slices.Insert(slices.Insert(out[0].Shape, min(rows, cols), side), max(rows, cols), side)
	return nil
}

func (o embedDiagonal) Run(c *compute.Context, in, out []*op.Tensor) error {
	core.Fill(c, out[0], o.padding)
	return o.copy(c, in[0], out[0], true)
}

// diag takes the diagonal of a matrix, or makes a matrix from a vector.
type diag struct {
	take  takeDiagonal
	embed embedDiagonal
}

func (o diag) Infer(in, out []*op.Tensor) error {
	switch rank := in[0].Rank(); rank {
	case 1:
		return o.embed.Infer(in, out)
	case 2:
		return o.take.Infer(in, out)
	default:
		return op.ShapeErrorf("the input has rank %d, want a vector or a matrix", rank)
	}
}

func (o diag) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].Rank() == 1 {
		return o.embed.Run(c, in, out)
	}
	return o.take.Run(c, in, out)
}
