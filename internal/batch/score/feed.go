package score

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/numeral"
	"github.com/tholepin/thole/tensor"
)

// feed is an input of the model.
type feed struct {
	thole.TensorInfo
	kind numeral.Type
	// sample is the declared shape less axis 0. Its fixed sizes multiply to step, and free of them are not fixed.
	sample     tensor.Shape
	step, free int
	// width is how many values each row has, or 0 if that may vary.
	width int
}

func typeOf(dtype tensor.DType) numeral.Type { return numeral.TypeOf(dtype.String(), dtype.Size()) }

func newFeed(info thole.TensorInfo) (feed, error) {
	info.DType = cmp.Or(info.DType, tensor.Float32)
	f := feed{TensorInfo: info, kind: typeOf(info.DType), sample: info.Shape[min(1, len(info.Shape)):], step: 1}
	for _, size := range f.sample {
		if size > 0 {
			f.step *= size
		} else {
			f.free++
		}
	}
	if info.Shape != nil && f.free == 0 && !f.isSequence() {
		f.width = f.step
	}
	switch {
	case f.kind.Part() != f.kind:
		return f, errors.New("a table cannot hold its complex numbers: use thole run")
	case info.LoDLevels > 1:
		return f, errors.New("it takes sequences of sequences, and a row can hold only one: use thole run with --lod")
	case f.step <= 0:
		return f, fmt.Errorf("its shape %v is too large", info.Shape)
	}
	return f, nil
}

func (f *feed) isSequence() bool { return f.LoDLevels > 0 && (f.Shape == nil || len(f.Shape) > 0) }

// fixed is the declared size of axis 0, or 0.
func (f *feed) fixed() int {
	if len(f.Shape) == 0 || f.isSequence() {
		return 0
	}
	return max(f.Shape[0], 0)
}

// mayEndEarly reports whether empty cells may end a row's values, as they do where sequences lie across columns.
func (f *feed) mayEndEarly() bool { return f.isSequence() || f.free > 0 && f.kind.IsInteger() }

// shape appends that of a tensor for one row's count values. sizes are those of the array that they
// came in, or nil. A row is whole if it fills an input that has no axis for others.
func (f *feed) shape(shape tensor.Shape, count int, sizes []int) (_ tensor.Shape, whole bool, err error) {
	nested, ok := len(sizes) > 1, false
	switch {
	case count == 0:
		return nil, false, errors.New("the list is empty")
	case f.Shape == nil && !nested:
		sizes = []int{count}
		fallthrough
	case f.Shape == nil:
		if !f.isSequence() {
			shape = append(shape, 1)
		}
		return append(shape, sizes...), false, nil
	case len(f.Shape) == 0:
		if count == 1 {
			return shape, true, nil
		}
	case f.isSequence():
		shape, ok = fit(shape, -1, f.sample, count, sizes)
	default:
		if fitted, ok := fit(shape, 1, f.sample, count, sizes); ok {
			return fitted, false, nil
		}
		if whole = f.fixed() > 1 || len(f.Shape) == 1 && f.fixed() == 0; whole {
			shape, ok = fit(shape, f.Shape[0], f.sample, count, sizes)
		}
	}
	switch {
	case ok:
		return shape, whole, nil
	case nested:
		err = fmt.Errorf("an array of shape %v does not fit input %q, which is %v", tensor.Shape(sizes), f.Name, f.Shape)
	case f.width > 0:
		err = fmt.Errorf("input %q takes %d values, and the row has %d", f.Name, f.width, count)
	case count%f.step != 0:
		err = fmt.Errorf("input %q takes a multiple of %d values, and the row has %d", f.Name, f.step, count)
	default:
		err = fmt.Errorf("input %q is %v, so its values must be nested in arrays that show the free sizes", f.Name, f.Shape)
	}
	return nil, false, err
}

// fit appends lead and sample, with their free sizes settled. Values that are not nested settle only one.
// Nested ones must have the same axes, though either side may have more of size 1.
func fit(shape tensor.Shape, lead int, sample tensor.Shape, count int, sizes []int) (_ tensor.Shape, ok bool) {
	start := len(shape)
	shape = append(append(shape, lead), sample...)
	want := shape[start:]
	if len(sizes) > 1 {
		for i := len(want) - 1; i >= 0; i-- {
			for len(sizes) > 0 && sizes[len(sizes)-1] == 1 && want[i] > 1 {
				sizes = sizes[:len(sizes)-1]
			}
			if last := len(sizes) - 1; last >= 0 && (want[i] <= 0 || want[i] == sizes[last]) {
				want[i], sizes = sizes[last], sizes[:last]
			} else if want[i] != 1 {
				return nil, false
			}
		}
		return shape, want.Len() == count
	}
	isFree := func(size int) bool { return size <= 0 }
	if free := slices.IndexFunc(want, isFree); free >= 0 {
		if want[free] = 1; slices.ContainsFunc(want, isFree) {
			return nil, false
		}
		want[free] = count / want.Len()
	}
	return shape, want.Len() == count
}
