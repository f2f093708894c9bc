package op

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// probe is an operator whose Run is the test's.
type probe func(c *compute.Context)

func (probe) Infer(in, out []*Tensor) error {
	out[0].SetLike(in[0])
	return nil
}

func (p probe) Run(c *compute.Context, _, _ []*Tensor) error {
	p(c)
	return nil
}

var x, y, extra = &graph.Value{Name: "x"}, &graph.Value{Name: "y"}, &graph.Value{Name: "extra"}

// attachProbe attaches a probe to the slots. Only y is read.
func attachProbe(t *testing.T, inputs, outputs graph.Slots, run probe) (*Node, error) {
	Register(Definition{Name: t.Name(), Types: Floats, Attach: func(a *Attacher) Operator {
		a.Input("X")
		a.OptionalInput("Bias")
		a.Output("Out")
		a.OptionalOutput("Mask")
		return run
	}})
	defer delete(registry, t.Name())
	node := &graph.Node{Type: t.Name(), Source: "probe", Inputs: inputs, Outputs: outputs}
	return Attach(node, func(value *graph.Value) bool { return value == y })
}

func TestAttachOrdersSlotsAndDropsUnreadOptionalOutputs(t *testing.T) {
	node, err := attachProbe(t, graph.Slots{"X": {x}}, graph.Slots{"Out": {y}, "Mask": {extra}, "Other": {extra}}, nil)
	require.NoError(t, err)
	assert.Equal(t, []*graph.Value{x, nil}, node.In)
	assert.Equal(t, []*graph.Value{y, nil}, node.Out)
}

func TestAttachNamesWhatIsWrong(t *testing.T) {
	for message, slots := range map[string][2]graph.Slots{
		"input X is missing":              {nil, {"Out": {y}}},
		"input X holds 2 tensors":         {{"X": {x, x}}, {"Out": {y}}},
		"output Out is missing":           {{"X": {x}}, nil},
		"output Other is not implemented": {{"X": {x}}, {"Out": {extra}, "Other": {y}}},
	} {
		_, err := attachProbe(t, slots[0], slots[1], nil)
		assert.ErrorIs(t, err, ErrAttribute)
		assert.ErrorContains(t, err, "operator probe")
		assert.ErrorContains(t, err, message)
	}
	_, err := Attach(&graph.Node{Type: "unheard_of"}, nil)
	assert.Equal(t, &UnsupportedError{Operators: []string{"unheard_of"}}, err)
}

func evaluateProbe(t *testing.T, c *compute.Context, input *Tensor, run probe) error {
	node, err := attachProbe(t, graph.Slots{"X": {x}}, graph.Slots{"Out": {y}}, run)
	require.NoError(t, err)
	return node.Evaluate(c, []*Tensor{input, nil}, []*Tensor{{}, nil})
}

func TestInputsAreCheckedBeforeTheOperatorSeesThem(t *testing.T) {
	for message, input := range map[string]*Tensor{
		`input "x" has not been set`:  nil,
		`input "x" is a tensor array`: {List: true},
		"rank 10 is above the limit":  {DType: tensor.Float32, Shape: make(tensor.Shape, MaxRank+1)},
		"int32 is not one of":         tensorOf(tensor.Int32, int32(1)),
	} {
		assert.ErrorContains(t, evaluateProbe(t, compute.NewContext(nil), input, nil), message)
	}
}

func TestAPanicBecomesAnErrorThatNamesTheOperator(t *testing.T) {
	c := compute.NewContext(nil)
	err := evaluateProbe(t, c, tensorOf(tensor.Float64, 1.0, 2.0), func(c *compute.Context) {
		compute.Scratch[byte](c, 100)
		panic("fault")
	})
	assert.EqualError(t, err, `operator probe (writing "y") on float64[2]: internal error: fault`)
	assert.Zero(t, c.Mark())
}

func TestACancelledRunIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, err := compute.Borrow(ctx, nil, 1)
	require.NoError(t, err)
	defer c.Return()
	err = evaluateProbe(t, c, tensorOf(tensor.Float64, 1.0), func(*compute.Context) { cancel() })
	assert.Equal(t, context.Canceled, err)
}
