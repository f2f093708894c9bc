package paddle

// typedList returns the items as a slice of the narrowest of graph.Attrs' types that holds them
// all, and whether there is one. No items give an empty []int64.
func typedList(items []any) (any, bool) {
	if len(items) == 0 {
		return []int64{}, true
	}
	if list, ok := convertAll(items, as[bool]); ok {
		return list, true
	}
	if list, ok := convertAll(items, asInt); ok {
		return list, true
	}
	if list, ok := convertAll(items, asFloat); ok {
		return list, true
	}
	if list, ok := convertAll(items, asComplex); ok {
		return list, true
	}
	return convertAll(items, as[string])
}

func convertAll[T any](items []any, convert func(any) (T, bool)) ([]T, bool) {
	var list []T
	for _, item := range items {
		value, ok := convert(item)
		if !ok {
			return nil, false
		}
		list = append(list, value)
	}
	return list, true
}

func as[T any](item any) (T, bool) {
	value, ok := item.(T)
	return value, ok
}

func asInt(item any) (int64, bool) {
	switch item {
	case false:
		return 0, true
	case true:
		return 1, true
	}
	return as[int64](item)
}

func asFloat(item any) (float64, bool) {
	if value, ok := asInt(item); ok {
		return float64(value), true
	}
	return as[float64](item)
}

func asComplex(item any) (complex128, bool) {
	if value, ok := asFloat(item); ok {
		return complex(value, 0), true
	}
	return as[complex128](item)
}
