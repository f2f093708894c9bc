package serve

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tholepin/thole/internal/base/limit"
)

const (
	// leastRate is the bytes a second that a client must keep up with.
	leastRate = 32 << 10
	// chunk is the bytes that are moved between two looks at a client or at the pool.
	chunk = 64 << 10
	// overhead stands for a connection's buffers, its goroutines and its headers.
	overhead = 32 << 10
)

// pace gives the deadlines of one transfer. A writer that cannot set deadlines, such as a recorder, has none.
type pace struct {
	began time.Time
	stall time.Duration
	moved int64
}

func (p *pace) deadline() time.Time {
	earned := time.Duration(p.moved) * (time.Second / leastRate)
	return p.began.Add(min(earned, time.Since(p.began)) + p.stall)
}

// pacedBody reads a request's body under deadlines.
type pacedBody struct {
	x *exchange
	pace
}

func (x *exchange) pacedBody() *pacedBody {
	return &pacedBody{x, pace{began: time.Now(), stall: x.limits.Stall}}
}

func (b *pacedBody) Read(into []byte) (int, error) {
	_ = b.x.control.SetReadDeadline(b.deadline())
	n, err := b.x.request.Body.Read(into)
	b.moved += int64(n)
	if err == io.EOF {
		// The server now reads on to see the client leave, and would take a deadline for that.
		_ = b.x.control.SetReadDeadline(time.Time{})
		b.x.unread = false
	}
	return n, err
}

// receive begins a request's work, and returns its decompressed body.
func (x *exchange) receive() ([]byte, error) {
	if x.working = x.begin(); !x.working {
		return nil, errDraining
	}
	declared := x.request.ContentLength
	if declared > x.limits.Body {
		return nil, tooLarge("the body has %s, and the limit is %s", limit.Bytes(declared), limit.Bytes(x.limits.Body))
	}
	inflate, err := inflater(x.request.Header.Get("Content-Encoding"))
	if err != nil {
		return nil, err
	}
	if err := x.charge(overhead); err != nil {
		return nil, err
	}
	// The declared length must fit, but only what arrives is charged: a client cannot hold memory by a promise.
	if err := x.afford(max(declared, 0)); err != nil {
		return nil, err
	}
	paced := x.pacedBody()
	body, err := x.collect(paced, declared, "the body", x.ctx.Err)
	if x.received = paced.moved; errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, refuse(http.StatusRequestTimeout, "the body came too slowly: it stalled for %v, or fell behind %s a second",
			x.limits.Stall, limit.Bytes(leastRate))
	} else if err != nil || inflate == nil {
		return body, unreadable("the body is cut short or malformed", err)
	}
	defer x.refund(int64(cap(body)))
	err = x.compute(func() error {
		inflated, err := inflate(bytes.NewReader(body))
		if err == nil {
			body, err = x.collect(inflated, -1, "the decompressed body", x.poll)
		}
		return err
	})
	return body, unreadable("the body cannot be decompressed", err)
}

// unreadable blames the client for a reader's own errors.
func unreadable(what string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(*refusal)) {
		return err
	}
	return badRequest("%s: %v", what, err)
}

func inflater(encoding string) (func(io.Reader) (io.Reader, error), error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return nil, nil
	case "gzip", "x-gzip":
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }, nil
	case "deflate":
		return func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }, nil
	}
	return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Encoding must be gzip or deflate, not %.40q", encoding)
}

// collect reads to the end, and charges for the memory as it grows. The length is -1 if it is not known.
func (x *exchange) collect(r io.Reader, length int64, what string, poll func() error) (data []byte, err error) {
	const growth = 4
	for err == nil && int64(len(data)) <= x.limits.Body {
		if len(data) == cap(data) {
			most := x.limits.Body
			if length >= int64(len(data)) {
				most = min(most, length)
			}
			size := min(max(growth*int64(len(data)), chunk), most+1) // The last byte's room is for finding the end.
			if err := x.charge(size - int64(cap(data))); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, size), data...)
		}
		var n int
		n, err = r.Read(data[len(data):min(cap(data), len(data)+growth*chunk)])
		if data = data[:len(data)+n]; err == nil {
			err = poll()
		}
	}
	if int64(len(data)) > x.limits.Body {
		return nil, tooLarge("%s is over the limit of %s", what, limit.Bytes(x.limits.Body))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data, err
}

// send writes the answer, and reports whether the client took it.
func (x *exchange) send() bool {
	if x.unread {
		// Or else the server would first wait for the body, with no deadline.
		_ = x.control.EnableFullDuplex()
		_ = x.control.SetReadDeadline(time.Now().Add(x.limits.Stall))
		x.writer.Header().Set("Connection", "close")
	}
	x.writer.Header().Set("Content-Length", strconv.FormatInt(lengthOf(x.answer), 10))
	x.writer.WriteHeader(x.status)
	p := pace{began: time.Now(), stall: x.limits.Stall}
	for _, part := range x.answer {
		for len(part) > 0 {
			_ = x.control.SetWriteDeadline(p.deadline())
			n, err := x.writer.Write(part[:min(len(part), chunk)])
			if err != nil {
				return false
			}
			part, p.moved = part[n:], p.moved+int64(n)
		}
	}
	err := x.control.Flush()
	return (err == nil || errors.Is(err, http.ErrNotSupported)) && x.status != statusClientLeft
}

// discardBody lets a client that was refused finish sending. Many read nothing until then, and closing on unread
// bytes would reset the connection and lose them the answer.
func (x *exchange) discardBody() {
	const leastBytes = 1 << 30
	if x.status == http.StatusRequestTimeout {
		_ = x.control.SetReadDeadline(time.Now())
		return
	}
	_, _ = io.CopyN(io.Discard, x.pacedBody(), max(leastBytes, 2*x.limits.Body))
}

// compress encodes a long answer for a client that asks for one coding by name, as tritonclient does when told to.
// A list of codings is only a library's habit, and on most networks sending is quicker. The caller holds a token.
func (x *exchange) compress() error {
	const shortest = 16 << 10
	coding, length := strings.ToLower(x.request.Header.Get("Accept-Encoding")), lengthOf(x.answer)
	if length < shortest || coding != "gzip" && coding != "deflate" {
		return nil
	}
	if err := x.charge(length); err != nil {
		return err
	}
	var packed bytes.Buffer
	var packer io.WriteCloser
	if coding == "gzip" {
		packer, _ = gzip.NewWriterLevel(&packed, gzip.BestSpeed) // Only a bad level fails.
	} else {
		packer, _ = zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	}
	for _, part := range x.answer {
		for piece := range slices.Chunk(part, chunk) {
			if _, err := packer.Write(piece); err != nil || x.poll() != nil {
				return cmp.Or(err, x.ctx.Err())
			}
		}
	}
	err := packer.Close()
	x.writer.Header().Set("Content-Encoding", coding)
	x.answer = [][]byte{packed.Bytes()}
	return err
}
