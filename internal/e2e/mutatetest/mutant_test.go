package mutatetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// mutant is a fixture's program, with changes in and around one node.
type mutant struct {
	*dice
	*corpus
	main *graph.Block
	node *graph.Node
	// leaves lists the inputs and the parameters, and tensors has their elements.
	leaves  []*graph.Value
	tensors map[*graph.Value]*op.Tensor
	// wild is set once there are numbers so large, or so far from finite, that rounding decides all.
	wild    bool
	changes []string
}

func newMutant(t require.TestingT, d *dice, operator string) *mutant {
	m := &mutant{dice: d, corpus: fixtures(t), tensors: map[*graph.Value]*op.Tensor{}}
	at := pick(d, m.sites[operator]...)
	g, err := format.FromFS(at.FS(), ".").Read()
	require.NoError(t, err)
	m.main, m.node = g.Main, nodesOf(g)[at.node]
	m.note("in %v", at.Case)
	for _, arg := range m.main.Args {
		m.addLeaf(arg, new(op.Of(at.Inputs[arg.Name])).Clone())
	}
	for _, node := range nodesOf(g) {
		for _, value := range valuesOf(node.Inputs) {
			if value.Const != nil && m.tensors[value] == nil {
				m.addLeaf(value, new(op.Of(value.Const)))
			}
		}
		for _, value := range valuesOf(node.Outputs) {
			value.DType, value.Shape = 0, nil // They may no longer hold.
		}
	}
	for range 1 + d.roll(3) {
		pick(d, m.resizeAlike, m.changeAttribute, m.castAlike, m.changeAttribute, m.changeTensor, m.changeTensor, m.freeze, m.changeSlot)()
	}
	for value, x := range m.tensors {
		value.DType, value.Shape = x.DType, append(tensor.Shape{}, x.Shape...)
		if !slices.Contains(m.main.Args, value) {
			value.Const, err = x.Export()
			require.NoError(t, err)
		}
	}
	return m
}

func (m *mutant) note(format string, args ...any) {
	m.changes = append(m.changes, fmt.Sprintf(format, args...))
}

func (m *mutant) addLeaf(value *graph.Value, x *op.Tensor) {
	m.leaves, m.tensors[value] = append(m.leaves, value), x
}

func valuesOf(slots graph.Slots) (values []*graph.Value) {
	for _, slot := range sortedKeys(slots) {
		values = append(values, slots[slot]...)
	}
	return slices.DeleteFunc(values, func(value *graph.Value) bool { return value == nil })
}

// leaf returns one that the node reads or, failing that, any. It makes one if there are none.
func (m *mutant) leaf() *graph.Value {
	own := slices.DeleteFunc(valuesOf(m.node.Inputs), func(value *graph.Value) bool { return m.tensors[value] == nil })
	switch {
	case len(own) > 0:
		return pick(m.dice, own...)
	case len(m.leaves) > 0:
		return pick(m.dice, m.leaves...)
	}
	return m.newInput()
}

func (m *mutant) newInput() *graph.Value {
	x := optest.Zeros(pick(m.dice, tensor.Int64, tensor.Int32, tensor.Float32), pick(m.dice, []int{1}, []int{2}, nil, []int{4}, []int{0})...)
	for i := range x.Len() {
		x.Store(i, op.IntNumber(m.wholeNumber(1)))
	}
	value := &graph.Value{Name: x.String()}
	m.addLeaf(value, x)
	m.main.Args = append(m.main.Args, value)
	return value
}

func (m *mutant) wholeNumber(usual int64) int64 {
	n := m.integer(usual)
	m.wild = m.wild || n > 100 || n < -100
	return n
}

func (m *mutant) realNumber(usual float64) float64 {
	if m.roll(4) < 3 {
		return pick(m.dice, 2*usual, usual/2, -usual, 0, 1, 0.3, -1.5)
	}
	m.wild = true
	return pick(m.dice, math.NaN(), math.Inf(1), math.Inf(-1), 1e30, -1e30, 1e-30, 1e9, 1e300)
}

// reshape gives a leaf a new shape, and elements drawn from its old ones, so that indices stay indices.
func (m *mutant) reshape(value *graph.Value, shape tensor.Shape) {
	old := m.tensors[value]
	if size, err := shape.ByteLen(old.DType); err != nil || size > memoryLimit/64 {
		return
	}
	x, random := optest.Zeros(old.DType, shape...), rand.New(rand.NewPCG(1, 2))
	for i := 0; i < x.Len() && old.Len() > 0; i++ {
		n := old.At(random.IntN(old.Len()))
		if old.DType >= tensor.Float32 {
			n.Float *= 1 - random.Float64()/8 // Ties would make results hang on their last bit.
		}
		x.Store(i, n)
	}
	m.tensors[value] = x
	if len(old.LoD) > 0 {
		m.divide(x)
	}
	m.note("%s becomes %v", value.Name, x)
}

// divide gives x a LoD of one or two levels.
func (m *mutant) divide(x *op.Tensor) {
	if x.Rank() == 0 {
		return
	}
	rows := x.Shape[0]
	x.LoD = tensor.LoD{pick(m.dice, []int{0, rows / 2, rows}, []int{0, rows}, []int{0, 0, rows, rows})}
	if m.roll(4) == 3 {
		x.LoD = tensor.LoD{{0, len(x.LoD[0]) - 1}, x.LoD[0]}
	}
}

func (m *mutant) size(usual int) int {
	return max(pick(m.dice, usual+1, 2*usual, 1, usual-1, 0, 3, 8, 17, 33, 70, 0), 0)
}

// resizeAlike changes a size wherever it occurs, which often keeps the program valid.
func (m *mutant) resizeAlike() {
	shape := m.tensors[m.leaf()].Shape
	if len(shape) == 0 {
		return
	}
	from := pick(m.dice, shape...)
	to := m.size(from)
	for _, value := range m.leaves {
		if shape := slices.Clone(m.tensors[value].Shape); slices.Contains(shape, from) {
			for i := range shape {
				if shape[i] == from {
					shape[i] = to
				}
			}
			m.reshape(value, shape)
		}
	}
}

func (m *mutant) dtype() tensor.DType {
	return pick(m.dice, tensor.Float64, tensor.Float32, tensor.Int64, tensor.Int32, tensor.Bool, tensor.Uint8,
		tensor.Int8, tensor.Int16, tensor.Uint16, tensor.Complex64, tensor.Complex128)
}

func (m *mutant) castAlike() {
	from, to := m.tensors[m.leaf()].DType, m.dtype()
	for value, x := range m.tensors {
		if x.DType == from {
			m.tensors[value] = optest.Cast(x, to)
		}
	}
	m.note("all %v becomes %v", from, to)
}

// freeze turns an input into a parameter, which the passes fold and pack.
func (m *mutant) freeze() {
	frozen := m.leaf()
	m.main.Args = slices.DeleteFunc(m.main.Args, func(arg *graph.Value) bool { return arg == frozen })
	m.note("%s is a parameter", frozen.Name)
}

func (m *mutant) changeTensor() {
	value := m.leaf()
	x := m.tensors[value]
	shape := slices.Clone(x.Shape)
	axis := m.roll(len(shape) + 1)
	switch kind := m.roll(9); {
	case kind < 2 && x.Len() > 0:
		i := m.roll(x.Len())
		if x.DType >= tensor.Float32 {
			x.Store(i, op.FloatNumber(m.realNumber(x.At(i).Float)))
		} else {
			x.Store(i, op.IntNumber(m.wholeNumber(x.At(i).Int)))
		}
		m.note("element %d of %s is %v", i, value.Name, x.At(i))
	case kind < 4 && axis < len(shape):
		shape[axis] = m.size(shape[axis])
		m.reshape(value, shape)
	case kind < 5 && axis < len(shape):
		m.reshape(value, slices.Delete(shape, axis, axis+1))
	case kind < 6:
		m.reshape(value, slices.Insert(shape, axis, pick(m.dice, []int{1}, []int{2}, []int{1, 1, 1, 1, 1}, []int{1, 1, 1, 1, 1, 1, 1})...))
	case kind < 7 && len(shape) > 1:
		// A tensor without elements can have sides of any length.
		shape[m.roll(len(shape))] = op.IntNumber(pick[int64](m.dice, 1<<20, 1<<30, 1<<40)).Index()
		shape[axis%len(shape)] = 0
		m.reshape(value, shape)
	case kind < 8:
		m.tensors[value] = optest.Cast(x, m.dtype())
		m.note("%s becomes %v", value.Name, m.tensors[value])
	default:
		if hadLoD := len(x.LoD) > 0; hadLoD && m.roll(2) == 0 {
			x.LoD = nil
		} else {
			m.divide(x)
		}
		m.note("%s has the LoD %v", value.Name, x.LoD)
	}
}

func (m *mutant) signature() op.Signature { return op.Lookup(m.node.Type).Signature(m.node) }

func (m *mutant) changeAttribute() {
	names := m.signature().Attrs
	if len(names) == 0 {
		m.changeTensor()
		return
	}
	name := pick(m.dice, names...)
	value, seen := m.node.Attrs[name], m.attrs[m.node.Type][name]
	kind := m.roll(8)
	if len(seen) > 0 && (kind < 2 || value == nil) {
		value = pick(m.dice, seen...)
	}
	switch {
	case kind == 7:
		delete(m.node.Attrs, name)
		m.note("%s is absent", name)
		return
	case kind == 6 || value == nil:
		value = pick[any](m.dice, int64(2), true, 0.5, []int64{}, []int64{1, 2}, "", "NHWC", "SAME", []string{"a"}, m.dtype(), 1i)
	case kind >= 2:
		value = m.varied(value)
	}
	m.node.Attrs[name] = value
	m.note("%s is %#v", name, value)
}

func (m *mutant) varied(value any) any {
	switch v := value.(type) {
	case bool:
		return !v
	case int64:
		return m.wholeNumber(v)
	case float64:
		return m.realNumber(v)
	case tensor.DType:
		return m.dtype()
	case []int64:
		return variedList(m.dice, v, m.wholeNumber)
	case []float64:
		return variedList(m.dice, v, m.realNumber)
	case string:
		return string(variedList(m.dice, []byte(v), func(byte) byte { return pick(m.dice, []byte(v+"i.,9")...) }))
	}
	return value
}

func variedList[T any](d *dice, list []T, vary func(T) T) []T {
	var zero T
	list = slices.Clone(list)
	switch i, kind := d.roll(len(list)+1), d.roll(6); {
	case i == len(list) && kind == 0:
		return slices.Repeat(list, 4)
	case i == len(list):
		return append(list, vary(zero))
	case kind == 5:
		return slices.Delete(list, i, i+1)
	case kind == 4:
		return slices.Repeat([]T{vary(list[i])}, len(list))
	default:
		list[i] = vary(list[i])
		return list
	}
}

func (m *mutant) changeSlot() {
	signature := m.signature()
	if m.roll(4) == 3 && len(signature.Outputs) > 0 {
		slot, value := pick(m.dice, signature.Outputs...).Name, &graph.Value{Name: "added"}
		m.node.Outputs[slot] = append(m.node.Outputs[slot], value)
		if slices.Contains(m.main.Nodes, m.node) {
			m.main.Results = append(m.main.Results, value)
		}
		m.note("output %s has one more tensor", slot)
		return
	}
	slot := pick(m.dice, slices.Concat(signature.Inputs, signature.Attrs, []string{"X"})...)
	values := m.node.Inputs[slot]
	switch kind := m.roll(5); {
	case kind == 0 && len(values) > 0:
		values = append(values, values[0])
	case kind == 1 && len(values) > 0:
		values = values[1:]
	case kind == 2:
		values = []*graph.Value{m.leaf()}
	case kind == 3 && len(values) > 0:
		values[len(values)-1] = nil
	default:
		values = []*graph.Value{m.newInput()}
	}
	m.node.Inputs[slot] = values
	m.note("input %s is %v", slot, m.describe(values))
}

func (m *mutant) describe(values []*graph.Value) (texts []string) {
	for _, value := range values {
		if x := m.tensors[value]; x != nil && x.Len() > 0 {
			texts = append(texts, fmt.Sprintf("%s from %v", value.Name, x.At(0).Float))
		} else {
			texts = append(texts, fmt.Sprint(x))
		}
	}
	return texts
}
