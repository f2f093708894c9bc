package serve

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/pipeline"
)

// jsonType has no charset, since KServe's client finds an error's text only then.
const jsonType = "application/json"

// exchange is one request on its way to its answer.
type exchange struct {
	*Handler
	ctx     context.Context
	route   *route
	request *http.Request
	writer  http.ResponseWriter
	control *http.ResponseController

	// model is a name that has been checked, and logID is PaddleX's.
	model, logID string
	// held is the request's part of the budget.
	held     atomic.Int64
	received int64
	// unread says that the client may still be sending, and working that Drain waits for the request.
	unread, working bool
	waited          time.Duration

	status int
	answer [][]byte
}

func (h *Handler) exchange(r *route, w http.ResponseWriter, request *http.Request) {
	started := time.Now()
	x := &exchange{
		Handler: h, ctx: workers.TakingTurns(request.Context()), route: r, request: request, writer: w,
		control: http.NewResponseController(w), unread: request.ContentLength != 0, status: http.StatusOK,
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	err := x.handle()
	if err != nil {
		x.fail(err)
	}
	if !r.probe {
		h.metrics.observe(x, time.Since(started))
	}
	// The client may be slow to read, and only the answer is still in use.
	x.refund(max(x.held.Load()-lengthOf(x.answer), 0))
	delivered := x.send()
	x.refund(x.held.Load())
	if !r.probe {
		x.report(time.Since(started), err, delivered)
	}
	if x.working {
		h.end()
	}
	if x.unread && delivered {
		x.discardBody()
	}
}

func (x *exchange) handle() (err error) {
	defer compute.RecoverInto(&err)
	if err := x.route.admit(x); err != nil {
		return err
	}
	return x.route.handle(x)
}

// report logs a request. The text of an error may quote the request, so only its kind is logged.
func (x *exchange) report(elapsed time.Duration, err error, delivered bool) {
	level, attrs := slog.LevelInfo, make([]slog.Attr, 0, 10)
	attrs = append(attrs, slog.String("route", x.route.name), slog.Int("status", x.status),
		slog.Float64("seconds", elapsed.Seconds()), slog.Float64("waited_seconds", x.waited.Seconds()),
		slog.Int64("received_bytes", x.received), slog.Int64("answer_bytes", lengthOf(x.answer)), slog.Bool("delivered", delivered))
	if x.model != "" {
		attrs = append(attrs, slog.String("model", x.model))
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", kindOf(err, x.status)))
	}
	if x.status == http.StatusInternalServerError {
		level = slog.LevelError
	}
	x.log.LogAttrs(x.ctx, level, "request", attrs...)
}

// reply makes a value the answer.
func (x *exchange) reply(value any) error {
	text, err := jsonline.Marshal(value)
	x.answer = [][]byte{text}
	return err
}

// enter waits for the request's first place.
func (x *exchange) enter(lanes *pipeline.Lanes, size int64) (leave func(), err error) {
	started := time.Now()
	leave, err = lanes.Enter(x.ctx, size, false)
	x.waited += time.Since(started)
	return leave, err
}

// compute does work on one of the pool's tokens. All work in proportion to a request's size needs one, or a
// crowd of requests would keep the probes from a core. Long work calls poll.
func (x *exchange) compute(work func() error) error {
	if err := workers.Acquire(x.ctx); err != nil {
		return err
	}
	defer workers.Release()
	return work()
}

// poll gives way to others, and fails once the client has left. The caller holds a token.
func (x *exchange) poll() error {
	workers.GiveWay(x.ctx)
	return x.ctx.Err()
}

func lengthOf(parts [][]byte) (length int64) {
	for _, part := range parts {
		length += int64(len(part))
	}
	return length
}
