// Package pdfium reads the pages of a PDF as pictures, under limits on time and memory. docs/documents.md
// states the behaviour.
package pdfium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/document/pdfium/sandbox"
	"github.com/tholepin/thole/internal/picture/decode"
)

const (
	// DefaultTimeout is the default limit on opening a file, and on each page.
	DefaultTimeout = time.Minute
	// MaxDPI is the finest resolution that can be asked for.
	MaxDPI = 9600
	// maxFileBytes is what PDFium's 32-bit offsets can reach.
	maxFileBytes = math.MaxInt32
	// PDFium keeps every stream that it has read, and its memory never shrinks. So an instance is replaced
	// once its pages have read so much, or it has grown so large.
	keptReads  = 16 << 20
	keptMemory = 192 << 20
)

// ErrPassword is a PDF that is locked, with no password or a wrong one.
var ErrPassword = blame.Input(errors.New("the PDF is locked"))

// Options say how a file is read. Zero means the default.
type Options struct {
	Password string
	// DPI is the resolution of every page. By default each has its own.
	DPI     int
	Timeout time.Duration
}

// Document is an open PDF. Its methods may be called from several goroutines at once, and each holds one of
// the pool's tokens while it computes.
type Document struct {
	file    io.ReaderAt
	size    int64
	options Options
	pages   int

	repaired, encrypted, signed bool
	// empty counts the times that a page had nothing to draw.
	empty atomic.Int64

	mu     sync.Mutex
	idle   []*session
	closed bool
}

// idleSessions counts those of all documents.
var idleSessions atomic.Int64

// Open reads a file's list of pages. The file is read as it is needed, until Close.
func Open(ctx context.Context, file io.ReaderAt, size int64, options Options) (*Document, error) {
	if size > maxFileBytes {
		return nil, fmt.Errorf("%w: a PDF of more than 2 GiB", decode.ErrTooLarge)
	}
	if options.DPI < 0 || options.DPI > MaxDPI {
		return nil, fmt.Errorf("the resolution must be from 1 to %d dpi, got %d", MaxDPI, options.DPI)
	}
	if err := sandbox.Prepare(ctx); err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(max(options.Timeout, 0), DefaultTimeout)
	d := &Document{file: file, size: size, options: options}
	err := d.use(ctx, "PDF", func(s *session) error {
		if d.pages = s.Call("FPDF_GetPageCount", s.document); d.pages <= 0 {
			return damage("it has no pages")
		}
		d.repaired = s.Call("FPDF_DocumentHasValidCrossReferenceTable", s.document) == 0
		d.encrypted = s.Call("FPDF_GetSecurityHandlerRevision", s.document) >= 0
		d.signed = s.isSigned()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Len returns the number of pages.
func (d *Document) Len() int { return d.pages }

// Size returns the bytes in the file.
func (d *Document) Size() int64 { return d.size }

// Doubts says what may have been lost from the pages that were read.
func (d *Document) Doubts() (doubts []string) {
	if d.repaired {
		doubts = append(doubts, "the PDF's table of objects is damaged and was rebuilt, so parts of it may be missing")
	}
	if empty := d.empty.Load(); empty > 0 {
		doubts = append(doubts, fmt.Sprintf("there is nothing to draw on %d of the PDF's pages: blank, or the contents are lost", empty))
	}
	return doubts
}

// CopyLosses says what [Document.Save] does not keep.
func (d *Document) CopyLosses() (losses []string) {
	if d.encrypted {
		losses = append(losses, "the PDF is encrypted, but its copy has no password and no restrictions")
	}
	if d.signed {
		losses = append(losses, "the PDF's digital signature is not valid in its copy")
	}
	return losses
}

// Close frees the document's memory. Calls in progress free theirs as they end.
func (d *Document) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.idle {
		s.Close()
	}
	idleSessions.Add(-int64(len(d.idle)))
	d.idle, d.closed = nil, true
}

// damage is a fault of the file.
type damage string

func (d damage) Error() string { return string(d) }

// use does work under the limits. Its errors name the place.
func (d *Document) use(ctx context.Context, place string, work func(*session) error) error {
	if err := workers.Acquire(ctx); err != nil {
		return err
	}
	defer workers.Release()
	limited, cancel := context.WithTimeout(ctx, d.options.Timeout)
	defer cancel()
	s, err := d.take(limited)
	if err != nil {
		return err
	}
	fit := false
	defer func() { d.put(s, fit) }()
	err = s.Do(limited, func() error {
		if s.document == 0 {
			if err := s.open(d.size, d.options.Password); err != nil {
				return err
			}
		}
		return work(s)
	})
	fit = err == nil
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: %s: it is not finished after %v", decode.ErrTooLarge, place, d.options.Timeout)
	case errors.Is(err, sandbox.ErrMemory):
		return fmt.Errorf("%w: %s: %w", decode.ErrTooLarge, place, err)
	case errors.Is(err, sandbox.ErrCrashed), errors.As(err, new(damage)):
		return fmt.Errorf("%w: %s: %w", decode.ErrDamaged, place, err)
	}
	return err
}

// usePage is use with a page loaded.
func (d *Document) usePage(ctx context.Context, index int, work func(*page) error) error {
	if index < 0 || index >= d.pages {
		return blame.Input(fmt.Errorf("there is no page %d in a PDF of %d, counted from 0", index, d.pages))
	}
	return d.use(ctx, placeOf(index), func(s *session) error {
		p, err := s.loadPage(index)
		if err != nil {
			return err
		}
		if err = work(p); err == nil {
			s.Call("FPDF_ClosePage", p.handle)
		}
		return err
	})
}

func placeOf(index int) string { return fmt.Sprintf("PDF page %d", index) }

func (d *Document) take(ctx context.Context) (*session, error) {
	d.mu.Lock()
	closed, last := d.closed, len(d.idle)-1
	if last >= 0 {
		defer d.mu.Unlock()
		s := d.idle[last]
		d.idle = d.idle[:last]
		idleSessions.Add(-1)
		return s, nil
	}
	d.mu.Unlock()
	if closed {
		return nil, fmt.Errorf("the PDF: %w", thole.ErrClosed)
	}
	instance, err := sandbox.New(ctx, d.file)
	return &session{Instance: instance}, err
}

// put keeps a session for the next page. Many open documents keep one each, and not one for each core.
func (d *Document) put(s *session, fit bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	spare := len(d.idle) > 0 && idleSessions.Load() >= int64(workers.Size())
	if !fit || d.closed || spare || s.bytesRead > keptReads || s.Size() > keptMemory {
		s.Close()
		return
	}
	d.idle = append(d.idle, s)
	idleSessions.Add(1)
}

// Save writes a copy of the file that has one plain table of objects, and no encryption. Streams stay as
// they are, but that those with no filter are deflated.
func (d *Document) Save(ctx context.Context, w io.Writer) error {
	return d.use(ctx, "PDF", func(s *session) error {
		const removeSecurity = 1 << 2
		s.Output = w
		defer func() { s.Output = nil }()
		if s.Call("FPDF_SaveAsCopy", s.document, s.Call("FPDF_FILEWRITE_Create"), removeSecurity) == 0 {
			return damage("it cannot be copied")
		}
		return nil
	})
}
