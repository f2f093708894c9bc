package backends_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

// lines tries rows and columns at every length and count up to 70, and some long ones.
func (tr *trial) lines(test func(l kernel.Lines, offsets []int)) {
	both := func(count, length int) {
		tr.special = tr.oneIn(3)
		rows := kernel.Lines{Count: count, Len: length, Stride: tr.stride(length)}
		test(rows, matrix(count, length, rows.Stride))
		columns := kernel.Lines{Count: count, Len: length, Stride: tr.stride(count), Columns: true}
		test(columns, cells(axis{count, 1}, axis{length, columns.Stride}))
	}
	tr.grid(5, 70, func(_, length int) { both(tr.between(1, 20), length) })
	tr.grid(5, 70, func(_, count int) { both(count, tr.between(1, 20)) })
	for _, size := range [][2]int{{3, 129}, {18, 1000}, {2, 6625}, {129, 3}, {300, 17}} {
		tr.try(func() { both(size[0], size[1]) })
	}
}

// valuesOf returns the elements of each line.
func valuesOf(data []float32, l kernel.Lines, offsets []int) (lines [][]float64) {
	values := make([]float64, len(offsets))
	for i, offset := range offsets {
		values[i] = float64(data[offset])
	}
	return slices.AppendSeq(lines, slices.Chunk(values, l.Len))
}

// cutLines calls piece on ranges of lines, with the first one's index and offset.
func (tr *trial) cutLines(l kernel.Lines, piece func(part kernel.Lines, first, offset int)) {
	tr.cut(l.Count, func(lo, hi int) {
		part, offset := l, lo*l.Stride
		if part.Count = hi - lo; l.Columns {
			offset = lo
		}
		piece(part, lo, offset)
	})
}

func (tr *trial) TestReduce() {
	tr.lines(func(l kernel.Lines, offsets []int) {
		results := dense(l.Count)
		r := kernel.Reduce{
			Op: pick(tr, kernel.Add, kernel.Max, kernel.Min), Scale: pick[float32](tr, 1, -0.3),
			Dst: tr.output(results), Src: tr.input(offsets), Lines: l,
		}
		var want []estimate
		for _, line := range valuesOf(r.Src, l, offsets) {
			want = append(want, reduced(&r, line))
		}
		call(tr, tr.Reduce, r)
		tr.expect(r.Dst, results, want)

		pieces := tr.output(results)
		tr.cutLines(l, func(lines kernel.Lines, first, offset int) {
			part := r
			part.Lines, part.Dst, part.Src = lines, pieces[first:], r.Src[offset:]
			call(tr, tr.Reduce, part)
		})
		tr.expectSame(r.Dst, pieces)
	})
}

func reduced(r *kernel.Reduce, line []float64) estimate {
	switch r.Op {
	case kernel.Max:
		return eitherZero(float32(slices.Max(line)))
	case kernel.Min:
		return eitherZero(float32(slices.Min(line)))
	}
	var sum estimate
	for _, x := range line {
		sum.add(x)
	}
	return sum.times(float64(r.Scale))
}

// asRowAndColumn returns the two ways to describe one dense line.
func asRowAndColumn(length int) []kernel.Lines {
	return []kernel.Lines{{Count: 1, Len: length, Stride: length}, {Count: 1, Len: length, Stride: 1, Columns: true}}
}

// Equal terms round the same way at every step, which is the worst case for a running sum.
func TestLongSumsKeepTheirPrecision(t *testing.T) {
	const term = float32(0.1)
	src := slices.Repeat([]float32{term}, 1_000_000)
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		for _, lines := range asRowAndColumn(len(src)) {
			var sum [1]float32
			table.Reduce(kernel.Reduce{Op: kernel.Add, Dst: sum[:], Src: src, Lines: lines, Scale: 1})
			assert.InEpsilon(t, float64(term)*float64(len(src)), sum[0], 1e-5, "%+v", lines)
		}
	})
}

func (tr *trial) TestArg() {
	tr.lines(func(l kernel.Lines, offsets []int) {
		a := kernel.Arg{Src: tr.input(offsets), Lines: l, Max: tr.oneIn(2)}
		if tr.oneIn(2) {
			few := []float32{nan, -inf, -math.MaxFloat32, 0, negativeZero, 1}[:tr.between(1, 6)]
			for _, offset := range offsets {
				if a.Src[offset] = pick(tr, few...); !a.Max {
					a.Src[offset] *= -1
				}
			}
		}
		var want []int64
		for _, line := range valuesOf(a.Src, l, offsets) {
			want = append(want, indexOfBest(line, a.Max))
		}
		got := guarded[int64](tr, l.Count)
		if tr.oneIn(2) {
			a.Dst32 = guarded[int32](tr, l.Count)
		} else {
			a.Dst64 = got
		}
		call(tr, tr.Arg, a)
		for i, index := range a.Dst32 {
			got[i] = int64(index)
		}
		require.Equal(tr.t, want, got, "%v", tr)
	})
}

func indexOfBest(line []float64, greatest bool) (index int64) {
	best := math.MaxFloat32
	if greatest {
		best = -best
	}
	for k, x := range line {
		if greatest && x > best || !greatest && x < best {
			best, index = x, int64(k)
		}
	}
	return index
}

func TestArgEdgeCases(t *testing.T) {
	type edgeCase struct {
		line []float32
		want int64
	}
	cases := []edgeCase{{[]float32{nan, nan, nan}, 0}, {[]float32{-2, -3, -1}, 2}, {[]float32{1, 7, 2, 7}, 1}}
	for _, length := range []int{4, 8, 33, 1000} {
		start, rest := []float32{3, nan, 1, 5}, make([]float32, length-4)
		cases = append(cases, edgeCase{slices.Concat(start, rest), 3}, edgeCase{slices.Concat(rest, start), int64(length - 1)})
	}
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		for i, c := range cases {
			for _, lines := range asRowAndColumn(len(c.line)) {
				var greatest, least [1]int64
				table.Arg(kernel.Arg{Dst64: greatest[:], Src: c.line, Lines: lines, Max: true})
				table.Arg(kernel.Arg{Dst64: least[:], Src: scaled(slices.Clone(c.line), -1), Lines: lines})
				assert.Equal(t, []int64{c.want, c.want}, []int64{greatest[0], least[0]}, "case %d, %+v", i, lines)
			}
		}
	})
}

func (tr *trial) TestSoftmax() {
	tr.lines(func(l kernel.Lines, offsets []int) {
		s := kernel.Softmax{Lines: l}
		s.Dst, s.Src = tr.operands(offsets)
		spread, centre := pick[float32](tr, 1, 10, 100), pick[float32](tr, 0, -330, 1000)
		for _, offset := range offsets {
			s.Src[offset] = s.Src[offset]*spread + centre
		}
		var want []estimate
		for _, line := range valuesOf(s.Src, l, offsets) {
			want = append(want, softmaxOf(line)...)
		}
		src, pieces := constant(tr, s.Src), tr.output(offsets)
		call(tr, tr.Softmax, s)
		tr.expect(s.Dst, offsets, want)

		tr.cutLines(l, func(lines kernel.Lines, _, offset int) {
			call(tr, tr.Softmax, kernel.Softmax{Dst: pieces[offset:], Src: src[offset:], Lines: lines})
		})
		tr.expectSame(s.Dst, pieces)
	})
}

func softmaxOf(line []float64) []estimate {
	peak, total := slices.Max(line), 0.0
	shares := make([]estimate, len(line))
	for k, x := range line {
		shares[k].value = math.Exp(max(x-peak, -64))
		total += shares[k].value
	}
	for k, share := range shares {
		shares[k] = estimate{share.value / total, 1e-4 * share.value / total}
	}
	return shares
}

func TestSoftmaxEdgeCases(t *testing.T) {
	const low, high = 0.268941, 0.731059
	masked := append(slices.Repeat([]float32{-inf}, 1000), 0, 1)
	cases := []struct{ line, want []float32 }{
		{[]float32{-330, -329}, []float32{low, high}},
		{masked, append(make([]float32, 1000), low, high)},
		{[]float32{-math.MaxFloat32, math.MaxFloat32}, []float32{0, 1}},
		{[]float32{1, nan, 2}, []float32{nan, nan, nan}},
		{[]float32{1, inf, 2}, []float32{nan, nan, nan}},
		{[]float32{-inf, -inf}, []float32{nan, nan}},
	}
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		for i, c := range cases {
			for _, lines := range asRowAndColumn(len(c.line)) {
				got := make([]float32, len(c.line))
				table.Softmax(kernel.Softmax{Dst: got, Src: c.line, Lines: lines})
				assert.InDeltaSlice(t, c.want, got, 1e-5, "case %d, %+v", i, lines)
			}
		}
		square := []float32{0, 1000, 1, 1001}
		table.Softmax(kernel.Softmax{Dst: square, Src: square, Lines: kernel.Lines{Count: 2, Len: 2, Stride: 2, Columns: true}})
		assert.InDeltaSlice(t, []float32{low, low, high, high}, square, 1e-5)
	})
}

func (tr *trial) TestLayerNorm() {
	test := func(rows, cols int) {
		l := kernel.LayerNorm{Rows: rows, Cols: cols, Epsilon: pick[float32](tr, 1e-5, 0.1)}
		if tr.oneIn(2) {
			l.Scale = tr.input(dense(cols))
		}
		if tr.oneIn(2) {
			l.Shift = tr.input(dense(cols))
		}
		tr.special = tr.oneIn(6)
		offsets := dense(rows * cols)
		l.Dst, l.Src = tr.operands(offsets)
		// Far from 0, a variance taken as a difference of squares loses its digits.
		centre := pick[float32](tr, 0, 0, 1000)
		for i := range l.Src {
			l.Src[i] += centre
		}
		var want []estimate
		for _, row := range valuesOf(l.Src, kernel.Lines{Len: cols}, offsets) {
			want = append(want, normalised(&l, row)...)
		}
		src, pieces := constant(tr, l.Src), tr.output(offsets)
		call(tr, tr.LayerNorm, l)
		tr.expect(l.Dst, offsets, want)

		tr.cut(rows, func(lo, hi int) {
			part := l
			part.Dst, part.Src, part.Rows = pieces[lo*cols:], src[lo*cols:], hi-lo
			call(tr, tr.LayerNorm, part)
		})
		tr.expectSame(l.Dst, pieces)
	}
	tr.grid(6, 70, test)
	for _, cols := range []int{384, 1001, 20_000} {
		tr.try(func() { test(2, cols) })
	}
}

// normalised treats x - mean as a sum whose terms are x and each element's share of the mean.
func normalised(l *kernel.LayerNorm, row []float64) (results []estimate) {
	var mean estimate
	variance, n := 0.0, float64(len(row))
	for _, x := range row {
		mean.add(x / n)
	}
	for _, x := range row {
		variance += (x - mean.value) * (x - mean.value) / n
	}
	for j, x := range row {
		result := estimate{-mean.value, mean.slack}
		result.add(x)
		result = result.times(1 / math.Sqrt(variance+float64(l.Epsilon)))
		if len(l.Scale) > 0 {
			result = result.times(float64(l.Scale[j]))
		}
		if len(l.Shift) > 0 {
			result.add(float64(l.Shift[j]))
		}
		results = append(results, result)
	}
	return results
}
