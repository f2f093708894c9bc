// Package pdf reads the pages of a PDF as pictures, and writes searchable PDFs.
//
// It runs PDFium as WebAssembly, with no access to files and under limits on time and memory. The first [Open]
// on a machine compiles it, which takes some seconds, and keeps the result in Thole's cache folder. The build
// tag nopdf leaves PDFium out: Open then gives [vision.ErrUnsupported], and [WritePictures] still works.
package pdf

import (
	"context"
	"fmt"
	"image"
	"io"
	"time"

	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/internal/document/searchable"
	"github.com/tholepin/thole/ocr"
)

// ErrPassword marks a locked PDF, with no password or a wrong one. Any other fault of a file wraps
// [vision.ErrDamaged] or [vision.ErrUnsupported] or, past a limit on pixels, memory or time, [vision.ErrTooLarge].
var ErrPassword = pdfium.ErrPassword

// Options changes how a file is read. Zero means the default.
type Options struct {
	// Password opens a locked PDF.
	Password string
	// DPI is the resolution of every page. By default a scan keeps its own, and typeset pages get 200.
	DPI int
	// MaxPixels is the limit for a page, as in [vision.Decode].
	MaxPixels int
	// Timeout is the limit for opening a PDF, and for each page. The default is a minute.
	Timeout time.Duration
}

// Document is an open PDF. Its methods are safe to call from any number of goroutines.
type Document struct {
	source    *pdfium.Document
	maxPixels int
}

// Open opens a PDF of size bytes, such as an [os.File] or a [bytes.Reader]. It is read as it is needed, until Close.
func Open(ctx context.Context, file io.ReaderAt, size int64, options Options) (*Document, error) {
	source, err := pdfium.Open(ctx, file, size, pdfium.Options{Password: options.Password, DPI: options.DPI, Timeout: options.Timeout})
	if err != nil {
		return nil, err
	}
	return &Document{source, options.MaxPixels}, nil
}

// Len returns the number of pages, which is at least 1.
func (d *Document) Len() int { return d.source.Len() }

// Page returns a page, counted from 0, as a viewer shows it. The pipelines take the picture without a copy.
// After a page that fails, the others can still be read.
func (d *Document) Page(ctx context.Context, index int) (image.Image, error) {
	picture, err := d.source.Page(ctx, index, d.maxPixels)
	if err != nil {
		return nil, err
	}
	return picture, nil
}

// WriteSearchable writes the PDF with invisible text added, but for that which it has already. pages has the
// layout of each of its pages, best read with [ocr.Config.Words]. The copy of a locked PDF is not locked,
// and a digital signature is not valid in it.
func (d *Document) WriteSearchable(ctx context.Context, w io.Writer, pages []ocr.Layout) error {
	return searchable.FromPDF(ctx, w, d.source, pages)
}

// Close frees the document's memory, and leaves its file open. Later calls return [thole.ErrClosed].
func (d *Document) Close() error {
	d.source.Close()
	return nil
}

// WritePictures writes a searchable PDF of a file in one of the formats of [vision.Decode], whose pixels it keeps
// exactly. pages is as in [Document.WriteSearchable]. Of the options, MaxPixels applies, and DPI sets the size on
// paper: by default the file's own resolution does, or else 300.
func WritePictures(ctx context.Context, w io.Writer, file []byte, pages []ocr.Layout, options Options) error {
	if options.DPI < 0 {
		return fmt.Errorf("the resolution must be positive, got %d", options.DPI)
	}
	return searchable.FromPictures(ctx, w, file, pages, options.DPI, options.MaxPixels)
}
