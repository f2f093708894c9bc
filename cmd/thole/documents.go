package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/internal/document/searchable"
	"github.com/tholepin/thole/ocr"
)

// documentFlags are the folders in which ocr saves a document for each input.
type documentFlags struct{ text, hocr, pdf string }

func (f *documentFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.text, "text", "", "save the text of each file in the folder `DIR`")
	flags.StringVar(&f.hocr, "hocr", "", "save each file's text and boxes as hOCR in the folder `DIR`")
	flags.StringVar(&f.pdf, "pdf", "", "save each file as a searchable PDF in the folder `DIR`")
}

func (f *documentFlags) needWords() bool { return f.hocr != "" || f.pdf != "" }

// addTo makes a task save the documents. Its pages' contents must be their layouts.
func (f *documentFlags) addTo(task batch.Task, images *imageFlags) batch.Task {
	add := func(folder, suffix string, write func(context.Context, io.Writer, *batch.Source, []ocr.Layout) error) {
		if task.Folders = append(task.Folders, folder); folder == "" {
			return
		}
		task.Documents = append(task.Documents, batch.Document{
			Folder: folder, Suffix: suffix,
			Write: func(ctx context.Context, w io.Writer, source *batch.Source, contents []any) error {
				pages := make([]ocr.Layout, len(contents))
				for i, content := range contents {
					pages[i] = content.(ocr.Layout)
				}
				return write(ctx, w, source, pages)
			},
		})
	}
	add(f.text, ".txt", func(_ context.Context, w io.Writer, _ *batch.Source, pages []ocr.Layout) error {
		return ocr.WriteText(w, pages)
	})
	add(f.hocr, ".hocr", func(_ context.Context, w io.Writer, source *batch.Source, pages []ocr.Layout) error {
		return ocr.WriteHOCR(w, source.File, pages)
	})
	add(f.pdf, ".pdf", func(ctx context.Context, w io.Writer, source *batch.Source, pages []ocr.Layout) error {
		if source.PDF != nil {
			source.Notices = append(source.Notices, source.PDF.CopyLosses()...)
			return searchable.FromPDF(ctx, w, source.PDF, pages)
		}
		return searchable.FromPictures(ctx, w, source.Data, pages, images.pdf.dpi, images.maxPixels)
	})
	return task
}
