// Package ocr reads the text in pictures, with PaddleOCR's models as they are published.
//
// A [Reader] finds the lines of text in a picture, at the scale and the turn that they need, recognises
// each one, and puts them in reading order:
//
//	reader, err := ocr.New(ctx, ocr.Config{})
//	...
//	defer reader.Close()
//	lines, err := reader.Read(ctx, picture)
//
// [Reader.ReadLayout] also gives the turn, the blocks and rows, and the words.
//
// Lines are recognised in parallel, each on a canvas of its own. So a line's text depends neither on
// its neighbours nor on the number of threads.
package ocr
