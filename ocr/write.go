package ocr

import (
	"io"

	"github.com/tholepin/thole/internal/document/export"
	"github.com/tholepin/thole/internal/record"
)

// WriteText writes pages as plain text. A row of a table is one line, with a tab between its cells. A blank
// line parts blocks, and a form feed pages.
func WriteText(w io.Writer, pages []Layout) error { return export.Text(w, pages) }

// WriteHOCR writes pages as hOCR 1.2. source names the file that they are of, and may be empty. A line that
// was read without [Config.Words] is written as one word.
func WriteHOCR(w io.Writer, source string, pages []Layout) error {
	return export.HOCR(w, source, pages)
}

// WriteRecords writes pages as the JSON Lines of `thole ocr --json`: a record for each, whose "file" is source.
// Lines that were read with [Config.Words] have their words.
func WriteRecords(w io.Writer, source string, pages []Layout) (err error) {
	records := make([]record.Page, len(pages))
	for i, page := range pages {
		if records[i], err = record.NewPage(page.Width, page.Height, record.NewOCR(page, true)); err != nil {
			return err
		}
	}
	_, err = w.Write(record.Encode(source, records, nil))
	return err
}
