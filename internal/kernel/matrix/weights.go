package matrix

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Weights is a right-hand matrix in the form that multiplies fastest. The form follows from the matrix alone, so a
// row's result does not depend on the other rows.
type Weights struct {
	packed Packed
	// fold, if not 0, is the rows that lie side by side, as in kernel.Gemm.Folded.
	fold int
	// scales are there if the matrix has been balanced for the paired product, or quantised.
	scales
	// integers, if there are any, stand for the packed matrix, which then has no data.
	integers
}

// Plain returns the matrix as it is, for weights that are used once.
func (p Packed) Plain() Weights { return Weights{packed: p} }

// Weights rearranges the matrix in its own memory, for rows of A that come in runs of a multiple of run elements.
// Only if A is to be a plain matrix, with no taps or lines, may whole be set.
func (p Packed) Weights(c *compute.Context, run int, whole bool) Weights {
	w := Weights{packed: p}
	if whole && c.Kernels.Dot != kernel.NoDot && suitsIntegers(p.Depth, p.Cols) {
		if quantized, ok := quantize(c, p); ok {
			return quantized
		}
	}
	if w.fold = Fold(c, p.Depth, p.Cols, run); w.fold > 0 {
		p.FoldInto(c, p.Data)
	} else if whole {
		return p.Paired(c)
	}
	return w
}

// Paired returns the matrix balanced for the paired product where that pays, and otherwise as it is.
func (p Packed) Paired(c *compute.Context) Weights {
	w := Weights{packed: p}
	if c.Kernels.Pairs && suitsPairing(p.Depth, p.Cols) {
		w.scales = balance(c, p)
	}
	return w
}

// WantsWholeRows reports whether A must be a plain matrix, with no taps or lines.
func (w *Weights) WantsWholeRows() bool { return w.factors != nil }

// Fold returns the rows that it pays to fold side by side, or 0. Even a matrix of one whole vector gains, since the
// ordinary product needs a load for each of its multiply-adds.
func Fold(c *compute.Context, depth, cols, run int) int {
	const leastDepth = 16
	fold := c.Kernels.Fold(cols)
	if fold == 1 || run%fold != 0 || depth < leastDepth || depth > maxDepth {
		return 0
	}
	return fold
}

// FoldInto writes the matrix to dst, which may be its own data, in the form of kernel.Gemm.Folded.
func (p Packed) FoldInto(c *compute.Context, dst []float32) {
	defer c.Release(c.Mark())
	fold, width := c.Kernels.Fold(p.Cols), c.Kernels.PackedCols(p.Cols)
	src := append(compute.Scratch[float32](c, len(p.Data))[:0], p.Data...)
	for k := range p.Depth {
		row := dst[k/fold*fold*p.Cols+k%fold:]
		for j, weight := range src[k*width:][:p.Cols] {
			row[j*fold] = weight
		}
	}
}

// Size returns the matrix's dimensions.
func (w *Weights) Size() (depth, cols int) { return w.packed.Depth, w.packed.Cols }

// Bytes returns the memory that a product reads.
func (w *Weights) Bytes() int { return len(memory.Bytes(w.packed.Data)) + len(w.bytes) }

// Columns returns the columns [first, end), which are whole panels.
func (w Weights) Columns(first, end int) Weights {
	w.packed.Cols = end - first
	switch {
	case w.bytes != nil:
		w.bytes, w.sums, w.factors = w.bytes[first*kernel.IntegerDepth(w.packed.Depth):], w.sums[first:], w.factors[first:]
		return w
	case w.rows != nil:
		w.offsets, w.factors = w.offsets[first:], w.factors[first:]
	}
	w.packed.Data = w.packed.Data[first*w.packed.Depth:]
	return w
}

// ScaleRows returns the matrix with each row multiplied by its factor, in scratch memory.
func (w Weights) ScaleRows(c *compute.Context, factors []float32) Weights {
	if w.rows != nil {
		scaled := compute.Scratch[float32](c, len(w.rows))
		c.Kernels.Combine(kernel.Mul, scaled, w.rows, factors)
		w.rows = scaled
		return w
	}
	scaled := compute.Scratch[float32](c, len(w.packed.Data))
	if w.fold == 0 {
		w.packed.scaleRowsInto(c, scaled, factors)
	}
	for k, row := 0, w.fold*w.packed.Cols; w.fold > 0 && k < w.packed.Depth; k += w.fold {
		for i, weight := range w.packed.Data[k*w.packed.Cols:][:row] {
			scaled[k*w.packed.Cols+i] = weight * factors[k+i&(w.fold-1)]
		}
	}
	w.packed.Data = scaled
	return w
}

// ScaleColumns returns the matrix with each column multiplied by its factor, in scratch memory.
func (w Weights) ScaleColumns(c *compute.Context, factors []float32) Weights {
	k, p := c.Kernels, &w.packed
	if w.rows != nil {
		w.factors = append(compute.Scratch[float32](c, len(w.factors))[:0], w.factors...)
		k.Combine(kernel.Mul, w.factors[:p.Cols], w.factors, factors)
		return w
	}
	p.Data = append(compute.Scratch[float32](c, len(p.Data))[:0], p.Data...)
	if w.fold == 0 {
		p.ScaleColumns(c, factors)
		return w
	}
	repeated := compute.Scratch[float32](c, w.fold*p.Cols)
	for i := range repeated {
		repeated[i] = factors[i/w.fold]
	}
	panel{data: p.Data, depth: p.Depth / w.fold, cols: len(repeated), width: len(repeated), k: k}.combine(kernel.Mul, repeated, 0, 1)
	return w
}

// Multiply computes a product that lacks only B and its size, and that accumulates nothing.
func (w *Weights) Multiply(c *compute.Context, p Product) {
	p.Packed, p.Depth, p.Cols, p.folded = w.packed.Data, w.packed.Depth, w.packed.Cols, w.fold > 0
	if w.WantsWholeRows() {
		multiplyScaled(c, p, w)
	} else {
		Multiply(c, p)
	}
}
