package detect

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(op.Definition{
		Name: "non_max_suppression", Types: []tensor.DType{tensor.Float32}, Reference: op.FromONNX,
		Attach: func(a *op.Attacher) op.Operator {
			a.Input("Boxes")
			a.Input("Scores")
			a.Output("Out")
			return &selection{
				centred: a.Bool("centred", false), filters: a.Has("score_threshold"),
				most: a.NumberParam("most", op.Number{}), overlap: a.NumberParam("iou_threshold", op.Number{}),
				score: a.NumberParam("score_threshold", op.Number{}),
			}
		},
	})
}

// selection is nms for each class of each image. It has a row for each survivor: the image, the
// class and the box.
type selection struct {
	// centred is set if a box is a centre and a size, and unset if it is any two opposite corners.
	centred, filters     bool
	most, overlap, score op.NumberParam
}

func (*selection) Infer(in, out []*op.Tensor) error {
	boxes, scores := in[0].Shape, in[1].Shape
	if len(boxes) != 3 || len(scores) != 3 || boxes[0] != scores[0] || boxes[1] != scores[2] || boxes[2] != 4 {
		return op.ShapeErrorf("the boxes must be [images,boxes,4] and the scores [images,classes,boxes]")
	}
	out[0].DType = tensor.Int64
	return cmp.Or(op.SameType(in[0], in[1]), op.ErrValueDependent)
}

func (s *selection) Run(c *compute.Context, in, out []*op.Tensor) error {
	most, mostErr := s.most.Get(in)
	overlap, overlapErr := s.overlap.Get(in)
	score, scoreErr := s.score.Get(in)
	if err := cmp.Or(mostErr, overlapErr, scoreErr); err != nil {
		return err
	}
	classes, count, lines := in[1].Shape[1], in[1].Shape[2], 0
	each := min(max(most.Index(), 0), count)
	if each > 0 {
		lines = in[1].Len() / count
	}
	rows := compute.Scratch[[3]int64](c, lines*each)[:0]
	room := min(count, in[1].Len())
	entries, boxes := compute.Scratch[ranking.Entry](c, room), compute.Scratch[[4]float32](c, room)
	for line := 0; line < lines && c.Err() == nil; line++ {
		image, candidates := line/classes, entries[:0]
		for i, merit := range in[1].Float32s()[line*count:][:count] {
			if !s.filters || merit > float32(score.Float) {
				candidates = append(candidates, ranking.Entry{Key: ^ranking.Key(merit), Index: i})
			}
		}
		mark := c.Mark()
		ranking.Stable(c, candidates)
		for i, candidate := range candidates {
			boxes[i] = s.corners(op.Data[[4]float32](in[0])[image*count+candidate.Index])
		}
		for _, i := range survivors(c, boxes[:len(candidates)], float32(overlap.Float), each) {
			rows = append(rows, [3]int64{int64(image), int64(line % classes), int64(candidates[i].Index)})
		}
		c.Release(mark)
	}
	err := out[0].Allocate(c, tensor.Int64, len(rows), 3)
	copy(op.Data[[3]int64](out[0]), rows)
	return err
}

func (s *selection) corners(box [4]float32) [4]float32 {
	if s.centred {
		return [4]float32{box[0] - box[2]/2, box[1] - box[3]/2, box[0] + box[2]/2, box[1] + box[3]/2}
	}
	return [4]float32{min(box[0], box[2]), min(box[1], box[3]), max(box[0], box[2]), max(box[1], box[3])}
}
