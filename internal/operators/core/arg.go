package core

import (
	"fmt"
	"math"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() { op.Register(argDefinition("arg_min", false), argDefinition("arg_max", true)) }

func argDefinition(name string, greatest bool) op.Definition {
	return op.Definition{
		Name: name,
		Types: []tensor.DType{
			tensor.Float32, tensor.Float64, tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Uint16, tensor.Int32, tensor.Int64,
		},
		Limits: "Ties give the first index and NaN never wins. Searching an axis of length 0 is an error.",
		Checkpoints: []op.Checkpoint{{
			Note:   "Added flatten, and changed the default of dtype from -1 to 3. Both mean int64.",
			Before: graph.Attrs{"flatten": false, "dtype": int64(-1)},
		}},
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("X")
			a.Output("Out")
			arg := &Arg{
				Max:      greatest,
				Axis:     a.NumberParam("axis", op.IntNumber(0)),
				KeepDims: a.Bool("keepdims", false),
				Flatten:  a.Bool("flatten", false),
				DType:    a.DType("dtype", tensor.Int64),
			}
			if !a.Has("axis") && !arg.Flatten {
				a.Failf("axis is missing")
			}
			if err := arg.Check(); err != nil {
				a.Failf("%v", err)
			}
			return arg
		},
	}
}

// Arg finds the index of the least or greatest element of each line, as kernel.Arg describes.
type Arg struct {
	Max  bool
	Axis op.NumberParam
	// Flatten makes the whole tensor one line. Axis must still be in range.
	KeepDims, Flatten bool
	DType             tensor.DType
}

var _ op.SampleSplitter = (*Arg)(nil)

// Check makes the checks that do not depend on the input.
func (a *Arg) Check() error {
	if a.DType != tensor.Int32 && a.DType != tensor.Int64 {
		return fmt.Errorf("dtype is %v, want int32 or int64", a.DType)
	}
	return nil
}

// lines returns the axis that is searched, which is 0 if all are, and the lines along it.
func (a *Arg) lines(in []*op.Tensor) (int, lineGrid, error) {
	x := in[0]
	number, err := a.Axis.Get(in)
	if err != nil {
		return 0, lineGrid{}, err
	}
	axis, err := op.Axis(number.Index(), x.Rank())
	if err != nil || a.Flatten {
		return 0, lineGrid{1, x.Len(), 1}, err
	}
	return axis, gridAlong(x, axis), nil
}

func (a *Arg) Infer(in, out []*op.Tensor) error {
	axis, grid, err := a.lines(in)
	switch {
	case err != nil:
		return err
	case grid.length == 0:
		return op.ShapeErrorf("there are no elements to search")
	case a.DType == tensor.Int32 && grid.length > math.MaxInt32:
		return op.ShapeErrorf("int32 cannot index %d elements", grid.length)
	}
	var room [op.MaxRank]int
	shape := room[:0]
	for i, dim := range in[0].Shape {
		if searched := a.Flatten || i == axis; !searched {
			shape = append(shape, dim)
		} else if a.KeepDims {
			shape = append(shape, 1)
		}
	}
	if in[0].Rank() == 0 && a.KeepDims && !a.Flatten {
		shape = append(shape, 1) // Paddle keeps the axis that rank 0 only nominally has
	}
	out[0].Set(a.DType, shape...)
	return nil
}

func (a *Arg) Run(c *compute.Context, in, out []*op.Tensor) error {
	_, grid, err := a.lines(in)
	if err == nil {
		search(c, argJob{lineGrid: grid, x: in[0], indices: out[0], greatest: a.Max})
	}
	return err
}

func (a *Arg) SplitInputs(in, out []*op.Tensor) []int {
	if axis, _, _ := a.lines(in); axis == 0 {
		return nil
	}
	return onlyFirstInput
}
