package purego

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
)

// columnGroup is how many columns are reduced together, with their running values on the stack.
// Sums are kept in float64, which needs no blocking to meet the kernels' bounds.
const columnGroup = 64

func Reduce(r kernel.Reduce) {
	if r.Columns {
		for first := 0; first < r.Count; first += columnGroup {
			reduceColumns(&r, r.Dst[first:min(first+columnGroup, r.Count)], r.Src[first:])
		}
		return
	}
	for i := range r.Count {
		line := r.Src[i*r.Stride:][:r.Len]
		switch r.Op {
		case kernel.Add:
			r.Dst[i] = float32(sum(line) * float64(r.Scale))
		case kernel.Max:
			r.Dst[i] = extreme(line, 1)
		default:
			r.Dst[i] = extreme(line, -1)
		}
	}
}

func reduceColumns(r *kernel.Reduce, dst, src []float32) {
	if r.Op != kernel.Add {
		extremeOfColumns(dst, src, r.Lines, r.Op == kernel.Max)
		return
	}
	var buffer [columnGroup]float64
	sums := buffer[:len(dst)]
	for k := range r.Len {
		for i, x := range src[k*r.Stride:][:len(sums)] {
			sums[i] += float64(x)
		}
	}
	for i, total := range sums {
		dst[i] = float32(total * float64(r.Scale))
	}
}

func sum(line []float32) float64 {
	var s0, s1, s2, s3 float64
	for ; len(line) >= 4; line = line[4:] {
		s0 += float64(line[0])
		s1 += float64(line[1])
		s2 += float64(line[2])
		s3 += float64(line[3])
	}
	for _, x := range line {
		s0 += float64(x)
	}
	return s0 + s1 + (s2 + s3)
}

// extreme returns the maximum if sign is 1 and the minimum if it is -1, or NaN if there is one.
func extreme(line []float32, sign float32) float32 {
	best := sign * line[0]
	for _, x := range line {
		if sign*x <= best {
			continue
		}
		if math.IsNaN(float64(x)) {
			return x
		}
		best = sign * x
	}
	return sign * best
}

func extremeOfColumns(dst, src []float32, lines kernel.Lines, greatest bool) {
	copy(dst, src)
	for k := 1; k < lines.Len; k++ {
		row := src[k*lines.Stride:][:len(dst)]
		if greatest {
			for i, x := range row {
				dst[i] = max(dst[i], x)
			}
		} else {
			for i, x := range row {
				dst[i] = min(dst[i], x)
			}
		}
	}
}

// Arg finds a minimum as the maximum of the negated values.
func Arg(a kernel.Arg) {
	sign := choose(a.Max, 1, -1)
	var buffer [columnGroup]int32
	for first := 0; first < a.Count; first += columnGroup {
		found := buffer[:min(columnGroup, a.Count-first)]
		if a.Columns {
			argOfColumns(found, a.Src[first:], a.Lines, sign)
		} else {
			for i := range found {
				found[i] = argOfRow(a.Src[(first+i)*a.Stride:][:a.Len], sign)
			}
		}
		if len(a.Dst32) > 0 {
			copy(a.Dst32[first:], found)
			continue
		}
		for i, index := range found {
			a.Dst64[first+i] = int64(index)
		}
	}
}

func argOfRow(line []float32, sign float32) int32 {
	best, found := float32(-math.MaxFloat32), 0
	for k, x := range line {
		if sign*x > best {
			best, found = sign*x, k
		}
	}
	return int32(found)
}

func argOfColumns(found []int32, src []float32, lines kernel.Lines, sign float32) {
	var buffer [columnGroup]float32
	best := buffer[:len(found)]
	for i := range found {
		best[i], found[i] = -math.MaxFloat32, 0
	}
	for k := range lines.Len {
		for i, x := range src[k*lines.Stride:][:len(found)] {
			if sign*x > best[i] {
				best[i], found[i] = sign*x, int32(k)
			}
		}
	}
}

func Softmax(s kernel.Softmax) {
	if s.Columns {
		for first := 0; first < s.Count; first += columnGroup {
			softmaxOfColumns(s.Dst[first:], s.Src[first:], s.Lines, min(columnGroup, s.Count-first))
		}
		return
	}
	for i := range s.Count {
		dst, src := s.Dst[i*s.Stride:][:s.Len], s.Src[i*s.Stride:][:s.Len]
		peak := extreme(src, 1)
		for k, x := range src {
			dst[k] = clippedExp(x - peak)
		}
		scale := float32(1 / sum(dst))
		for k := range dst {
			dst[k] *= scale
		}
	}
}

func softmaxOfColumns(dst, src []float32, lines kernel.Lines, count int) {
	var peaks, scales [columnGroup]float32
	var sums [columnGroup]float64
	extremeOfColumns(peaks[:count], src, lines, true)
	for k := range lines.Len {
		row := dst[k*lines.Stride:][:count]
		for i, x := range src[k*lines.Stride:][:count] {
			row[i] = clippedExp(x - peaks[i])
			sums[i] += float64(row[i])
		}
	}
	for i, total := range sums[:count] {
		scales[i] = float32(1 / total)
	}
	for k := range lines.Len {
		row := dst[k*lines.Stride:][:count]
		combineVectors(kernel.Mul, row, row, scales[:])
	}
}

func clippedExp(x float32) float32 {
	const floor = -64
	if x < floor {
		x = floor
	}
	return exp(x)
}

func LayerNorm(l kernel.LayerNorm) {
	for i := range l.Rows {
		dst, src := l.Dst[i*l.Cols:][:l.Cols], l.Src[i*l.Cols:][:l.Cols]
		mean, squares := sum(src)/float64(l.Cols), 0.0
		for _, x := range src {
			deviation := float64(x) - mean
			squares += deviation * deviation
		}
		scale := 1 / math.Sqrt(squares/float64(l.Cols)+float64(l.Epsilon))
		for j, x := range src {
			dst[j] = float32((float64(x) - mean) * scale)
		}
		if len(l.Scale) > 0 {
			combineVectors(kernel.Mul, dst, dst, l.Scale)
		}
		if len(l.Shift) > 0 {
			add(dst, dst, l.Shift)
		}
	}
}
