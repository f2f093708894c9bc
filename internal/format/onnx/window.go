package onnx

import (
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
)

// window is the attributes that convolution and pooling share. One along a single axis is held as
// one over a map of one row.
type window struct {
	// sides counts the axes that the file's operator slides along.
	sides int
	// kernel has -1 for a size that only the filter will tell.
	kernel, strides, dilations []int64
	before, after              []int64
	autoPad                    string
}

// window reads the attributes. The filter is nil for pooling.
func (b *builder) window(filter value) window {
	w := window{kernel: b.ints("kernel_shape")}
	if len(w.kernel) == 0 {
		b.check(filter != nil, "kernel_shape is missing")
		b.check(b.rankOf(filter) > 2, "the filter's rank is too low")
		for _, size := range filter.Shape[2:] {
			w.kernel = append(w.kernel, int64(size))
		}
	}
	if w.sides = len(w.kernel); w.sides > 3 {
		b.refuse("%d spatial axes", w.sides)
	}
	if w.autoPad = b.text("auto_pad", ""); w.autoPad != "" {
		b.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	}
	pads := b.perSide("pads", 2*w.sides, 0)
	if w.autoPad == "VALID" || w.isSame() {
		clear(pads)
	}
	w.kernel, w.before, w.after = w.lifted(w.kernel, 1), w.lifted(pads[:w.sides], 0), w.lifted(pads[w.sides:], 0)
	w.strides, w.dilations = w.lifted(b.perSide("strides", w.sides, 1), 1), w.lifted(b.perSide("dilations", w.sides, 1), 1)
	return w
}

// perSide returns an attribute of so many numbers, whose least is also their default.
func (b *builder) perSide(name string, count int, least int64) []int64 {
	const most = 1 << 30
	ints := b.ints(name)
	if len(ints) == 0 {
		return slices.Repeat([]int64{least}, count)
	}
	if len(ints) != count {
		b.check(false, name+" does not fit the number of axes")
	}
	if slices.Min(ints) < least || slices.Max(ints) > most {
		b.refuse("%s %v", name, ints)
	}
	return ints
}

func (w *window) isSame() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

// lifted gives a list for a single axis an entry for the row.
func (w *window) lifted(ints []int64, row int64) []int64 {
	if w.sides == 1 {
		return []int64{row, ints[0]}
	}
	return ints
}

func (w *window) span(i int) int64 { return (w.kernel[i]-1)*w.dilations[i] + 1 }

// split shares a total padding between the ends of an axis.
func (w *window) split(i int, total int64) {
	w.before[i], w.after[i] = total-total/2, total/2
	if w.autoPad == "SAME_UPPER" {
		w.before[i], w.after[i] = w.after[i], w.before[i]
	}
}

// settle makes the padding explicit where it does not depend on the input's size.
func (w *window) settle() {
	if !w.isSame() || slices.Max(w.strides) > 1 || slices.Min(w.kernel) < 1 {
		return
	}
	for i := range w.kernel {
		w.split(i, w.span(i)-1)
	}
	w.autoPad = "NOTSET"
}

func (w *window) attrs() attrs {
	pads := make([]int64, 0, 2*len(w.before))
	for i := range w.before {
		pads = append(pads, w.before[i], w.after[i])
	}
	attributes := attrs{"strides": w.strides, "dilations": w.dilations, "paddings": pads}
	if w.isSame() {
		attributes["padding_algorithm"] = w.autoPad
	}
	return attributes
}

// named returns an operator's name for maps or for volumes.
func (w *window) named(prefix, suffix string) string {
	if w.sides == 3 {
		return prefix + "3d" + suffix
	}
	return prefix + "2d" + suffix
}

// shape returns that of the result for a lifted input, rounding down.
func (w *window) shape(x value, channels int) []int {
	shape := append(make([]int, 0, limit.MostRank), size(x, 0), channels)
	for i, stride := range w.strides {
		in, out := int64(size(x, int64(2+i))), int64(-1)
		if in >= 0 && w.isSame() {
			out = (in + stride - 1) / stride
		} else if in >= 0 && w.kernel[i] > 0 {
			out = (in+w.before[i]+w.after[i]-w.span(i))/stride + 1
		}
		shape = append(shape, int(out))
	}
	return shape
}

// lift makes a map of one row from a tensor with a single spatial axis, and lower undoes that.
func (w *window) lift(b *builder, x value) value {
	if w.sides == 1 {
		return b.unsqueeze(x, fixed(2))
	}
	return x
}

func (w *window) lower(b *builder, y value) value {
	if w.sides == 1 {
		return b.squeeze(y, fixed(2))
	}
	return y
}
