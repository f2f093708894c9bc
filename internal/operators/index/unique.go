package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
	"github.com/tholepin/thole/internal/operators/internal/strided"
	"github.com/tholepin/thole/tensor"
)

// unique lists the distinct items of its input, which are its elements or its slices along an axis.
// Its other outputs are where each distinct item occurs, which of them each item is, and how often
// each occurs.
type unique struct {
	axis  []int // empty for elements
	dtype tensor.DType
	// sorted is false for the operator of Paddle 1, which keeps the order of first occurrence.
	sorted bool
}

func attachUnique(a *op.Attacher) op.Operator {
	a.Input("X")
	for _, slot := range []string{"Out", "Indices", "Index", "Counts"} {
		a.OptionalOutput(slot)
	}
	u := &unique{dtype: a.DType("dtype", tensor.Int64), sorted: a.Bool("is_sorted", false)}
	if u.sorted {
		u.axis = a.Ints("axis")
	}
	if len(u.axis) > 1 {
		a.Failf("axis has %d values, want at most one", len(u.axis))
	}
	if u.dtype != tensor.Int32 && u.dtype != tensor.Int64 {
		a.Failf("dtype is %v, want int32 or int64", u.dtype)
	}
	return u
}

// items returns the input, flattened unless there is an axis, and the axis that its items lie along.
func (u *unique) items(x *op.Tensor) (op.Tensor, int, error) {
	if len(u.axis) == 0 {
		return op.Tensor{DType: x.DType, Shape: tensor.Shape{x.Len()}, Data: x.Data}, 0, nil
	}
	axis, err := axisOf(x, u.axis[0])
	return *x, axis, err
}

func (u *unique) Infer(in, out []*op.Tensor) error {
	for _, t := range out {
		if t != nil {
			t.DType = u.dtype
		}
	}
	if out[0] != nil {
		out[0].DType = in[0].DType
	}
	_, _, err := u.items(in[0])
	return cmp.Or(err, op.ErrValueDependent)
}

func (u *unique) Run(c *compute.Context, in, out []*op.Tensor) error {
	x, axis, err := u.items(in[0])
	if err != nil {
		return err
	}
	groups, count := groupItems(c, keysOf(c, &x, axis), x.Shape[axis])
	if !u.sorted {
		numberByOccurrence(c, groups, count)
	}
	representatives, sizes := compute.Scratch[int](c, count), compute.Scratch[int](c, count)
	clear(sizes)
	for i, entry := range slices.Backward(u.precedence(c, groups)) {
		c.PollAt(i)
		representatives[entry.Key] = entry.Index
		sizes[entry.Key]++
	}
	if out[0] != nil {
		setResized(out[0], &x, axis, count)
		if err := out[0].Allocate(c, x.DType, out[0].Shape...); err != nil {
			return err
		}
		alongAxis(&x, axis, representatives).gather(c, out[0], &x)
	}
	return cmp.Or(u.store(c, out[1], representatives), u.store(c, out[2], groups), u.store(c, out[3], sizes))
}

// precedence lists the items, keyed by group, so that the first of each group represents it. That
// is its first occurrence, but for slices it is the one that Paddle's unstable sort puts first.
func (u *unique) precedence(c *compute.Context, groups []int) []ranking.Entry {
	entries := compute.Scratch[ranking.Entry](c, len(groups))
	for i, group := range groups {
		c.PollAt(i)
		entries[i] = ranking.Entry{Key: int64(group), Index: i}
	}
	if len(u.axis) > 0 {
		ranking.Sort(c, entries)
	}
	return entries
}

func (u *unique) store(c *compute.Context, out *op.Tensor, values []int) error {
	if out == nil {
		return nil
	}
	if err := out.Allocate(c, u.dtype, len(values)); err != nil {
		return err
	}
	for i, value := range values {
		c.PollAt(i)
		out.Store(i, op.IntNumber(int64(value)))
	}
	return nil
}

// keysOf returns the keys of x's elements, item after item. Paddle compares slices with axis and
// axis 0 exchanged. Each NaN gets a key of its own.
func keysOf(c *compute.Context, x *op.Tensor, axis int) []int64 {
	keys := compute.Scratch[int64](c, x.Len())
	for i := range keys {
		c.PollAt(i)
		switch value := x.At(i); {
		case x.DType == tensor.Int32 || x.DType == tensor.Int64:
			keys[i] = value.Int
		case math.IsNaN(value.Float):
			keys[i] = ranking.Key(math.Inf(1)) + 1 + int64(i)
		default:
			keys[i] = ranking.Key(value.Float)
		}
	}
	if axis == 0 || len(keys) == 0 {
		return keys
	}
	var order [op.MaxRank]int
	for i := range order {
		order[i] = i
	}
	order[0], order[axis] = axis, 0
	moved := compute.Scratch[int64](c, len(keys))
	strided.Permute(c, memory.Bytes(moved), memory.Bytes(keys), tensor.Int64.Size(), x.Shape, order[:x.Rank()])
	return moved
}

// groupItems gives equal items the same number, counting from 0 in ascending order.
func groupItems(c *compute.Context, keys []int64, items int) (groups []int, count int) {
	order, groups, width := compute.Scratch[int](c, items), compute.Scratch[int](c, items), len(keys)/max(items, 1)
	for i := range order {
		order[i] = i
	}
	comparisons := 0
	compare := func(a, b int) int {
		comparisons++
		c.PollAt(comparisons)
		return slices.Compare(keys[a*width:][:width], keys[b*width:][:width])
	}
	slices.SortFunc(order, compare)
	for i, item := range order {
		if i == 0 || compare(order[i-1], item) != 0 {
			count++
		}
		groups[item] = count - 1
	}
	return groups, count
}

// numberByOccurrence renumbers the groups in the order in which they first occur.
func numberByOccurrence(c *compute.Context, groups []int, count int) {
	places, seen := compute.Scratch[int](c, count), 0 // places count from 1
	clear(places)
	for i, group := range groups {
		c.PollAt(i)
		if places[group] == 0 {
			seen++
			places[group] = seen
		}
		groups[i] = places[group] - 1
	}
}
