package math_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/math"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

type attrs = optest.Attrs

// use is an operator with its inputs, which are listed in the order in which it attaches them.
type use struct {
	name  string
	attrs attrs
	in    []*op.Tensor
}

func on(name string, attrs attrs, in ...*op.Tensor) use { return use{name, attrs, in} }

var slotNames = map[string][]string{
	"where": {"X", "Y", "Condition"}, "prelu": {"X", "Alpha"}, "scale": {"X", "ScaleTensor"}, "clip": {"X", "Min", "Max"},
	"sum": {"X", "X", "X"}, "einsum": {"Operands", "Operands", "Operands"}, "reduce_sum": {"X", "dim"},
}

func (u use) call() optest.Call {
	slots, inputs := slotNames[u.name], optest.In{}
	if slots == nil {
		slots = []string{"X", "Y"}
	}
	for i, x := range u.in {
		inputs[slots[i]] = append(inputs[slots[i]], x)
	}
	return optest.Call{Name: u.name, In: inputs, Attrs: u.attrs}
}

func (u use) operator(t *testing.T) op.Operator {
	node, _, err := u.call().Attach()
	require.NoError(t, err)
	return node.Operator
}

func (u use) run(t *testing.T, c *compute.Context) *op.Tensor {
	return run(t, c, u.operator(t), u.in...)
}

// run infers and runs the operator into memory that holds NaNs.
func run(t *testing.T, c *compute.Context, operator op.Operator, in ...*op.Tensor) *op.Tensor {
	defer c.Release(c.Mark())
	y := new(op.Tensor)
	require.NoError(t, operator.Infer(in, []*op.Tensor{y}))
	y.Data = memory.Clone(bytes.Repeat([]byte{0xFF}, y.Len()*y.DType.Size()))
	require.NoError(t, operator.Run(c, in, []*op.Tensor{y}))
	return y
}

// onBackends runs a test on every backend, with all threads.
func onBackends(t *testing.T, test func(t *testing.T, c *compute.Context)) {
	for _, table := range kernel.Usable() {
		t.Run(table.Name, func(t *testing.T) {
			c, err := compute.Borrow(t.Context(), table, 0)
			require.NoError(t, err)
			defer c.Return()
			test(t, c)
		})
	}
}

func filled(dtype tensor.DType, shape []int, value func(i int) float64) *op.Tensor {
	x := optest.Zeros(dtype, shape...)
	for i := range x.Len() {
		x.Store(i, op.FloatNumber(value(i)))
	}
	return x
}

func list(dtype tensor.DType, values ...float64) *op.Tensor {
	return filled(dtype, []int{len(values)}, func(i int) float64 { return values[i] })
}

// noise returns numbers in (-4, 4) that depend on the type and shape alone.
func noise(dtype tensor.DType, shape ...int) *op.Tensor {
	random := rand.New(rand.NewPCG(uint64(len(shape)), uint64(tensor.Shape(shape).Len())))
	return filled(dtype, shape, func(int) float64 { return 8*random.Float64() - 4 })
}

func floats(shape ...int) *op.Tensor { return noise(tensor.Float32, shape...) }

// eachIndex visits the indices of a shape in row-major order.
func eachIndex(shape []int, visit func(position int, index []int)) {
	index := make([]int, len(shape))
	for position := range tensor.Shape(shape).Len() {
		visit(position, index)
		for axis := len(shape) - 1; axis >= 0; axis-- {
			if index[axis] = (index[axis] + 1) % shape[axis]; index[axis] > 0 {
				break
			}
		}
	}
}

// offset returns the position of an index in a shape that broadcasts against it.
func offset(shape, index []int) (position int) {
	for axis, i := range index[len(index)-len(shape):] {
		position = position*shape[axis] + i%shape[axis]
	}
	return position
}
