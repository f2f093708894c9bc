package onnx

import (
	"slices"
	"strings"
)

func init() {
	const limits = "The usual activations only, and no clip."
	define("RNN", 3, 6, func(b *builder) value {
		if b.activationsAre("relu") {
			return b.recur("RNN_RELU", 0)
		}
		b.onlyActivations("tanh")
		return b.recur("RNN_TANH", 0)
	}, limits)
	define("GRU", 3, 6, func(b *builder) value {
		b.onlyActivations("sigmoid", "tanh")
		if b.flag("linear_before_reset", false) {
			return b.recur("GRU", 1, 0, 2)
		}
		return b.recur("GRU_RESET_FIRST", 0, 1, 2)
	}, limits)
	define("LSTM", 3, 8, func(b *builder) value {
		b.onlyActivations("sigmoid", "tanh", "tanh")
		b.only("input_forget", false)
		if b.input(7) != nil {
			b.refuse("peepholes")
		}
		return b.recur("LSTM", 0, 2, 3, 1)
	}, limits+" Peepholes and input_forget are refused. "+
		"A sequence of length 0 keeps its initial state, where ONNX Runtime gives zeros.")
}

// activationsAre reports whether the node names these activations for each direction.
func (b *builder) activationsAre(usual ...string) bool {
	given := b.texts("activations")
	return slices.EqualFunc(given, usual, strings.EqualFold) ||
		slices.EqualFunc(given, slices.Repeat(usual, 2), strings.EqualFold)
}

func (b *builder) onlyActivations(usual ...string) {
	if given := b.texts("activations"); len(given) > 0 && !b.activationsAre(usual...) {
		b.refuse("activations %s", strings.Join(given, ", "))
	}
}

// recur lowers a recurrent layer. The gates are listed by their places in ONNX's weights, in the
// order in which the mode wants them.
func (b *builder) recur(mode string, gates ...int) value {
	b.ignore("activation_alpha", "activation_beta") // The usual activations have neither.
	direction, batchFirst := b.choice("direction", "forward", "reverse", "bidirectional"), b.flag("layout", false)
	hidden, directions := b.int("hidden_size", int64(size(b.in[2], 2))), int64(1)
	b.need(hidden > 0 && hidden < 1<<24, "a hidden_size")
	if direction == "bidirectional" {
		directions = 2
	}
	timeFirst := func(x value) value {
		if batchFirst {
			return b.transpose(x, 1, 0, 2)
		}
		return x
	}
	inOrder := func(x value) value {
		switch lengths := b.input(4); {
		case direction != "reverse":
			return x
		case lengths != nil:
			return b.reverseSequences(x, lengths, 0)
		}
		return b.flip(x, 0)
	}
	x := inOrder(timeFirst(b.in[0]))

	initial := []value{b.input(5)}
	if mode == "LSTM" {
		initial = append(initial, b.input(6))
	}
	final := make([]value, len(initial))
	for i, given := range initial {
		if given == nil {
			shape := b.concat(0, b.vector(fixed(directions)), b.cut(b.shapeOf(x), 0, 1, 2), b.vector(fixed(hidden)))
			initial[i] = b.fill(listOf(shape), b.like(x, 0))
		} else {
			initial[i] = timeFirst(given)
		}
		final[i] = b.fresh(x.DType, []int{int(directions), size(x, 1), int(hidden)})
	}
	y := b.fresh(x.DType, []int{size(x, 0), size(x, 1), int(directions * hidden)})
	weights := b.weightList(directions, hidden, gates)
	b.node("rnn",
		slots{"Input": {x}, "SequenceLength": {b.input(4)}, "PreState": initial, "WeightList": weights},
		attrs{"mode": mode, "hidden_size": hidden, "is_bidirec": directions == 2},
		slots{"Out": {y}, "State": final})
	for i, state := range final {
		b.set(1+i, timeFirst(state))
	}
	y = b.reshape(inOrder(y), fixed(0, 0, directions, hidden))
	if batchFirst {
		return b.transpose(y, 1, 0, 2, 3)
	}
	return b.transpose(y, 0, 2, 1, 3)
}

// weightList returns the two matrices of each direction, and then the two biases of each.
func (b *builder) weightList(directions, hidden int64, gates []int) []value {
	width := hidden * int64(len(gates))
	reordered := func(x value) value {
		if slices.IsSorted(gates) {
			return x
		}
		parts := b.splitEvenly(x, len(gates))
		return b.concat(0, mapped(gates, func(gate int) value { return parts[gate] })...)
	}
	var matrices, biases []value
	bias := b.input(3)
	if bias == nil {
		bias = b.fill(fixed(directions, 2*width), b.like(b.in[0], 0))
	}
	each := func(x value) []value {
		return mapped(b.splitEvenly(x, int(directions)), func(part value) value { return b.squeeze(part, fixed(0)) })
	}
	inputs, states := each(b.in[1]), each(b.in[2])
	for d, pair := range each(bias) {
		matrices = append(matrices, reordered(inputs[d]), reordered(states[d]))
		biases = append(biases, mapped(b.splitEvenly(pair, 2), reordered)...)
	}
	return append(matrices, biases...)
}

// splitEvenly cuts axis 0 into equal parts.
func (b *builder) splitEvenly(x value, count int) []value {
	if count == 1 {
		return []value{x}
	}
	parts := make([]value, count)
	for i := range parts {
		parts[i] = b.fresh(x.DType, resized(x.Shape, 0, -1))
	}
	b.node("split", slots{"X": {x}}, attrs{"axis": int64(0), "num": int64(count)}, slots{"Out": parts})
	return parts
}
