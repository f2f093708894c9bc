package optest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// CheckContract checks on every backend that a call allocates nothing, and that it gives the same
// bits on several threads, between guard pages, once prepared, in place, by samples and by strips.
func CheckContract(t *testing.T, call Call) {
	for _, kernels := range kernel.Usable() {
		t.Run(kernels.Name, func(t *testing.T) {
			node, in, err := call.Attach()
			require.NoError(t, err)
			k := checker{T: t, c: compute.NewContext(kernels), node: node, in: in}
			k.want = k.run(k.c, in)
			k.checkAllocations()
			if k.prepare() {
				k.requireSame("prepared", k.run(k.c, k.in))
				k.checkAllocations()
			}
			k.checkThreads()
			k.checkInPlace()
			k.checkSamples()
			k.checkStrips()
		})
	}
}

type checker struct {
	*testing.T
	c        *compute.Context
	node     *op.Node
	in, want []*op.Tensor
}

// outputs infers the outputs, and gives them memory that holds NaNs.
func (k *checker) outputs(in []*op.Tensor) []*op.Tensor {
	out := Headers(k.node)
	require.NoError(k, k.node.Infer(in, out))
	for _, y := range out {
		if y != nil {
			y.Data = memory.Clone(bytes.Repeat([]byte{0xFF}, y.Len()*y.DType.Size()))
		}
	}
	return out
}

func (k *checker) run(c *compute.Context, in []*op.Tensor) []*op.Tensor {
	out := k.outputs(in)
	require.NoError(k, k.node.Run(c, in, out))
	return out
}

func (k *checker) requireSame(how string, got []*op.Tensor) {
	for i, want := range k.want {
		require.True(k, want == nil || bytes.Equal(want.Data, got[i].Data), "output %d differs %s", i, how)
	}
}

// The count is the floor of an average, because the runtime now and then allocates for its own caches.
func (k *checker) checkAllocations() {
	out := k.outputs(k.in)
	var err error
	require.Zero(k, testing.AllocsPerRun(8, func() { err = k.node.Run(k.c, k.in, out) }), "allocations")
	require.NoError(k, err)
}

// prepare takes every input but the first for a constant.
func (k *checker) prepare() bool {
	preparer, ok := k.node.Operator.(op.Preparer)
	if !ok {
		return false
	}
	prepared, released := preparer.Prepare(k.c, append([]*op.Tensor{nil}, k.in[1:]...))
	if prepared == nil {
		return false
	}
	k.node.Operator = prepared
	for _, i := range released {
		k.node.In[i], k.in[i] = nil, nil
	}
	return true
}

func (k *checker) checkThreads() {
	c, err := compute.Borrow(k.Context(), k.c.Kernels, 0)
	require.NoError(k, err)
	defer c.Return()
	k.requireSame("on several threads", k.run(c, k.in))
	c.Guard()
	k.requireSame("between guard pages", k.run(c, k.in))
}

func (k *checker) checkInPlace() {
	if overwriter, ok := k.node.Operator.(op.Overwriter); ok && overwriter.MayOverwrite(0) {
		in := slices.Clone(k.in)
		in[0] = in[0].Clone()
		out := k.outputs(in)
		out[0].Data = in[0].Data
		require.NoError(k, k.node.Run(k.c, in, out))
		k.requireSame("in place", out)
	}
}

// sampleOf returns a view of one entry along axis 0.
func sampleOf(t *op.Tensor, i int) *op.Tensor {
	if t == nil {
		return nil
	}
	size := len(t.Data) / t.Shape[0]
	return &op.Tensor{DType: t.DType, Shape: append(tensor.Shape{1}, t.Shape[1:]...), Data: t.Data[i*size:][:size]}
}

// sample returns the inputs and outputs for one sample, or nil if the node cannot be split.
func (k *checker) sample(out []*op.Tensor, i int) (inputs, outputs []*op.Tensor) {
	splitter, ok := k.node.Operator.(op.SampleSplitter)
	if !ok || splitter.SplitInputs(k.in, out) == nil {
		return nil, nil
	}
	inputs = slices.Clone(k.in)
	for _, input := range splitter.SplitInputs(k.in, out) {
		inputs[input] = sampleOf(inputs[input], i)
	}
	for _, y := range out {
		outputs = append(outputs, sampleOf(y, i))
	}
	return inputs, outputs
}

func (k *checker) checkSamples() {
	got := k.outputs(k.in)
	for i := range got[0].Shape[0] {
		in, out := k.sample(got, i)
		if in == nil {
			return
		}
		require.NoError(k, k.node.Run(k.c, in, out))
	}
	k.requireSame("by samples", got)
}

// checkStrips streams the first sample.
func (k *checker) checkStrips() {
	streamer, ok := k.node.Operator.(op.Streamer)
	in, out := k.sample(k.want, 0)
	if !ok || in == nil || out[0].Rank() != 4 {
		return
	}
	stream := streamer.Stream(in, out)
	if stream == nil {
		return
	}
	rows := func(t *op.Tensor, lo, hi int) op.Band {
		return op.Band{Data: t.Float32s()[lo*t.Shape[2:].Len() : hi*t.Shape[2:].Len()], Lo: lo, Hi: hi}
	}
	for _, height := range []int{1, 2, 5} {
		height *= max(stream.Align, 1)
		got := k.outputs(in)[0]
		for lo := 0; lo < got.Shape[1]; lo += height {
			hi := min(lo+height, got.Shape[1])
			bands := make([]op.Band, len(in))
			for i, x := range in {
				if i < len(stream.Reads) && stream.Reads[i] != nil {
					first, end := stream.Reads[i](lo, hi)
					bands[i] = rows(x, first, end)
				} else {
					bands[i].Data = x.Float32s()
				}
			}
			stream.Run(k.c, bands, rows(got, lo, hi))
		}
		require.True(k, bytes.Equal(out[0].Data, got.Data), "the output differs in strips of %d rows", height)
	}
}

// CheckAgainstFloat64 checks that a call on float32 is within a distance of the same call on float64,
// which uses no kernel. It suits sizes that are too large for fixtures.
func CheckAgainstFloat64(t *testing.T, call Call, distance float64) {
	wide := call
	wide.In = In{}
	for slot, list := range call.In {
		for _, x := range list {
			if x.DType == tensor.Float32 {
				x = Cast(x, tensor.Float64)
			}
			wide.In[slot] = append(wide.In[slot], x)
		}
	}
	want, got := wide.Result(t), call.Result(t)
	require.Equal(t, want.Shape, got.Shape)
	for i := range want.Len() {
		if w, g := want.At(i).Float, got.At(i).Float; w != g {
			require.InDelta(t, w, g, distance, "element %d", i)
		}
	}
}
