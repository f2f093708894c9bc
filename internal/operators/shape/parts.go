package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

// parts is a tensor whose every row is a row of each of its parts, side by side. The rows are the
// positions of the axes before the one that is joined or cut.
type parts struct {
	whole *op.Tensor
	each  []*op.Tensor
	rows  int
	// joins is set to copy from the parts to the whole, and unset for the reverse.
	joins bool
}

// leastStripRows is the fewest rows that make a strip worth a call for each part.
const leastStripRows = 8

// copy goes through the whole once, in strips that stay in the cache. Rows that are too long for
// that are copied part by part.
func (p parts) copy(c *compute.Context) {
	total := p.whole.Len() * p.whole.DType.Size()
	switch {
	case total == 0:
	case total <= strided.TileBytes || total/p.rows > strided.TileBytes/leastStripRows:
		p.copyRows(c, 0, p.rows)
	default:
		compute.Parallel(c, p.rows, strided.CopyCost(total/p.rows), p, copyStrips)
	}
}

func copyStrips(c *compute.Context, p *parts, lo, hi int) {
	strip := strided.TileBytes / (p.whole.Len() / p.rows * p.whole.DType.Size())
	for ; lo < hi; lo += strip {
		p.copyRows(c, lo, min(strip, hi-lo))
	}
}

func (p *parts) copyRows(c *compute.Context, lo, n int) {
	wide, column := p.whole.Len()/p.rows, 0
	for _, part := range p.each {
		narrow := part.Len() / p.rows
		b := strided.NewBlock(p.whole, part)
		b.DstAt, b.SrcAt = lo*wide+column, lo*narrow
		if p.joins {
			b.Add(n, wide, narrow)
		} else {
			b.Dst, b.Src, b.DstAt, b.SrcAt = b.Src, b.Dst, b.SrcAt, b.DstAt
			b.Add(n, narrow, wide)
		}
		b.Add(narrow, 1, 1)
		b.Copy(c)
		column += narrow
	}
}

// join fills whole with the tensors, which lie along its given axis.
func join(c *compute.Context, whole *op.Tensor, each []*op.Tensor, axis int) {
	parts{whole: whole, each: each, rows: whole.Shape[:axis].Len(), joins: true}.copy(c)
}

// cut is the reverse of join.
func cut(c *compute.Context, whole *op.Tensor, each []*op.Tensor, axis int) {
	parts{whole: whole, each: each, rows: whole.Shape[:axis].Len()}.copy(c)
}

// axisParam is the axis of concat or split.
type axisParam struct {
	given        op.NumberParam
	channelsLast bool
}

func attachAxis(a *op.Attacher) axisParam {
	return axisParam{given: a.NumberParam("axis", op.IntNumber(0), "AxisTensor")}
}

func (p *axisParam) get(in []*op.Tensor, rank int) (int, error) {
	axis, err := p.given.Get(in)
	if err != nil {
		return 0, err
	}
	return storedAxis(axis.Index(), rank, p.channelsLast)
}
