package detect

import (
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
)

// greedyMethod drops a box that overlaps a better survivor by more than the threshold. While the
// threshold is above one half, each survivor multiplies it by eta.
type greedyMethod struct{ threshold, eta float32 }

// multiclassNMS attaches the version that has the given outputs after the rows. Those without an
// output for the counts give them as a LoD.
func multiclassNMS(outputs ...string) func(*op.Attacher) op.Operator {
	return func(a *op.Attacher) op.Operator {
		s := attachSuppressor(a, outputs...)
		s.greedy = &greedyMethod{float32(a.Float("nms_threshold", 0.3)), float32(a.Float("nms_eta", 1))}
		s.withMarker, s.withLoD = !a.HasOutput("Index"), !slices.Contains(outputs, "NmsRoisNum")
		return s
	}
}

// suppress appends to found the survivors among candidates, which come best first. It stops at
// limit survivors, unless that is negative.
func (class classOf[T]) suppress(c *compute.Context, method *greedyMethod, found []detection, candidates []ranking.Entry, limit int) []detection {
	kept, threshold := compute.Scratch[sized[T]](c, len(candidates))[:0], T(method.threshold)
	for _, candidate := range candidates {
		if len(kept) == limit || c.Err() != nil {
			break
		}
		box := sizedBox(class.boxes[candidate.Index], class.extra)
		if box.crowded(kept, threshold, class.extra) {
			continue
		}
		kept = append(kept, box)
		found = append(found, detection{score: float64(class.scores[candidate.Index]), box: candidate.Index})
		if method.eta < 1 && threshold > 0.5 {
			threshold *= T(method.eta)
		}
	}
	return found
}

// crowded reports whether the overlap with any of the others is above the threshold, or is NaN.
func (s *sized[T]) crowded(others []sized[T], threshold, extra T) bool {
	for i := range others {
		var overlap T
		if other := &others[i]; !s.apart(other) {
			overlap = s.overlap(other, extra)
		}
		if harmless := overlap <= threshold; !harmless {
			return true
		}
	}
	return false
}

// bestInPlace uses entries to list the best detections, at most limit, in the order of found.
// Paddle compares these scores as float32 whatever their type.
func bestInPlace(c *compute.Context, entries []ranking.Entry, found []detection, limit int) []ranking.Entry {
	for i := range found {
		entries[i] = ranking.Entry{Key: ^ranking.Key(float32(found[i].score)), Index: i}
	}
	if atMost(len(entries), limit) < len(entries) {
		entries = ranking.StableFirst(c, entries, limit)
		slices.SortFunc(entries, func(a, b ranking.Entry) int { return a.Index - b.Index })
	}
	return entries
}
