package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(
		op.Definition{Name: "transpose", Attach: attachTranspose},
		op.Definition{Name: "transpose2", Attach: attachTranspose},
	)
}

type transpose struct{ perm []int }

var (
	_ op.Describer      = (*transpose)(nil)
	_ op.SampleSplitter = (*transpose)(nil)
	_ op.Viewer         = (*transpose)(nil)
)

func attachTranspose(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	axes := a.Ints("axis")
	perm, seen := make([]int, len(axes)), make([]bool, len(axes))
	for i, given := range axes {
		axis, err := op.Axis(given, len(axes))
		if err != nil || seen[axis] {
			a.Failf("axis is %s, which is not a permutation", text(axes))
		}
		perm[i], seen[axis] = axis, true
	}
	return &transpose{perm}
}

func (t *transpose) Infer(in, out []*op.Tensor) error {
	x := in[0]
	if x.Rank() != len(t.perm) {
		return op.ShapeErrorf("the permutation %s does not fit rank %d", text(t.perm), x.Rank())
	}
	var shape perAxis
	for i, axis := range t.perm {
		shape[i] = x.Shape[axis]
	}
	out[0].Set(x.DType, shape[:x.Rank()]...)
	return nil
}

func (t *transpose) Run(c *compute.Context, in, out []*op.Tensor) error {
	strided.Permute(c, out[0].Data, in[0].Data, in[0].DType.Size(), in[0].Shape, t.perm)
	return nil
}

// IsView holds if the axes longer than 1 keep their order.
func (t *transpose) IsView(in, _ []*op.Tensor) bool {
	last := -1
	for _, axis := range t.perm {
		if in[0].Shape[axis] == 1 {
			continue
		}
		if axis < last {
			return false
		}
		last = axis
	}
	return true
}

func (t *transpose) Meaning() op.Meaning { return op.Permutation(t.perm) }

func (t *transpose) SplitInputs(_, _ []*op.Tensor) []int {
	return firstInputIf(len(t.perm) > 0 && t.perm[0] == 0)
}
