// Package gonumblas lends the matrix product to gonum.
package gonumblas

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
)

// On returns the implementation whose Sgemm runs on the given kernels.
func On(kernels *kernel.Table) blas.Float32 { return adapter{kernels: kernels} }

type adapter struct {
	gonum.Implementation
	kernels *kernel.Table
}

// Sgemm sets C to alpha*A*B + beta*C. It reads neither C if beta is 0, nor A and B if alpha is.
func (ad adapter) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int,
	b []float32, ldb int, beta float32, c []float32, ldc int) {
	left, leftOK := operand(tA, m, k, a, lda)
	right, rightOK := operand(tB, k, n, b, ldb)
	if _, ok := operand(blas.NoTrans, m, n, c, ldc); !ok || !leftOK || !rightOK {
		// The product is empty, or gonum has a panic that names the bad argument.
		ad.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	if alpha == 0 {
		ad.Implementation.Sgemm(tA, tB, m, n, 0, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}

	ctx, _ := compute.Borrow(context.Background(), ad.kernels, 0) // It fails only when cancelled.
	defer ctx.Return()
	ctx.LimitMemory(math.MaxInt64 / 2) // BLAS has no error to give, and packs no more than the caller holds.
	product := matrix.Product{C: c, CRow: ldc, A: left, B: right, Rows: m, Depth: k, Cols: n, Accumulate: beta != 0}
	if alpha != 1 {
		product.Packed = matrix.PackScratch(ctx, right, k, n).Data
		width := ad.kernels.PackedCols(n)
		scaleMatrix(ctx, product.Packed, k, width, width, alpha)
	}
	if beta != 0 && beta != 1 {
		scaleMatrix(ctx, c, m, n, ldc, beta)
	}
	matrix.Multiply(ctx, product)
}

// operand returns the rows x cols matrix that BLAS's arguments describe, if they are valid and it
// is not empty.
func operand(t blas.Transpose, rows, cols int, data []float32, stride int) (matrix.Strided, bool) {
	if t == blas.Trans || t == blas.ConjTrans {
		stored, ok := operand(blas.NoTrans, cols, rows, data, stride)
		return stored.T(), ok
	}
	ok := t == blas.NoTrans && rows > 0 && cols > 0 && stride >= cols &&
		len(data) >= cols && (len(data)-cols)/stride >= rows-1
	return matrix.RowMajor(data, stride), ok
}

func scaleMatrix(c *compute.Context, data []float32, rows, cols, stride int, factor float32) {
	whole := kernel.Apply{Dst: data, Cols: cols, DstRow: stride, SrcRow: stride}
	whole.Epilogue.Activation = kernel.Activation{Kind: kernel.Affine, Alpha: factor}
	compute.Parallel(c, rows, cols*compute.CostStream, whole, func(c *compute.Context, whole *kernel.Apply, lo, hi int) {
		part := *whole
		part.Dst, part.Rows = whole.Dst[lo*whole.DstRow:], hi-lo
		part.Src = part.Dst
		c.Kernels.Apply(part)
	})
}
