package pdf_test

import (
	"context"
	"log"
	"os"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
)

// This reads a scan's pages on every core, and writes it with their text.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	reader, err := ocr.New(ctx, ocr.Config{Words: true})
	check(err)
	defer reader.Close()
	file, err := os.Open("scan.pdf")
	check(err)
	defer file.Close()
	info, err := file.Stat()
	check(err)
	document, err := pdf.Open(ctx, file, info.Size(), pdf.Options{})
	check(err)
	defer document.Close()

	numbers := func(yield func(int) bool) {
		for i := 0; i < document.Len() && yield(i); {
			i++
		}
	}
	read := func(ctx context.Context, number int) (ocr.Layout, error) {
		picture, err := document.Page(ctx, number)
		if err != nil {
			return ocr.Layout{}, err
		}
		return reader.ReadLayout(ctx, picture)
	}
	var pages []ocr.Layout
	for page, err := range thole.Stream(ctx, numbers, read) {
		check(err)
		pages = append(pages, page)
	}
	check(document.WriteSearchable(ctx, os.Stdout, pages))
}
