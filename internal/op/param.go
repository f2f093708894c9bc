package op

import "slices"

// IntsParam is a list of integers that an attribute gives, unless tensors override it.
type IntsParam struct {
	fixed   []int
	tensors Span
}

// IntsParam reads a list from the first of the slots that holds anything, in order of priority, or
// else from the attribute. The slot may hold one tensor or one per element. It takes a varying
// number of input indices, so call it after attaching the inputs whose positions are fixed.
func (a *Attacher) IntsParam(attribute string, slots ...string) IntsParam {
	if tensors, ok := a.override(attribute, slots); ok {
		return IntsParam{tensors: tensors}
	}
	return IntsParam{fixed: a.Ints(attribute)}
}

// TensorInts is IntsParam for a list that no attribute gives. It is empty if the slots are.
func (a *Attacher) TensorInts(slots ...string) IntsParam {
	tensors, _ := a.firstFilled(slots)
	return IntsParam{tensors: tensors}
}

// FixedInts returns the parameter that always has the given values.
func FixedInts(values ...int) IntsParam { return IntsParam{fixed: values} }

// Fixed returns the list if it does not come from tensors.
func (p IntsParam) Fixed() ([]int, bool) { return p.fixed, p.tensors.Len() == 0 }

// Get appends the list to dst, which callers keep on the stack.
func (p IntsParam) Get(in []*Tensor, dst []int) ([]int, error) {
	dst = append(dst, p.fixed...)
	for _, t := range p.tensors.Of(in) {
		var err error
		if dst, err = t.Ints(dst); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// NumberParam is a number that an attribute gives, unless a tensor overrides it.
type NumberParam struct {
	fixed  Number
	tensor Span
}

// NumberParam is IntsParam for a single number with a default.
func (a *Attacher) NumberParam(attribute string, fallback Number, slots ...string) NumberParam {
	tensors, ok := a.override(attribute, slots)
	if !ok {
		return NumberParam{fixed: a.Number(attribute, fallback)}
	}
	if tensors.Len() != 1 {
		a.Failf("%s is given by %d tensors, want one", attribute, tensors.Len())
	}
	return NumberParam{tensor: tensors}
}

// FixedNumber returns the parameter that always has the given value.
func FixedNumber(value Number) NumberParam { return NumberParam{fixed: value} }

// Fixed returns the number if it does not come from a tensor.
func (p NumberParam) Fixed() (Number, bool) { return p.fixed, p.tensor.Len() == 0 }

// Get returns the number.
func (p NumberParam) Get(in []*Tensor) (Number, error) {
	if p.tensor.Len() == 0 {
		return p.fixed, nil
	}
	return in[p.tensor.Start].Scalar()
}

func (a *Attacher) override(attribute string, slots []string) (Span, bool) {
	a.asked.addAttr(attribute)
	if tensors, ok := a.firstFilled(slots); ok {
		return tensors, true
	}
	if a.HasInput(attribute) {
		return a.Inputs(attribute), true
	}
	return Span{}, false
}

func (a *Attacher) firstFilled(slots []string) (Span, bool) {
	a.asked.addInputs(slots...)
	if i := slices.IndexFunc(slots, a.filled); i >= 0 {
		return a.Inputs(slots[i]), true
	}
	return Span{}, false
}
