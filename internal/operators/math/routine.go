// Package math defines the operators that compute with numbers: arithmetic, activations,
// comparisons, casts, reductions and einsum.
package math

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

const (
	// blockLen elements of a few operands and temporaries fit the first levels of cache.
	blockLen = 2048
	// unitLen elements are the least that a thread takes. They are whole cache lines of any type.
	unitLen = memory.CacheLine
	// costLibrary is the cost of one call of an elementary function in Go.
	costLibrary = 8 * compute.CostScalar
)

// numeric lists the element types that have arithmetic.
type numeric interface {
	op.Real | complex64 | complex128
}

// params holds the numbers that a graph may compute in place of attributes.
type params [2]op.Number

// operands holds the elements of each input.
type operands [strided.MaxOperands][]byte

// routine computes each element of a result from the operands' elements at the same position.
// The result may be the memory of an operand of its type and size.
type routine struct {
	result   tensor.DType
	operands [strided.MaxOperands]tensor.DType
	cost     int
	// body gets dense runs of equal length, which are no longer than blockLen unless onePass is set.
	body    func(c *compute.Context, dst []byte, in operands, p params)
	onePass bool
	// binary, if set, is the kernel that takes the place of body. It broadcasts by itself.
	binary *kernel.BinaryOp
}

// routines has a routine for each type of first operand that an operator accepts.
type routines [tensor.Complex128 + 1]*routine

func routinesOf(list ...*routine) *routines { return new(routines).with(list...) }

// with returns a table in which the listed routines are added, or replace others.
func (r routines) with(list ...*routine) *routines {
	for _, routine := range list {
		r[routine.operands[0]] = routine
	}
	return &r
}

func (r *routines) types() (types []tensor.DType) {
	for _, routine := range r {
		if routine != nil {
			types = append(types, routine.operands[0])
		}
	}
	return types
}

func unaryRoutine[From, To tensor.Element](cost int, f func(c *compute.Context, dst []To, x []From, p params)) *routine {
	return &routine{
		result: tensor.DTypeOf[To](), operands: [strided.MaxOperands]tensor.DType{tensor.DTypeOf[From]()}, cost: cost,
		body: func(c *compute.Context, dst []byte, in operands, p params) {
			f(c, memory.As[To](dst), memory.As[From](in[0]), p)
		},
	}
}

// loopRoutine is unaryRoutine for a plain loop.
func loopRoutine[From, To tensor.Element](f func(dst []To, x []From)) *routine {
	return unaryRoutine(compute.CostScalar, func(_ *compute.Context, dst []To, x []From, _ params) { f(dst, x) })
}

// binaryRoutine returns the routine for a loop over two operands of one type.
func binaryRoutine[From, To tensor.Element](cost int, f func(dst []To, x, y []From)) *routine {
	from := tensor.DTypeOf[From]()
	return &routine{
		result: tensor.DTypeOf[To](), operands: [strided.MaxOperands]tensor.DType{from, from}, cost: cost,
		body: func(_ *compute.Context, dst []byte, in operands, _ params) {
			f(memory.As[To](dst), memory.As[From](in[0]), memory.As[From](in[1]))
		},
	}
}

// activationRoutine returns the routine that is one call of the activation kernel.
func activationRoutine(cost int, activation func(params) kernel.Activation) *routine {
	r := unaryRoutine(cost, func(c *compute.Context, dst, x []float32, p params) { c.Kernels.Activate(dst, x, activation(p)) })
	r.onePass = true
	return r
}

// forBool returns a routine for uint8 as one for bool.
func (r routine) forBool() *routine {
	for i, dtype := range r.operands {
		if dtype == tensor.Uint8 {
			r.operands[i] = tensor.Bool
		}
	}
	if r.result == tensor.Uint8 {
		r.result = tensor.Bool
	}
	return &r
}

// numberAs converts n as a C cast would.
func numberAs[T tensor.Element](n op.Number) T {
	var value [1]T
	holder := op.Tensor{DType: tensor.DTypeOf[T](), Data: memory.Bytes(value[:])}
	holder.Store(0, n)
	return value[0]
}

// sweep is one use of a routine.
type sweep struct {
	*routine
	loop   strided.Loop
	length int
	dst    []byte
	in     operands
	params params
}

// apply computes dst, whose shape is the frame's.
func (r *routine) apply(c *compute.Context, frame *strided.Frame, dst []byte, in operands, p params) {
	s := sweep{r, frame.Loop(), frame.Shape().Len(), dst, in, p}
	if r.binary != nil {
		s.loop.Enlarge()
	}
	if s.length <= unitLen {
		s.run(c, 0, s.length)
		return
	}
	compute.Parallel(c, memory.CeilDiv(s.length, unitLen), unitLen*r.cost, s, func(c *compute.Context, s *sweep, lo, hi int) {
		s.run(c, lo*unitLen, min(hi*unitLen, s.length))
	})
}

// applyDense is apply for operands that all have as many elements as dst.
func (r *routine) applyDense(c *compute.Context, dst []byte, in operands) {
	frame := strided.FrameOf([]int{len(dst) / r.result.Size()})
	frame.Operands[1] = frame.Operands[0]
	r.apply(c, &frame, dst, in, params{})
}

func (s *sweep) run(c *compute.Context, lo, hi int) {
	if s.binary != nil {
		s.runKernel(c, lo, hi)
		return
	}
	step, size := blockLen, s.result.Size()
	if s.onePass {
		step = hi - lo
	}
	for ; lo < hi; lo += step {
		mark, end := c.Mark(), min(lo+step, hi)
		var in operands
		for i, dtype := range s.operands {
			if dtype != 0 {
				in[i] = s.loop.Elements(c, i, s.in[i], dtype.Size(), lo, end)
			}
		}
		s.body(c, s.dst[lo*size:end*size], in, s.params)
		c.Release(mark)
	}
}

func (s *sweep) runKernel(c *compute.Context, lo, hi int) {
	dst, x, y := memory.As[float32](s.dst), memory.As[float32](s.in[0]), memory.As[float32](s.in[1])
	for lo < hi {
		span := s.loop.Span(lo, hi)
		c.Kernels.Binary(kernel.Binary{
			Op: *s.binary, Rows: span.Rows, Cols: span.Cols,
			Dst: dst[span.At[strided.Result]:], DstRow: span.Row[strided.Result],
			A: x[span.At[0]:], ARow: span.Row[0], ACol: span.Col[0],
			B: y[span.At[1]:], BRow: span.Row[1], BCol: span.Col[1],
		})
		lo += span.Len()
	}
}
