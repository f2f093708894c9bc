package math

import (
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/tensor"
)

// axisSet has bit i set if it holds axis i.
type axisSet uint

const allAxes axisSet = 1<<op.MaxRank - 1

func (s axisSet) has(axis int) bool { return s>>axis&1 != 0 }

const (
	// A pass folds tiles of about tileLen elements, which are at most tileWidth lines side by side.
	// It does not cut lines into parts shorter than leastPart.
	tileLen   = 32 << 10
	tileWidth = 1024
	leastPart = 256
	// Below leastKernelTile elements, a loop is done before a kernel has been entered.
	leastKernelTile = 64
)

// fold reduces src, of the given type and shape, over some axes by Add, Mul, Max or Min. It takes
// one run of neighbouring axes at a time. The order of operations depends on the shape alone, and
// not on the size of a first axis that is kept. No terms give 1 by Mul and Min and otherwise 0, which
// suits the extremes of booleans.
func fold(c *compute.Context, operation kernel.BinaryOp, dtype tensor.DType, dst, src []byte, shape []int, axes axisSet) {
	if len(src) == 0 {
		isOne := operation == kernel.Mul || operation == kernel.Min
		core.Fill(c, &op.Tensor{DType: dtype, Data: dst}, op.BoolNumber(isOne))
		return
	}
	if len(src) == len(dst) {
		copy(dst, src)
		return
	}
	defer c.Release(c.Mark())
	var room [op.MaxRank]int
	dims := append(tensor.Shape(room[:0]), shape...)
	for len(src) > len(dst) {
		first, end := longestRun(dims, axes)
		p := pass{operation: operation, dtype: dtype, src: src, dst: dst, length: dims[first:end].Len(), inner: dims[end:].Len()}
		p.cut()
		if size := len(src) / p.length * p.parts; size > len(dst) {
			p.dst = compute.Scratch[byte](c, size)
		}
		p.run(c, dims[:first].Len())
		for axis := first; axis < end; axis++ {
			dims[axis] = 1
		}
		dims[first], src = p.parts, p.dst
	}
}

// longestRun returns the neighbouring axes of the set that have the most elements. Dimensions of 1
// do not end a run.
func longestRun(dims tensor.Shape, axes axisSet) (first, end int) {
	for lo := range dims {
		hi := lo
		for axes.has(lo) && hi < len(dims) && (axes.has(hi) || dims[hi] == 1) {
			hi++
		}
		if dims[lo:hi].Len() > dims[first:end].Len() {
			first, end = lo, hi
		}
	}
	return first, end
}

// pass folds [outer, length, inner] into [outer, parts, inner].
type pass struct {
	operation     kernel.BinaryOp
	dtype         tensor.DType
	dst, src      []byte
	length, inner int
	// Each line is cut into parts of step elements, and the inner axis into bands of width lines.
	parts, step, bands, width int
}

func (p *pass) cut() {
	p.width = min(p.inner, tileWidth)
	p.bands = memory.CeilDiv(p.inner, p.width)
	p.step = memory.CeilDiv(p.length, memory.CeilDiv(p.length, max(tileLen/p.width, leastPart)))
	p.parts = memory.CeilDiv(p.length, p.step)
}

func (p *pass) run(c *compute.Context, outer int) {
	cost := compute.CostScalar
	if p.hasKernel() {
		cost = compute.CostStream
	}
	compute.Parallel(c, outer*p.parts*p.bands, p.step*p.width*cost, *p, func(c *compute.Context, p *pass, lo, hi int) {
		if p.inner == 1 && p.parts == 1 {
			p.foldLines(c, lo, lo*p.length, kernel.Lines{Count: hi - lo, Len: p.length, Stride: p.length})
			return
		}
		for tile := lo; tile < hi; tile++ {
			row, column := tile/p.bands, tile%p.bands*p.width
			start := row % p.parts * p.step
			p.foldLines(c, row*p.inner+column, (row/p.parts*p.length+start)*p.inner+column, kernel.Lines{
				Count: min(p.width, p.inner-column), Len: min(p.step, p.length-start), Stride: p.inner, Columns: p.inner > 1,
			})
		}
	})
}

func (p *pass) hasKernel() bool {
	return p.dtype == tensor.Float32 && p.operation != kernel.Mul && (p.inner == 1 || p.step*p.width >= leastKernelTile)
}

// foldLines folds lines that start at the element from of src, into dst from the element to on.
func (p *pass) foldLines(c *compute.Context, to, from int, lines kernel.Lines) {
	dst, src := p.dst[to*p.dtype.Size():], p.src[from*p.dtype.Size():]
	if p.hasKernel() {
		c.Kernels.Reduce(kernel.Reduce{
			Op: p.operation, Dst: memory.As[float32](dst), Src: memory.As[float32](src), Lines: lines, Scale: 1,
		})
		return
	}
	lineFolders[p.dtype](p.operation, dst, src, lines)
}

var lineFolders = [...]func(operation kernel.BinaryOp, dst, src []byte, lines kernel.Lines){
	tensor.Bool: foldPlainly[uint8], tensor.Int8: foldPlainly[int8], tensor.Uint8: foldPlainly[uint8],
	tensor.Int16: foldPlainly[int16], tensor.Int32: foldPlainly[int32], tensor.Int64: foldPlainly[int64],
	tensor.Float32: foldPlainly[float32], tensor.Float64: foldPlainly[float64],
}

func foldPlainly[T op.Real](operation kernel.BinaryOp, out, in []byte, lines kernel.Lines) {
	dst, src := memory.As[T](out)[:lines.Count], memory.As[T](in)
	if lines.Columns {
		copy(dst, src)
		for k := 1; k < lines.Len; k++ {
			combineReals(operation, dst, dst, src[k*lines.Stride:])
		}
		return
	}
	for i := range dst {
		dst[i] = foldLine(operation, src[i*lines.Stride:][:lines.Len])
	}
}

func foldLine[T op.Real](operation kernel.BinaryOp, line []T) T {
	result := line[0]
	switch operation {
	case kernel.Max:
		return slices.Max(line)
	case kernel.Min:
		return slices.Min(line)
	case kernel.Mul:
		for _, v := range line[1:] {
			result *= v
		}
	default:
		for _, v := range line[1:] {
			result += v
		}
	}
	return result
}
