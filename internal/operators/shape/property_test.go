package shape_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// source draws inputs and attributes.
type source struct{ *rand.Rand }

// tensor is mostly a float32 map, and now and then large enough for tiles and threads.
func (s source) tensor() *op.Tensor {
	dtype, shape := tensor.Float32, make([]int, 4)
	if s.IntN(3) == 0 {
		dtype = []tensor.DType{tensor.Uint8, tensor.Int16, tensor.Int64, tensor.Complex128}[s.IntN(4)]
		shape = make([]int, 1+s.IntN(4))
	}
	longest := []int{3, 6, 6, 24}[s.IntN(4)]
	for axis := range shape {
		shape[axis] = 1 + s.IntN(longest)
	}
	shape[0] = 1 + s.IntN(3)
	return counting(dtype, 1, shape...)
}

// part draws a slice of one axis, and returns its attributes and the positions that it selects.
func (s source) part(x *op.Tensor, stepped bool) (axis int, bounds attrs, positions []int) {
	axis = s.IntN(x.Rank())
	size, step := x.Shape[axis], 1
	if stepped {
		step = []int{-3, -1, 1, 2}[s.IntN(4)]
	}
	start, end := s.IntN(size), size+s.IntN(2)
	if step < 0 {
		end = -1
	}
	for i := start; i >= 0 && i < size; i += step {
		positions = append(positions, i)
	}
	bounds = attrs{"axes": []int{axis}, "starts": []int{start - size*s.IntN(2)}, "ends": []int{end}}
	bounds["strides"], bounds["steps"] = []int{step}, []int{step}
	return axis, bounds, positions
}

func resized(shape []int, axis, size int) []int {
	return slices.Replace(slices.Clone(shape), axis, axis+1, size)
}

func along(x *op.Tensor, axis, size int, move func(i int) int) *op.Tensor {
	return remap(x, resized(x.Shape, axis, size), func(a, i int) int {
		if a == axis {
			return move(i)
		}
		return i
	})
}

// pieces cuts an axis in three, of which any may be empty.
func (s source) pieces(x *op.Tensor, axis int) (sizes []int, pieces []*op.Tensor) {
	cuts := []int{0, s.IntN(x.Shape[axis] + 1), s.IntN(x.Shape[axis] + 1), x.Shape[axis]}
	slices.Sort(cuts)
	for k, lo := range cuts[:3] {
		sizes = append(sizes, cuts[k+1]-lo)
		pieces = append(pieces, along(x, axis, sizes[k], func(i int) int { return lo + i }))
	}
	return sizes, pieces
}

func layers(x *op.Tensor, axis int) (layers []*op.Tensor) {
	shape := slices.Delete(slices.Clone(x.Shape), axis, axis+1)
	for k := range x.Shape[axis] {
		layers = append(layers, reshaped(along(x, axis, 1, func(int) int { return k }), shape...))
	}
	return layers
}

func list(tensors ...*op.Tensor) []*op.Tensor { return tensors }

func slicer(name string) func(source, *op.Tensor) (call, []*op.Tensor) {
	return func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis, bounds, positions := s.part(x, name == "strided_slice")
		want := along(x, axis, len(positions), func(i int) int { return positions[i] })
		return call{Name: name, In: slots{"Input": {x}}, Attrs: bounds}, list(want)
	}
}

// properties draws a call for an input, and gives what it must return by a formula for each index.
var properties = map[string]func(s source, x *op.Tensor) (call, []*op.Tensor){
	"slice": slicer("slice"), "strided_slice": slicer("strided_slice"),
	"transpose": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		perm := s.Perm(x.Rank())
		return onX("transpose2", x, attrs{"axis": perm}), list(permuted(x, perm...))
	},
	"reshape": func(_ source, x *op.Tensor) (call, []*op.Tensor) {
		return onX("reshape2", x, attrs{"shape": []int{0, -1}}), list(reshaped(x, x.Shape[0], x.Shape[1:].Len()))
	},
	"assign": func(_ source, x *op.Tensor) (call, []*op.Tensor) { return onX("assign", x, nil), list(x) },
	"set_value": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis, bounds, positions := s.part(x, true)
		value := counting(x.DType, 7, resized(x.Shape, axis, len(positions))...)
		want := generate(x.DType, x.Shape, func(index []int) op.Number {
			if k := slices.Index(positions, index[axis]); k >= 0 {
				return at(value, resized(index, axis, k))
			}
			return at(x, index)
		})
		return call{Name: "set_value", In: slots{"Input": {x}, "ValueTensor": {value}}, Attrs: bounds}, list(want)
	},
	"concat": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis := s.IntN(x.Rank())
		_, pieces := s.pieces(x, axis)
		return call{Name: "concat", In: slots{"X": pieces, "AxisTensor": {vector(axis - x.Rank())}}}, list(x)
	},
	"split": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis := s.IntN(x.Rank())
		sizes, pieces := s.pieces(x, axis)
		sizes[s.IntN(3)] = -1
		return several("split", attrs{"axis": axis, "sections": sizes}, 3, x), pieces
	},
	"stack": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis := s.IntN(x.Rank())
		return several("stack", attrs{"axis": axis}, 1, layers(x, axis)...), list(x)
	},
	"unstack": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis := s.IntN(x.Rank())
		return several("unstack", attrs{"axis": axis}, x.Shape[axis], x), layers(x, axis)
	},
	"tile": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		times, shape := make([]int, x.Rank()), slices.Clone(x.Shape)
		for axis := range times {
			times[axis] = 1 + s.IntN(2)
			shape[axis] *= times[axis]
		}
		want := remap(x, shape, func(axis, i int) int { return i % x.Shape[axis] })
		return onX("tile", x, attrs{"repeat_times": times}), list(want)
	},
	"flip": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis := s.IntN(x.Rank())
		size := x.Shape[axis]
		return onX("flip", x, attrs{"axis": []int{axis}}), list(along(x, axis, size, func(i int) int { return size - 1 - i }))
	},
	"roll": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		axis, shift := s.IntN(x.Rank()), s.IntN(61)-30
		size := x.Shape[axis]
		want := along(x, axis, size, func(i int) int { return (i - shift + 30*size) % size })
		return onX("roll", x, attrs{"axis": []int{axis}, "shifts": []int{shift}}), list(want)
	},
	"pad": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		var paddings, shape []int
		for _, size := range x.Shape {
			before, after := s.IntN(2)*(s.IntN(4)-1), s.IntN(2)
			paddings, shape = append(paddings, before, after), append(shape, before+size+after)
		}
		want := remap(x, shape, func(axis, i int) int { return i - paddings[2*axis] })
		return onX("pad", x, attrs{"paddings": paddings}), list(want)
	},
	"pad2d": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		x = reshaped(x, append([]int{1, 1, 1}[:4-x.Rank()], x.Shape...)...)
		top, right := s.IntN(x.Shape[2]), s.IntN(x.Shape[3])
		want := along(x, 2, top+x.Shape[2], func(i int) int { return max(i-top, top-i) })
		want = along(want, 3, x.Shape[3]+right, func(i int) int { return min(i, 2*x.Shape[3]-2-i) })
		return onX("pad2d", x, attrs{"paddings": []int{top, 0, 0, right}, "mode": "reflect"}), list(want)
	},
	"shuffle_channel": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		groups, width := 1+s.IntN(4), 1+s.IntN(20)
		x = counting(x.DType, 0, x.Shape[0], groups*width, 1+s.IntN(9), 1+s.IntN(9))
		want := along(x, 1, groups*width, func(i int) int { return i%groups*width + i/groups })
		return onX("shuffle_channel", x, attrs{"group": groups}), list(want)
	},
	"pixel_shuffle": func(s source, x *op.Tensor) (call, []*op.Tensor) {
		n, c, r, h, w := x.Shape[0], 1+s.IntN(5), 1+s.IntN(3), 1+s.IntN(4), 1+s.IntN(80)
		x = counting(x.DType, 0, n, c*r*r, h, w)
		want := reshaped(permuted(reshaped(x, n, c, r, r, h, w), 0, 1, 4, 2, 5, 3), n, c, h*r, w*r)
		if s.IntN(2) == 0 {
			return onX("pixel_unshuffle", want, attrs{"downscale_factor": r}), list(x)
		}
		return onX("pixel_shuffle", x, attrs{"upscale_factor": r}), list(want)
	},
}

// TestProperties holds each operator to its formula on every backend, and in every other way in
// which it offers to be run.
func TestProperties(t *testing.T) {
	for name, draw := range properties {
		t.Run(name, func(t *testing.T) {
			s := source{rand.New(rand.NewPCG(3, 4))}
			for range 40 {
				use, want := draw(s, s.tensor())
				node, in, err := use.Attach()
				require.NoError(t, err)
				for _, kernels := range kernel.Usable() {
					trial{t: t, node: node, in: in, want: want, attrs: use.Attrs}.on(kernels)
				}
			}
		})
	}
}

// trial is an attached operator, its inputs, and the outputs that it must give.
type trial struct {
	t        *testing.T
	c        *compute.Context
	node     *op.Node
	in, want []*op.Tensor
	attrs    attrs
}

func (r trial) on(kernels *kernel.Table) {
	var err error
	r.c, err = compute.Borrow(r.t.Context(), kernels, 0)
	require.NoError(r.t, err)
	defer r.c.Return()
	r.plain()
	r.streamed()
	r.bySample()
	r.channelsLast()
	r.inPlace()
}

func (r trial) expect(way string, want, got *op.Tensor) {
	r.t.Helper()
	requireSame(r.t, want, got, "%s on %s: %v with %v", way, r.c.Kernels.Name, r.in, r.attrs)
}

func (r trial) plain() {
	out := run(r.t, r.c, r.node, r.in)
	for i, want := range r.want {
		r.expect("plain", want, out[i])
	}
	if r.node.IsView(r.in, out) {
		r.expect("as a view", r.want[0], reshaped(r.in[0], out[0].Shape...))
	}
	if !op.AllEmpty(out) {
		serial := compute.NewContext(r.c.Kernels)
		require.Zero(r.t, testing.AllocsPerRun(8, func() {
			_ = r.node.Infer(r.in, out)
			_ = r.node.Run(serial, r.in, out)
		}))
	}
}

func sample(x *op.Tensor, i int) *op.Tensor {
	size := len(x.Data) / x.Shape[0]
	return &op.Tensor{DType: x.DType, Shape: resized(x.Shape, 0, 1), Data: x.Data[i*size:][:size]}
}

func (r trial) bySample() {
	splitter, ok := r.node.Operator.(op.SampleSplitter)
	if !ok || op.AllEmpty(r.want) || splitter.SplitInputs(r.in, r.want) == nil {
		return
	}
	for i := range r.want[0].Shape[0] {
		in, out := slices.Clone(r.in), make([]*op.Tensor, len(r.want))
		for _, input := range splitter.SplitInputs(r.in, r.want) {
			in[input] = sample(in[input], i)
		}
		for k, want := range r.want {
			out[k] = sample(want, i).Clone()
			clear(out[k].Data)
		}
		require.NoError(r.t, r.node.Run(r.c, in, out))
		for k, want := range r.want {
			r.expect("by sample", sample(want, i), out[k])
		}
	}
}

func (r trial) channelsLast() {
	spatial, ok := r.node.Operator.(op.LayoutChanger)
	if !ok || r.in[0].Rank() != 4 {
		return
	}
	layout, ok := spatial.ChannelsLast()
	require.True(r.t, ok)
	node := *r.node
	node.Operator = layout.Operator
	r.node, r.in, r.want = &node, slices.Clone(r.in), slices.Clone(r.want)
	for _, input := range layout.Maps {
		r.in[input] = permuted(r.in[input], 0, 2, 3, 1)
	}
	for i, want := range r.want {
		r.want[i] = permuted(want, 0, 2, 3, 1)
	}
	r.plain()
	r.streamed()
	r.bySample()
}

func (r trial) streamed() {
	streamer, ok := r.node.Operator.(op.Streamer)
	if !ok || streamer.Stream(r.in, r.want) == nil {
		return
	}
	stream, out := streamer.Stream(r.in, r.want), r.want[0].Clone()
	clear(out.Data)
	band := func(x *op.Tensor, lo, hi int) op.Band {
		row := x.Shape[2:].Len()
		return op.Band{Data: x.Float32s()[lo*row : hi*row], Lo: lo, Hi: hi}
	}
	for lo := 0; lo < out.Shape[1]; lo += 2 {
		hi, bands := min(lo+2, out.Shape[1]), make([]op.Band, len(r.in))
		for i, reads := range stream.Reads {
			first, end := reads(lo, hi)
			bands[i] = band(r.in[i], first, end)
		}
		stream.Run(r.c, bands, band(out, lo, hi))
	}
	r.expect("streamed", r.want[0], out)
}

func (r trial) inPlace() {
	if overwriter, ok := r.node.Operator.(op.Overwriter); ok && overwriter.MayOverwrite(0) {
		in := slices.Clone(r.in)
		in[0] = in[0].Clone()
		require.NoError(r.t, r.node.Run(r.c, in, in[:1]))
		r.expect("in place", r.want[0], in[0])
	}
}
