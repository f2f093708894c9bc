package detect

import (
	"cmp"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// nms takes boxes in order of merit, and gives the indices of those that no earlier survivor
// overlaps by more than the threshold.
type nms struct{ threshold float32 }

func attachNMS(a *op.Attacher) op.Operator {
	a.Input("Boxes")
	a.Output("KeepBoxesIdxs")
	return nms{float32(a.Float("iou_threshold", 1))}
}

func (nms) Infer(in, out []*op.Tensor) error {
	out[0].DType = tensor.Int64
	return cmp.Or(checkBoxes("Boxes", in[0], 2), op.ErrValueDependent)
}

func (n nms) Run(c *compute.Context, in, out []*op.Tensor) error {
	var kept []int64
	if in[0].DType == tensor.Float32 {
		kept = survivors(c, op.Data[[4]float32](in[0]), n.threshold, math.MaxInt)
	} else {
		kept = survivors(c, op.Data[[4]float64](in[0]), float64(n.threshold), math.MaxInt)
	}
	err := out[0].Allocate(c, tensor.Int64, len(kept))
	copy(op.Data[int64](out[0]), kept)
	return err
}

// survivors differs from the greedy search of multiclass_nms at boxes without area: as in Paddle,
// here they suppress nothing and are never suppressed. It stops once it has the most that are wanted.
func survivors[T op.Float](c *compute.Context, boxes [][4]T, threshold T, most int) []int64 {
	indices, kept := compute.Scratch[int64](c, len(boxes))[:0], compute.Scratch[sized[T]](c, len(boxes))[:0]
candidates:
	for i := 0; i < len(boxes) && len(kept) < most && c.Err() == nil; i++ {
		box := sizedBox(boxes[i], 0)
		for j := range kept {
			var overlap T
			if other := &kept[j]; box.area > 0 && other.area > 0 && !box.apart(other) {
				overlap = box.overlap(other, 0)
			}
			if overlap > threshold {
				continue candidates
			}
		}
		indices, kept = append(indices, int64(i)), append(kept, box)
	}
	return indices
}
