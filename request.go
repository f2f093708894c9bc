package thole

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// request carries one run's tensors between the caller and the engine. It is reused.
type request struct {
	model   *Model
	args    []*op.Tensor
	outputs []*tensor.Tensor
	// columns has the last shape that asColumn gave each input. They are replaced, and never written.
	columns []tensor.Shape
}

func newRequest(m *Model) *request {
	r := &request{model: m, outputs: make([]*tensor.Tensor, len(m.outputs)), columns: make([]tensor.Shape, len(m.inputs))}
	for range m.inputs {
		r.args = append(r.args, new(op.Tensor))
	}
	return r
}

// open checks the inputs' names, types and ranks. Their sizes are left to shape inference.
func (r *request) open(inputs map[string]*tensor.Tensor, outputs []*tensor.Tensor) error {
	declared := r.model.inputs
	for i := range declared {
		want := &declared[i]
		t := inputs[want.Name]
		switch {
		case t == nil || len(inputs) > len(declared):
			return wrongNames(declared, inputs)
		case t.DType() == 0:
			return fmt.Errorf("%w: %q is a zero tensor.Tensor; make one with tensor.New", ErrInput, want.Name)
		case want.DType != 0 && t.DType() != want.DType:
			return fmt.Errorf("%w: %w: %q is %v, want %v", ErrInput, tensor.ErrDType, want.Name, t.DType(), want.DType)
		case want.Shape != nil && len(t.Shape()) != len(want.Shape) && !areBareIDs(t, want.Shape):
			return fmt.Errorf("%w: %w: %q has shape %v, want rank %d as in %v",
				ErrInput, tensor.ErrShape, want.Name, t.Shape(), len(want.Shape), want.Shape)
		}
		*r.args[i] = op.Of(t)
		if len(t.Shape()) < len(want.Shape) {
			r.args[i].Shape = r.asColumn(i, t.Shape())
		}
	}
	if len(inputs) > len(declared) {
		return wrongNames(declared, inputs)
	}
	copy(r.outputs, outputs)
	return nil
}

// areBareIDs reports whether t is integers that lack only the last axis of size 1, which Fluid's models declare for ids.
func areBareIDs(t *tensor.Tensor, declared tensor.Shape) bool {
	rank := len(t.Shape())
	return (t.DType() == tensor.Int64 || t.DType() == tensor.Int32) && rank > 0 && len(declared) == rank+1 && declared[rank] == 1
}

func (r *request) asColumn(i int, shape tensor.Shape) tensor.Shape {
	if last := r.columns[i]; len(last) != len(shape)+1 || !shape.Equal(last[:len(shape)]) {
		r.columns[i] = slices.Concat(shape, tensor.Shape{1})
	}
	return r.columns[i]
}

// explain says whose fault a run's error is, and begins an operator's complaint about shapes with the inputs
// whose sizes are not the declared ones.
func (r *request) explain(err error) error {
	fault, ok := err.(*op.Error) //nolint:errorlint // The result must be of the same type.
	switch {
	case !ok && errors.Is(err, ErrLimit):
		return blame.Input(err)
	case ok && r.isModelsFault(fault):
		fault = op.WithCause(fault, "")
		fault.Err = blame.Model(fault.Err)
		return fault
	case !ok || !errors.Is(err, tensor.ErrShape):
		return err
	}
	var causes []string
	for i, want := range r.model.inputs {
		fits := func(declared, size int) bool { return declared < 0 || declared == size }
		if shape := r.args[i].Shape; want.Shape != nil && !slices.EqualFunc(want.Shape, shape, fits) {
			causes = append(causes, fmt.Sprintf("input %q has shape %v, but the model declares %v", want.Name, shape, want.Shape))
		}
	}
	return op.WithCause(fault, strings.Join(causes, "; "))
}

// isModelsFault reports whether no other inputs that the model declares would have had better types or shapes.
// Integers may be sizes or axes, so their values count too.
func (r *request) isModelsFault(fault *op.Error) bool {
	ofTypes, ofShapes := errors.Is(fault, tensor.ErrDType), errors.Is(fault, tensor.ErrShape)
	for i, want := range r.model.inputs {
		floats := want.DType == tensor.Float32 || want.DType == tensor.Float64
		ofTypes = ofTypes && want.DType != 0
		ofShapes = ofShapes && floats && want.Shape != nil && want.Shape.Equal(r.args[i].Shape) && r.args[i].LoD == nil
	}
	return ofTypes || ofShapes
}

func wrongNames(declared []TensorInfo, inputs map[string]*tensor.Tensor) error {
	var wanted, faults []string
	for _, want := range declared {
		wanted = append(wanted, strconv.Quote(want.Name))
		if inputs[want.Name] == nil {
			faults = append(faults, fmt.Sprintf("%q is missing", want.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(wanted, strconv.Quote(name)) {
			faults = append(faults, fmt.Sprintf("%q is unknown", name))
		}
	}
	return fmt.Errorf("%w: %s; the model's inputs are [%s]", ErrInput, strings.Join(faults, ", "), strings.Join(wanted, ", "))
}

// Accept implements engine.Sink.
func (r *request) Accept(i int, t *op.Tensor) ([]byte, error) {
	name := r.model.outputs[i].Name
	if t == nil || t.List {
		return nil, fmt.Errorf("output %q is not a tensor: it is unset or a tensor array", name)
	}
	out, err := r.outputs[i], error(nil)
	if !r.reusable(i, t) {
		out, err = tensor.Zeros(t.DType, t.Shape...)
	}
	if err != nil {
		return nil, fmt.Errorf("output %q: %w", name, err)
	}
	if !out.LoD().Equal(t.LoD) {
		out = op.WithLoD(out, t.LoD)
	}
	r.outputs[i] = out
	return out.Bytes(), nil
}

func (r *request) reusable(i int, t *op.Tensor) bool {
	out := r.outputs[i]
	if out == nil || out.DType() != t.DType || !out.Shape().Equal(t.Shape) {
		return false
	}
	for _, arg := range r.args {
		if memory.Overlap(out.Bytes(), arg.Data) {
			return false
		}
	}
	for _, earlier := range r.outputs[:i] {
		if earlier != nil && memory.Overlap(out.Bytes(), earlier.Bytes()) {
			return false
		}
	}
	return true
}

// close forgets the caller's tensors.
func (r *request) close() {
	for _, arg := range r.args {
		*arg = op.Tensor{}
	}
	clear(r.outputs)
}
