package strided

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Result is the index of the result in a Span, after those of the operands.
const Result = MaxOperands

// offsets has a position or a step for each operand and for the result.
type offsets [MaxOperands + 1]int

type dimension struct {
	size  int
	steps offsets
}

// Loop visits the positions of a frame with as few axes as will do. The two innermost axes are the
// rows and columns of a Span.
type Loop struct {
	rank int
	axes [op.MaxRank]dimension // innermost first
}

// Loop drops the frame's dimensions of 1, and merges neighbours along which all operands step as
// one. It visits positions in the order of the result.
func (f *Frame) Loop() Loop {
	var l Loop
	for i, length := f.Rank-1, 1; i >= 0; i-- {
		next := dimension{size: f.Dims[i]}
		for operand := range f.Operands {
			next.steps[operand] = f.Operands[operand][i]
		}
		next.steps[Result], length = length, length*next.size
		switch {
		case next.size == 1:
		case l.rank > 0 && l.axes[l.rank-1].continuesAs(&next):
			l.axes[l.rank-1].size *= next.size
		default:
			l.axes[l.rank] = next
			l.rank++
		}
	}
	for ; l.rank < 2; l.rank++ {
		l.axes[l.rank].size = 1
	}
	return l
}

func (d *dimension) continuesAs(outer *dimension) bool {
	for i, step := range d.steps {
		if outer.steps[i] != step*d.size {
			return false
		}
	}
	return true
}

// Enlarge gives up the order of the result if that makes small spans larger.
func (l *Loop) Enlarge() {
	const enough = 512
	for i := 2; i < l.rank; i++ {
		if rows := &l.axes[1]; rows.size*l.axes[0].size < enough && l.axes[i].size > rows.size {
			*rows, l.axes[i] = l.axes[i], *rows
		}
	}
}

// Span is a matrix of positions. Element (i, j) of operand k, or of the Result, is at
// At[k] + i*Row[k] + j*Col[k]. For operands from Dense, Col is 0 or 1.
type Span struct {
	Rows, Cols   int
	At, Row, Col offsets
}

// Len returns the number of positions.
func (s *Span) Len() int { return s.Rows * s.Cols }

// Span returns the largest span that starts with the loop's position lo and ends by hi, which is
// greater. The next one starts at lo + Len.
func (l *Loop) Span(lo, hi int) Span {
	cols, rows := &l.axes[0], &l.axes[1]
	s := Span{Rows: 1, Row: rows.steps, Col: cols.steps}
	var index [op.MaxRank]int
	for i, rest := 0, lo; rest > 0; i++ {
		axis := &l.axes[i]
		index[i], rest = rest%axis.size, rest/axis.size
		for operand, step := range axis.steps {
			s.At[operand] += index[i] * step
		}
	}
	if s.Cols = min(cols.size-index[0], hi-lo); s.Cols == cols.size {
		s.Rows = min(rows.size-index[1], (hi-lo)/cols.size)
	}
	return s
}

// Elements returns the elements, of size bytes each, that an operand from Dense has at the loop's
// positions [lo, hi): part of data itself if they lie together, or else a copy in scratch memory.
func (l *Loop) Elements(c *compute.Context, operand int, data []byte, size, lo, hi int) []byte {
	if l.followsResult(operand) {
		return data[lo*size : hi*size]
	}
	elements := compute.Scratch[byte](c, (hi-lo)*size)
	for rest := elements; lo < hi; {
		s := l.Span(lo, hi)
		dst, src := rest[:s.Len()*size], data[s.At[operand]*size:]
		expand(dst, src, size, s.Cols, s.Row[operand], s.Col[operand])
		lo, rest = lo+s.Len(), rest[len(dst):]
	}
	return elements
}

func (l *Loop) followsResult(operand int) bool {
	for i := range l.axes[:l.rank] {
		if steps := &l.axes[i].steps; steps[operand] != steps[Result] {
			return false
		}
	}
	return true
}

// expand fills dst with rows of cols elements.
func expand(dst, src []byte, size, cols, row, col int) {
	const shortRow = 16
	width := cols * size
	switch {
	case row == 0 && len(dst) > width:
		expand(dst[:width], src, size, cols, row, col)
		repeat(dst, width)
	case col == 0 && cols <= shortRow && size == 4:
		spread(memory.As[uint32](dst), memory.As[uint32](src), cols, row)
	case col == 0 && cols <= shortRow && size == 1:
		spread(dst, src, cols, row)
	default:
		for i := 0; len(dst) > 0; i, dst = i+row*size, dst[width:] {
			repeat(dst[:width], copy(dst, src[i:i+max(col*width, size)]))
		}
	}
}

// repeat fills data with copies of its first n bytes.
func repeat(data []byte, n int) {
	for n < len(data) {
		n += copy(data[n:], data[:n])
	}
}

// spread fills each row of dst with one element.
func spread[T any](dst, src []T, cols, row int) {
	for i := 0; len(dst) > 0; i, dst = i+row, dst[cols:] {
		for j := range dst[:cols] {
			dst[j] = src[i]
		}
	}
}
