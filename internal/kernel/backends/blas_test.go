package backends_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/gonumblas"
	"github.com/tholepin/thole/native"
)

// sgemm holds the arguments of a call.
type sgemm struct {
	TA, TB        blas.Transpose
	M, N, K       int
	Alpha, Beta   float32
	A, B, C       []float32
	LDA, LDB, LDC int
}

func (s sgemm) on(implementation blas.Float32) {
	implementation.Sgemm(s.TA, s.TB, s.M, s.N, s.K, s.Alpha, s.A, s.LDA, s.B, s.LDB, s.Beta, s.C, s.LDC)
}

// inFloat64 returns C from gonum's Dgemm, with every number first put through f.
func (s sgemm) inFloat64(f func(float64) float64) []float64 {
	widen := func(data []float32) (wide []float64) {
		for _, x := range data {
			wide = append(wide, f(float64(x)))
		}
		return wide
	}
	c := widen(s.C)
	gonum.Implementation{}.Dgemm(s.TA, s.TB, s.M, s.N, s.K, f(float64(s.Alpha)), widen(s.A), s.LDA,
		widen(s.B), s.LDB, f(float64(s.Beta)), c, s.LDC)
	return c
}

func (tr *trial) stored(rows, cols int) (t blas.Transpose, data []float32, stride int) {
	if t = pick(tr, blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans); t != blas.NoTrans {
		rows, cols = cols, rows
	}
	stride = tr.stride(cols)
	return t, tr.input(matrix(rows, cols, stride)), stride
}

func (tr *trial) sgemm(m, n, k int) {
	s := sgemm{M: m, N: n, K: k, LDC: tr.stride(n), Alpha: pick[float32](tr, 1, 1, 0, -0.7), Beta: pick[float32](tr, 0, 1, 2.5)}
	s.TA, s.A, s.LDA = tr.stored(m, k)
	s.TB, s.B, s.LDB = tr.stored(k, n)
	offsets := matrix(m, n, s.LDC)
	if s.C = tr.randomise(tr.output(offsets), offsets); s.Beta == 0 {
		s.C[pick(tr, offsets...)] = nan
	}
	values, magnitudes := s.inFloat64(func(x float64) float64 { return x }), s.inFloat64(math.Abs)
	var want []estimate
	for _, offset := range offsets {
		want = append(want, estimate{values[offset], 1e-5*magnitudes[offset] + math.SmallestNonzeroFloat32})
	}
	implementation := gonumblas.On(tr.Table)
	call(tr, func(s sgemm) { s.on(implementation) }, s)
	tr.expect(s.C, offsets, want)
}

func TestSgemmAgreesWithGonum(t *testing.T) {
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		atBothEdges(t, table, func(tr *trial) {
			tr.grid(30, 8, func(m, k int) { tr.sgemm(m, tr.between(1, 70), k) })
			tr.grid(4, 4, func(shape, _ int) {
				size := [][3]int{{300, 70, 20}, {5, 500, 130}, {30, 30, 1100}, {100, 100, 100}}[shape-1]
				tr.sgemm(size[0], size[1], size[2])
			})
		})
	})
}

// outcome returns what a call panics with, or else what it leaves in C.
func (s sgemm) outcome(implementation blas.Float32) (result any) {
	defer func() {
		if value := recover(); value != nil {
			result = value
		}
	}()
	s.C = slices.Clone(s.C)
	s.on(implementation)
	return fmt.Sprint(s.C)
}

func TestSgemmTreatsBadAndEmptyArgumentsAsGonumDoes(t *testing.T) {
	implementation, err := native.BLAS()
	require.NoError(t, err)
	atBothEdges(t, nil, func(tr *trial) {
		size := func() int { return pick(tr, -1, 0, 1, 1, 2, 2, 2, 3) }
		stride := func() int { return pick(tr, 0, 1, 2, 3, 3, 3, 4) }
		transpose := func() blas.Transpose { return pick(tr, 0, blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans) }
		data := func() []float32 { return []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}[:tr.between(0, 11)] }
		for range 10_000 {
			s := sgemm{
				TA: transpose(), TB: transpose(), M: size(), N: size(), K: size(),
				Alpha: float32(size()), Beta: float32(size()),
				A: data(), B: data(), C: data(), LDA: stride(), LDB: stride(), LDC: stride(),
			}
			require.Equal(t, s.outcome(gonum.Implementation{}), s.outcome(implementation), "%+v", s)
		}
	})
}

func TestSgemmIgnoresOperandsWhenAlphaIsZero(t *testing.T) {
	implementation, err := native.BLAS()
	require.NoError(t, err)
	c := []float32{3}
	implementation.Sgemm(blas.NoTrans, blas.Trans, 1, 1, 1, 0, []float32{nan}, 1, []float32{inf}, 1, 2, c, 1)
	assert.Equal(t, []float32{6}, c)
}

func TestSgemmFromManyGoroutines(t *testing.T) {
	implementation, err := native.BLAS()
	require.NoError(t, err)
	const n = 150
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			a, c := slices.Repeat([]float32{float32(i)}, n*n), make([]float32, n*n)
			implementation.Sgemm(blas.Trans, blas.NoTrans, n, n, n, 2, a, n, a, n, 0, c, n)
			assert.Equal(t, slices.Repeat([]float32{float32(2 * n * i * i)}, n*n), c)
		})
	}
	group.Wait()
}
