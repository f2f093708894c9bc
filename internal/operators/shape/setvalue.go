package shape

import (
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{Name: "set_value", Attach: attachSetValue, Limits: endsLimit})
}

// setValue is x[window] = value, where the value is broadcast.
type setValue struct {
	bounds
	// inserted lists, in rising order, the axes before which the index has a None.
	inserted []int
	// values and shape stand in for an absent second input.
	values []op.Number
	shape  tensor.Shape
}

var _ op.Overwriter = (*setValue)(nil)

func attachSetValue(a *op.Attacher) op.Operator {
	a.Input("Input")
	a.OptionalInput("ValueTensor")
	a.Output("Out")
	s := &setValue{bounds: attachBounds(a, "decrease_axes"), inserted: a.Ints("none_axes")}
	s.steps = a.IntsParam("steps", "StepsTensorList")
	if !a.HasInput("ValueTensor") {
		s.values, s.shape = attachValues(a)
	}
	return s
}

// valueStrides returns the value's stride along each axis of the window. The value's axes are
// matched from the last with those that the index leaves, and any further ones must have size 1.
func (s *setValue) valueStrides(w *window, shape []int) (strides perAxis, err error) {
	rest, inserted, stride, fits := shape, s.inserted, 1, true
	match := func(n int) int {
		if len(rest) == 0 {
			return 0
		}
		dim := rest[len(rest)-1]
		rest = rest[:len(rest)-1]
		if dim == 1 {
			return 0
		}
		fits = fits && dim == n
		step := stride
		stride *= dim
		return step
	}
	for axis := w.rank - 1; axis >= -1; axis-- {
		for ; len(inserted) > 0 && inserted[len(inserted)-1] > axis; inserted = inserted[:len(inserted)-1] {
			match(1)
		}
		if axis >= 0 && !w.dropped.has(axis) {
			strides[axis] = match(w.intervals[axis].n)
		}
	}
	if !fits || tensor.Shape(rest).Len() != 1 {
		var buffer perAxis
		err = op.ShapeErrorf("a value of shape %s cannot be assigned to a slice of shape %s", text(shape), text(w.shape(buffer[:0])))
	}
	return strides, err
}

// layOut sets the axes and the destination's offset in b.
func (s *setValue) layOut(b *strided.Block, in []*op.Tensor) error {
	var w window
	x, shape := in[0], s.shape
	if in[1] != nil {
		shape = in[1].Shape
	}
	if err := s.resolve(&w, in, x.Shape); err != nil {
		return err
	}
	intervals := w.intervals[:w.rank]
	valueStrides, err := s.valueStrides(&w, shape)
	if err != nil && !slices.ContainsFunc(intervals, func(along interval) bool { return along.n == 0 }) {
		return err
	}
	strides := strided.Dense(x.Shape, 0)
	for axis, along := range intervals {
		b.Add(along.n, along.step*strides[axis], valueStrides[axis])
		b.DstAt += along.start * strides[axis]
	}
	return nil
}

func (s *setValue) Infer(in, out []*op.Tensor) error {
	if err := op.SameType(in[:2]...); err != nil {
		return err
	}
	out[0].SetLike(in[0])
	// The output's shape does not depend on the bounds, so those not yet computed can wait for Run.
	if err := s.layOut(&strided.Block{}, in); !errors.Is(err, op.ErrNeedsData) {
		return err
	}
	return nil
}

func (s *setValue) Run(c *compute.Context, in, out []*op.Tensor) error {
	b := strided.Block{Dst: out[0].Data, Src: s.value(c, in[1], out[0]), Size: out[0].DType.Size()}
	if err := s.layOut(&b, in); err != nil {
		return err
	}
	copyDense(c, out[0], in[0])
	b.Copy(c)
	return nil
}

// value returns the elements to assign, in memory that out does not share.
func (s *setValue) value(c *compute.Context, given, out *op.Tensor) []byte {
	switch {
	case given == nil:
		return scratchElements(c, out.DType, s.values...)
	case memory.Overlap(given.Data, out.Data):
		return append(compute.Scratch[byte](c, len(given.Data))[:0], given.Data...)
	}
	return given.Data
}

func (s *setValue) MayOverwrite(input int) bool { return input == 0 }
