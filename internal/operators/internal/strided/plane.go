package strided

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// extent is one axis of a copy: its length, and its strides in elements.
type extent struct{ n, dst, src int }

// plane is a copy over two axes, which one call of a kernel or one loop performs.
type plane struct {
	dst, src     []byte
	size         int // of an element
	dstAt, srcAt int // the first element
	rows, cols   extent
}

const (
	// wordSize is the size of what the kernels move.
	wordSize = 4
	// Below these amounts of work, a loop in Go is done before a kernel has been entered.
	leastKernelRows      = 8
	leastKernelTranspose = 128
	leastKernelFill      = 64
	// shortLoop is the length below which a loop spends most of its time starting.
	shortLoop = 8
)

// transposes reports whether the columns are dense in dst and the rows in src.
func (p *plane) transposes() bool {
	return p.cols.dst == 1 && p.cols.src > 1 && p.rows.src == 1 && p.rows.dst > 0
}

func (p *plane) copy(kernels *kernel.Table) {
	switch {
	case p.cols.dst == 1 && p.cols.src == 1 && p.cols.n > 1:
		p.copyRuns(kernels)
	case p.cols.dst == 1 && p.cols.src == 0 && p.cols.n >= leastKernelFill:
		p.fillRuns(kernels)
	case p.size == wordSize && p.transposes() && p.rows.n*p.cols.n >= leastKernelTranspose:
		kernels.Transpose(kernel.Transpose{
			Dst: memory.As[float32](p.dst)[p.dstAt:], DstRow: p.rows.dst,
			Src: memory.As[float32](p.src)[p.srcAt:], SrcRow: p.cols.src,
			Rows: p.cols.n, Cols: p.rows.n,
		})
	case p.size == 1:
		copyElements[[1]byte](p)
	case p.size == 2:
		copyElements[[2]byte](p)
	case p.size == 4:
		copyElements[[4]byte](p)
	case p.size == 8:
		copyElements[[8]byte](p)
	default:
		copyElements[[16]byte](p)
	}
}

func (p *plane) copyRuns(kernels *kernel.Table) {
	if p.size%wordSize == 0 && p.rows.n >= leastKernelRows && p.rows.dst > 0 && p.rows.src >= 0 {
		words := p.size / wordSize
		kernels.Copy(kernel.Copy{
			Dst: memory.As[float32](p.dst)[p.dstAt*words:], DstRow: p.rows.dst * words,
			Src: memory.As[float32](p.src)[p.srcAt*words:], SrcRow: p.rows.src * words,
			Rows: p.rows.n, Cols: p.cols.n * words,
		})
		return
	}
	for row := range p.rows.n {
		dst, src := p.row(row)
		copy(dst, src[:len(dst)])
	}
}

func (p *plane) fillRuns(kernels *kernel.Table) {
	for row := range p.rows.n {
		dst, src := p.row(row)
		kernels.Fill(kernel.Fill{Dst: dst, Pattern: repeated(src[:p.size])})
	}
}

func repeated(element []byte) (pattern [16]byte) {
	for n := copy(pattern[:], element); n < len(pattern); n *= 2 {
		copy(pattern[n:], pattern[:n])
	}
	return pattern
}

// row returns a row that is dense in dst, and src from the first element of that row on.
func (p *plane) row(i int) (dst, src []byte) {
	return p.dst[(p.dstAt+i*p.rows.dst)*p.size:][:p.cols.n*p.size], p.src[(p.srcAt+i*p.rows.src)*p.size:]
}

// copyElements serves the copies that have no runs and fit no kernel.
func copyElements[T any](p *plane) {
	dst, src, rows, cols := memory.As[T](p.dst), memory.As[T](p.src), p.rows, p.cols
	if cols.n < shortLoop && rows.n > cols.n {
		rows, cols = cols, rows
	}
	for row := range rows.n {
		to, from := p.dstAt+row*rows.dst, p.srcAt+row*rows.src
		for range cols.n {
			dst[to] = src[from]
			to, from = to+cols.dst, from+cols.src
		}
	}
}
