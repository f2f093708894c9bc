package ocr

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
)

// blank is the class that stands between characters.
const blank = 0

// step is the likeliest class at one place along a line.
type step struct {
	class       int32
	probability float32
}

// alphabet gives a recogniser's classes their text.
type alphabet struct {
	classes []string
	// arabic says that the model is for a script that runs from right to left.
	arabic bool
}

// decode merges repeated classes and drops the blanks. The score is the mean probability of the
// steps that are left, or 0.
func (a alphabet) decode(steps []step) (string, float32) {
	var text strings.Builder
	sum, count, previous := 0.0, 0, int32(blank)
	for _, s := range steps {
		if s.class != blank && s.class != previous {
			text.WriteString(a.classes[s.class])
			sum, count = sum+float64(s.probability), count+1
		}
		previous = s.class
	}
	score := float32(sum / float64(max(count, 1)))
	if a.arabic && isArabic(text.String()) {
		return logicalOrder(text.String()), score
	}
	return text.String(), score
}

// hasDoubt reports whether a character, or a gap between two, has no step as probable as sure.
func hasDoubt(steps []step, sure float32) bool {
	var peak float32
	for i, s := range steps {
		peak = max(peak, s.probability)
		if i+1 < len(steps) && steps[i+1].class == s.class {
			continue
		}
		if peak < sure {
			return true
		}
		peak = 0
	}
	return false
}

func isArabic(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Arabic, r) })
}

// logicalOrder turns a line of Arabic from the order in which it is seen to that in which it is typed.
// Unicode's reordering for display does that, as it undoes itself: numbers and Latin words keep their order.
func logicalOrder(seen string) string {
	var paragraph bidi.Paragraph
	if _, err := paragraph.SetString(seen, bidi.DefaultDirection(bidi.RightToLeft)); err != nil {
		return seen
	}
	runs, err := paragraph.Order()
	if err != nil || runs.NumRuns() == 0 {
		return seen
	}
	var typed strings.Builder
	for i := runs.NumRuns() - 1; i >= 0; i-- {
		if run := runs.Run(i); run.Direction() == bidi.RightToLeft {
			typed.WriteString(bidi.ReverseString(run.String()))
		} else {
			typed.WriteString(run.String())
		}
	}
	return typed.String()
}

// widestGap returns the middle of the longest run of blanks in steps[from:to], or to if there is none.
func widestGap(steps []step, from, to int) int {
	middle, widest, start := to, 0, from
	for i := from; i < to; i++ {
		if steps[i].class != blank {
			start = i + 1
		} else if i+1-start >= widest {
			middle, widest = (start+i+1)/2, i+1-start
		}
	}
	return middle
}
