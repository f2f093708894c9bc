package paddle

import (
	"fmt"
	"math"
	"strings"

	"github.com/mailru/easyjson/jlexer"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// parameterName is the attribute that names a parameter.
const parameterName = "parameter_name"

// pirAttributes adds a list of named attributes to attrs. A parameter has bare flags and a bare
// name in their place.
func (d *jsonDecoder) pirAttributes(attrs graph.Attrs) {
	for range d.elements() {
		switch {
		case d.at('{'):
			d.pirAttribute(attrs)
		case d.CurrentToken() == jlexer.TokenString:
			attrs[parameterName] = d.String()
		default:
			d.skip()
		}
	}
}

func (d *jsonDecoder) pirAttribute(attrs graph.Attrs) {
	var name string
	var value any
	for key := range d.members() {
		switch key {
		case "N":
			name = d.name()
		case "AT":
			value = d.taggedValue()
		default:
			d.skip()
		}
	}
	if value != nil && name != "struct_name" {
		attrs[name] = value
	}
}

// taggedValue returns an attribute as one of graph.Attrs' types, or nil if it has no such form.
func (d *jsonDecoder) taggedValue() any {
	var tag string
	var value any
	for key := range d.members() {
		switch key {
		case "#":
			tag = d.UnsafeString()
		case "D":
			value = d.bareValue()
		case "VD":
			value = d.nonFinite()
		default:
			d.skip()
		}
	}
	items, isList := value.([]any)
	switch tag {
	case "1.a_place":
		return nil
	case "1.a_dtype":
		name, _ := value.(string)
		return pirDType(name)
	case "1.a_scalar":
		return pirScalar(items)
	case "0.a_c64", "0.a_c128":
		return pirComplex(items)
	case "0.a_f32":
		if number, ok := asFloat(value); ok {
			return float64(float32(number))
		}
	}
	if !isList {
		return value
	}
	if list, ok := typedList(items); ok {
		return list
	}
	return nil
}

// bareValue reads any JSON value. An array comes back as []any, and an object is a tagged value.
func (d *jsonDecoder) bareValue() any {
	switch token := d.CurrentToken(); {
	case token == jlexer.TokenBool:
		return d.Bool()
	case token == jlexer.TokenNumber:
		return d.number()
	case token == jlexer.TokenString:
		return d.name()
	case d.at('{'):
		return d.taggedValue()
	case d.at('['):
		items := []any{}
		for range d.elements() {
			items = append(items, d.bareValue())
		}
		return items
	}
	d.Null()
	return nil
}

func (d *jsonDecoder) nonFinite() float64 {
	switch text := d.UnsafeString(); strings.ToUpper(text) {
	case "INF":
		return math.Inf(1)
	case "-INF":
		return math.Inf(-1)
	case "NAN":
	default:
		d.AddError(fmt.Errorf("%.32q is not INF, -INF or NAN", text))
	}
	return math.NaN()
}

// pirDType returns a tensor.DType, or the name of a type that is not supported, which the operator
// that needs it will refuse.
func pirDType(name string) any {
	switch {
	case name == "float16", name == "bfloat16":
		return tensor.Float32
	case strings.HasPrefix(strings.ToLower(name), "undefined"):
		return tensor.DType(0)
	}
	if dtype, err := tensor.ParseDType(name); err == nil {
		return dtype
	}
	return name
}

// pirScalar returns the value in [type name, value] or [type name, real, imaginary].
func pirScalar(items []any) any {
	if len(items) < 2 {
		return nil
	}
	if parts, ok := items[1].([]any); ok {
		return pirComplex(parts)
	}
	if len(items) > 2 {
		return pirComplex(items[1:])
	}
	return items[1]
}

func pirComplex(items []any) any {
	if parts, ok := convertAll(items, asFloat); ok && len(parts) == 2 {
		return complex(parts[0], parts[1])
	}
	return nil
}
