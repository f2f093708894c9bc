package strided_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

// layout places a box in a buffer.
type layout struct {
	strides      []int
	first, total int
}

// randomLayout lays the axes out in the given order, now and then with gaps, reversed or repeated.
func randomLayout(random *rand.Rand, dims, order []int, repeats bool) layout {
	l := layout{strides: make([]int, len(dims)), total: 1}
	for _, axis := range order {
		stride, n := l.total, dims[axis]
		switch random.IntN(10) {
		case 0:
			stride *= 2
		case 1:
			n++
		case 2:
			l.first += (n - 1) * stride
			stride = -stride
		case 3:
			if repeats {
				continue
			}
		}
		l.strides[axis], l.total = stride, n*max(stride, -stride)
	}
	return l
}

func randomDims(random *rand.Rand) []int {
	dims, room := make([]int, random.IntN(5)), 60_000
	for _, axis := range random.Perm(len(dims)) {
		longest := []int{2, 9, 300, 20_000}[random.IntN(4)]
		dims[axis] = 1 + random.IntN(min(longest, room))
		room /= dims[axis]
	}
	return dims
}

func copyByIndex(b *strided.Block, dims, to, from []int, dstAt, srcAt int) {
	if len(dims) == 0 {
		copy(b.Dst[dstAt*b.Size:][:b.Size], b.Src[srcAt*b.Size:])
		return
	}
	for i := range dims[0] {
		copyByIndex(b, dims[1:], to[1:], from[1:], dstAt+i*to[0], srcAt+i*from[0])
	}
}

func TestBlockCopiesExactlyItsElements(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(1, 2)), rand.NewChaCha8([32]byte{})
	for range 500 {
		dims, size := randomDims(random), []int{1, 2, 4, 4, 4, 8, 16}[random.IntN(7)]
		inOrder := make([]int, len(dims))
		for i := range inOrder {
			inOrder[i] = len(dims) - 1 - i
		}
		to, from := randomLayout(random, dims, inOrder, false), randomLayout(random, dims, inOrder, true)
		if random.IntN(2) == 0 {
			from = randomLayout(random, dims, random.Perm(len(dims)), true)
		}
		b := strided.Block{
			Dst: memory.New(to.total * size), Src: memory.New(from.total * size),
			Size: size, DstAt: to.first, SrcAt: from.first,
		}
		_, _ = noise.Read(b.Src)
		for axis, n := range dims {
			b.Add(n, to.strides[axis], from.strides[axis])
		}
		copyByIndex(&b, dims, to.strides, from.strides, b.DstAt, b.SrcAt)
		want := bytes.Clone(b.Dst)

		for _, kernels := range kernel.Usable() {
			c, err := compute.Borrow(t.Context(), kernels, random.IntN(2))
			require.NoError(t, err)
			clear(b.Dst)
			b.Copy(c)
			c.Return()
			require.True(t, bytes.Equal(want, b.Dst), "%s: %v of %d bytes from %v to %v", kernels.Name, dims, size, from, to)
		}
	}
}

func TestEmptyBlockTouchesNothing(t *testing.T) {
	b := strided.Block{Size: 4}
	b.Add(3, 1, 1)
	b.Add(0, 1, 1)
	require.NotPanics(t, func() { b.Copy(compute.NewContext(kernel.Usable()[0])) })
}
