package batch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// Source is an open input: a PDF, or else the Data of a picture file.
type Source struct {
	File string
	PDF  *pdfium.Document
	Data []byte

	// Notices are told to the user, unless the file fails. A [Document] may add to them.
	Notices []string

	sheets []decode.Sheet
	// fault is that of the page after the sheets.
	fault error
	file  io.Closer
}

var joinedPDFs = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%%EOF\s*%PDF-`) })

// open reads a picture file whole, and a PDF only as its pages need, unless it comes from a pipe.
func (p *processor) open(ctx context.Context, path string, info fs.FileInfo) (*Source, error) {
	data, err := readUnlessDone(ctx, path, info)
	if err != nil {
		return nil, err
	}
	s := &Source{File: path}
	if !decode.IsPDF(data) {
		s.Data = data
		for sheet, err := range decode.Sheets(data, p.maxPixels) {
			if s.fault = err; err == nil {
				s.sheets = append(s.sheets, sheet)
			}
		}
		if slices.ContainsFunc(s.sheets, decode.Sheet.Animated) {
			s.Notices = []string{"an animation, of which only the first frame is read"}
		}
		return s, nil
	}
	if !info.Mode().IsRegular() && joinedPDFs().Match(data) {
		return nil, errors.New("several PDFs follow one another, and only one would be read: give them as files")
	}
	content, size := io.ReaderAt(bytes.NewReader(data)), int64(len(data))
	if size < info.Size() {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		content, size, s.file = file, info.Size(), file
	}
	if s.PDF, err = pdfium.Open(ctx, content, size, p.pdf); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Source) close() {
	if s.PDF != nil {
		s.PDF.Close()
	}
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *Source) pages() int {
	if s.PDF != nil {
		return s.PDF.Len()
	}
	return len(s.sheets)
}

// pixels returns the size of a page if that is known before it is read, or else 0.
func (s *Source) pixels(index int) int64 {
	if s.PDF != nil {
		return 0
	}
	size := s.sheets[index].Size()
	return int64(size.X) * int64(size.Y)
}

// picture reads a page. If that turns out to be within the limit but larger than room, it returns only its size.
func (s *Source) picture(ctx context.Context, index int, room int64, limit int) (_ *raster.RGB, pixels int64, err error) {
	defer stopwatch.From(ctx).Start(stopwatch.Decode).Stop()
	if s.PDF == nil {
		sheet := s.sheets[index]
		s.sheets[index] = decode.Sheet{} // A JPEG's decoder keeps its planes.
		picture, err := sheet.Decode(ctx)
		return picture, 0, err
	}
	picture, err := s.PDF.Page(ctx, index, int(min(room, int64(limit))))
	if large, ok := errors.AsType[*pdfium.SizeError](err); ok {
		if large.Limit = limit; room < int64(limit) && large.Pixels() <= float64(limit) {
			return nil, int64(large.Pixels()), nil
		}
	}
	return picture, 0, err
}
