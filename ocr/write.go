package ocr

import (
	"io"

	"github.com/tholepin/thole/internal/document/export"
)

// WriteText writes pages as plain text. A row of a table is one line, with a tab between its cells. A blank
// line parts blocks, and a form feed pages.
func WriteText(w io.Writer, pages []Layout) error { return export.Text(w, pages) }

// WriteHOCR writes pages as hOCR 1.2. source names the file that they are of, and may be empty. A line that
// was read without [Config.Words] is written as one word.
func WriteHOCR(w io.Writer, source string, pages []Layout) error {
	return export.HOCR(w, source, pages)
}
