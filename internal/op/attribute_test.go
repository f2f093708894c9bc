package op

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

func attacherOf(node graph.Node, checkpoints ...Checkpoint) *Attacher {
	return &Attacher{node: &node, definition: &Definition{Checkpoints: checkpoints}}
}

// readers read the attribute x, each with a default.
var readers = map[string]func(*Attacher) any{
	"Bool":   func(a *Attacher) any { return a.Bool("x", true) },
	"Int":    func(a *Attacher) any { return a.Int("x", 7) },
	"Float":  func(a *Attacher) any { return a.Float("x", 0.5) },
	"Number": func(a *Attacher) any { return a.Number("x", IntNumber(7)) },
	"Ints":   func(a *Attacher) any { return a.Ints("x", 1, 2) },
	"Floats": func(a *Attacher) any { return a.Floats("x", 1.5) },
	"String": func(a *Attacher) any { return a.String("x", "none") },
	"Choice": func(a *Attacher) any { return a.Choice("x", "max", "avg") },
	"DType":  func(a *Attacher) any { return a.DType("x", tensor.Float32) },
}

func TestAttributesAreCoerced(t *testing.T) {
	for _, c := range []struct {
		reader      string
		value, want any
	}{
		{"Bool", nil, true},
		{"Bool", int64(0), false},
		{"Bool", 0.25, true},
		{"Bool", []bool{false}, false},
		{"Int", nil, 7},
		{"Int", true, 1},
		{"Int", -3.0, -3},
		{"Int", []int64{4}, 4},
		{"Int", int64(math.MaxInt64), math.MaxInt},
		{"Int", int64(math.MinInt64), math.MinInt},
		{"Float", nil, 0.5},
		{"Float", int64(2), 2.0},
		{"Number", int64(1<<53 + 1), Number{Int: 1<<53 + 1, Float: 1 << 53}},
		{"Number", complex(-1.5, 2), Number{Int: -1, Float: -1.5, Imag: 2}},
		{"Number", math.Inf(1), Number{Int: math.MaxInt64, Float: math.Inf(1)}},
		{"Ints", nil, []int{1, 2}},
		{"Ints", int64(3), []int{3}},
		{"Ints", []float64{3, -1}, []int{3, -1}},
		{"Ints", []int64{}, []int{}},
		{"Floats", nil, []float64{1.5}},
		{"Floats", []int64{1, 2}, []float64{1, 2}},
		{"String", nil, "none"},
		{"String", "", ""},
		{"Choice", nil, "max"},
		{"Choice", "avg", "avg"},
		{"DType", nil, tensor.Float32},
		{"DType", int64(-1), tensor.Float32},
		{"DType", tensor.DType(0), tensor.Float32},
		{"DType", int64(3), tensor.Int64},
		{"DType", "bool", tensor.Bool},
		{"DType", tensor.Float64, tensor.Float64},
	} {
		a := attacherOf(graph.Node{Attrs: graph.Attrs{}})
		if c.value != nil {
			a.node.Attrs["x"] = c.value
		}
		assert.Equal(t, c.want, readers[c.reader](a), "%s of %#v", c.reader, c.value)
		assert.NoError(t, a.err, "%s of %#v", c.reader, c.value)
	}
}

func TestBadAttributesAreNamed(t *testing.T) {
	for _, c := range []struct {
		reader  string
		value   any
		message string
	}{
		{"Bool", "yes", "x must be numeric"},
		{"Int", 1.5, "x must be a whole number"},
		{"Int", math.NaN(), "x must be a whole number"},
		{"Int", []int64{1, 2}, "x must be one number, got 2"},
		{"Float", []int64{}, "x must be one number, got 0"},
		{"Ints", []float64{1, 2.5}, "x must be a whole number"},
		{"Floats", []string{"a"}, "x must be numeric"},
		{"String", int64(1), "x must be text"},
		{"Choice", "min", `x is "min", want one of: max, avg`},
		{"DType", "float7", "x: "},
		{"DType", int64(999), "x: "},
	} {
		a := attacherOf(graph.Node{Attrs: graph.Attrs{"x": c.value}})
		readers[c.reader](a)
		assert.ErrorIs(t, a.err, ErrAttribute)
		assert.ErrorContains(t, a.err, c.message)
	}
}

func TestAComputedAttributeIsNotReplacedByItsDefault(t *testing.T) {
	for name, read := range readers {
		a := attacherOf(graph.Node{Inputs: graph.Slots{"x": {{}}}})
		read(a)
		assert.ErrorContains(t, a.err, "x must be a constant", name)
	}
}

func TestDefaultsFollowTheGraphsVersion(t *testing.T) {
	checkpoints := []Checkpoint{
		{Before: graph.Attrs{"x": int64(1)}},
		{Before: graph.Attrs{"y": true}},
		{Before: graph.Attrs{"x": int64(2)}},
	}
	for version, want := range map[int]int{0: 1, 1: 2, 2: 2, 3: 7, graph.LatestVersion: 7} {
		assert.Equal(t, want, attacherOf(graph.Node{Version: version}, checkpoints...).Int("x", 7), "version %d", version)
	}
	given := attacherOf(graph.Node{Attrs: graph.Attrs{"x": int64(5)}}, checkpoints...)
	assert.Equal(t, 5, given.Int("x", 7))
}

func tensorOf[T any](dtype tensor.DType, values ...T) *Tensor {
	return &Tensor{DType: dtype, Shape: tensor.Shape{len(values)}, Data: memory.Bytes(values)}
}

func TestTensorsOverrideAListInOrderOfPriority(t *testing.T) {
	one, two := tensorOf(tensor.Int32, int32(8)), tensorOf(tensor.Int64, int64(4), int64(5))
	for name, c := range map[string]struct {
		slots graph.Slots
		in    []*Tensor
		want  []int
	}{
		"no tensor":          {nil, nil, []int{1, 2}},
		"the second slot":    {graph.Slots{"Whole": {{}}}, []*Tensor{two}, []int{4, 5}},
		"both slots":         {graph.Slots{"Whole": {{}}, "List": {{}, {}}}, []*Tensor{one, one}, []int{8, 8}},
		"the attribute slot": {graph.Slots{"x": {{}}}, []*Tensor{two}, []int{4, 5}},
	} {
		a := attacherOf(graph.Node{Inputs: c.slots, Attrs: graph.Attrs{"x": []int64{1, 2}}})
		param := a.IntsParam("x", "List", "Whole")
		got, err := param.Get(c.in, nil)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
		assert.Len(t, a.in, len(c.in), name)
		_, fixed := param.Fixed()
		assert.Equal(t, c.in == nil, fixed, name)
	}
}

func TestATensorOverridesANumber(t *testing.T) {
	param := attacherOf(graph.Node{Inputs: graph.Slots{"X": {{}}}}).NumberParam("x", IntNumber(7), "X")
	got, err := param.Get([]*Tensor{tensorOf(tensor.Float32, float32(2.5))})
	require.NoError(t, err)
	assert.Equal(t, FloatNumber(2.5), got)
	_, err = param.Get([]*Tensor{{DType: tensor.Float32}})
	assert.ErrorIs(t, err, ErrNeedsData)
	_, err = param.Get([]*Tensor{tensorOf(tensor.Float64, 1.0, 2.0)})
	assert.ErrorIs(t, err, tensor.ErrShape)
}
