package strided_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func TestBroadcast(t *testing.T) {
	type shape = tensor.Shape
	for _, test := range []struct {
		axis       int
		x, y, want shape
		yStrides   strided.Strides
	}{
		{-1, shape{2, 3, 4}, shape{3, 1}, shape{2, 3, 4}, strided.Strides{0, 1}},
		{-1, shape{2, 1}, shape{5, 1, 3}, shape{5, 2, 3}, strided.Strides{3, 0, 1}},
		{-1, shape{}, shape{}, shape{}, strided.Strides{}},
		{-1, shape{1, 3}, shape{0, 1}, shape{0, 3}, strided.Strides{1}},
		{1, shape{2, 3, 4, 5}, shape{3}, shape{2, 3, 4, 5}, strided.Strides{0, 1}},
		{0, shape{2}, shape{2, 3}, shape{2, 3}, strided.Strides{3, 1}},
		{1, shape{2, 3}, shape{2, 3}, shape{2, 3}, strided.Strides{3, 1}},
		{1, shape{3, 3}, shape{3, 1}, shape{3, 3}, strided.Strides{0, 1}},
		{5, shape{2, 3}, shape{}, shape{2, 3}, strided.Strides{}},
	} {
		frame, err := strided.Broadcast(test.axis, test.x, test.y)
		require.NoError(t, err, "%v", test)
		assert.Equal(t, test.want, frame.Shape(), "%v", test)
		assert.Equal(t, test.yStrides, frame.Operands[1], "%v", test)
	}
	for axis, y := range map[int]shape{-1: {2}, -2: {3}, 0: {3}, 1: {3, 2}, 2: {3}, 3: {1}} {
		_, err := strided.Broadcast(axis, shape{2, 3}, y)
		assert.ErrorIs(t, err, tensor.ErrShape, "axis %d", axis)
	}
}

func randomFrame(t *testing.T, random *rand.Rand) strided.Frame {
	full := make(tensor.Shape, random.IntN(6))
	for i := range full {
		full[i] = 1 + random.IntN(4)
	}
	shapes := make([]tensor.Shape, strided.MaxOperands)
	for i := range shapes {
		for _, dim := range full[random.IntN(len(full)/2+1):] {
			shapes[i] = append(shapes[i], []int{1, dim, dim}[random.IntN(3)])
		}
	}
	frame, err := strided.Broadcast(strided.Trailing, shapes...)
	require.NoError(t, err)
	return frame
}

func offset(f *strided.Frame, operand, position int) (at int) {
	for axis := f.Rank - 1; axis >= 0; axis-- {
		at += position % f.Dims[axis] * f.Operands[operand][axis]
		position /= f.Dims[axis]
	}
	return at
}

func TestSpansVisitEveryPositionOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 400 {
		frame := randomFrame(t, random)
		loop, n := frame.Loop(), frame.Shape().Len()
		if trial%2 == 0 {
			loop.Enlarge()
		}
		seen, cut := map[int]bool{}, random.IntN(n)
		for lo := 0; lo < n; {
			hi := n
			if lo < cut {
				hi = cut
			}
			s := loop.Span(lo, hi)
			for i := range s.Len() {
				at := func(k int) int { return s.At[k] + i/s.Cols*s.Row[k] + i%s.Cols*s.Col[k] }
				seen[at(strided.Result)] = true
				for operand := range strided.MaxOperands {
					require.Equal(t, offset(&frame, operand, at(strided.Result)), at(operand))
				}
			}
			lo += s.Len()
			require.LessOrEqual(t, lo, hi)
		}
		require.Len(t, seen, n)
	}
}

func TestChannelBroadcastIsOneSpan(t *testing.T) {
	frame, err := strided.Broadcast(1, tensor.Shape{1, 8, 5, 6}, tensor.Shape{8})
	require.NoError(t, err)
	loop := frame.Loop()
	s := loop.Span(0, 240)
	assert.Equal(t, [2]int{8, 30}, [2]int{s.Rows, s.Cols})
}

func TestElements(t *testing.T) {
	random, c := rand.New(rand.NewPCG(3, 4)), compute.NewContext(nil)
	data := make([]byte, 16<<10)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	for trial := range 600 {
		frame, size := randomFrame(t, random), 1<<(trial%5)
		loop, hi := frame.Loop(), 1+random.IntN(frame.Shape().Len())
		lo := random.IntN(hi)
		var want []byte
		for position := lo; position < hi; position++ {
			want = append(want, data[offset(&frame, 1, position)*size:][:size]...)
		}
		require.Equal(t, want, loop.Elements(c, 1, data, size, lo, hi))
	}
}
