package sequence

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "rnn", Types: op.Floats, Attach: attachRNN,
		Limits: "Dropout between layers is never applied. Reserve and DropoutState cannot be read.",
	})
}

// rnn is a stack of recurrent layers over a padded, time-major batch. Each direction of each layer
// is a unit, and has two matrices and two biases: one of each for the input, one for the state.
type rnn struct {
	form                     cellForm
	layers, directions, size int
	// weights holds the matrices of all units, and then their biases.
	initial, weights, final op.Span

	// packed has the matrices once the operator is prepared, and features the input's width.
	packed, packedReset [][]float32
	features            int
}

var (
	_ op.Costly   = (*rnn)(nil)
	_ op.Preparer = (*rnn)(nil)
)

const rnnLengths = 1 // the input SequenceLength

var rnnModes = map[string]cellForm{
	"RNN_TANH": {kind: simpleCell, candidate: tanh},
	"RNN_RELU": {kind: simpleCell, candidate: relu},
	"LSTM":     {kind: lstmCell, gate: sigmoid, candidate: tanh, output: tanh},
	"GRU":      {kind: gruCell, gate: sigmoid, candidate: tanh},
	// ONNX's usual GRU.
	"GRU_RESET_FIRST": {kind: raggedGRUCell, gate: sigmoid, candidate: tanh},
}

// maxHiddenSize keeps the width of the gates within 32 bits.
const maxHiddenSize = 1 << 24

func attachRNN(a *op.Attacher) op.Operator {
	a.Input("Input")
	a.OptionalInput("SequenceLength")
	a.Output("Out")
	o := &rnn{
		initial: a.Inputs("PreState"), weights: a.Inputs("WeightList"), final: a.Outputs("State"),
		form:   rnnModes[a.Choice("mode", "RNN_TANH", "RNN_RELU", "LSTM", "GRU", "GRU_RESET_FIRST")],
		layers: a.Int("num_layers", 1), directions: 1, size: a.Int("hidden_size", 100),
	}
	if a.Bool("is_bidirec", false) {
		o.directions = 2
	}
	states := 1
	if o.form.kind == lstmCell {
		states = 2
	}
	switch {
	case o.size < 1 || o.size > maxHiddenSize:
		a.Failf("hidden_size must be from 1 to %d, got %d", maxHiddenSize, o.size)
	case o.layers < 1 || o.layers > o.weights.Len() || o.weights.Len() != 4*o.units():
		a.Failf("WeightList must hold 4 tensors for each direction of %d layers, got %d", o.layers, o.weights.Len())
	case o.initial.Len() != states || o.final.Len() != states && o.final.Len() != 0:
		a.Failf("PreState and State must each hold %d tensors, got %d and %d", states, o.initial.Len(), o.final.Len())
	}
	return o
}

func (o *rnn) units() int { return o.layers * o.directions }

// width returns the number of columns in the gates.
func (o *rnn) width() int { return o.form.kind.gates() * o.size }

// depth returns the width of what matrix i multiplies, given that of the operator's input.
func (o *rnn) depth(i, features int) int {
	switch {
	case i%2 == 1:
		return o.size
	case i/2 < o.directions:
		return features
	}
	return o.directions * o.size
}

// checkWeights checks the shapes of the matrices and biases that are present.
func (o *rnn) checkWeights(in []*op.Tensor, features int) error {
	list := o.weights.Of(in)
	for i := range 2 * o.units() {
		if err := cmp.Or(
			needShape("a matrix in WeightList", list[i], o.width(), o.depth(i, features)),
			needShape("a bias in WeightList", list[2*o.units()+i], o.width()),
		); err != nil {
			return err
		}
	}
	return nil
}

func (o *rnn) Infer(in, out []*op.Tensor) error {
	x := in[0]
	if x.Rank() != 3 {
		return op.ShapeErrorf("Input must have rank 3: steps, sequences and features")
	}
	steps, count, features := x.Shape[0], x.Shape[1], x.Shape[2]
	if o.packed != nil && features != o.features {
		return op.ShapeErrorf("Input has %d features, but the weights take %d", features, o.features)
	}
	// The weights follow the states, and a prepared operator still has its biases.
	if err := cmp.Or(
		op.SameType(x, in[o.initial.Start]), op.SameType(in[o.initial.Start:o.weights.End]...),
		o.checkWeights(in, features), needLengths("SequenceLength", in[rnnLengths], count),
	); err != nil {
		return err
	}
	for _, t := range o.initial.Of(in) {
		if err := needShape("PreState", t, o.units(), count, o.size); err != nil {
			return err
		}
	}
	out[0].Set(x.DType, steps, count, o.directions*o.size)
	for _, t := range o.final.Of(out) {
		t.Set(x.DType, o.units(), count, o.size)
	}
	return nil
}

// rnnMatrix views matrix i, which Paddle stores transposed. Where the cell resets the state first,
// the columns that multiply the result are apart.
func rnnMatrix[T op.Float](o *rnn, in []*op.Tensor, i, features int) (matrix, reset block[T]) {
	depth := o.depth(i, features)
	matrix = block[T]{data: generic.Data[T](o.weights.Of(in)[i]), rows: depth, cols: o.width(), row: 1, col: depth}
	if o.form.kind == raggedGRUCell && i%2 == 1 {
		reset, matrix.cols = matrix, 2*o.size
		reset.cols, reset.data = o.size, reset.data[min(2*o.size*depth, len(reset.data)):]
	}
	return matrix, reset
}

func (o *rnn) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	list := o.weights.Of(constants)
	for _, t := range list {
		if t == nil || t.DType != tensor.Float32 || t.Rank() == 0 || t.Len() == 0 {
			return nil, nil
		}
	}
	prepared := *o
	prepared.features = list[0].Shape[list[0].Rank()-1]
	if o.checkWeights(constants, prepared.features) != nil {
		return nil, nil
	}
	var released []int
	for i := range 2 * o.units() {
		matrix, reset := rnnMatrix[float32](o, constants, i, prepared.features)
		prepared.packed = append(prepared.packed, pack(c, matrix))
		if reset.cols > 0 {
			prepared.packedReset = append(prepared.packedReset, pack(c, reset))
		}
		released = append(released, o.weights.Start+i)
	}
	return &prepared, released
}

func (o *rnn) Cost(in, out []*op.Tensor) op.Cost {
	depths := 0
	for i := range 2 * o.units() {
		depths += o.depth(i, in[0].Shape[2])
	}
	return op.Cost{FLOPs: 2 * float64(in[0].Shape[:2].Len()) * float64(depths) * float64(o.width())}
}

func (o *rnn) Run(c *compute.Context, in, out []*op.Tensor) error {
	b, err := paddedBatch(c, in[0].Shape[0], in[0].Shape[1], in[rnnLengths])
	switch {
	case err != nil:
		return err
	case out[0].Len() == 0:
		for i, t := range o.final.Of(out) {
			copy(t.Data, o.initial.Of(in)[i].Data)
		}
	case in[0].DType == tensor.Float64:
		runRNN[float64](c, o, b, in, out)
	default:
		runRNN[float32](c, o, b, in, out)
	}
	return nil
}

func runRNN[T op.Float](c *compute.Context, o *rnn, b batch, in, out []*op.Tensor) {
	rows := in[0].Shape[:2].Len()
	x, y := dense(op.Data[T](in[0]), rows, in[0].Shape[2]), dense(op.Data[T](out[0]), rows, o.directions*o.size)
	for layer := 0; layer < o.layers && c.Err() == nil; layer++ {
		mark := c.Mark()
		var directions layerJob[T]
		for d := range o.directions {
			directions[d] = projectUnit(c, o, layer*o.directions+d, x, in, out)
			directions[d].batch, directions[d].hidden = b, y.columns(d*o.size, o.size)
		}
		// The projections have consumed x, so every layer can write to the output.
		if x = y; !b.full {
			clear(y.data)
		}
		if o.directions == 1 {
			directions[0].run(c)
		} else {
			compute.Share(c, o.directions, compute.Cost(rows, o.width(), o.size+compute.CostExp), directions)
		}
		c.Release(mark)
	}
}

// layerJob is the directions of one layer.
type layerJob[T op.Float] [2]recurrence[T]

func (directions *layerJob[T]) Work(c *compute.Context, lo, hi int) {
	for d := lo; d < hi; d++ {
		directions[d].run(c)
	}
}

// projectUnit multiplies all steps of x by a unit's input matrix, and returns the rest of its work.
func projectUnit[T op.Float](c *compute.Context, o *rnn, unit int, x block[T], in, out []*op.Tensor) recurrence[T] {
	var matrices [2]weights[T]
	var reset weights[T]
	for i := range matrices {
		var packed []float32
		if o.packed != nil {
			packed = o.packed[2*unit+i]
		}
		matrix, apart := rnnMatrix[T](o, in, 2*unit+i, in[0].Shape[2])
		matrices[i] = weightsOf(c, matrix, packed)
		if apart.cols > 0 {
			if o.packed != nil {
				packed = o.packedReset[unit]
			}
			reset = weightsOf(c, apart, packed)
		}
	}
	biases := o.weights.Of(in)[2*(o.units()+unit):]
	r := recurrence[T]{
		cell:    cell[T]{cellForm: o.form, size: o.size, recurrent: matrices[1], reset: reset, bias: op.Data[T](biases[1])},
		reverse: unit%o.directions == 1,
		gates:   scratchBlock[T](c, x.rows, o.width()),
	}
	r.gates.multiply(c, x, &matrices[0], op.Data[T](biases[0]), false)
	first := unit * in[0].Shape[1] * o.size
	for i, t := range o.initial.Of(in) {
		r.initial[i] = op.Data[T](t)[first:]
	}
	for i, t := range o.final.Of(out) {
		r.final[i] = op.Data[T](t)[first:]
	}
	return r
}
