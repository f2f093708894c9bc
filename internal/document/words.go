package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Character is one that was read, with the column of its line's crop at which it was seen.
type Character struct {
	Rune rune
	At   float32
}

// Text returns the characters as a string.
func Text(characters []Character) string {
	var text strings.Builder
	for _, c := range characters {
		text.WriteRune(c.Rune)
	}
	return text.String()
}

// Span is a word with the columns that it takes in its line's crop.
type Span struct {
	Text     string
	From, To int
}

// Spans cuts a line into its words, in the order of its characters. inked says which columns of the crop have ink.
//
// A recogniser marks only one place somewhere within each character. So two words part at the widest blank between
// their marks, or halfway if there is none, and no word reaches further than the crop's height beyond its marks.
func Spans(characters []Character, inked []bool, height int) []Span {
	var spans []Span
	for from, to := range runs(characters, func(c Character) bool { return !unicode.IsSpace(c.Rune) }) {
		for i := from + 1; i <= to; i++ {
			if i == to || standsAlone(characters[i-1].Rune) || standsAlone(characters[i].Rune) {
				spans = append(spans, marked(characters[from:i], len(inked)))
				from = i
			}
		}
	}
	seen := make([]*Span, len(spans))
	for i := range spans {
		seen[i] = &spans[i]
	}
	slices.SortStableFunc(seen, func(a, b *Span) int { return cmp.Compare(a.From, b.From) })
	start := max(slices.Index(inked, true), 0)
	for i, span := range seen {
		end, next := len(inked), 0
		if i+1 < len(seen) {
			end, next = widestBlank(inked, span.To, seen[i+1].From)
		} else if slices.Contains(inked, true) {
			for !inked[end-1] {
				end--
			}
		}
		span.From, span.To = min(max(start, span.From-height), span.From), max(min(end, span.To+height), span.To)
		start = next
	}
	return spans
}

// IsIdeograph reports whether a word is one character of Chinese or Japanese.
func IsIdeograph(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return standsAlone(r) && unicode.IsLetter(r)
}

// standsAlone is true of Chinese and Japanese, and of their punctuation.
func standsAlone(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || '、' <= r && r <= 'ー' ||
		'！' <= r && r <= '･' && unicode.IsPunct(r)
}

// marked returns the span from a word's leftmost mark to its rightmost.
func marked(word []Character, width int) Span {
	span := Span{Text: Text(word), From: width}
	for _, c := range word {
		column := min(max(int(c.At), 0), width-1)
		span.From, span.To = min(span.From, column), max(span.To, column+1)
	}
	return span
}

func widestBlank(inked []bool, from, to int) (start, end int) {
	start = (from + to) / 2
	end = start
	for first, last := range runs(inked[from:max(from, to)], func(ink bool) bool { return !ink }) {
		if last-first > end-start {
			start, end = from+first, from+last
		}
	}
	return start, end
}
