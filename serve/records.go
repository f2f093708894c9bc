package serve

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/record"
)

const jsonLinesType = "application/x-ndjson"

// partialFailure is that of a file whose earlier pages were read.
type partialFailure struct {
	error
	pages []record.Page
}

func (f *partialFailure) Unwrap() error { return f.error }

// readRecords answers a file's bytes with the records of the command.
func readRecords(x *exchange) error {
	if x.pages == nil {
		return errNoOCR
	}
	if strings.HasPrefix(x.request.Header.Get("Content-Type"), "multipart/") {
		return refuse(http.StatusUnsupportedMediaType, "the body must be the file itself, and not a form: use curl --data-binary @FILE")
	}
	query, err := url.ParseQuery(x.request.URL.RawQuery)
	if err != nil {
		return badRequest("the query must be percent-encoded: %v", err)
	}
	var tuning access.Tuning
	for key, values := range query {
		words, err := strconv.ParseBool(cmp.Or(values[0], "true"))
		if key == "words" && err == nil {
			tuning.Words = &words
		} else if key != "file" {
			return badRequest("the query takes file=NAME and words=true or false, not %.40q", key+"="+values[0])
		}
	}
	reader, err := x.pages.tuned(&tuning)
	if err != nil {
		return err
	}
	data, err := x.receive()
	if err != nil {
		return err
	}
	pages, err := readPages(x, data, reading{}, func(picture *raster.RGB) (page record.Page, err error) {
		layout, err := reader.ReadLayout(x.ctx, picture)
		if err == nil {
			page, err = record.NewPage(layout.Width, layout.Height, record.NewOCR(layout, *tuning.Words))
		}
		return page, cmp.Or(err, x.charge(int64(page.Len())))
	})
	if err != nil {
		return &partialFailure{err, pages}
	}
	x.answer = [][]byte{x.records(pages, nil)}
	return nil
}

func (x *exchange) records(pages []record.Page, failure error) []byte {
	const longestName = 4096 // Each record repeats it.
	if len(pages) > 1 || len(pages) == 1 && failure != nil {
		x.writer.Header().Set("Content-Type", jsonLinesType)
	}
	name := cmp.Or(x.request.URL.Query().Get("file"), "-")
	return record.Encode(name[:min(len(name), longestName)], pages, failure)
}

func recordsFailure(x *exchange, _ int, err error) []byte {
	if partial, ok := errors.AsType[*partialFailure](err); ok {
		return x.records(partial.pages, err)
	}
	return x.records(nil, err)
}
