package ocr

import (
	"cmp"
	"image"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

func init() {
	access.Tuned = func(reader any, t *access.Tuning) (any, error) { return reader.(*Reader).tuned(t) }
}

// tuned is access.Tuned.
func (r *Reader) tuned(t *access.Tuning) (*Reader, error) {
	tuned := *r
	if t.TurnPages != nil && *t.TurnPages {
		tuned.turn = upright
	}
	tuned.findsTurns = settle(&t.TurnPages, r.findsTurns)
	if t.TurnLines != nil {
		tuned.turnsLines = *t.TurnLines
	}
	if !settle(&t.TurnLines, r.turnsLines || r.orienter != nil) {
		tuned.orienter = nil
	}
	tuned.words, tuned.findings = settle(&t.Words, r.words), t.Findings
	tuned.minScore = float32(settle(&t.MinScore, r.givenMinScore))
	err := checkRange("min score", *t.MinScore, 1)
	switch {
	case err != nil:
	case r.detector != nil:
		tuned.triesCrops = r.triesCrops && t.Threshold == nil && t.BoxThreshold == nil
		tuned.detector, err = r.detector.tuned(t)
	case cmp.Or(t.Threshold, t.BoxThreshold, t.UnclipRatio) != nil || t.Limit != nil || t.LimitType != nil:
		err = badSetting("the detector has settings, but detection is turned off")
	}
	return &tuned, err
}

func (det *detector) tuned(t *access.Tuning) (*detector, error) {
	tuned := *det
	s := &tuned.settings
	s.Threshold, s.BoxThreshold = settle(&t.Threshold, s.Threshold), settle(&t.BoxThreshold, s.BoxThreshold)
	s.UnclipRatio = settle(&t.UnclipRatio, s.UnclipRatio)

	resized, kind, limit := t.Limit != nil || t.LimitType != nil, "max", det.sizing.maxLong
	if det.sizing.minShort > 0 {
		kind, limit = "min", det.sizing.minShort
	}
	// Half a rule is completed as PaddleOCR would, unless the reader was given a rule of that type.
	const usualMinSide = 64
	if t.Limit != nil && !det.sized {
		kind = "min"
	}
	if own := kind; settle(&t.LimitType, own) != own {
		if kind, limit = *t.LimitType, usualSide; kind == "min" {
			limit = usualMinSide
		}
	}
	limit = settle(&t.Limit, limit)
	switch {
	case !resized:
	case det.sizing.fixed.Y > 0:
		return nil, badSetting("the detector's config fixes its size")
	case kind == "max" && stride <= limit && limit <= ceilingSide:
		tuned.sizing = sizing{maxLong: limit}
	case kind == "min" && 1 <= limit && limit <= ceilingSide:
		tuned.sizing = sizing{minShort: limit, maxLong: ceilingSide}
	case kind == "resize_long" && stride <= limit && limit <= ceilingSide:
		tuned.sizing = sizing{minLong: limit, maxLong: limit}
	default:
		return nil, badSetting("the limit on a side must be min, from 1 to %d pixels, or max or resize_long, from %d, not %.20q and %d",
			ceilingSide, stride, kind, limit)
	}
	return &tuned, cmp.Or(checkRange("threshold", s.Threshold, 1), checkRange("box threshold", s.BoxThreshold, 1),
		checkRange("unclip ratio", s.UnclipRatio, greatestUnclipRatio))
}

// settle returns a setting, which it first sets to the reader's own if it is nil.
func settle[T any](setting **T, own T) T {
	*setting = cmp.Or(*setting, &own)
	return **setting
}

func checkRange(name string, value, greatest float64) error {
	if value < 0 {
		return badSetting("the %s cannot be negative, got %v", name, value)
	}
	return checkNumber(name, value, greatest)
}

// reportOmitted begins a page's findings with the lines that it leaves out.
func (r *Reader) reportOmitted(v view, lines []*line, origin image.Point) {
	var found access.Findings
	for _, l := range lines {
		if r.omits(l) {
			box := textbox.Move(v.inPicture(l.box), origin)
			found.Omitted = append(found.Omitted, [4]struct{ X, Y int }{box[0], box[1], box[2], box[3]})
			found.Reversed = append(found.Reversed, isReversed(l.turn))
		}
	}
	*r.findings = found
}

// reportReversed tells which of a page's lines, before they leave the view's coordinates, were read upside down.
func (r *Reader) reportReversed(lines []*line, ordered []LayoutLine) {
	turns := make(map[textbox.Box]turn, len(lines))
	for _, l := range lines {
		turns[l.box] = l.turn
	}
	reversed := make([]bool, len(ordered))
	for i, l := range ordered {
		reversed[i] = isReversed(turns[l.Box])
	}
	r.findings.Reversed = append(reversed, r.findings.Reversed...)
}

func isReversed(t turn) bool { return t == upsideDown || t == sideways.plus(upsideDown) }
