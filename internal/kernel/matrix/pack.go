// Package matrix multiplies float32 matrices of any size: it cuts a product into blocks that fit
// the cache, spreads them over threads, and packs what the kernels want packed.
package matrix

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Strided is a matrix whose element (i, j) is Data[i*Row + j*Col]. One of the strides is 1.
type Strided struct {
	Data     []float32
	Row, Col int
}

// RowMajor returns the dense matrix with the given number of columns.
func RowMajor(data []float32, cols int) Strided { return Strided{data, cols, 1} }

// T returns the transpose.
func (s Strided) T() Strided { return Strided{s.Data, s.Col, s.Row} }

// Packed is a right-hand matrix in the form that one backend's Gemm reads.
type Packed struct {
	Data        []float32
	Depth, Cols int
}

// Pack returns the depth x cols matrix b packed in new memory. It is for weights.
func Pack(c *compute.Context, b Strided, depth, cols int) Packed {
	return PackInto(c, compute.Make[float32](c, PackedLen(c, depth, cols)), b, depth, cols)
}

// PackOver is Pack into the memory of b itself, where the result fits there and b is small enough
// to pass through scratch memory.
func PackOver(c *compute.Context, b Strided, depth, cols int) Packed {
	const mostElements = 1 << 20
	if size := PackedLen(c, depth, cols); size > len(b.Data) || size > mostElements {
		return Pack(c, b, depth, cols)
	}
	place := b.Data
	b.Data = append(compute.Scratch[float32](c, len(place))[:0], place...)
	return PackInto(c, place, b, depth, cols)
}

// PackScratch is Pack into scratch memory.
func PackScratch(c *compute.Context, b Strided, depth, cols int) Packed {
	return PackInto(c, compute.Scratch[float32](c, PackedLen(c, depth, cols)), b, depth, cols)
}

// PackedLen returns the elements in a packed matrix.
func PackedLen(c *compute.Context, depth, cols int) int { return depth * c.Kernels.PackedCols(cols) }

// PackInto is Pack into the start of dst.
func PackInto(c *compute.Context, dst []float32, b Strided, depth, cols int) Packed {
	type job struct {
		to   Packed
		from Strided
	}
	packed := Packed{dst[:PackedLen(c, depth, cols)], depth, cols}
	if depth == 0 {
		return packed
	}
	cost := depth * c.Kernels.PanelWidth() * compute.CostStream
	compute.Parallel(c, c.Kernels.Panels(cols), cost, job{packed, b}, func(c *compute.Context, j *job, lo, hi int) {
		first, end := c.Kernels.PanelStart(lo, j.to.Cols), c.Kernels.PanelStart(hi, j.to.Cols)
		c.Kernels.Pack(kernel.Pack{
			Dst: j.to.Data[first*j.to.Depth:], Src: j.from.Data[first*j.from.Col:],
			Depth: j.to.Depth, Cols: end - first, SrcRow: j.from.Row, SrcCol: j.from.Col,
		})
	})
	return packed
}

// ScaleColumns multiplies each column of the matrix by its factor. Nil factors do nothing.
func (p Packed) ScaleColumns(c *compute.Context, factors []float32) {
	k := c.Kernels
	for panel := 0; factors != nil && panel < k.Panels(p.Cols); panel++ {
		first, end := k.PanelStart(panel, p.Cols), k.PanelStart(panel+1, p.Cols)
		data, width := p.Data[first*p.Depth:], k.PackedCols(end-first)
		k.Binary(kernel.Binary{
			Op: kernel.Mul, Dst: data, A: data, B: factors[first:], Rows: p.Depth, Cols: end - first,
			DstRow: width, ARow: width, ACol: 1, BCol: 1,
		})
	}
}

// scaleRowsInto sets dst to the matrix with each row multiplied by its factor.
func (p Packed) scaleRowsInto(c *compute.Context, dst, factors []float32) {
	k := c.Kernels
	for panel := range k.Panels(p.Cols) {
		first, end := k.PanelStart(panel, p.Cols), k.PanelStart(panel+1, p.Cols)
		width := k.PackedCols(end - first)
		k.Binary(kernel.Binary{
			Op: kernel.Mul, Dst: dst[first*p.Depth:], A: p.Data[first*p.Depth:], B: factors, Rows: p.Depth, Cols: width,
			DstRow: width, ARow: width, ACol: 1, BRow: 1,
		})
	}
}
