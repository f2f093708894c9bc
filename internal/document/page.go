// Package document has a page of text with its structure: the order in which it is read, and its words.
package document

import "image"

// Page is the text of one picture. Boxes are in the picture's own coordinates, however its text is turned.
type Page struct {
	Width, Height int
	// Angle is the clockwise turn of the text in degrees: 0, 90, 180 or 270.
	Angle int
	// Lines are in reading order.
	Lines []Line
}

// Line is a run of text that was found as one piece, such as a line of prose or a cell of a table.
type Line struct {
	Text string
	// Score is the mean probability of the characters.
	Score float32
	// Box is the corners, clockwise from the top left of the page when its text is upright.
	Box [4]image.Point
	// Block counts paragraphs and tables from 0, and Row counts rows through the whole page. The cells of a table's
	// row share a Row.
	Block, Row int
	// Words are there only if they were asked for.
	Words []Word
}

// Word is a run of characters between spaces, or one character of a script that has no spaces.
type Word struct {
	Text string
	// Box has its corners in the order of its line's.
	Box [4]image.Point
}
