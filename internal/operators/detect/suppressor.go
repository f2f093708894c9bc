package detect

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
	"github.com/tholepin/thole/tensor"
)

// suppressor thins out the scored boxes of each class of each image. Its inputs are boxes [N,M,4]
// and scores [N,C,M]; or, ragged, boxes [M,C,4] and scores [M,C] divided among the images by a LoD
// or by counts. Its outputs are rows of [label, score, x1, y1, x2, y2], the index of each row's
// box, and the number of rows of each image.
type suppressor struct {
	background         int
	scoreThreshold     float32
	perClass, perImage int // the most candidates and the most results; negative for no limit
	extra              float64

	// Exactly one of the methods is set.
	greedy *greedyMethod
	matrix *matrixMethod

	// withLoD also divides the rows among the images by a LoD.
	withLoD bool
	// withMarker makes an empty result the one value -1.
	withMarker bool
}

func attachSuppressor(a *op.Attacher, outputs ...string) *suppressor {
	a.Input("BBoxes")
	a.Input("Scores")
	a.OptionalInput("RoisNum")
	a.Output("Out")
	for _, slot := range outputs {
		a.OptionalOutput(slot)
	}
	requireAttributes(a, "score_threshold", "nms_top_k", "keep_top_k")
	return &suppressor{
		background: a.Int("background_label", 0), scoreThreshold: float32(a.Float("score_threshold", 0)),
		perClass: a.Int("nms_top_k", -1), perImage: a.Int("keep_top_k", -1), extra: sideExtra(a.Bool("normalized", true)),
	}
}

func (s *suppressor) Infer(in, out []*op.Tensor) error {
	boxes, scores := in[0], in[1]
	err := cmp.Or(op.SameType(boxes, scores), checkBoxes("BBoxes", boxes, 3))
	switch {
	case err != nil:
	case scores.Rank() == 3 && scores.Shape[0] == boxes.Shape[0] && scores.Shape[2] == boxes.Shape[1]:
	case s.greedy != nil && scores.Shape.Equal(boxes.Shape[:2]):
		_, err = countImages(boxes, in[2])
	default:
		err = op.ShapeErrorf("Scores is %v, want [%d,classes,%d]", scores.Shape, boxes.Shape[0], boxes.Shape[1])
	}
	out[0].DType = boxes.DType
	for _, t := range out[1:] {
		if t != nil {
			t.DType = tensor.Int32
		}
	}
	return cmp.Or(err, op.ErrValueDependent)
}

// detection is a box that has survived. box counts through all of the input's boxes.
type detection struct {
	score      float64
	label, box int
}

// search is the work on one image.
type search struct {
	*suppressor
	boxes, scores *op.Tensor
	ragged        bool
	// first and len give the image's rows if ragged, and otherwise its boxes.
	first, len, classes int
	// Each class has room places in found, and fills counts[class] of them.
	room   int
	found  []detection
	counts []int
}

func atMost(n, limit int) int {
	if limit < 0 {
		return n
	}
	return min(n, limit)
}

func (s *suppressor) Run(c *compute.Context, in, out []*op.Tensor) error {
	job := search{suppressor: s, boxes: in[0], scores: in[1], ragged: in[1].Rank() == 2, classes: in[1].Shape[1]}
	offsets, err := job.offsets(c, in[2])
	if err != nil {
		return err
	}
	images, most := len(offsets)-1, 0
	for i := range images {
		most += atMost(job.classes*atMost(offsets[i+1]-offsets[i], s.perClass), s.perImage)
	}
	all, ends := compute.Scratch[detection](c, most)[:0], compute.Scratch[int](c, images+1)
	ends[0] = 0
	for i := range images {
		c.Poll()
		job.first, job.len = offsets[i], offsets[i+1]-offsets[i]
		all = job.appendImage(c, all)
		ends[i+1] = len(all)
	}
	return s.publish(c, in[0], all, ends, out)
}

func (s *search) offsets(c *compute.Context, counts *op.Tensor) ([]int, error) {
	if s.ragged {
		return imageOffsets(c, s.boxes, counts)
	}
	offsets := compute.Scratch[int](c, s.boxes.Shape[0]+1)
	for i := range offsets {
		offsets[i] = i * s.boxes.Shape[1]
	}
	return offsets, nil
}

// appendImage searches the classes in parallel, and appends the best of what they find.
func (s *search) appendImage(c *compute.Context, all []detection) []detection {
	defer c.Release(c.Mark())
	s.room = atMost(s.len, s.perClass)
	s.found, s.counts = compute.Scratch[detection](c, s.classes*s.room), compute.Scratch[int](c, s.classes)
	clear(s.counts)
	run := searchClasses[float32]
	if s.boxes.DType == tensor.Float64 {
		run = searchClasses[float64]
	}
	compute.Parallel(c, s.classes, (s.len+s.room)*compute.CostScalar, *s, run)

	found := s.found[:0]
	for class, count := range s.counts {
		found = append(found, s.found[class*s.room:][:count]...)
	}
	best := compute.Scratch[ranking.Entry](c, len(found))
	if s.greedy != nil {
		best = bestInPlace(c, best, found, s.perImage)
	} else {
		best = bestByScore(c, best, found, s.perImage)
	}
	for _, entry := range best {
		all = append(all, found[entry.Index])
	}
	return all
}

func searchClasses[T op.Float](c *compute.Context, s *search, lo, hi int) {
	scores, boxes, threshold := op.Data[T](s.scores), op.Data[[4]T](s.boxes), T(s.scoreThreshold)
	for class := lo; class < hi; class++ {
		if class == s.background || s.room == 0 {
			continue
		}
		mark := c.Mark()
		firstScore, firstBox, stride := s.first*s.classes+class*s.len, s.first, 1
		if s.ragged {
			firstScore, firstBox, stride = s.first*s.classes+class, s.first*s.classes+class, s.classes
		}
		own := classOf[T]{scores: scores[firstScore:], boxes: boxes[firstBox:], extra: T(s.extra)}
		candidates := compute.Scratch[ranking.Entry](c, s.len)[:0]
		for i := 0; i < s.len*stride; i += stride {
			if score := own.scores[i]; score > threshold {
				candidates = append(candidates, ranking.Entry{Key: ^ranking.Key(score), Index: i})
			}
		}
		found := s.found[class*s.room:][:0]
		if s.greedy != nil {
			// Only a class's best can be among the image's. Ragged ties go by box, so all are needed.
			limit := s.perImage
			if s.ragged {
				limit = -1
			}
			found = own.suppress(c, s.greedy, found, ranking.StableFirst(c, candidates, s.room), limit)
		} else {
			count := min(len(candidates), s.room)
			ranking.SortFirst(c, candidates, count)
			found = own.decay(c, s.matrix, found, candidates[:count])
		}
		for i := range found {
			found[i].label, found[i].box = class, firstBox+found[i].box
		}
		if s.ragged {
			slices.SortFunc(found, func(a, b detection) int { return a.box - b.box })
		}
		s.counts[class] = len(found)
		c.Release(mark)
	}
}

// classOf holds the scores and boxes that a class's candidates index.
type classOf[T op.Float] struct {
	scores []T
	boxes  [][4]T
	extra  T
}

// publish writes the outputs. The detections of image i end at ends[i+1].
func (s *suppressor) publish(c *compute.Context, boxes *op.Tensor, all []detection, ends []int, out []*op.Tensor) error {
	var present [3]*op.Tensor
	copy(present[:], out)
	rows, indices, counts := present[0], present[1], present[2]
	if indices != nil {
		if err := indices.Allocate(c, tensor.Int32, len(all), 1); err != nil {
			return err
		}
		for i, found := range all {
			op.Data[int32](indices)[i] = int32(found.box)
		}
	}
	if counts != nil {
		if err := counts.Allocate(c, tensor.Int32, len(ends)-1); err != nil {
			return err
		}
		for i, end := range ends[1:] {
			op.Data[int32](counts)[i] = int32(end - ends[i])
		}
	}
	marked, height, width := len(all) == 0 && s.withMarker, len(all), 6
	if marked {
		height, width, ends = 1, 1, []int{0, 1}
	}
	switch err := rows.Allocate(c, boxes.DType, height, width); {
	case err != nil:
		return err
	case marked:
		rows.Store(0, op.IntNumber(-1))
	case boxes.DType == tensor.Float32:
		writeRows[float32](rows, boxes, all)
	default:
		writeRows[float64](rows, boxes, all)
	}
	if s.withLoD {
		rows.LoD = tensor.LoD{slices.Clone(ends)}
		if indices != nil {
			indices.LoD = rows.LoD
		}
	}
	return nil
}

func writeRows[T op.Float](out, boxes *op.Tensor, all []detection) {
	rows, corners := op.Data[[6]T](out), op.Data[[4]T](boxes)
	for i, found := range all {
		box := corners[found.box]
		rows[i] = [6]T{T(found.label), T(found.score), box[0], box[1], box[2], box[3]}
	}
}
