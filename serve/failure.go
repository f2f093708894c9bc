package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
	"github.com/tholepin/thole/vision"
)

// statusClientLeft is nginx's status for a request whose client did not wait.
const statusClientLeft = 499

var (
	errDraining = refuse(http.StatusServiceUnavailable, "the server is shutting down")
	errNoMemory = refuse(http.StatusServiceUnavailable, "the server's memory for requests is full")
)

// refusal is an error that has its own status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Errorf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func tooLarge(format string, args ...any) error {
	return refuse(http.StatusRequestEntityTooLarge, format, args...)
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	switch {
	case errors.Is(err, context.Canceled):
		return statusClientLeft
	case errors.Is(err, pipeline.ErrFull), errors.Is(err, pipeline.ErrLate),
		errors.Is(err, thole.ErrClosed), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	case errors.Is(err, vision.ErrTooLarge), errors.Is(err, thole.ErrLimit):
		return http.StatusRequestEntityTooLarge
	case thole.IsInputError(err), errors.Is(err, ocr.ErrConfig):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// kindOf describes an error in words that come from no request.
func kindOf(err error, status int) string {
	if fault, ok := errors.AsType[*thole.OperatorError](err); ok {
		return "operator " + fault.Operator
	}
	for _, kind := range []error{
		errDraining, errNoMemory, pipeline.ErrFull, pipeline.ErrLate, context.Canceled, thole.ErrClosed, thole.ErrLimit,
		ocr.ErrModel, ocr.ErrConfig, vision.ErrFormat, vision.ErrDamaged, vision.ErrUnsupported, vision.ErrTooLarge, pdf.ErrPassword,
	} {
		if errors.Is(err, kind) {
			return kind.Error()
		}
	}
	return strings.ToLower(http.StatusText(status))
}

// fail makes an error the answer.
func (x *exchange) fail(err error) {
	header := x.writer.Header()
	header.Set("Content-Type", jsonType)
	header.Del("Content-Encoding")
	header.Del(headerLength)
	if x.status = statusOf(err); x.status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	x.answer = [][]byte{x.route.explain(x, x.status, err)}
}

func plainFailure(_ *exchange, _ int, err error) []byte {
	text, _ := jsonline.Marshal(map[string]string{"error": err.Error()}) // Strings cannot fail.
	return text
}
