package searchable

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"math/cmplx"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/document/export"
	"github.com/tholepin/thole/internal/document/plane"
)

type quad = [4]image.Point

// Points are complex numbers here, so that a turn is a product.
func corner(p image.Point) complex128 { return complex(float64(p.X), float64(p.Y)) }

// textLine is a line whose box has the text's start at its first and last corners.
type textLine struct {
	text  string
	box   quad
	words []export.Word
}

func textLines(page document.Page) (lines []textLine) {
	if page.Width <= 0 || page.Height <= 0 {
		return nil
	}
	for _, line := range page.Lines {
		l := textLine{line.Text, line.Box, export.Words(line)}
		if len(l.words) == 0 {
			continue
		}
		across, down := corner(l.box[1].Sub(l.box[0])), corner(l.box[3].Sub(l.box[0]))
		first, last := l.words[0].Box, l.words[len(l.words)-1].Box
		travel := corner(last[0].Add(last[2]).Sub(first[0]).Sub(first[2])) * cmplx.Conj(across)
		upright := max(imag(travel), -imag(travel)) <= max(real(travel), -real(travel))
		if len(l.words) == 1 {
			upright = cmplx.Abs(down) < 1.5*cmplx.Abs(across) || utf8.RuneCountInString(l.words[0].Text) < 3
		}
		switch b := l.box; {
		case upright:
		case imag(travel) >= 0: // It runs down the page.
			l.box = quad{b[1], b[2], b[3], b[0]}
		default:
			l.box = quad{b[3], b[0], b[1], b[2]}
		}
		lines = append(lines, l)
	}
	return lines
}

// run is a word's characters from left to right, and its extent along its line.
type run struct {
	text       []rune
	start, end float64
	spaced     bool
}

// layer returns a content stream that shows the lines invisibly. toUser takes pixels to user space.
func (f *font) layer(name string, lines []textLine, toUser plane.Matrix) []byte {
	const invisible = 3
	place := func(p image.Point) complex128 { return complex(toUser.Apply(float64(p.X), float64(p.Y))) }
	var content bytes.Buffer
	fmt.Fprint(&content, "q\n")
	for _, line := range lines {
		left, right := (place(line.box[0])+place(line.box[3]))/2, (place(line.box[1])+place(line.box[2]))/2
		along := cmplx.Rect(1, cmplx.Phase(right-left))
		within := func(p image.Point) complex128 { return (place(p) - left) / along }
		size := max(imag(within(line.box[0])+within(line.box[1])-within(line.box[2])-within(line.box[3]))/2, 0.01)
		origin := left + along*complex(0, size*(descent/unitsPerEm-0.5))
		fmt.Fprintf(&content, "BT %d Tr %s %s Tf %s Tm\n", invisible, name, numbers(size),
			numbers(real(along), imag(along), -imag(along), real(along), real(origin), imag(origin)))
		at := 0.0
		for _, r := range runs(line, within) {
			stretch := 100 * max(r.end-r.start, 0.01) / (float64(len(r.text)) * size * advance / unitsPerEm)
			if r.spaced {
				r.text = append(r.text, ' ')
			}
			fmt.Fprintf(&content, "%s 0 Td %s Tz <%x> Tj\n", numbers(r.start-at), numbers(stretch), f.encode(r.text))
			at = r.start
		}
		fmt.Fprint(&content, "ET\n")
	}
	fmt.Fprint(&content, "Q\n")
	return content.Bytes()
}

// runs puts a line in the order in which it is seen, from which readers of PDF work out that of Arabic and Hebrew.
// Words with no space between them are made to touch, or a reader would put one there.
func runs(line textLine, within func(image.Point) complex128) []run {
	all := make([]run, len(line.words))
	for i, word := range line.words {
		var places [4]float64
		for c, p := range word.Box {
			places[c] = real(within(p))
		}
		slices.Sort(places[:])
		all[i] = run{asSeen(word.Text), (places[0] + places[1]) / 2, (places[2] + places[3]) / 2, word.Spaced}
	}
	if strings.ContainsFunc(line.text, export.FromRight) {
		slices.SortStableFunc(all, func(a, b run) int { return cmp.Compare(a.start, b.start) })
		for i := range all {
			all[i].spaced = i+1 < len(all)
		}
	}
	for i := range all[1:] {
		if r, next := &all[i], all[i+1].start; next > r.start && (!r.spaced || next < r.end) {
			r.end = next
		}
	}
	return all
}

// asSeen reverses a word that runs from right to left, but for the digits and other letters in it.
func asSeen(word string) []rune {
	text := []rune(word)
	if !strings.ContainsFunc(word, export.FromRight) {
		return text
	}
	slices.Reverse(text)
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && (unicode.IsDigit(text[end]) || unicode.IsLetter(text[end]) && !export.FromRight(text[end])) {
			end++
		}
		slices.Reverse(text[start:end])
		start = end
	}
	return text
}
