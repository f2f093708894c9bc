package onnx

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

func init() {
	define("If", 1, 1, lowerIf, "")
	define("Loop", 0, many, lowerLoop, "The body's condition always counts, as in ONNX Runtime.")
	define("Scan", 0, many, lowerScan, "From opset 9 on.")
}

// body opens a graph that an attribute holds.
func (b *builder) body(name string) *scope {
	f, ok := b.single(name, graphKind)
	if !ok {
		b.check(false, name+" is missing")
	}
	return b.open(f.Bytes, b.scope)
}

// inside returns a builder that adds this node's own steps to a nested block.
func (b *builder) inside(s *scope) *builder {
	return &builder{scope: s, source: b.source, name: b.name}
}

func lowerIf(b *builder) value {
	var blocks [2]*graph.Block
	for i, name := range []string{"then_branch", "else_branch"} {
		branch := b.body(name)
		b.check(len(branch.inputs) == 0 && len(branch.outputs) == len(b.outputs), "a branch does not fit the outputs")
		branch.lower()
		blocks[i] = branch.block
	}
	return b.setAll(b.branch(b.in[0], blocks[0], blocks[1]))
}

func (b *builder) branch(condition value, yes, no *graph.Block) []value {
	results := make([]value, len(yes.Results))
	for i, one := range yes.Results {
		other := no.Results[i]
		b.check(one.DType == other.DType || b.refused, "its branches give different types")
		results[i] = b.fresh(cmp.Or(one.DType, other.DType), common(one.Shape, other.Shape))
	}
	b.node("conditional_block", slots{"Cond": {condition}}, nil, slots{"Out": results}).Blocks = []*graph.Block{yes, no}
	return results
}

// common returns what holds of both shapes.
func common(x, y []int) []int {
	if x == nil || y == nil || len(x) != len(y) {
		return nil
	}
	shape := slices.Clone(x)
	for i := range shape {
		if x[i] != y[i] {
			shape[i] = -1
		}
	}
	return shape
}

// loop is what Loop and Scan share. The body's outputs end with the next values of what it
// carries, and then those that are stacked.
type loop struct {
	// trips and condition may be nil.
	trips, condition value
	initial          []value
	// steers is set if the body's first output is the next condition.
	steers bool
	// inputs returns the values of the body's inputs, for a trip's number.
	inputs func(b *builder, trip value, carried []value) []value
}

// repeat returns the last values of what the loop carries, and then the stacks.
func (b *builder) repeat(l loop) []value {
	shapes := mapped(l.initial, func(v value) []int { return unknown(rank(v)) })
	block, stacked := b.trip(l, shapes)
	for !b.refused && widen(shapes, block.Results[2:]) {
		block, stacked = b.trip(l, shapes)
	}
	// The arrays start out unset, which is empty.
	initial := slices.Concat([]value{b.index(0)}, l.initial, make([]value, len(stacked)))
	final := mapped(block.Args, func(arg value) value { return b.fresh(arg.DType, arg.Shape) })
	in := slots{"Condition": {b.proceeds(l, l.condition, initial[0])}, "X": initial}
	b.node("while", in, nil, slots{"Out": final}).Blocks = []*graph.Block{block}

	results := slices.Clone(final[1:])
	for i, item := range stacked {
		results[len(l.initial)+i] = b.stack(results[len(l.initial)+i], final[0], item)
	}
	b.check(len(results) > 0, "its body has too few outputs")
	return results
}

// widen forgets each rank that a trip does not keep, and reports whether there was any.
func widen(shapes [][]int, next []value) (widened bool) {
	for i, shape := range shapes {
		if shape != nil && len(shape) != rank(next[i]) {
			shapes[i], widened = nil, true
		}
	}
	return widened
}

// trip lowers the body for carried values of the given shapes. Its arguments are the trip's number,
// those values, and an array for each of the values to be stacked, which it also returns.
func (b *builder) trip(l loop, shapes [][]int) (block *graph.Block, stacked []value) {
	body := b.body("body")
	inner, trip := b.inside(body), b.fresh(tensor.Int64, []int{})
	args := []value{trip}
	for i, v := range l.initial {
		args = append(args, b.fresh(v.DType, shapes[i]))
	}
	inputs := l.inputs(inner, trip, slices.Clone(args[1:]))
	b.check(len(inputs) == len(body.inputs), "its body has another number of inputs")
	for i, info := range body.inputs {
		body.define(b.Find(info, infoName).Bytes, inputs[i])
	}
	body.lower()

	outputs, condition := body.block.Results, value(nil)
	if l.steers && len(outputs) > 0 {
		condition, outputs = outputs[0], outputs[1:]
	}
	b.check(len(outputs) >= len(l.initial), "its body has too few outputs")
	next := inner.add(trip, inner.index(1))
	results := append([]value{inner.proceeds(l, condition, next), next}, outputs[:len(l.initial)]...)
	for i, v := range l.initial {
		b.check(v.DType == outputs[i].DType || b.refused, "its body changes the type of a value")
	}
	stacked = outputs[len(l.initial):]
	for _, item := range stacked {
		array := b.fresh(item.DType, nil)
		in := slots{"Array": {array}, "I": {trip}, "X": {item}}
		args, results = append(args, array), append(results, inner.emit("write_to_array", in, nil, "Out", item.DType, nil))
	}
	body.block.Args, body.block.Results = args, results
	return body.block, stacked
}

// proceeds returns whether the loop makes the trip with the given number.
func (b *builder) proceeds(l loop, condition, trip value) value {
	switch {
	case l.trips == nil && condition == nil:
		return b.truth()
	case l.trips == nil:
		return condition
	case condition == nil:
		return b.compare("less_than", trip, l.trips)
	}
	return b.binary("logical_and", condition, b.compare("less_than", trip, l.trips))
}

func (b *builder) truth() value { return b.constant(tensor.Bool, []number{whole(1)}) }

// stack joins an array's items. With none, it gives an empty tensor, with 0 for any size that is not known.
func (b *builder) stack(array, count, item value) value {
	var shape []int
	empty := []int64{0}
	if item.Shape != nil {
		shape = append([]int{-1}, item.Shape...)
	}
	for _, size := range item.Shape {
		empty = append(empty, int64(max(size, 0)))
	}
	some := b.inside(&scope{model: b.model, block: new(graph.Block)})
	none := b.inside(&scope{model: b.model, block: new(graph.Block)})
	joined := some.emit("tensor_array_to_tensor", slots{"X": {array}}, attrs{"use_stack": true}, "Out", item.DType, shape)
	nothing := none.emit("fill_constant", slots{}, attrs{"shape": empty, "dtype": item.DType}, "Out", item.DType, shape)
	some.block.Results, none.block.Results = []value{joined}, []value{nothing}
	return b.branch(b.compare("greater_than", count, b.index(0)), some.block, none.block)[0]
}

func lowerLoop(b *builder) value {
	l := loop{trips: b.input(0), condition: b.input(1), initial: b.in[min(2, len(b.in)):], steers: true}
	b.check(!slices.Contains(l.initial, nil), "an input is missing")
	l.inputs = func(inner *builder, trip value, carried []value) []value {
		inputs := append([]value{trip, inner.truth()}, carried...)
		for i, info := range inner.inputs[:min(2, len(inner.inputs))] {
			if _, shape := inner.declared(info); len(shape) == 1 {
				inputs[i] = inner.unsqueeze(inputs[i], fixed(0))
			}
		}
		return inputs
	}
	return b.setAll(b.repeat(l))
}

func lowerScan(b *builder) value {
	if b.opset < 9 {
		b.refuse("opset %d", b.opset)
	}
	count := b.int("num_scan_inputs", 0)
	b.check(count > 0 && count <= int64(len(b.all())), "num_scan_inputs is out of range")
	states := len(b.in) - int(count)
	sequences := slices.Clone(b.in[states:])
	axes, backwards := b.scanning("scan_input", len(sequences))
	for i, sequence := range sequences {
		if backwards[i] != 0 {
			sequences[i] = b.flip(sequence, axes[i])
		}
	}
	l := loop{trips: b.sizeAlong(sequences[0], axes[0]), initial: b.in[:states]}
	l.inputs = func(inner *builder, trip value, carried []value) []value {
		for i, sequence := range sequences {
			carried = append(carried, inner.gather(sequence, trip, axes[i]))
		}
		return carried
	}
	results := b.repeat(l)
	stacks := results[states:]
	places, prepends := b.scanning("scan_output", len(stacks))
	for i := range stacks {
		if prepends[i] != 0 {
			stacks[i] = b.flip(stacks[i], 0)
		}
		stacks[i] = b.moveAxis(stacks[i], 0, places[i])
	}
	return b.setAll(results)
}

// scanning returns the axis and the direction of each of Scan's inputs or outputs.
func (b *builder) scanning(prefix string, count int) (axes, directions []int64) {
	read := func(name string) []int64 {
		ints := b.ints(name)
		b.check(len(ints) == 0 || len(ints) == count, name+" has the wrong length")
		return append(ints, make([]int64, count-len(ints))...)
	}
	return read(prefix + "_axes"), read(prefix + "_directions")
}
