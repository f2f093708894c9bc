package shape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// maxGap bounds the items that one write may skip, so that a wild index cannot exhaust memory.
const maxGap = 1 << 16

func init() {
	op.Register(
		op.Definition{Name: "create_array", Attach: attachCreateArray},
		op.Definition{
			Name: "write_to_array", Attach: attachWriteToArray,
			Limits: fmt.Sprintf("The index may be at most %d past the array's end.", maxGap),
		},
		op.Definition{Name: "read_from_array", Attach: attachReadFromArray, Limits: "A negative index counts from the end."},
		op.Definition{Name: "lod_array_length", Attach: attachArrayLength},
		op.Definition{Name: "tensor_array_to_tensor", Attach: attachArrayToTensor},
	)
}

// unwritten stands for the items that a write past the end has skipped.
var unwritten = &op.Tensor{DType: tensor.Float32, Shape: tensor.Shape{0}}

// onArrays is the part of an operator whose first input is an array. A legacy graph leaves an
// array unset until its first write, so an absent one is empty.
type onArrays struct{}

func (onArrays) ReadsLists() {}

func itemsOf(array *op.Tensor) ([]*op.Tensor, error) {
	switch {
	case array == nil:
		return nil, nil
	case !array.List:
		return nil, op.TypeErrorf("want a tensor array, got %s", array.String())
	}
	return array.Items, nil
}

func setArray(out *op.Tensor, dtype tensor.DType, items []*op.Tensor, bytes int64) {
	out.Set(dtype)
	out.List, out.Items, out.ItemBytes, out.Data = true, items, bytes, nil
}

// itemBytes is the memory of an item, with its header.
func itemBytes(item *op.Tensor) int64 { return item.Bytes() + int64(memory.SizeOf[op.Tensor]()) }

// inferFromArray is the Infer of an output that has the type of an array's items, or of an item.
func inferFromArray(out, source *op.Tensor) error {
	out.Set(tensor.Float32)
	if source != nil {
		out.DType = cmp.Or(source.DType, out.DType)
	}
	return op.ErrValueDependent
}

func checkItem(items []*op.Tensor, i int) error {
	switch {
	case i < 0 || i >= len(items):
		return op.ShapeErrorf("index %d is out of range for an array of %d tensors", i, len(items))
	case items[i] == unwritten:
		return op.ShapeErrorf("item %d of the array has not been written", i)
	}
	return nil
}

func readItem(c *compute.Context, out *op.Tensor, items []*op.Tensor, i int) error {
	if err := checkItem(items, i); err != nil {
		return err
	}
	c.MustClaim(items[i].Bytes())
	out.SetLike(items[i])
	out.Data = memory.Clone(items[i].Data)
	return nil
}

type createArray struct{ dtype tensor.DType }

func attachCreateArray(a *op.Attacher) op.Operator {
	a.Output("Out")
	return createArray{a.DType("dtype", tensor.Float32)}
}

func (p createArray) Infer(_, out []*op.Tensor) error {
	out[0].Set(p.dtype)
	return op.ErrValueDependent
}

func (p createArray) Run(_ *compute.Context, _, out []*op.Tensor) error {
	setArray(out[0], p.dtype, nil, 0)
	return nil
}

type writeToArray struct{ onArrays }

var _ op.ListReader = writeToArray{}

func attachWriteToArray(a *op.Attacher) op.Operator {
	a.OptionalInput("Array")
	a.Input("I")
	a.Input("X")
	a.Output("Out")
	return writeToArray{}
}

func (writeToArray) Infer(in, out []*op.Tensor) error {
	if in[2].List {
		return op.TypeErrorf("an item cannot be a tensor array")
	}
	return inferFromArray(out[0], in[2])
}

func (writeToArray) Run(c *compute.Context, in, out []*op.Tensor) error {
	old, i, err := itemsAndIndex(in)
	if err != nil {
		return err
	}
	if i < 0 || i-len(old) > maxGap {
		return op.ShapeErrorf("index %d is out of range for a write to an array of %d tensors", i, len(old))
	}
	added := itemBytes(in[2]) + int64(max(i-len(old), 0))*itemBytes(unwritten)
	c.MustClaim(added)
	items, bytes := old, in[0].Bytes()+added
	// Appending shares the old array's list, which keeps a loop linear, unless another write has.
	if i < len(old) || len(old) < cap(old) && old[:len(old)+1][len(old)] != nil {
		c.MustClaim(int64(len(old) * memory.SizeOf[*op.Tensor]()))
		items = slices.Clone(old)
	}
	if i < len(old) {
		bytes -= itemBytes(old[i])
	}
	for len(items) <= i {
		items = append(items, unwritten)
	}
	items[i] = in[2].Clone()
	setArray(out[0], in[2].DType, items, bytes)
	return nil
}

func itemsAndIndex(in []*op.Tensor) ([]*op.Tensor, int, error) {
	items, err := itemsOf(in[0])
	if err != nil {
		return nil, 0, err
	}
	index, err := in[1].Scalar()
	return items, index.Index(), err
}

type readFromArray struct{ onArrays }

var _ op.ListReader = readFromArray{}

func attachReadFromArray(a *op.Attacher) op.Operator {
	a.OptionalInput("X")
	a.Input("I")
	a.Output("Out")
	return readFromArray{}
}

func (readFromArray) Infer(in, out []*op.Tensor) error { return inferFromArray(out[0], in[0]) }

func (readFromArray) Run(c *compute.Context, in, out []*op.Tensor) error {
	items, i, err := itemsAndIndex(in)
	if err != nil {
		return err
	}
	if i < 0 && i >= -len(items) {
		i += len(items)
	}
	return readItem(c, out[0], items, i)
}

type arrayLength struct{ onArrays }

var _ op.ListReader = arrayLength{}

func attachArrayLength(a *op.Attacher) op.Operator {
	a.OptionalInput("X")
	a.Output("Out")
	return arrayLength{}
}

func (arrayLength) Infer(_, out []*op.Tensor) error {
	out[0].Set(tensor.Int64, 1)
	return nil
}

func (arrayLength) Run(_ *compute.Context, in, out []*op.Tensor) error {
	items, err := itemsOf(in[0])
	op.Data[int64](out[0])[0] = int64(len(items))
	return err
}

// arrayToTensor concatenates or stacks the items. Its second output has their sizes along the axis.
type arrayToTensor struct {
	onArrays
	axis   int
	stacks bool
}

var _ op.ListReader = (*arrayToTensor)(nil)

func attachArrayToTensor(a *op.Attacher) op.Operator {
	a.OptionalInput("X")
	a.Output("Out")
	a.OptionalOutput("OutIndex")
	return &arrayToTensor{axis: a.Int("axis", 0), stacks: a.Bool("use_stack", false)}
}

func (*arrayToTensor) Infer(in, out []*op.Tensor) error {
	if out[1] != nil {
		out[1].Set(tensor.Int32)
	}
	return inferFromArray(out[0], in[0])
}

func (p *arrayToTensor) Run(c *compute.Context, in, out []*op.Tensor) error {
	items, err := itemsOf(in[0])
	if err == nil {
		err = checkItem(items, max(slices.Index(items, unwritten), 0))
	}
	if err != nil {
		return err
	}
	var joined op.Tensor
	axis, err := p.describe(&joined, items)
	if err == nil {
		err = out[0].Allocate(c, joined.DType, joined.Shape...)
	}
	if err != nil {
		return err
	}
	join(c, out[0], items, axis)
	if out[1] == nil {
		return nil
	}
	if err := out[1].Allocate(c, tensor.Int32, len(items)); err != nil {
		return err
	}
	for i, item := range items {
		size := 1
		if axis < item.Rank() {
			size = item.Shape[axis]
		}
		op.Data[int32](out[1])[i] = int32(size)
	}
	return nil
}

// describe sets the header of the result, and returns the axis along which the items lie in it.
func (p *arrayToTensor) describe(joined *op.Tensor, items []*op.Tensor) (int, error) {
	if p.stacks {
		if err := inferStack(joined, items, p.axis); err != nil {
			return 0, err
		}
		return op.Axis(p.axis, joined.Rank())
	}
	axis, err := op.Axis(p.axis, items[0].Rank())
	if err != nil {
		return 0, err
	}
	return axis, inferConcat(joined, items, axis)
}
