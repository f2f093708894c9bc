package ocr

import "github.com/tholepin/thole/internal/document"

// Layout is the text of one picture with its structure. Its boxes are in the picture's own coordinates,
// however the text is turned. It has the fields:
//
//	Width, Height int
//	Angle         int          // the clockwise turn of the text: 0, 90, 180 or 270
//	Lines         []LayoutLine // in reading order
type Layout = document.Page

// LayoutLine is a [Line] with its place in a [Layout]. It has the fields:
//
//	Text  string
//	Score float32
//	Box   [4]image.Point // clockwise from the top left, as seen when the page is upright
//	Block int            // counts paragraphs and tables from 0
//	Row   int            // counts rows through the page; the cells of a table's row share one
//	Words []Word         // only with Config.Words
type LayoutLine = document.Line

// Word is a run of characters between spaces, or one character of Chinese or Japanese. It has the fields:
//
//	Text string
//	Box  [4]image.Point // in the order of its line's corners
type Word = document.Word

func plainLines(lines []LayoutLine) []Line {
	plain := make([]Line, len(lines))
	for i, line := range lines {
		plain[i] = Line{line.Text, line.Score, line.Box}
	}
	return plain
}
