package backends_test

import (
	"encoding/binary"
	"math"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

// element draws a number of the type from, and returns its bits and those of its cast. Unless it is wild, 32 bits hold it.
func (tr *trial) element(to, from kernel.Element, wild bool) (src, dst uint64) {
	whole := int64(int32(tr.random.Uint32())) >> tr.between(0, 40)
	if wild {
		whole = pick(tr, int64(tr.random.Uint64())>>tr.between(0, 32), 1<<31, -1<<31-1, 1<<32, math.MinInt64, 1<<60+1<<36+1)
	}
	whole = [...]int64{
		kernel.Bool: whole & 1, kernel.Uint8: whole & 255, kernel.Int8: int64(int8(whole)),
		kernel.Int32: int64(int32(whole)), kernel.Float32: whole, kernel.Int64: whole,
	}[from]
	src, x := uint64(whole), float32(whole)
	if from == kernel.Float32 {
		x = pick(tr, x, x/7, x/7, negativeZero, math.SmallestNonzeroFloat32)
		if wild {
			x = pick(tr, x, x, nan, inf, -inf, 1<<31, -1<<31, 1<<31-128, 1<<63, math.MaxFloat32)
		}
		src, whole = uint64(math.Float32bits(x)), math.MinInt32
		if to == kernel.Int64 {
			whole = math.MinInt64
		}
		if math.Abs(float64(x)) < -float64(whole) {
			whole = int64(x)
		}
	}
	switch {
	case to == kernel.Float32:
		return src, uint64(math.Float32bits(x))
	case to == kernel.Bool && x != 0:
		return src, 1
	}
	return src, uint64(whole)
}

func (tr *trial) TestCast() {
	const types = int(kernel.Elements)
	tr.grid(types*types, 50, func(pair, count int) {
		c := kernel.Cast{To: kernel.Element((pair - 1) / types), From: kernel.Element(pair % types), Count: count * pick(tr, 1, 1, 1, 7)}
		var src, want []byte
		for range c.Count {
			x, y := tr.element(c.To, c.From, tr.oneIn(12))
			src = binary.LittleEndian.AppendUint64(src, x)[:len(src)+c.From.Size()]
			want = binary.LittleEndian.AppendUint64(want, y)[:len(want)+c.To.Size()]
		}
		if c.Dst = guarded[byte](tr, len(want)); len(want) == len(src) && tr.oneIn(3) {
			c.Src = c.Dst
			copy(c.Src, src)
		} else {
			c.Src = constant(tr, src)
		}
		call(tr, tr.Cast, c)
		require.Equal(tr.t, want, c.Dst, "%v", tr)
	})
}
