// Package shape defines the operators that make, rearrange and describe tensors without doing
// arithmetic on their elements, and those on tensor arrays.
package shape

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// perAxis backs a list with an entry for each axis, and keeps it on the stack.
type perAxis = [op.MaxRank]int

// firstInput is the answer of capabilities that list inputs. It is never written.
var firstInput = []int{0}

// firstInputIf is the SplitInputs of an operator whose samples are all in its first input.
func firstInputIf(independent bool) []int {
	if independent {
		return firstInput
	}
	return nil
}

// mapLayout is the channels-last form of an operator whose only map is its first input.
func mapLayout(operator op.Operator) (op.Layout, bool) {
	return op.Layout{Operator: operator, Maps: firstInput}, true
}

// nhwcAxis has the place, in a channels-last map, of each axis of an NCHW one.
var nhwcAxis = [4]int{0, 3, 1, 2}

// storedAxis is op.Axis for an operator that may be in its channels-last form.
func storedAxis(axis, rank int, channelsLast bool) (int, error) {
	if channelsLast && rank != len(nhwcAxis) {
		return 0, op.ShapeErrorf("a feature map has rank 4, got %d", rank)
	}
	axis, err := op.Axis(axis, rank)
	if channelsLast {
		axis = nhwcAxis[axis]
	}
	return axis, err
}

// sameRows reports whether both tensors have an axis 0 of one size.
func sameRows(a, b *op.Tensor) bool {
	return a.Rank() > 0 && b.Rank() > 0 && a.Shape[0] == b.Shape[0]
}

// derive gives out a shape and the type of x, and also its LoD if that still fits the rows.
func derive(out, x *op.Tensor, shape []int) {
	out.Set(x.DType, shape...)
	if sameRows(out, x) {
		out.LoD = x.LoD
	}
}

// copyDense copies all of src to dst, unless they are the same memory.
func copyDense(c *compute.Context, dst, src *op.Tensor) {
	if !memory.Overlap(dst.Data, src.Data) {
		b := strided.NewBlock(dst, src)
		b.Add(dst.Len(), 1, 1)
		b.Copy(c)
	}
}

// product multiplies two sizes, and fails if one is negative or the result overflows.
func product(a, b int) (int, error) {
	if a < 0 || b < 0 || b > 0 && a > math.MaxInt/b {
		return 0, op.ShapeErrorf("%d times %d is not a valid size", a, b)
	}
	return a * b, nil
}

func checkRank(rank int) error { return op.CheckRank(rank, op.MaxRank) }

// text formats a list for an error. Unlike fmt, it lets the list stay on the stack.
func text(list []int) string { return tensor.Shape(list).String() }

// indices lists the places in a span.
func indices(span op.Span) []int {
	list := make([]int, span.Len())
	for i := range list {
		list[i] = span.Start + i
	}
	return list
}

// axisSet has a bit for each axis.
type axisSet uint

func (s axisSet) has(axis int) bool { return s>>axis&1 != 0 }

func axisSetOf(axes []int, rank int, channelsLast bool) (axisSet, error) {
	var set axisSet
	for _, given := range axes {
		axis, err := storedAxis(given, rank, channelsLast)
		if err != nil {
			return 0, err
		}
		set |= 1 << axis
	}
	return set, nil
}
