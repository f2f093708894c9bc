package math

import (
	"errors"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// pointwise is an operator that applies a routine. Its inputs are the operands, and then the
// tensors that give its params.
type pointwise struct {
	routines *routines
	arity    int
	// axis is Paddle's attribute for broadcasting.
	axis int
	// place, if set, lines the operands up in place of broadcasting.
	place  func(in []*op.Tensor) (strided.Frame, error)
	params []op.NumberParam
	// check, if set, refuses values for which there is no result.
	check func(in []*op.Tensor, p params) error
}

var (
	_ op.LayoutChanger  = (*pointwise)(nil)
	_ op.Overwriter     = (*pointwise)(nil)
	_ op.SampleSplitter = (*pointwise)(nil)
	_ op.Streamer       = (*pointwise)(nil)
)

// attachPointwise attaches the operands' slots and Out.
func attachPointwise(a *op.Attacher, table *routines, slots ...string) pointwise {
	for _, slot := range slots {
		a.Input(slot)
	}
	a.Output("Out")
	return pointwise{routines: table, arity: len(slots), axis: strided.Trailing}
}

// definePointwise defines an operator that has no attributes.
func definePointwise(name string, table *routines, slots ...string) op.Definition {
	return op.Definition{Name: name, Types: table.types(), Attach: func(a *op.Attacher) op.Operator {
		o := attachPointwise(a, table, slots...)
		return &o
	}}
}

func (o *pointwise) frame(in []*op.Tensor) (strided.Frame, error) {
	if o.place != nil {
		return o.place(in)
	}
	var shapes [strided.MaxOperands]tensor.Shape
	for i, t := range in[:o.arity] {
		shapes[i] = t.Shape
	}
	return strided.Broadcast(o.axis, shapes[:o.arity]...)
}

func (o *pointwise) Infer(in, out []*op.Tensor) error {
	x, routine := in[0], o.routines[in[0].DType]
	for i, t := range in[:o.arity] {
		if want := routine.operands[i]; t.DType != want {
			return op.TypeErrorf("operand %d is %v, want %v", i, t.DType, want)
		}
	}
	for _, param := range o.params {
		if _, err := param.Get(in); err != nil && !errors.Is(err, op.ErrNeedsData) {
			return err
		}
	}
	frame, err := o.frame(in)
	if err != nil {
		return err
	}
	out[0].Set(routine.result, frame.Shape()...)
	if x.Rank() == frame.Rank && x.Rank() > 0 && x.Shape[0] == frame.Dims[0] {
		out[0].LoD = x.LoD
	}
	return nil
}

// values returns the params, once they have passed the check.
func (o *pointwise) values(in []*op.Tensor) (p params, err error) {
	for i, param := range o.params {
		if p[i], err = param.Get(in); err != nil {
			return p, err
		}
	}
	if o.check != nil {
		err = o.check(in, p)
	}
	return p, err
}

// fixedValues is values for params that are all attributes.
func (o *pointwise) fixedValues() (p params, ok bool) {
	for i, param := range o.params {
		if p[i], ok = param.Fixed(); !ok {
			return p, false
		}
	}
	return p, true
}

func (o *pointwise) Run(c *compute.Context, in, out []*op.Tensor) error {
	p, err := o.values(in)
	if err != nil {
		return err
	}
	frame, err := o.frame(in)
	if err != nil {
		return err
	}
	var data operands
	for i, t := range in[:o.arity] {
		data[i] = t.Data
	}
	o.routines[in[0].DType].apply(c, &frame, out[0].Data, data, p)
	return nil
}

func (o *pointwise) MayOverwrite(input int) bool { return input < o.arity }

func (o *pointwise) SplitInputs(in, out []*op.Tensor) (split []int) {
	frame, err := o.frame(in)
	if err != nil || frame.Rank == 0 {
		return nil
	}
	for i, t := range in[:o.arity] {
		if frame.Operands[i][0] != 0 || t.Shape.Equal(out[0].Shape) {
			split = append(split, i)
		}
	}
	return split
}

func (o *pointwise) ChannelsLast() (op.Layout, bool) { return o.layout(o), true }

// layout describes an operator for which every operand is a map.
func (o *pointwise) layout(operator op.Operator) op.Layout {
	return op.Layout{Operator: operator, Maps: indices(o.arity)}
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func (o *pointwise) Stream(in, out []*op.Tensor) *op.Stream {
	const rowAxis = 1
	shape, routine := out[0].Shape, o.routines[in[0].DType]
	p, fixed := o.fixedValues()
	frame, err := o.frame(in)
	if err != nil || !fixed || len(shape) != 4 || shape[0] != 1 || out[0].DType != tensor.Float32 {
		return nil
	}
	reads := make([]func(lo, hi int) (int, int), o.arity)
	for i, t := range in[:o.arity] {
		if t.DType != tensor.Float32 {
			return nil
		}
		if t.Shape.Equal(shape) || t.Rank() == len(shape) && frame.Operands[i][rowAxis] != 0 {
			reads[i] = op.SameRows
		}
	}
	cost := compute.Cost(shape[2:].Len(), routine.cost)
	return &op.Stream{Reads: reads, Cost: cost, Run: func(c *compute.Context, in []op.Band, out op.Band) {
		rows := frame
		rows.Dims[rowAxis] = out.Hi - out.Lo
		var data operands
		for i, read := range reads {
			elements := in[i].Data
			if read == nil {
				elements = elements[out.Lo*rows.Operands[i][rowAxis]:]
			}
			data[i] = memory.Bytes(elements)
		}
		routine.apply(c, &rows, memory.Bytes(out.Data), data, p)
	}}
}

// unary is a pointwise operator of one operand.
type unary struct {
	pointwise
	// activation, if set, is what it does to float32.
	activation *kernel.Activation
	// exponent, if not 0, is the power that it gives.
	exponent float64
	// preserves is set if it changes no element, unless it changes the type.
	preserves bool
}

var (
	_ op.Describer      = (*unary)(nil)
	_ op.LayoutChanger  = (*unary)(nil)
	_ op.Overwriter     = (*unary)(nil)
	_ op.SampleSplitter = (*unary)(nil)
	_ op.Streamer       = (*unary)(nil)
	_ op.Viewer         = (*unary)(nil)
)

func (o *unary) Meaning() op.Meaning {
	switch {
	case o.activation != nil:
		return op.Activation(*o.activation)
	case o.exponent != 0:
		return op.Power{Exponent: o.exponent}
	}
	return nil
}

func (o *unary) IsView(in, out []*op.Tensor) bool { return o.preserves && in[0].DType == out[0].DType }

func (o *unary) ChannelsLast() (op.Layout, bool) { return o.layout(o), true }
