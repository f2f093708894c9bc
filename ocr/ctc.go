package ocr

import (
	"strings"
	"unicode"

	"github.com/tholepin/thole/internal/document"
)

// blank is the class that stands between characters.
const blank = 0

// step is the likeliest class at one place along a line.
type step struct {
	class       int32
	probability float32
	at          float32 // the column of the line's crop
}

// alphabet gives a recogniser's classes their text.
type alphabet struct {
	classes []string
	// arabic says that the model is for a script that runs from right to left.
	arabic bool
}

// decode merges repeated classes and drops the blanks. The score is the mean probability of the
// steps that are left, or 0.
func (a alphabet) decode(steps []step) (characters []document.Character, score float32) {
	sum, count, previous := 0.0, 0, int32(blank)
	for _, s := range steps {
		if s.class != blank && s.class != previous {
			for _, r := range a.classes[s.class] {
				characters = append(characters, document.Character{Rune: r, At: s.at})
			}
			sum, count = sum+float64(s.probability), count+1
		}
		previous = s.class
	}
	if a.arabic && isArabic(document.Text(characters)) {
		document.Retype(characters)
	}
	return characters, float32(sum / float64(max(count, 1)))
}

// weakest returns the probability of the least sure character, or gap between two. Each counts by its surest step.
func weakest(steps []step) float32 {
	least, peak := float32(1), float32(0)
	for i, s := range steps {
		peak = max(peak, s.probability)
		if i+1 == len(steps) || steps[i+1].class != s.class {
			least, peak = min(least, peak), 0
		}
	}
	return least
}

func isArabic(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Arabic, r) })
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
