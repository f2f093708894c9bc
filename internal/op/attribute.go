package op

import (
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// Has reports whether the node gives the attribute, as a constant or through a tensor.
func (a *Attacher) Has(name string) bool {
	a.asked.addAttr(name)
	_, ok := a.node.Attrs[name]
	return ok || a.filled(name)
}

// attribute returns the node's value, or the default of the era in which the graph was written.
func (a *Attacher) attribute(name string) (any, bool) {
	a.asked.addAttr(name)
	if a.filled(name) {
		a.Failf("%s must be a constant, but the graph computes it", name)
		return nil, false
	}
	if value, ok := a.node.Attrs[name]; ok {
		return value, true
	}
	for version, checkpoint := range a.definition.Checkpoints {
		if value, ok := checkpoint.Before[name]; ok && a.node.Version <= version {
			return value, true
		}
	}
	return nil, false
}

// Numbers returns a numeric or boolean attribute as a list, and whether the node has it. Files
// disagree on the types of attributes, and on whether one value is a list, so all are accepted.
func (a *Attacher) Numbers(name string) ([]Number, bool) {
	value, ok := a.attribute(name)
	if !ok {
		return nil, false
	}
	switch v := value.(type) {
	case bool:
		return []Number{BoolNumber(v)}, true
	case int64:
		return []Number{IntNumber(v)}, true
	case float64:
		return []Number{FloatNumber(v)}, true
	case complex128:
		return []Number{ComplexNumber(v)}, true
	case []bool:
		return convert(v, BoolNumber), true
	case []int64:
		return convert(v, IntNumber), true
	case []float64:
		return convert(v, FloatNumber), true
	case []complex128:
		return convert(v, ComplexNumber), true
	}
	a.Failf("%s must be numeric, got %q", name, value)
	return nil, false
}

func convert[From, To any](values []From, f func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}

// Number returns an attribute that holds one number.
func (a *Attacher) Number(name string, fallback Number) Number {
	numbers, ok := a.Numbers(name)
	if !ok {
		return fallback
	}
	if len(numbers) != 1 {
		a.Failf("%s must be one number, got %d", name, len(numbers))
		return fallback
	}
	return numbers[0]
}

// Bool returns a boolean attribute.
func (a *Attacher) Bool(name string, fallback bool) bool {
	return a.Number(name, BoolNumber(fallback)).Bool()
}

// Int returns an integer attribute.
func (a *Attacher) Int(name string, fallback int) int {
	return a.index(name, a.Number(name, IntNumber(int64(fallback))))
}

func (a *Attacher) index(name string, n Number) int {
	if n.Float != float64(n.Int) {
		a.Failf("%s must be a whole number, got %v", name, n.Float)
	}
	return n.Index()
}

// Float returns a real attribute.
func (a *Attacher) Float(name string, fallback float64) float64 {
	return a.Number(name, FloatNumber(fallback)).Float
}

// Ints returns an attribute that holds a list of integers.
func (a *Attacher) Ints(name string, fallback ...int) []int {
	if numbers, ok := a.Numbers(name); ok {
		return convert(numbers, func(n Number) int { return a.index(name, n) })
	}
	return fallback
}

// Floats returns an attribute that holds a list of real numbers.
func (a *Attacher) Floats(name string, fallback ...float64) []float64 {
	if numbers, ok := a.Numbers(name); ok {
		return convert(numbers, func(n Number) float64 { return n.Float })
	}
	return fallback
}

// String returns a text attribute.
func (a *Attacher) String(name, fallback string) string {
	value, ok := a.attribute(name)
	if !ok {
		return fallback
	}
	text, ok := value.(string)
	if !ok {
		a.Failf("%s must be text, got %v", name, value)
	}
	return text
}

// Choice returns a text attribute that must be its default or one of the others.
func (a *Attacher) Choice(name, fallback string, others ...string) string {
	text := a.String(name, fallback)
	if text != fallback && !slices.Contains(others, text) {
		a.Failf("%s is %q, want one of: %s", name, text, strings.Join(append([]string{fallback}, others...), ", "))
		return fallback
	}
	return text
}

// DType returns an attribute that names an element type: as a DType, by name, or by Paddle's code.
// A negative code means the default.
func (a *Attacher) DType(name string, fallback tensor.DType) tensor.DType {
	value, _ := a.attribute(name)
	dtype, err := fallback, error(nil)
	switch v := value.(type) {
	case tensor.DType:
		if v != 0 {
			dtype, err = tensor.ParseDType(v.String())
		}
	case string:
		dtype, err = tensor.ParseDType(v)
	default:
		if code := a.Int(name, -1); code >= 0 {
			dtype, err = graph.DTypeOf(int64(code))
		}
	}
	if err != nil {
		a.Failf("%s: %v", name, err)
		return fallback
	}
	return dtype
}
