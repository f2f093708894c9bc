// Package export writes pages as plain text and as hOCR, and has what all writers of pages share.
package export

import (
	"bufio"
	"io"
	"strings"
	"unicode"

	"github.com/tholepin/thole/internal/document"
)

// Text writes each row on a line, with a tab between its cells. A blank line parts blocks, and a form feed pages.
func Text(w io.Writer, pages []document.Page) error {
	out := bufio.NewWriter(w)
	for number, page := range pages {
		var text strings.Builder
		if number > 0 {
			text.WriteByte('\f')
		}
		for i, line := range page.Lines {
			text.WriteString(Printable(line.Text))
			switch {
			case i+1 == len(page.Lines):
				text.WriteByte('\n')
			case page.Lines[i+1].Block != line.Block:
				text.WriteString("\n\n")
			case page.Lines[i+1].Row != line.Row:
				text.WriteByte('\n')
			default:
				text.WriteByte('\t')
			}
		}
		_, _ = out.WriteString(text.String()) // Flush reports it.
	}
	return out.Flush()
}

// Printable puts U+FFFD for control characters, which would pass for structure, and for invalid UTF-8.
// Those that are white space become a space.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !unicode.IsControl(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, text)
}

// Word is a word with what follows it.
type Word struct {
	document.Word
	// Spaced says that a space parts it from the line's next word, as none does within Chinese.
	Spaced bool
}

// Words returns a line's words, printable. A line that has none is one word.
func Words(line document.Line) (words []Word) {
	given, rest := line.Words, line.Text
	if len(given) == 0 {
		given = []document.Word{{Text: strings.TrimSpace(line.Text), Box: line.Box}}
	}
	for i, word := range given {
		if word.Text == "" {
			continue
		}
		_, after, found := strings.Cut(rest, word.Text)
		if found {
			rest = after
		}
		joined := i+1 == len(given) || found && strings.HasPrefix(rest, given[i+1].Text)
		word.Text = Printable(word.Text)
		words = append(words, Word{word, !joined})
	}
	return words
}
