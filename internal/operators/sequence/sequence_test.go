package sequence_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/sequence"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

type (
	attrs = optest.Attrs
	slots = optest.In
)

var random = optest.Random

// small returns weights that keep a recurrence stable.
func small(shape ...int) *op.Tensor {
	t := random(shape...)
	for i := range t.Float32s() {
		t.Float32s()[i] /= 8
	}
	return t
}

func ragged(cols int, offsets ...int) *op.Tensor {
	t := random(offsets[len(offsets)-1], cols)
	t.LoD = tensor.LoD{offsets}
	return t
}

// with returns c with one slot replaced.
func with(c optest.Call, slot string, tensors ...*op.Tensor) optest.Call {
	c.In[slot] = tensors
	return c
}

const rnnSize, rnnFeatures = 40, 13

// stack returns two bidirectional layers.
func stack(mode string, steps, count int) optest.Call {
	width := map[string]int{"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}[mode] * rnnSize
	c := optest.Call{
		Name: "rnn", Out: []string{"Out", "State"},
		In:    slots{"Input": {random(steps, count, rnnFeatures)}, "PreState": {random(4, count, rnnSize)}},
		Attrs: attrs{"mode": mode, "num_layers": 2, "is_bidirec": true, "hidden_size": rnnSize},
	}
	if mode == "LSTM" {
		c.In["PreState"], c.Out = append(c.In["PreState"], small(4, count, rnnSize)), append(c.Out, "State")
	}
	var weights []*op.Tensor
	for _, depth := range []int{rnnFeatures, rnnFeatures, 2 * rnnSize, 2 * rnnSize} {
		weights = append(weights, small(width, depth), small(width, rnnSize))
	}
	for range weights {
		weights = append(weights, small(width))
	}
	return with(c, "WeightList", weights...)
}

func lstm(offsets ...int) optest.Call {
	in := slots{"Input": {ragged(4*rnnSize, offsets...)}, "Weight": {small(rnnSize, 4*rnnSize)}, "Bias": {random(1, 7*rnnSize)}}
	return optest.Call{Name: "lstm", In: in, Out: []string{"Hidden", "Cell"}, Attrs: attrs{}}
}

func gru(offsets ...int) optest.Call {
	in := slots{"Input": {ragged(3*rnnSize, offsets...)}, "Weight": {small(rnnSize, 3*rnnSize)}}
	return optest.Call{Name: "gru", In: in, Out: []string{"Hidden"}, Attrs: attrs{"is_reverse": true}}
}

func crf(offsets ...int) optest.Call {
	in := slots{"Emission": {ragged(21, offsets...)}, "Transition": {random(23, 21)}}
	return optest.Call{Name: "crf_decoding", In: in, Out: []string{"ViterbiPath"}}
}

func viterbi(lengths ...int) optest.Call {
	in := slots{"Input": {random(len(lengths), 50, 21)}, "Transition": {random(21, 21)}, "Length": {optest.Ints(lengths...)}}
	return optest.Call{Name: "viterbi_decode", In: in, Out: []string{"Scores", "Path"}}
}

func pool(kind string, offsets ...int) optest.Call {
	return optest.Call{Name: "sequence_pool", In: slots{"X": {ragged(300, offsets...)}}, Attrs: attrs{"pooltype": kind, "pad_value": 7}}
}

// The inputs are large enough to be spread over threads.
func TestLargeInputs(t *testing.T) {
	offsets := []int{0, 0, 70, 71, 71, 120, 190, 190}
	calls := map[string]optest.Call{
		"lstm": lstm(offsets...), "gru": gru(offsets...), "crf": crf(offsets...), "viterbi": viterbi(9, 0, 50, 1, 32),
		"average": pool("AVERAGE", offsets...), "max": pool("MAX", offsets...),
		"mask": {Name: "sequence_mask", In: slots{"X": {optest.Ints(offsets...)}}, Out: []string{"Y"}},
	}
	for _, mode := range []string{"RNN_TANH", "RNN_RELU", "GRU", "LSTM"} {
		calls[mode] = stack(mode, 20, 7)
		calls[mode+" lengths"] = with(stack(mode, 20, 4), "SequenceLength", optest.Ints(3, 20, 0, 11))
	}
	for name, c := range calls {
		t.Run(name, func(t *testing.T) {
			optest.CheckContract(t, c)
			optest.CheckAgainstFloat64(t, c, 2e-5)
		})
	}
}

func TestASequenceDoesNotDependOnItsBatch(t *testing.T) {
	for _, layer := range []func(...int) optest.Call{lstm, gru, crf} {
		batch, alone := layer(0, 9, 9, 14, 30), layer(0, 5)
		for slot, tensors := range batch.In {
			if x := tensors[0]; x.LoD != nil {
				copy(alone.In[slot][0].Float32s(), x.Float32s()[9*x.Shape[1]:])
			}
		}
		want := alone.Result(t).Data
		require.Equal(t, want, batch.Result(t).Data[9*len(want)/5:][:len(want)], batch.Name)
	}
}

func TestOnlyEmptySequences(t *testing.T) {
	for _, c := range []optest.Call{lstm(0, 0, 0), gru(0), crf(0, 0)} {
		require.Zero(t, c.Result(t).Len(), c.Name)
	}
	pooled := pool("MAX", 0, 0, 0).Result(t)
	require.Equal(t, tensor.Shape{2, 300}, pooled.Shape)
	require.Equal(t, []float32{7, 7}, pooled.Float32s()[299:301])

	idle := stack("LSTM", 0, 2)
	out, err := idle.Evaluate()
	require.NoError(t, err)
	require.Equal(t, idle.In["PreState"][1].Data, out[2].Data)

	out, err = viterbi(0, 0).Evaluate()
	require.NoError(t, err)
	require.Equal(t, tensor.Shape{2, 0}, out[1].Shape)
}

func TestCancellationStopsARecurrence(t *testing.T) {
	node, in, err := lstm(0, 100).Attach()
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	products, kernels := 0, *kernel.Usable()[0]
	gemm := kernels.Funcs.Gemm
	kernels.Funcs.Gemm = func(g kernel.Gemm) {
		products++
		cancel()
		gemm(g)
	}
	c, err := compute.Borrow(ctx, &kernels, 1)
	require.NoError(t, err)
	defer c.Return()
	out := optest.Headers(node)
	require.ErrorIs(t, node.Evaluate(c, in, out), context.Canceled)
	require.Equal(t, 1, products)
	require.Zero(t, out[0].Float32s()[rnnSize], "the second step was taken")
}

func TestErrors(t *testing.T) {
	set := func(c optest.Call, name string, value any) optest.Call {
		c.Attrs[name] = value
		return c
	}
	stale := ragged(300, 0, 4)
	stale.LoD = tensor.LoD{{0, 9}}
	for _, c := range []struct {
		call optest.Call
		kind error
		text string
	}{
		{set(stack("GRU", 2, 2), "mode", "MGU"), op.ErrAttribute, "mode"},
		{set(stack("GRU", 2, 2), "num_layers", 3), op.ErrAttribute, "WeightList"},
		{set(stack("GRU", 2, 2), "hidden_size", 0), op.ErrAttribute, "hidden_size"},
		{set(stack("GRU", 2, 2), "mode", "LSTM"), op.ErrAttribute, "PreState"},
		{with(stack("GRU", 2, 2), "Input", random(2, 2)), tensor.ErrShape, "rank 3"},
		{with(stack("GRU", 2, 2), "Input", random(2, 2, 5)), tensor.ErrShape, "[120,5]"},
		{with(stack("GRU", 2, 2), "PreState", random(4, 3, rnnSize)), tensor.ErrShape, "PreState"},
		{with(stack("GRU", 2, 2), "PreState", optest.Ints(1)), tensor.ErrDType, "mix"},
		{with(stack("GRU", 2, 2), "SequenceLength", optest.Ints(1)), tensor.ErrShape, "2 sequences"},
		{with(stack("GRU", 2, 2), "SequenceLength", optest.Ints(1, -1)), tensor.ErrShape, "length -1"},
		{with(stack("GRU", 2, 2), "SequenceLength", random(2)), tensor.ErrDType, "SequenceLength"},
		{with(lstm(0, 3), "Input", random(3, 4*rnnSize)), tensor.ErrLoD, "no LoD"},
		{with(lstm(0, 3), "Input", ragged(8, 0, 3)), tensor.ErrShape, "Input"},
		{with(lstm(0, 3), "H0", random(2, rnnSize)), tensor.ErrShape, "H0"},
		{set(lstm(0, 3), "use_peepholes", false), tensor.ErrShape, "Bias"},
		{set(lstm(0, 3), "cell_activation", "gelu"), op.ErrAttribute, "cell_activation"},
		{with(gru(0, 3), "Weight", random(3, 3)), tensor.ErrShape, "Weight"},
		{with(crf(0, 3), "Transition", random(21, 21)), tensor.ErrShape, "[23,21]"},
		{with(crf(0, 3), "Label", optest.Ints(1)), tensor.ErrShape, "Label"},
		{with(crf(0, 3), "Label", random(3)), tensor.ErrDType, "mix"},
		{viterbi(3, 51), tensor.ErrShape, "length 51"},
		{pool("MEDIAN", 0, 1), op.ErrAttribute, "pooltype"},
		{with(pool("SUM", 0, 1), "X", stale), tensor.ErrLoD, "9 rows"},
	} {
		_, err := c.call.Evaluate()
		require.ErrorContains(t, err, c.text, c.call.Name)
		require.ErrorIs(t, err, c.kind)
	}
}
