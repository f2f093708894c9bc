package document

import (
	"slices"

	"golang.org/x/text/unicode/bidi"
)

// Retype puts a line with right-to-left text, given as it is seen from the left, in the order in which it is typed.
//
// As in PaddleX, that is Unicode's reordering for display, which mostly undoes itself, and the leftmost letter gives
// the line's direction. Package bidi reports no levels, without which a number inside Arabic inside Latin is
// misplaced, so the rules are applied here: those of UAX #9 for text with no explicit marks, less N0.
func Retype(seen []Character) {
	classes, base := make([]bidi.Class, len(seen)), bidi.ON
	for i, c := range seen {
		classes[i] = classOf(c.Rune)
		if base == bidi.ON && isStrong(classes[i]) {
			base = direction(classes[i])
		}
	}
	if base == bidi.ON {
		return
	}
	resolveWeak(classes, base)
	resolveNeutral(classes, base)
	levels := make([]int, len(seen))
	for i, class := range classes {
		switch {
		case class == bidi.R:
			levels[i], seen[i].Rune = 1, mirror(seen[i].Rune)
		case class != bidi.L || base == bidi.R:
			levels[i] = 2
		}
	}
	for level := 2; level > 0; level-- {
		for from, to := range runs(levels, func(l int) bool { return l >= level }) {
			slices.Reverse(seen[from:to])
		}
	}
}

func classOf(r rune) bidi.Class {
	properties, _ := bidi.LookupRune(r)
	return properties.Class()
}

func isStrong(class bidi.Class) bool { return class == bidi.L || class == bidi.R || class == bidi.AL }

// direction counts numbers as right-to-left, as rule N1 does.
func direction(class bidi.Class) bidi.Class {
	if class == bidi.L {
		return bidi.L
	}
	return bidi.R
}

// resolveWeak applies rules W1 to W7, which settle marks, numbers and their separators.
func resolveWeak(classes []bidi.Class, base bidi.Class) {
	previous, strong := base, base
	for i, class := range classes {
		if class == bidi.NSM || class == bidi.BN {
			class = previous
		}
		previous = class
		switch {
		case isStrong(class):
			strong, class = class, direction(class)
		case class == bidi.EN && strong == bidi.AL:
			class = bidi.AN
		}
		classes[i] = class
	}
	for i := 1; i+1 < len(classes); i++ {
		around, class := classes[i-1], classes[i]
		if around == classes[i+1] && (around == bidi.EN && class == bidi.ES || (around == bidi.EN || around == bidi.AN) && class == bidi.CS) {
			classes[i] = around
		}
	}
	for from, to := range runs(classes, func(c bidi.Class) bool { return c == bidi.ET }) {
		if from > 0 && classes[from-1] == bidi.EN || to < len(classes) && classes[to] == bidi.EN {
			fill(classes[from:to], bidi.EN)
		}
	}
	strong = base
	for i, class := range classes {
		if isStrong(class) {
			strong = class
		} else if class == bidi.EN && strong == bidi.L {
			classes[i] = bidi.L
		}
	}
}

// resolveNeutral applies rules N1 and N2: spaces and signs go with their neighbours if those agree, or else with the line.
func resolveNeutral(classes []bidi.Class, base bidi.Class) {
	for from, to := range runs(classes, func(c bidi.Class) bool { return !isStrong(c) && c != bidi.EN && c != bidi.AN }) {
		class := base
		if from > 0 && to < len(classes) && direction(classes[from-1]) == direction(classes[to]) {
			class = direction(classes[to])
		}
		fill(classes[from:to], class)
	}
}

// mirrored has the pairs of signs that change places in right-to-left text, besides brackets.
var mirrored = []rune("<>«»‹›≤≥≪≫⊂⊃⊆⊇∈∋＜＞")

func mirror(r rune) rune {
	if i := slices.Index(mirrored, r); i >= 0 {
		return mirrored[i^1]
	}
	return []rune(bidi.ReverseString(string(r)))[0]
}

// leftward returns by how many a text's right-to-left letters outnumber its others.
func leftward(text string) (excess int) {
	for _, r := range text {
		if class := classOf(r); class == bidi.L {
			excess--
		} else if isStrong(class) {
			excess++
		}
	}
	return excess
}
