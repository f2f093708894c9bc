package vision

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

// This file finishes the work of detectors that were exported without their NMS.

// tables returns the outputs' rows and columns if all are float32 [1, rows, columns], and else nil.
func tables(outputs []*tensor.Tensor) (sizes [][2]int) {
	for _, output := range outputs {
		shape := output.Shape()
		if len(floats(output)) == 0 || len(shape) != 3 || shape[0] != 1 {
			return nil
		}
		sizes = append(sizes, [2]int{shape[1], shape[2]})
	}
	return sizes
}

// unsuppressed returns the outputs if they are boxes [1, N, 4] and scores [1, classes, N].
func unsuppressed(outputs []*tensor.Tensor) (boxes, scores []float32) {
	if sizes := tables(outputs); len(sizes) == 2 {
		for i := range 2 {
			if sizes[i][1] == 4 && sizes[1-i][1] == sizes[i][0] {
				return floats(outputs[i]), floats(outputs[1-i])
			}
		}
	}
	return nil, nil
}

func (d *Detector) readUnsuppressed(boxes, scores []float32) (found []candidate, err error) {
	count := len(boxes) / 4
	for i, score := range scores {
		if class := i / count; d.runner.reports(class, score) {
			found = append(found, candidate{Object: Object{Label{Class: class, Score: score}, boxOf(boxes[i%count*4:])}})
		}
	}
	return d.suppress(found), d.runner.checkLabels(len(scores) / count)
}

// level is one grid of a PicoDet head. Each cell has a score for each class, and for each side of its
// box the logits of that side's distance being 0, 1, 2... strides.
type level struct {
	scores, sides                  []float32
	classes, bins, stride, columns int
}

// headLevels returns the outputs as levels if the first half are scores [1, cells, classes], the second
// half sides [1, cells, 4*bins], and each count of cells is that of a grid over the input.
func headLevels(outputs []*tensor.Tensor, input recipe.Size) (levels []level) {
	sizes := tables(outputs)
	if len(sizes)%2 != 0 {
		return nil
	}
	half := len(sizes) / 2
	for i := range half {
		cells, sides := sizes[i][0], sizes[half+i]
		l := level{scores: floats(outputs[i]), sides: floats(outputs[half+i]), classes: sizes[i][1], bins: sides[1] / 4}
		for stride := 256; stride > 1; stride /= 2 {
			if columns := memory.CeilDiv(input.Width, stride); columns*memory.CeilDiv(input.Height, stride) == cells {
				l.stride, l.columns = stride, columns
			}
		}
		if l.stride == 0 || sides != [2]int{cells, 4 * l.bins} || l.bins < 2 || l.classes != sizes[0][1] {
			return nil
		}
		levels = append(levels, l)
	}
	return levels
}

func (d *Detector) readHeads(levels []level) (found []candidate, err error) {
	for _, l := range levels {
		if !areProbabilities(l.scores) {
			return nil, unsuitable("its heads give scores that are not probabilities")
		}
		decoded, box := -1, Box{}
		for i, score := range l.scores {
			if !d.runner.reports(i%l.classes, score) {
				continue
			}
			if cell := i / l.classes; cell != decoded {
				decoded, box = cell, l.decode(cell)
			}
			found = append(found, candidate{Object: Object{Label{Class: i % l.classes, Score: score}, box}})
		}
	}
	return d.suppress(found), d.runner.checkLabels(levels[0].classes)
}

// decode returns a cell's box in the input's pixels. It overwrites the cell's logits.
func (l *level) decode(cell int) Box {
	var distances [4]float32
	for side := range distances {
		chances := l.sides[(4*cell+side)*l.bins:][:l.bins]
		applySoftmax(chances)
		for bin, chance := range chances {
			distances[side] += float32(bin) * chance
		}
	}
	x, y, stride := float32(cell%l.columns)+0.5, float32(cell/l.columns)+0.5, float32(l.stride)
	return Box{(x - distances[0]) * stride, (y - distances[1]) * stride, (x + distances[2]) * stride, (y + distances[3]) * stride}
}

// suppress drops each box that overlaps a surer one of its class. As in PaddleDetection's own NMS,
// only a class's surest candidates take part.
func (d *Detector) suppress(found []candidate) (kept []candidate) {
	const perClass = 1000
	limit := float32(cmp.Or(d.runner.dir.Recipe.Overlap, 0.5))
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.Class, b.Class), surestFirst(a, b)) })
	firstFound, firstKept := 0, 0
	for i, c := range found {
		if c.Class != found[firstFound].Class {
			firstFound, firstKept = i, len(kept)
		}
		if i-firstFound < perClass && !slices.ContainsFunc(kept[firstKept:], func(k candidate) bool { return iou(k.Box, c.Box) > limit }) {
			kept = append(kept, c)
		}
	}
	return kept
}

func iou(a, b Box) float32 {
	both := Box{max(a.Left, b.Left), max(a.Top, b.Top), min(a.Right, b.Right), min(a.Bottom, b.Bottom)}.area()
	return both / (a.area() + b.area() - both)
}
