// Package solve holds the operators that solve linear systems.
package solve

import (
	"errors"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "inverse", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
		a.Input("Input")
		a.Output("Output")
		return matrixInverse{}
	}})
}

var errSingular = errors.New("the matrix is singular")

// matrixInverse inverts square matrices in float64, by Gauss-Jordan elimination with partial
// pivoting. Unlike gonum's inverse, it starts no goroutine and allocates nothing.
type matrixInverse struct{}

var _ op.Costly = matrixInverse{}

func (matrixInverse) Infer(in, out []*op.Tensor) error {
	shape, rank := in[0].Shape, in[0].Rank()
	if rank < 2 || shape[rank-1] != shape[rank-2] {
		return op.ShapeErrorf("the input must be square matrices")
	}
	out[0].SetLike(in[0])
	return nil
}

func (matrixInverse) Run(c *compute.Context, in, out []*op.Tensor) error {
	n := in[0].Shape[in[0].Rank()-1]
	if in[0].DType == tensor.Float64 {
		return invert(c, op.Data[float64](out[0]), op.Data[float64](in[0]), n)
	}
	return invert(c, out[0].Float32s(), in[0].Float32s(), n)
}

func (matrixInverse) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func invert[T op.Float](c *compute.Context, dst, src []T, n int) error {
	augmented := compute.Scratch[float64](c, 2*n*n)
	for ; len(src) > 0; dst, src = dst[n*n:], src[n*n:] {
		clear(augmented)
		for i := range n {
			for j, element := range src[i*n:][:n] {
				augmented[2*n*i+j] = float64(element)
			}
			augmented[2*n*i+n+i] = 1
		}
		if err := eliminate(c, augmented, n); err != nil {
			return err
		}
		for i := range n {
			for j, element := range augmented[2*n*i+n:][:n] {
				dst[i*n+j] = T(element)
			}
		}
	}
	return nil
}

// eliminate turns the left half of an n x 2n matrix into the identity.
func eliminate(c *compute.Context, augmented []float64, n int) error {
	row := func(i int) []float64 { return augmented[2*n*i:][:2*n] }
	for column := 0; column < n && c.Err() == nil; column++ {
		pivot, largest := row(column), row(column)
		for i := column + 1; i < n; i++ {
			if math.Abs(row(i)[column]) > math.Abs(largest[column]) {
				largest = row(i)
			}
		}
		divisor := largest[column]
		if divisor == 0 {
			return errSingular
		}
		for j := range pivot {
			largest[j], pivot[j] = pivot[j], largest[j]/divisor
		}
		for i := range n {
			if other, factor := row(i), row(i)[column]; i != column {
				for j, element := range pivot {
					other[j] -= factor * element
				}
			}
		}
	}
	return c.Err()
}
