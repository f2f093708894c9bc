// Package detect holds the operators that make, decode, pool and suppress the boxes of object
// detectors. A box is [x1, y1, x2, y2].
package detect

import (
	"fmt"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func init() {
	const polygons = "Boxes have four coordinates; polygons are refused."
	op.Register(
		op.Definition{Name: "prior_box", Types: op.Floats, Attach: attachPriorBox},
		op.Definition{Name: "density_prior_box", Types: op.Floats, Attach: attachDensityPriorBox},
		op.Definition{Name: "box_coder", Types: op.Floats, Attach: attachBoxCoder},
		op.Definition{Name: "yolo_box", Types: op.Floats, Attach: attachYOLOBox},
		op.Definition{
			Name: "roi_align", Types: op.Floats, Attach: attachROIAlign,
			Limits: fmt.Sprintf("A box that is not finite, or needs more than %d samples across one bin, is an error.", mostSamples),
		},
		op.Definition{Name: "multiclass_nms", Types: op.Floats, Limits: polygons, Attach: multiclassNMS()},
		op.Definition{Name: "multiclass_nms2", Types: op.Floats, Limits: polygons, Attach: multiclassNMS("Index")},
		op.Definition{Name: "multiclass_nms3", Types: op.Floats, Limits: polygons, Attach: multiclassNMS("Index", "NmsRoisNum")},
		op.Definition{Name: "matrix_nms", Types: op.Floats, Limits: polygons, Attach: attachMatrixNMS},
		op.Definition{Name: "nms", Types: op.Floats, Attach: attachNMS},
	)
}

// costExp is that of an elementary function in Go, for compute.Parallel.
const costExp = 8 * compute.CostScalar

func exp[T op.Float](x T) T { return T(math.Exp(float64(x))) }

// product is a*b, rounded even where the compiler would fuse it into a sum. Thresholds and
// differences of coordinates need Paddle's roundings.
func product[T op.Float](a, b T) T {
	return T(a * b) //nolint:unconvert // the conversion forbids fusing
}

// sideExtra returns what is added to a side's length: coordinates that are not normalised name
// pixels, and a box includes the last.
func sideExtra(normalized bool) float64 {
	if normalized {
		return 0
	}
	return 1
}

func requireAttributes(a *op.Attacher, names ...string) {
	for _, name := range names {
		if !a.Has(name) {
			a.Failf("%s is missing", name)
		}
	}
}

func positive(a *op.Attacher, name string, fallback int) int {
	value := a.Int(name, fallback)
	if value <= 0 {
		a.Failf("%s is %d, want a positive number", name, value)
	}
	return value
}

// checkBoxes fails unless t has the given rank and ends in an axis of four coordinates.
func checkBoxes(name string, t *op.Tensor, rank int) error {
	if t.Rank() != rank || t.Shape[rank-1] != 4 {
		return op.ShapeErrorf("%s is %v, want rank %d and a last dimension of 4", name, t.Shape, rank)
	}
	return nil
}

func checkIntegers(name string, t *op.Tensor) error {
	if t.DType != tensor.Int32 && t.DType != tensor.Int64 {
		return op.TypeErrorf("%s is %v, want int32 or int64", name, t.DType)
	}
	return nil
}

// countImages returns the number of images among which the rows of boxes are divided: by counts,
// or by their LoD if counts is nil.
func countImages(boxes, counts *op.Tensor) (int, error) {
	switch {
	case counts != nil:
		return counts.Len(), checkIntegers("RoisNum", counts)
	case len(boxes.LoD) == 0:
		return 0, fmt.Errorf("%w: the boxes need a LoD or RoisNum to tell their images", tensor.ErrLoD)
	}
	return len(boxes.LoD[len(boxes.LoD)-1]) - 1, nil
}

// imageOffsets returns the row of boxes at which each image starts, and then the number of rows.
func imageOffsets(c *compute.Context, boxes, counts *op.Tensor) ([]int, error) {
	if counts == nil {
		return boxes.LoD[len(boxes.LoD)-1], nil
	}
	rows := boxes.Shape[0]
	offsets := compute.Scratch[int](c, counts.Len()+1)
	offsets[0] = 0
	for i := range counts.Len() {
		count := counts.At(i).Index()
		if count < 0 || count > rows-offsets[i] {
			return nil, op.ShapeErrorf("RoisNum gives image %d %d boxes, but %d are left", i, count, rows-offsets[i])
		}
		offsets[i+1] = offsets[i] + count
	}
	if total := offsets[counts.Len()]; total != rows {
		return nil, op.ShapeErrorf("RoisNum adds up to %d, but there are %d boxes", total, rows)
	}
	return offsets, nil
}
