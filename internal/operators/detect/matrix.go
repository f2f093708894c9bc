package detect

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
)

// matrixMethod is Matrix NMS. It lowers a box's score for its overlap with each better box, but
// less so the more that box is itself overlapped, and keeps the scores above the threshold.
type matrixMethod struct {
	threshold, sigma float32
	gaussian         bool
}

func attachMatrixNMS(a *op.Attacher) op.Operator {
	s := attachSuppressor(a, "Index", "RoisNum")
	s.matrix = &matrixMethod{
		threshold: float32(a.Float("post_threshold", 0)), sigma: float32(a.Float("gaussian_sigma", 2)),
		gaussian: a.Bool("use_gaussian", false),
	}
	if s.matrix.gaussian && !(s.matrix.sigma >= 0) {
		a.Failf("gaussian_sigma is %v, and must not be negative", s.matrix.sigma)
	}
	return s
}

// decay appends to found the survivors among candidates, which come best first. A box that is apart
// would give a factor of at least 1, and so is skipped.
func (class classOf[T]) decay(c *compute.Context, method *matrixMethod, found []detection, candidates []ranking.Entry) []detection {
	boxes, worstOverlaps := compute.Scratch[sized[T]](c, len(candidates)), compute.Scratch[T](c, len(candidates))
	for i, candidate := range candidates {
		if c.Err() != nil {
			break
		}
		box := sizedBox(class.boxes[candidate.Index], class.extra)
		worst, exponent, factor := T(0), T(0), T(1)
		for j, excuse := range worstOverlaps[:i] {
			if box.apart(&boxes[j]) {
				continue
			}
			overlap := box.overlap(&boxes[j], class.extra)
			if overlap > worst {
				worst = overlap
			}
			if method.gaussian {
				exponent = lesser(exponent, (product(excuse, excuse)-product(overlap, overlap))*T(method.sigma))
			} else {
				factor = lesser(factor, T((1-float64(overlap))/(1-float64(excuse))))
			}
		}
		boxes[i], worstOverlaps[i] = box, worst
		if score := factor * exp(exponent) * class.scores[candidate.Index]; score > T(method.threshold) {
			found = append(found, detection{score: float64(score), box: candidate.Index})
		}
	}
	return found
}

// lesser is min, but passes over a NaN, which identical boxes give.
func lesser[T op.Float](least, next T) T {
	if next < least {
		return next
	}
	return least
}

// bestByScore uses entries to list the best detections, at most limit, best first.
func bestByScore(c *compute.Context, entries []ranking.Entry, found []detection, limit int) []ranking.Entry {
	for i := range found {
		entries[i] = ranking.Entry{Key: ^ranking.Key(found[i].score), Index: i}
	}
	count := atMost(len(entries), limit)
	ranking.SortFirst(c, entries, count)
	return entries[:count]
}
