package main

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// shownElements is how many of an output's elements the summary lists.
const shownElements = 10

// outputSummary describes an output, which may come in parts along axis 0.
type outputSummary struct {
	name   string
	dtype  tensor.DType
	shape  tensor.Shape
	lod    tensor.LoD // only of an output that came whole
	values []string
	// These are of the elements' real parts. One NaN makes every figure NaN.
	least, most, sum, count float64
}

type outputSummaries []outputSummary

func newSummaries(infos []thole.TensorInfo) outputSummaries {
	all := make(outputSummaries, len(infos))
	for i, info := range infos {
		all[i] = outputSummary{name: info.Name, least: math.Inf(1), most: math.Inf(-1)}
	}
	return all
}

func (all outputSummaries) add(outputs []*tensor.Tensor) {
	for i, output := range outputs {
		all[i].add(output)
	}
}

func (s *outputSummary) add(part *tensor.Tensor) {
	if s.dtype == 0 {
		s.dtype, s.shape, s.lod = part.DType(), slices.Clone(part.Shape()), part.LoD()
	} else {
		s.shape[0], s.lod = s.shape[0]+part.Shape()[0], nil
	}
	elements := op.Of(part)
	for i := range elements.Len() {
		n := elements.At(i)
		if len(s.values) < shownElements {
			s.values = append(s.values, formatElement(s.dtype, n))
		}
		s.least, s.most, s.sum, s.count = min(s.least, n.Float), max(s.most, n.Float), s.sum+n.Float, s.count+1
	}
}

func (all outputSummaries) print(w io.Writer) error {
	var t table
	for i, s := range all {
		t.row(fmt.Sprintf("output %d: %s %v%v", i, s.name, s.dtype, s.shape))
		if len(s.lod) > 0 {
			t.row("", "lod", s.lod)
		}
		if s.count > shownElements {
			s.values = append(s.values, "...")
			t.row("", "range", fmt.Sprintf("%.6g to %.6g, mean %.6g", s.least, s.most, s.sum/s.count))
		}
		t.row("", "values", s.values)
	}
	return t.print(w)
}

func formatElement(dtype tensor.DType, n op.Number) string {
	switch dtype {
	case tensor.Bool:
		return fmt.Sprint(n.Bool())
	case tensor.Float32, tensor.Float64:
		return fmt.Sprintf("%.6g", n.Float)
	case tensor.Complex64, tensor.Complex128:
		return fmt.Sprintf("%.6g", complex(n.Float, n.Imag))
	default:
		return fmt.Sprint(n.Int)
	}
}
