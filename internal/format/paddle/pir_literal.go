package paddle

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// maxLiteralLen is above the length of any list attribute, and keeps a large full from unrolling.
const maxLiteralLen = 32

// literalOf returns the result of a full or a full_int_array as an attribute's value.
func literalOf(op *pirOp) (any, bool) {
	switch op.source() {
	case "full_int_array":
		return as[[]int64](op.attrs["value"])
	case "full":
		shape, hasShape := op.attrs["shape"].([]int64)
		dtype, _ := op.attrs["dtype"].(tensor.DType)
		value, ok := castLiteral(op.attrs["value"], dtype)
		switch {
		case !ok || !hasShape || len(shape) > 1:
		case len(shape) == 0 || shape[0] == 1:
			return value, true
		case shape[0] >= 0 && shape[0] <= maxLiteralLen:
			return typedList(slices.Repeat([]any{value}, int(shape[0])))
		}
	}
	return nil, false
}

// castLiteral returns what a tensor of dtype holds when it is filled with value. It declines the
// rarer types and values out of range, which are left to the operator that fills.
func castLiteral(value any, dtype tensor.DType) (any, bool) {
	if exact, ok := value.(int64); ok && dtype == tensor.Int64 {
		return exact, true
	}
	number, ok := asFloat(value)
	switch {
	case !ok:
	case dtype == tensor.Bool:
		return number != 0, true
	case dtype == tensor.Float32:
		return float64(float32(number)), true
	case dtype == tensor.Float64:
		return number, true
	case dtype == tensor.Int32 && math.Abs(number) < 1<<31, dtype == tensor.Int64 && math.Abs(number) < 1<<63:
		return int64(number), true
	}
	return nil, false
}

// foldLiterals returns the attribute that a tensor, or a list of one-element tensors, stands for.
func foldLiterals(values []*graph.Value, literals map[*graph.Value]any) (any, bool) {
	if len(values) == 1 {
		literal, ok := literals[values[0]]
		return literal, ok
	}
	items := make([]any, len(values))
	for i, value := range values {
		items[i] = literals[value]
		if list, ok := items[i].([]int64); ok && len(list) == 1 {
			items[i] = list[0]
		}
	}
	return typedList(items)
}
