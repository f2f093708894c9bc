package backends_test

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// bits is input with any bit patterns, signalling NaNs and subnormal numbers among them.
func (tr *trial) bits(offsets []int) []float32 {
	data := tr.input(offsets)
	for _, offset := range offsets {
		word := tr.random.Uint32()
		data[offset] = math.Float32frombits(pick(tr, word, word|0x7f800000, word&^0x7f800000))
	}
	return data
}

func (tr *trial) expectBits(want, got []float32) {
	tr.t.Helper()
	require.Equal(tr.t, memory.Bytes(want), memory.Bytes(got), "%v", tr)
}

// moved returns dst as it should be once each of its cells has received the matching one of src.
func moved(dst []float32, to []int, src []float32, from []int) []float32 {
	want := slices.Clone(dst)
	for i, offset := range to {
		want[offset] = src[from[i]]
	}
	return want
}

func (tr *trial) TestCopy() {
	tr.grid(5, 70, func(rows, cols int) {
		c := kernel.Copy{Rows: rows, Cols: cols, DstRow: tr.stride(cols), SrcRow: pick(tr, 0, cols, cols+3)}
		to, from := matrix(rows, cols, c.DstRow), matrix(rows, cols, c.SrcRow)
		c.Dst, c.Src = tr.output(to), tr.bits(from)
		want := moved(c.Dst, to, c.Src, from)
		call(tr, tr.Copy, c)
		tr.expectBits(want, c.Dst)
	})
}

func (tr *trial) TestTranspose() {
	test := func(rows, cols int) {
		p := kernel.Transpose{Rows: rows, Cols: cols, DstRow: tr.stride(rows), SrcRow: tr.stride(cols)}
		to, from := cells(axis{rows, 1}, axis{cols, p.DstRow}), matrix(rows, cols, p.SrcRow)
		p.Dst, p.Src = tr.output(to), tr.bits(from)
		want := moved(p.Dst, to, p.Src, from)
		call(tr, tr.Transpose, p)
		tr.expectBits(want, p.Dst)
	}
	tr.grid(34, 34, test)
	for _, size := range [][2]int{{3, 301}, {301, 3}, {131, 70}} {
		tr.try(func() { test(size[0], size[1]) })
	}
}

func (tr *trial) TestResample() {
	tr.grid(9, 70, func(variant, cols int) {
		r := kernel.Resample{Taps: 1 << (variant % 3), Cols: cols}
		runs := tr.between(1, 20)
		index := make([]int32, runs*r.Taps)
		for i := range index {
			index[i] = tr.random.Int32N(9)
		}
		offsets, from := dense(runs*cols), dense(int(slices.Max(index)+1)*cols)
		r.Index, r.Dst = constant(tr, index), tr.output(offsets)
		source := func(n, tap int) float32 { return r.Src[int(index[n/cols*r.Taps+tap])*cols+n%cols] }
		if r.Taps == 1 {
			r.Src = tr.bits(from)
			want := make([]float32, len(offsets))
			for n := range want {
				want[n] = source(n, 0)
			}
			call(tr, tr.Resample, r)
			tr.expectBits(want, r.Dst)
			return
		}
		tr.special = tr.oneIn(4)
		r.Src, r.Weights = tr.input(from), tr.input(dense(len(index)))
		want := make([]estimate, len(offsets))
		for n := range want {
			for tap := range r.Taps {
				want[n].add(float64(r.Weights[n/cols*r.Taps+tap]) * float64(source(n, tap)))
			}
		}
		call(tr, tr.Resample, r)
		tr.expect(r.Dst, offsets, want)

		pieces := tr.output(offsets)
		tr.cut(runs, func(lo, hi int) {
			part := r
			part.Dst, part.Index, part.Weights = pieces[lo*cols:], r.Index[lo*r.Taps:hi*r.Taps], r.Weights[lo*r.Taps:]
			call(tr, tr.Resample, part)
		})
		tr.expectSame(r.Dst, pieces)
	})
}

func (tr *trial) TestConjugate() {
	tr.grid(4, 70, func(variant, count int) {
		c := kernel.Conjugate{Size: 8 << (variant % 2)}
		words := dense(count * c.Size / 4)
		c.Dst, c.Src = memory.Bytes(tr.output(words)), memory.Bytes(tr.bits(words))
		want, order := slices.Clone(c.Src), binary.NativeEndian
		for at := c.Size / 2; at < len(want); at += c.Size {
			if c.Size == 8 {
				order.PutUint32(want[at:], order.Uint32(want[at:])^1<<31)
			} else {
				order.PutUint64(want[at:], order.Uint64(want[at:])^1<<63)
			}
		}
		if variant > 2 {
			copy(c.Dst, c.Src)
			c.Src = c.Dst
		}
		call(tr, tr.Conjugate, c)
		require.Equal(tr.t, want, c.Dst, "%v", tr)
	})
}

func (tr *trial) TestFill() {
	test := func(period, size int) {
		f := kernel.Fill{Dst: guarded[byte](tr, size)}
		for i := range period {
			f.Pattern[i] = byte(tr.between(0, 0xfe))
		}
		copy(f.Pattern[period:], f.Pattern[:])
		call(tr, tr.Fill, f)
		require.Equal(tr.t, slices.Repeat(f.Pattern[:], size/len(f.Pattern)+1)[:size], f.Dst, "%v", tr)
	}
	tr.grid(1, 600, func(_, size int) { test(16, size) })
	for _, size := range []int{8<<10 + 1, 40_000, 40_003, 40_008, 5<<20 + 7} {
		tr.try(func() { test(16, size) })
		tr.try(func() { test(8, size) })
	}
}

func (tr *trial) TestInterleave() {
	tr.grid(3, 70, func(rows, half int) {
		offsets := dense(2 * rows * half)
		m := kernel.Interleave{Dst: tr.output(offsets), Src: tr.input(offsets), Rows: rows, Half: half}
		var want []estimate
		for _, offset := range cells(axis{rows, 2 * half}, axis{half, 1}, axis{2, half}) {
			want = append(want, exactly(m.Src[offset]))
		}
		call(tr, tr.Interleave, m)
		tr.expect(m.Dst, offsets, want)
	})
}
