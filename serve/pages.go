package serve

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
)

const (
	// pixelBytes is what a pixel takes, with what its decoder holds meanwhile.
	pixelBytes = 8
	// The pixels that part the lanes: a crop or a label, and a page on a screen.
	smallPage, mediumPage = 1 << 18, 1 << 21
	// pdfBytes stands for the instance of the engine that an open PDF keeps between pages.
	pdfBytes = 32 << 20
	// headerNotice tells what may have been lost from a file.
	headerNotice = "Thole-Notice"
)

var errNoOCR = refuse(http.StatusNotFound, "this server has no OCR: start it with --ocr")

// pageReader takes files to their pages' text.
type pageReader struct {
	reader *ocr.Reader
	pdf    pdf.Options
	lanes  *pipeline.Lanes
}

func newPageReader(reader *ocr.Reader, options pdf.Options, limits Limits) *pageReader {
	options.MaxPixels = min(cmp.Or(max(options.MaxPixels, 0), limits.Pixels), limits.Pixels)
	lanes := pipeline.NewLanes(smallPage*pixelBytes, mediumPage*pixelBytes, limits.Memory/2, limits.Waiting, limits.QueueTimeout)
	return &pageReader{reader, options, lanes}
}

// tuned returns the reader under a request's settings, which it completes.
func (p *pageReader) tuned(tuning *access.Tuning) (*ocr.Reader, error) {
	reader, err := access.Tuned(p.reader, tuning)
	return reader.(*ocr.Reader), err
}

// reading is how a route reads a file.
type reading struct {
	// dpi, if not 0, is a PDF's resolution when the config has none.
	dpi int
	// leastPixels is what a smaller page counts as, since the detector enlarges it.
	leastPixels int64
}

// file is a PDF, or else the sheets of a picture file.
type file struct {
	reading
	pdf    *pdfium.Document
	sheets []decode.Sheet
	// fault is that of the page after the sheets.
	fault error
	pages int
	// usual is the size of place that a PDF's next page is expected to need.
	usual atomic.Int64
}

// readPages does work on each page of a file, and returns the results up to the first failure. A page starts as
// soon as it has a place, so a long file fills every core. It queues for one page at a time, so others get theirs.
func readPages[T any](x *exchange, data []byte, how reading, work func(*raster.RGB) (T, error)) ([]T, error) {
	f, leave, err := x.open(data, how)
	if err != nil {
		return nil, err
	}
	results, faults := make([]T, f.pages), make([]error, f.pages)
	var running sync.WaitGroup
	var failed atomic.Bool
	for index := range f.pages {
		size := f.pageSize(index)
		if index > 0 {
			if leave, faults[index] = x.pages.lanes.Enter(x.ctx, size, true); faults[index] != nil {
				break
			}
		}
		if failed.Load() {
			leave()
			break
		}
		held := leave
		running.Go(func() {
			defer func() {
				failed.CompareAndSwap(false, faults[index] != nil)
				held()
			}()
			defer compute.RecoverInto(&faults[index])
			var picture *raster.RGB
			if picture, faults[index] = x.picture(f, index, size, &held); faults[index] == nil {
				results[index], faults[index] = work(picture)
			}
		})
	}
	running.Wait()
	if f.pdf != nil {
		for _, doubt := range f.pdf.Doubts() {
			x.writer.Header().Add(headerNotice, doubt)
		}
		f.pdf.Close()
	}
	if index := slices.IndexFunc(faults, func(err error) bool { return err != nil }); index >= 0 {
		results, f.fault = results[:index], faults[index]
	}
	x.metrics.pages.Add(float64(len(results)))
	return results, f.fault
}

// open counts a file's pages, and takes a place for the first.
func (x *exchange) open(data []byte, how reading) (f *file, leave func(), err error) {
	f = &file{reading: how}
	if !decode.IsPDF(data) {
		if err := x.compute(func() error { return x.listSheets(f, data) }); err != nil {
			return nil, nil, err
		}
		leave, err = x.enter(x.pages.lanes, f.pageSize(0))
		return f, leave, err
	}
	f.usual.Store(x.pages.lanes.Share())
	if leave, err = x.enter(x.pages.lanes, f.usual.Load()); err != nil {
		return nil, nil, err
	}
	if err = x.openPDF(f, data); err != nil {
		leave()
	}
	return f, leave, err
}

func (x *exchange) listSheets(f *file, data []byte) error {
	for sheet, err := range decode.Sheets(data, x.limits.Pixels) {
		if f.fault = err; err != nil {
			break
		}
		if f.pages++; f.pages <= x.limits.Pages {
			f.sheets = append(f.sheets, sheet)
		}
		if err := x.poll(); err != nil {
			return err
		}
	}
	if f.pages == 0 {
		return f.fault
	}
	if slices.ContainsFunc(f.sheets, decode.Sheet.Animated) {
		x.writer.Header().Add(headerNotice, "an animation, of which only the first frame is read")
	}
	return x.checkPages(f.pages)
}

func (x *exchange) openPDF(f *file, data []byte) (err error) {
	defer compute.RecoverInto(&err)
	if err := x.charge(pdfBytes); err != nil {
		return err
	}
	given := x.pages.pdf
	options := pdfium.Options{Password: given.Password, DPI: cmp.Or(given.DPI, f.dpi), Timeout: given.Timeout}
	if f.pdf, err = pdfium.Open(x.ctx, bytes.NewReader(data), int64(len(data)), options); err != nil {
		return err
	}
	f.pages = f.pdf.Len()
	if err = x.checkPages(f.pages); err != nil {
		f.pdf.Close()
	}
	return err
}

func (x *exchange) checkPages(pages int) error {
	if pages > x.limits.Pages {
		return tooLarge("the file has %d pages, and the limit is %d: none was read", pages, x.limits.Pages)
	}
	return nil
}

// pageSize takes a PDF's page to be large, since its size shows only as it is drawn.
func (f *file) pageSize(index int) int64 {
	if f.pdf != nil {
		return f.usual.Load()
	}
	size := f.sheets[index].Size()
	return max(int64(size.X)*int64(size.Y), f.leastPixels) * pixelBytes
}

// picture reads a page. If that turns out to be larger than the place that is held, it trades the place for another.
func (x *exchange) picture(f *file, index int, size int64, leave *func()) (*raster.RGB, error) {
	if f.pdf == nil {
		sheet := f.sheets[index]
		f.sheets[index] = decode.Sheet{} // A JPEG's decoder keeps its planes.
		return sheet.Decode(x.ctx)
	}
	most := x.pages.pdf.MaxPixels
	picture, err := f.pdf.Page(x.ctx, index, int(min(size/pixelBytes, int64(most))))
	large, ok := errors.AsType[*pdfium.SizeError](err)
	if !ok {
		return picture, err
	}
	if large.Limit = most; large.Pixels() > float64(most) {
		return nil, err
	}
	(*leave)()
	*leave = func() {}
	size = int64(large.Pixels()) * pixelBytes
	f.usual.Store(size)
	more, err := x.pages.lanes.Enter(x.ctx, size, true)
	if err != nil {
		return nil, err
	}
	*leave = more
	return f.pdf.Page(x.ctx, index, most)
}
