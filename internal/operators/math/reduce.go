package math

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

func init() {
	realsAndBool := append(slices.Clone(reals), tensor.Bool)
	op.Register(
		defineReduction("reduce_max", reals, reduction{operation: kernel.Max}),
		defineReduction("reduce_min", reals, reduction{operation: kernel.Min}),
		defineReduction("reduce_amax", reals, reduction{operation: kernel.Max}),
		defineReduction("reduce_amin", reals, reduction{operation: kernel.Min}),
		defineReduction("reduce_prod", op.Numbers, reduction{operation: kernel.Mul}),
		defineReduction("reduce_mean", op.Numbers, reduction{averages: true}),
		defineReduction("reduce_all", realsAndBool, reduction{operation: kernel.Min, dtype: tensor.Bool}),
		defineReduction("reduce_any", realsAndBool, reduction{operation: kernel.Max, dtype: tensor.Bool}),
		defineReduction("frobenius_norm", op.Floats, normOfOrder(2)),
		op.Definition{Name: "reduce_sum", Types: realsAndBool, Attach: func(a *op.Attacher) op.Operator {
			o := reduction{dtype: a.DType("out_dtype", 0), widens: true}
			if o.dtype != 0 && !slices.Contains(realsAndBool, o.dtype) {
				a.Failf("out_dtype %v is not one of %v", o.dtype, realsAndBool)
			}
			if o.dtype == tensor.Bool {
				o.operation = kernel.Max
			}
			return o.attachDims(a)
		}},
		op.Definition{Name: "mean", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
			return reduction{averages: true}.attach(a, false)
		}},
		op.Definition{Name: "p_norm", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
			o := normOfOrder(a.Float("porder", 2)).attach(a, a.Bool("keepdim", false))
			if !a.Bool("asvector", false) {
				o.axes = op.FixedInts(a.Int("axis", -1))
			}
			return o
		}},
		op.Definition{Name: "logsumexp", Types: op.Floats, Attach: func(a *op.Attacher) op.Operator {
			o := reduction{exponentiates: true}.attach(a, a.Bool("keepdim", false))
			if !a.Bool("reduce_all", false) {
				o.axes = op.FixedInts(a.Ints("axis", 0)...)
			}
			return o
		}},
	)
}

// reduction folds X over some axes, or over all if none is listed.
type reduction struct {
	operation kernel.BinaryOp
	axes      op.IntsParam
	keepDims  bool
	// dtype, if set, is the type that X is cast to. Otherwise widens takes int32 and bool to int64.
	dtype  tensor.DType
	widens bool
	// before and after, if set, are applied to the terms and to the result.
	before, after *routines
	// averages divides by the number of terms, and exponentiates gives log(sum(exp(X))).
	averages, exponentiates bool
	// hasIdentity makes the extreme of no terms the opposite end of the type's range.
	hasIdentity bool
}

var (
	_ op.Describer      = (*reduction)(nil)
	_ op.LayoutChanger  = (*reduction)(nil)
	_ op.SampleSplitter = (*reduction)(nil)
)

func defineReduction(name string, types []tensor.DType, o reduction) op.Definition {
	return op.Definition{Name: name, Types: types, Attach: o.attachDims}
}

func (o reduction) attach(a *op.Attacher, keepDims bool) *reduction {
	a.Input("X")
	a.Output("Out")
	o.keepDims = keepDims
	return &o
}

// attachDims reads the attributes that the reduce operators share.
func (o reduction) attachDims(a *op.Attacher) op.Operator {
	attached := o.attach(a, a.Bool("keep_dim", false))
	if o.operation == kernel.Max || o.operation == kernel.Min {
		attached.hasIdentity = a.Bool("allow_empty", false)
	}
	if a.Bool("reduce_all", false) {
		return attached
	}
	attached.axes = a.IntsParam("dim", "AxisTensor", "AxisTensorList")
	if _, fixed := attached.axes.Fixed(); fixed && !a.Has("dim") {
		attached.axes = op.FixedInts(0)
	}
	return attached
}

func normOfOrder(order float64) reduction {
	switch order {
	case 0:
		return reduction{before: function{exact: func(x float64) float64 { return float64(bit(x != 0)) }}.routines()}
	case 1:
		return reduction{before: absolute.routines()}
	case 2:
		return reduction{before: square.routines(), after: squareRoot.routines()}
	case math.Inf(1):
		return reduction{operation: kernel.Max, before: absolute.routines()}
	case math.Inf(-1):
		return reduction{operation: kernel.Min, before: absolute.routines()}
	}
	return reduction{
		before: function{exact: func(x float64) float64 { return math.Pow(math.Abs(x), order) }}.routines(),
		after:  function{exact: func(x float64) float64 { return math.Pow(x, 1/order) }}.routines(),
	}
}

func (o *reduction) reduced(in []*op.Tensor) (set axisSet, err error) {
	var room [op.MaxRank]int
	axes, err := o.axes.Get(in, room[:0])
	if err != nil || len(axes) == 0 {
		return allAxes, err
	}
	for _, axis := range axes {
		if axis, err = op.Axis(axis, in[0].Rank()); err != nil {
			return 0, err
		}
		if set.has(axis) {
			return 0, op.ShapeErrorf("axis %d is listed twice", axis)
		}
		set |= 1 << axis
	}
	return set, nil
}

func (o *reduction) resultType(x tensor.DType) tensor.DType {
	switch {
	case o.dtype != 0:
		return o.dtype
	case o.widens && (x == tensor.Int32 || x == tensor.Bool):
		return tensor.Int64
	}
	return x
}

// allowsEmpty reports whether there is a result, of the given type, for no terms.
func (o *reduction) allowsEmpty(dtype tensor.DType) bool {
	if o.averages {
		return slices.Contains(op.Floats, dtype)
	}
	return o.operation == kernel.Add || o.operation == kernel.Mul || dtype == tensor.Bool || o.hasIdentity
}

// identity returns the extreme of no terms.
func (o *reduction) identity(dtype tensor.DType) op.Number {
	least := op.Number{Int: -1 << (8*dtype.Size() - 1), Float: math.Inf(-1)}
	if dtype == tensor.Uint8 || dtype == tensor.Bool {
		least = op.Number{}
	}
	if o.operation == kernel.Max {
		return least
	}
	return op.Number{Int: ^least.Int, Float: math.Inf(1)}
}

func (o *reduction) Infer(in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	axes, err := o.reduced(in)
	if err != nil {
		return err
	}
	y.Set(o.resultType(x.DType))
	for axis, dim := range x.Shape {
		switch {
		case !axes.has(axis):
			y.Shape = append(y.Shape, dim)
		case dim == 0 && !o.allowsEmpty(y.DType):
			return op.ShapeErrorf("axis %d is empty", axis)
		case o.keepDims:
			y.Shape = append(y.Shape, 1)
		}
	}
	return nil
}

func (o *reduction) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, y := in[0], out[0]
	axes, err := o.reduced(in)
	if err != nil {
		return err
	}
	if o.hasIdentity && x.Len() == 0 {
		core.Fill(c, y, o.identity(y.DType))
		return nil
	}
	if o.exponentiates {
		logSumExp(c, y.DType, y.Data, x.Data, x.Shape, axes)
		return nil
	}
	terms := x.Data
	if y.DType != x.DType {
		terms = mapped(c, casts[y.DType][x.DType], terms)
	}
	if o.before != nil {
		terms = mapped(c, o.before[y.DType], terms)
	}
	fold(c, o.operation, y.DType, y.Data, terms, x.Shape, axes)
	if o.after != nil {
		o.after[y.DType].applyDense(c, y.Data, operands{y.Data})
	}
	if o.averages {
		count := op.Tensor{DType: y.DType, Data: compute.Scratch[byte](c, y.DType.Size())}
		count.Store(0, op.IntNumber(int64(x.Len()/y.Len())))
		frame := strided.FrameOf(y.Shape)
		dividing[y.DType].apply(c, &frame, y.Data, operands{y.Data, count.Data}, params{})
	}
	return nil
}

// mapped returns the results of a routine of one operand, in scratch memory.
func mapped(c *compute.Context, r *routine, x []byte) []byte {
	dst := compute.Scratch[byte](c, len(x)/r.operands[0].Size()*r.result.Size())
	r.applyDense(c, dst, operands{x})
	return dst
}

func (o *reduction) SplitInputs(in, _ []*op.Tensor) []int {
	if axes, err := o.reduced(in); err != nil || axes.has(0) {
		return nil
	}
	return []int{0}
}

func (o *reduction) Meaning() op.Meaning {
	if axes, fixed := o.axes.Fixed(); fixed && len(axes) > 0 && o.averages && o.keepDims {
		return op.Mean{Axes: axes}
	}
	return nil
}

func (o *reduction) ChannelsLast() (op.Layout, bool) {
	axes, fixed := o.axes.Fixed()
	if !fixed || !o.keepDims {
		return op.Layout{}, false
	}
	moved, last := make([]int, len(axes)), *o
	for i, axis := range axes {
		var ok bool
		if moved[i], ok = channelsLastAxis(axis); !ok {
			return op.Layout{}, false
		}
	}
	last.axes = op.FixedInts(moved...)
	return op.Layout{Operator: &last, Maps: []int{0}}, true
}

// channelsLastAxis returns the place in NHWC of an axis of NCHW.
func channelsLastAxis(axis int) (int, bool) {
	axis, err := op.Axis(axis, 4)
	return [...]int{0, 3, 1, 2}[axis], err == nil
}
