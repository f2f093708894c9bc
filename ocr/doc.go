// Package ocr reads the text in pictures, with PaddleOCR's models as they are published.
//
// A [Reader] finds the lines of text in a picture, cuts each one out, turns it upright if it has an
// orientation classifier, and recognises it:
//
//	reader, err := ocr.New(ctx, ocr.Config{})
//	...
//	defer reader.Close()
//	lines, err := reader.Read(ctx, picture)
//
// Lines are recognised in parallel, each on a canvas of its own. So a line's text depends neither on
// its neighbours nor on the number of threads.
package ocr
