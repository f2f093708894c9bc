package document

import (
	"iter"
	"slices"
)

// runs yields the start and the end of each stretch of values that match.
func runs[T any](values []T, match func(T) bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; from < len(values); from++ {
			to := from
			for to < len(values) && match(values[to]) {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// median returns the lower median of a measure of the values, or 0 if there are none.
func median[T any](values []T, measure func(T) float64) float64 {
	if len(values) == 0 {
		return 0
	}
	measures := make([]float64, len(values))
	for i, value := range values {
		measures[i] = measure(value)
	}
	slices.Sort(measures)
	return measures[(len(measures)-1)/2]
}
