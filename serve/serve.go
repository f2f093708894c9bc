// Package serve answers HTTP requests with models and with OCR. It speaks the Open Inference Protocol v2 and
// PaddleX's /ocr, and has Prometheus metrics at /metrics. docs/serve.md describes the routes.
//
// A [Handler] bounds the size, the number and the pace of requests, and cancels the work of a client that leaves.
// The [http.Server] around it needs only a ReadHeaderTimeout and an IdleTimeout.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
)

// Config describes a [Handler]. It needs a model or a reader. They remain the caller's to close.
type Config struct {
	// Models are served under /v2/models by their names, which hold only letters, digits, "-", "_" and ".".
	Models map[string]*thole.Model
	// OCR, if set, serves /ocr and /v1/ocr.
	OCR *ocr.Reader
	// PDF says how those read PDFs. Its MaxPixels, if set, may lower [Limits.Pixels] for them.
	// Without a DPI, /ocr has PaddleX's 144.
	PDF pdf.Options
	// Token, if set, must come as a bearer token with every request but the probes of the server's health.
	Token  string
	Limits Limits
	// Log gets a record for each request, which holds none of its content. The default is no log.
	Log *slog.Logger
}

// Limits bounds what clients may ask of a [Handler]. A field that is zero has its default.
type Limits struct {
	// Body is the bytes in a request's body, both as sent and decompressed. The default is 64 MiB.
	Body int64
	// Pixels is those of a page. The default is 2^26, about 67 million.
	Pixels int
	// Pages is those of a file. The default is 100.
	Pages int
	// Waiting is the requests that may wait for a core, for each model and each of three sizes of request.
	// The default is 64.
	Waiting int
	// QueueTimeout is how long a request may wait before its work begins. The default is 30 s.
	QueueTimeout time.Duration
	// Memory is the bytes that all requests hold together: half for bodies, tensors and answers, and half for
	// the pixels of large pages. A model's own working memory is bounded by its [thole.Limits]. The default is
	// 2 GiB or, on Linux, half of the machine's or the container's memory if that is less.
	Memory int64
	// Stall is how long a client may send or read nothing, or fall behind 32 KiB a second. The default is 10 s.
	Stall time.Duration
}

func (l Limits) resolved() (Limits, error) {
	if min(l.Body, l.Memory) < 0 || min(l.Pixels, l.Pages, l.Waiting) < 0 || min(l.QueueTimeout, l.Stall) < 0 {
		return l, fmt.Errorf("a limit cannot be negative, got %+v", l)
	}
	const mostBody = 1<<31 - 1<<10
	return Limits{
		Body: min(cmp.Or(l.Body, 64<<20), mostBody), Pixels: cmp.Or(l.Pixels, 1<<26), Pages: cmp.Or(l.Pages, 100),
		Waiting: cmp.Or(l.Waiting, 64), QueueTimeout: cmp.Or(l.QueueTimeout, 30*time.Second),
		Memory: cmp.Or(l.Memory, min(2<<30, limit.Machine()/2)), Stall: cmp.Or(l.Stall, 10*time.Second),
	}, nil
}

// Handler is an [http.Handler] for all the routes.
type Handler struct {
	mux     *http.ServeMux
	models  map[string]*model
	pages   *pageReader // nil without OCR
	token   *digest     // nil if none is needed
	limits  Limits
	budget  budget
	metrics *metrics
	log     *slog.Logger

	mu      sync.Mutex
	working int
	drained chan struct{} // made by Drain, and closed when nothing is working
}

// New returns a handler, or an error for a config that cannot be used.
func New(config Config) (*Handler, error) {
	limits, err := config.Limits.resolved()
	switch {
	case err != nil:
		return nil, err
	case len(config.Models) == 0 && config.OCR == nil:
		return nil, errors.New("there is nothing to serve: give a model or an OCR reader")
	case config.PDF.DPI < 0 || config.PDF.DPI > pdfium.MaxDPI:
		return nil, fmt.Errorf("the resolution must be from 1 to %d dpi, got %d", pdfium.MaxDPI, config.PDF.DPI)
	case strings.TrimSpace(config.Token) != config.Token || strings.ContainsFunc(config.Token, unicode.IsControl):
		return nil, errors.New("the token has a control character, or a space at one end, which a header cannot carry")
	}
	h := &Handler{models: map[string]*model{}, limits: limits, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler))}
	h.budget.size = limits.Memory / 2
	for name, loaded := range config.Models {
		if h.models[name], err = newModel(name, loaded, limits); err != nil {
			return nil, err
		}
	}
	if config.OCR != nil {
		h.pages = newPageReader(config.OCR, config.PDF, limits)
	}
	if config.Token != "" {
		h.token = new(digestOf(config.Token))
	}
	h.metrics = newMetrics(h)
	h.mux = h.routes()
	return h, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.mux.ServeHTTP(w, r) }

// Drain fails readiness for good, and has new work refused with 503. It then waits for the work in progress,
// or returns the error of ctx if that ends first. Liveness and metrics go on answering.
func (h *Handler) Drain(ctx context.Context) error {
	h.mu.Lock()
	if h.drained == nil {
		h.drained = make(chan struct{})
		if h.working == 0 {
			close(h.drained)
		}
	}
	drained := h.drained
	h.mu.Unlock()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *Handler) draining() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.drained != nil
}

// begin counts a request as working, unless the handler is draining.
func (h *Handler) begin() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.drained == nil {
		h.working++
	}
	return h.drained == nil
}

func (h *Handler) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.working--; h.working == 0 && h.drained != nil {
		close(h.drained)
	}
}
