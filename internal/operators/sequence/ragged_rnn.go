package sequence

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const limits = "The outputs whose names start with Batch cannot be read."
	op.Register(
		op.Definition{Name: "lstm", Types: op.Floats, Limits: limits, Attach: attachLSTM},
		op.Definition{Name: "gru", Types: op.Floats, Limits: limits, Attach: attachGRU},
	)
}

// raggedRNN is one recurrent layer over a ragged batch whose inputs have already been projected.
type raggedRNN struct {
	form               cellForm
	reverse, peepholes bool
	// packed has the recurrent matrices once the operator is prepared, and size their depth.
	packed [2][]float32
	size   int
}

var (
	_ op.Costly   = (*raggedRNN)(nil)
	_ op.Preparer = (*raggedRNN)(nil)
)

// The inputs after Input.
const (
	raggedWeight = 1 + iota
	raggedBias
	raggedHidden
	raggedMemory
)

func attachRagged(a *op.Attacher, kind cellKind) *raggedRNN {
	a.Input("Input")
	a.Input("Weight")
	a.OptionalInput("Bias")
	a.OptionalInput("H0")
	a.OptionalInput("C0")
	a.Output("Hidden")
	a.OptionalOutput("Cell")
	return &raggedRNN{
		form:    cellForm{kind: kind, gate: attachNonlinearity(a, "gate_activation", "sigmoid")},
		reverse: a.Bool("is_reverse", false),
	}
}

func attachLSTM(a *op.Attacher) op.Operator {
	o := attachRagged(a, raggedLSTMCell)
	o.peepholes = a.Bool("use_peepholes", true)
	o.form.candidate = attachNonlinearity(a, "candidate_activation", "tanh")
	o.form.output = attachNonlinearity(a, "cell_activation", "tanh")
	return o
}

func attachGRU(a *op.Attacher) op.Operator {
	o := attachRagged(a, raggedGRUCell)
	o.form.candidate = attachNonlinearity(a, "activation", "tanh")
	o.form.gateAdmits = !a.Bool("origin_mode", false)
	return o
}

// raggedNonlinearities holds the activations by name. In these operators Paddle bounds the input of
// a sigmoid, so that a forget gate never quite closes.
var raggedNonlinearities = map[string]nonlinearity{
	"sigmoid": {kernel.Activation{Kind: kernel.Clamp, Alpha: -40, Beta: 13}, sigmoid.activation},
	"tanh":    tanh, "relu": relu, "identity": {}, "": {},
}

func attachNonlinearity(a *op.Attacher, attribute, fallback string) nonlinearity {
	name := a.String(attribute, fallback)
	f, ok := raggedNonlinearities[name]
	if !ok {
		a.Failf("%s is %q, want one of: sigmoid, tanh, relu, identity", attribute, name)
	}
	return f
}

// hiddenSize returns the width of the state, or 0 if the weights do not give one.
func (o *raggedRNN) hiddenSize(in []*op.Tensor) int {
	if w := in[raggedWeight]; w != nil && w.Rank() == 2 && w.Shape[1] == o.form.kind.gates()*w.Shape[0] {
		return w.Shape[0]
	}
	return o.size
}

func (o *raggedRNN) Infer(in, out []*op.Tensor) error {
	x, size, gates := in[0], o.hiddenSize(in), o.form.kind.gates()
	offsets, err := offsetsOf("Input", x, 1)
	switch {
	case err != nil:
		return err
	case size == 0:
		return op.ShapeErrorf("Weight must be a matrix with %d times as many columns as rows", gates)
	case o.size > 0 && x.DType != tensor.Float32:
		return op.TypeErrorf("the inputs mix %v and %v", x.DType, tensor.Float32)
	}
	biases := gates
	if o.peepholes {
		biases += 3
	}
	if err := cmp.Or(
		op.SameType(in...),
		needShape("Input", x, x.Shape[0], gates*size), needShape("Bias", in[raggedBias], 1, biases*size),
		needShape("H0", in[raggedHidden], len(offsets)-1, size), needShape("C0", in[raggedMemory], len(offsets)-1, size),
	); err != nil {
		return err
	}
	for _, t := range out {
		if t != nil {
			t.Set(x.DType, x.Shape[0], size)
			t.LoD = x.LoD
		}
	}
	return nil
}

// raggedMatrices views Weight. Whatever its shape says, a GRU's is two matrices end to end.
func raggedMatrices[T op.Float](kind cellKind, weight *op.Tensor, size int) (matrices [2]block[T]) {
	data := generic.Data[T](weight)
	if kind == raggedLSTMCell {
		matrices[0] = dense(data, size, 4*size)
		return matrices
	}
	return [2]block[T]{dense(data, size, 2*size), dense(data[len(data)/3*2:], size, size)}
}

func (o *raggedRNN) Prepare(c *compute.Context, constants []*op.Tensor) (op.Operator, []int) {
	prepared, weight := *o, constants[raggedWeight]
	if prepared.size = o.hiddenSize(constants); weight == nil || prepared.size == 0 || weight.DType != tensor.Float32 {
		return nil, nil
	}
	for i, m := range raggedMatrices[float32](o.form.kind, weight, prepared.size) {
		prepared.packed[i] = pack(c, m)
	}
	return &prepared, []int{raggedWeight}
}

func (o *raggedRNN) Cost(in, out []*op.Tensor) op.Cost {
	return op.Cost{FLOPs: 2 * float64(in[0].Len()) * float64(o.hiddenSize(in))}
}

func (o *raggedRNN) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		runRagged[float64](c, o, in, out)
	} else {
		runRagged[float32](c, o, in, out)
	}
	return nil
}

func runRagged[T op.Float](c *compute.Context, o *raggedRNN, in, out []*op.Tensor) {
	rows, width, size := in[0].Shape[0], in[0].Shape[1], o.hiddenSize(in)
	matrices := raggedMatrices[T](o.form.kind, in[raggedWeight], size)
	r := recurrence[T]{
		cell: cell[T]{
			cellForm: o.form, size: size,
			recurrent: weightsOf(c, matrices[0], o.packed[0]), reset: weightsOf(c, matrices[1], o.packed[1]),
		},
		batch: raggedBatch(c, in[0].LoD[0]), reverse: o.reverse,
		gates:   dense(op.Data[T](in[0]), rows, width),
		hidden:  dense(op.Data[T](out[0]), rows, size),
		memory:  dense(generic.Data[T](out[1]), rows, size),
		initial: [2][]T{generic.Data[T](in[raggedHidden]), generic.Data[T](in[raggedMemory])},
	}
	if bias := generic.Data[T](in[raggedBias]); bias != nil {
		r.cell.bias, r.cell.peepholes = bias[:width], bias[width:]
	}
	r.run(c)
}
