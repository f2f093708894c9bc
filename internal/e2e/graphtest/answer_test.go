package graphtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

// The ways to compare a tensor with Paddle's.
const (
	// values are within a model's tolerance, and integers are equal.
	values = "values"
	// labels are rows of probabilities whose largest stand in the same places.
	labels = "labels"
	// detections are rows that start with a label, a score and a box, in any order.
	detections = "detections"
	// choices are integers made from floats, a few of which differ at near-ties. Whatever reads
	// them gets Paddle's, so that the rest of the graph can still be compared.
	choices = "choices"
)

// tolerance is a model's, as a share of the largest magnitude.
const tolerance = 1e-3

// answer has every Stride-th element of one of Paddle's tensors.
type answer struct {
	Name, Kind, File string
	Shape            tensor.Shape
	Stride           int

	samples *tensor.Tensor
}

func (a *answer) check(got *tensor.Tensor) error {
	if got.DType() != a.samples.DType() || !got.Shape().Equal(a.Shape) {
		return fmt.Errorf("got %v, want %v%v", got, a.samples.DType(), a.Shape)
	}
	width := got.DType().Size()
	sampled := a.samples.Clone()
	for i := range sampled.Len() {
		copy(sampled.Bytes()[i*width:][:width], got.Bytes()[i*a.Stride*width:])
	}
	want, have := numbers(a.samples), numbers(sampled)
	switch a.Kind {
	case values:
		return fixture.Compare(fixture.Model, a.samples, sampled)
	case labels:
		return sameLabels(want, have, a.Shape[1])
	case detections:
		return sameDetections(want, have, a.Shape[1])
	case choices:
		return mostlyEqual(want, have)
	}
	return fmt.Errorf("no comparison is named %q", a.Kind)
}

func numbers(t *tensor.Tensor) []float64 {
	header := op.Of(t)
	all := make([]float64, t.Len())
	for i := range all {
		if all[i] = header.At(i).Float; t.DType() < tensor.Float32 {
			all[i] = float64(header.At(i).Int)
		}
	}
	return all
}

func bestOfRows(scores []float64, classes int) (best []int) {
	for row := range slices.Chunk(scores, classes) {
		best = append(best, slices.Index(row, slices.Max(row)))
	}
	return best
}

func sameLabels(want, got []float64, classes int) error {
	if w, g := bestOfRows(want, classes), bestOfRows(got, classes); !slices.Equal(w, g) {
		return fmt.Errorf("got labels %v, want %v", g, w)
	}
	return nil
}

// sameDetections pairs each of Paddle's rows with another of ours. Rows that tie with the lowest
// score may have been cut off instead.
func sameDetections(want, got []float64, columns int) error {
	const label, score, box, end = 0, 1, 2, 6
	lowest, extent := math.Inf(1), 0.0
	for row := range slices.Chunk(want, columns) {
		lowest, extent = min(lowest, row[score]), max(extent, largest(row[box:end]))
	}
	const nearTie = 1e-5
	unpaired := slices.Collect(slices.Chunk(got, columns))
	for row := range slices.Chunk(want, columns) {
		i := slices.IndexFunc(unpaired, func(other []float64) bool {
			return other[label] == row[label] && math.Abs(other[score]-row[score]) <= tolerance &&
				distance(other[box:end], row[box:end]) <= tolerance*extent
		})
		if i >= 0 {
			unpaired = slices.Delete(unpaired, i, i+1)
		} else if row[score] > lowest+nearTie {
			return fmt.Errorf("detection %.6g is missing", row)
		}
	}
	return nil
}

func mostlyEqual(want, got []float64) error {
	different := 0
	for i := range want {
		if want[i] != got[i] {
			different++
		}
	}
	if different*20 > len(want) {
		return fmt.Errorf("%d of %d choices differ, which is more than near-ties explain", different, len(want))
	}
	return nil
}

func largest(v []float64) float64 { return max(slices.Max(v), -slices.Min(v)) }

func distance(a, b []float64) (d float64) {
	for i := range a {
		d = max(d, math.Abs(a[i]-b[i]))
	}
	return d
}

// differs tells whether b, another run's answer, would clearly fail as a.
func (a *answer) differs(b *answer) bool {
	if !a.Shape.Equal(b.Shape) {
		return true
	}
	x, y := numbers(a.samples), numbers(b.samples)
	switch a.Kind {
	case labels:
		return sameLabels(x, y, a.Shape[1]) != nil
	case detections:
		return sameDetections(x, y, a.Shape[1]) != nil
	}
	return distance(x, y) > 20*tolerance*largest(x)
}
