package math

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/internal/operators/linear"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "einsum", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
		a.Output("Out")
		text := a.String("equation", "")
		e, err := parseEquation(text, a.Inputs("Operands").Len())
		if err != nil {
			a.Failf("equation %q: %v", text, err)
		}
		return &einsum{e}
	}})
	op.Register(op.Definition{Name: "dot", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
		a.Input("X")
		a.Input("Y")
		a.Output("Out")
		return &einsum{equation{ellipsis + "i", ellipsis + "i", ellipsis}}
	}})
}

// einsum arranges its operands as stacks of matrices, multiplies those, and arranges the result.
type einsum struct{ equation equation }

var _ op.Costly = (*einsum)(nil)

func (o *einsum) Infer(in, out []*op.Tensor) error {
	l, err := o.equation.bind(in)
	if err != nil {
		return err
	}
	out[0].Set(in[0].DType)
	for _, label := range l.all[:l.rank] {
		out[0].Shape = append(out[0].Shape, label.size)
	}
	return op.SameType(in...)
}

func (o *einsum) Run(c *compute.Context, in, out []*op.Tensor) error {
	l, err := o.equation.bind(in)
	if err != nil {
		return err
	}
	y := out[0]
	if in[left].Len() == 0 || in[len(in)-1].Len() == 0 {
		clear(y.Data)
		return nil
	}
	if len(in) == 1 {
		copy(y.Data, l.gather(c, in, left, rowRole, depthRole).Data)
		return nil
	}
	back, same := l.arrangement(result, stackRole, rowRole, colRole)
	back.Dst, back.Src, back.Size = y.Data, y.Data, y.DType.Size()
	if !same {
		back.Src = compute.Scratch[byte](c, len(y.Data))
	}
	if err = l.multiply(c, back.Src, in); err == nil && !same {
		back.Copy(c)
	}
	return err
}

// multiply sets dst to the stack of products.
func (l *labels) multiply(c *compute.Context, dst []byte, in []*op.Tensor) error {
	dtype, stack := in[left].DType, l.size(stackRole)
	rows, depth, cols := l.size(rowRole), l.size(depthRole), l.size(colRole)
	if depth == 1 || rows*cols == 1 {
		// Outer and inner products would waste a matrix kernel.
		x, y := l.gather(c, in, left, rowRole, depthRole), l.gather(c, in, right, colRole, depthRole)
		frame, err := strided.Broadcast(strided.Trailing, tensor.Shape{stack, rows, 1, depth}, tensor.Shape{stack, 1, cols, depth})
		terms := compute.Scratch[byte](c, len(dst)*depth)
		multiplying[dtype].apply(c, &frame, terms, operands{x.Data, y.Data}, params{})
		fold(c, kernel.Add, dtype, dst, terms, frame.Shape(), 1<<3)
		return err
	}
	x, transposeX := l.matrices(c, in, left, rowRole, depthRole)
	y, transposeY := l.matrices(c, in, right, depthRole, colRole)
	product := &matMuls[bit(transposeX)][bit(transposeY)]
	return product.Run(c, []*op.Tensor{&x, &y}, []*op.Tensor{{DType: dtype, Data: dst}})
}

// matMuls are made once, since one that runs escapes to the heap.
var matMuls = [2][2]linear.MatMul{
	{linear.NewMatMul(false, false), linear.NewMatMul(false, true)},
	{linear.NewMatMul(true, false), linear.NewMatMul(true, true)},
}

// matrices is gather, but for an operand that holds the transposes, which it leaves as they are.
func (l *labels) matrices(c *compute.Context, in []*op.Tensor, k int, rows, cols role) (t op.Tensor, transposed bool) {
	if _, transposed = l.arrangement(k, stackRole, cols, rows, 1<<k); transposed {
		rows, cols = cols, rows
	}
	return l.gather(c, in, k, rows, cols), transposed
}

// gather returns operand k as a stack of matrices, summed over the labels that only it has.
func (l *labels) gather(c *compute.Context, in []*op.Tensor, k int, rows, cols role) op.Tensor {
	t := op.Tensor{DType: in[k].DType, Shape: compute.Scratch[int](c, 3), Data: in[k].Data}
	t.Shape[0], t.Shape[1], t.Shape[2] = l.size(stackRole), l.size(rows), l.size(cols)
	own, size := l.size(1<<k), t.DType.Size()
	if b, same := l.arrangement(k, stackRole, rows, cols, 1<<k); !same {
		b.Dst, b.Src, b.Size = compute.Scratch[byte](c, t.Len()*own*size), t.Data, size
		b.Copy(c)
		t.Data = b.Dst
	}
	if terms := t.Data; own > 1 {
		t.Data = compute.Scratch[byte](c, t.Len()*size)
		fold(c, kernel.Add, t.DType, t.Data, terms, []int{t.Len(), own}, 1<<1)
	}
	return t
}

func (o *einsum) Cost(in, out []*op.Tensor) op.Cost {
	l, _ := o.equation.bind(in)
	return op.Cost{FLOPs: 2 * float64(out[0].Len()) * float64(l.size(depthRole))}
}
