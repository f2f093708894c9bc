package serve

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/workers"
)

var (
	pair    = ofX("FP32", "[1,2]", "[1,2]")
	endless = ofX("FP32", "[1,1]", "[-1]")
	brief   = ofX("FP32", "[1,1]", "[3]")
)

// upload sends the headers of a request to the model echo, and the start of its body.
func (s *service) upload(length int, start string, headers ...string) net.Conn {
	conn := must(new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Listener.Addr().String()))
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err := fmt.Fprintf(conn, "POST /v2/models/echo/infer HTTP/1.1\r\nHost: thole\r\nContent-Length: %d\r\n%s\r\n%s", length, strings.Join(headers, ""), start)
	require.NoError(s.t, err)
	return conn
}

func answerOn(t *testing.T, conn net.Conn) response {
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, string(must(io.ReadAll(answer.Body)))}
}

// occupy sends requests that last until they are cancelled.
func (s *service) occupy(count int, path, body string) context.CancelFunc {
	ctx, cancel := context.WithCancel(s.t.Context())
	for range count {
		go func() {
			if answer, err := s.Client().Do(must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, strings.NewReader(body)))); err == nil {
				_ = answer.Body.Close()
			}
		}()
	}
	return cancel
}

func TestAFullQueueRefusesOnlyItsOwnKind(t *testing.T) {
	s := start(t, Config{Models: models(t), Limits: Limits{Waiting: 2}})
	lanes, padding := s.models["countdown"].lanes, strings.Repeat(" ", smallBody)
	leave := s.occupy(workers.Size()+2, "/v2/models/countdown/infer", endless+padding)
	await(t, "the queue to fill", func() bool { return lanes.Waiting() == 2 })
	full := s.infer("countdown", brief+padding)
	full.fails(t, http.StatusServiceUnavailable, "too many requests are waiting")
	assert.Equal(t, "1", full.header.Get("Retry-After"))
	assert.Contains(t, s.ask("/metrics", "").body, `thole_requests_waiting{model="countdown",route="infer"} 2`)

	// Every core is in a run that never ends.
	assert.Equal(t, http.StatusOK, s.ask("/v2/health/live", "").status)
	assert.Equal(t, http.StatusOK, s.infer("countdown", brief).status)
	assert.Equal(t, http.StatusOK, s.infer("echo", pair+padding).status)

	leave()
	await(t, "the work of clients that left to stop", func() bool { return lanes.Waiting()+lanes.Running() == 0 })
}

func TestAWaitIsBoundedButWorkIsNot(t *testing.T) {
	s := start(t, Config{Models: models(t), Limits: Limits{QueueTimeout: 20 * time.Millisecond}})
	lanes, cores := s.models["countdown"].lanes, int64(workers.Size())
	leave := s.occupy(workers.Size(), "/v2/models/countdown/infer", endless)
	await(t, "every place to be taken", func() bool { return lanes.Running() == cores })
	late := s.infer("countdown", brief)
	late.fails(t, http.StatusServiceUnavailable, "waited too long")
	assert.Equal(t, "1", late.header.Get("Retry-After"))
	assert.Zero(t, lanes.Waiting())
	assert.Equal(t, cores, lanes.Running(), "the runs began before that wait, and outlast it")

	leave()
	await(t, "the places to be free", func() bool { return lanes.Running() == 0 })
	assert.Equal(t, http.StatusOK, s.infer("countdown", brief).status)
}

func TestAClientThatIsStillSendingGetsItsRefusal(t *testing.T) {
	body := strings.Repeat(" ", 24<<20) // more than the sockets hold
	for status, config := range map[int]Config{
		http.StatusRequestEntityTooLarge: {Limits: Limits{Body: 1000}},
		http.StatusUnauthorized:          {Token: "secret"},
		http.StatusServiceUnavailable:    {},
	} {
		config.Models = map[string]*thole.Model{"echo": load(t, echoFiles)}
		s := start(t, config)
		if status == http.StatusServiceUnavailable {
			require.NoError(t, s.Drain(t.Context()))
		}
		assert.Equal(t, status, answerOn(t, s.upload(len(body), body)).status)
		assert.Equal(t, status, answerOn(t, s.upload(len(body), "", "Expect: 100-continue\r\n")).status)
	}
}

func TestABodyOfUnknownLengthIsBounded(t *testing.T) {
	h := must(New(Config{Models: models(t), Limits: Limits{Body: int64(len(pair))}}))
	for body, want := range map[string]int{pair: http.StatusOK, pair + " ": http.StatusRequestEntityTooLarge} {
		recorder := httptest.NewRecorder()
		h.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v2/models/echo/infer", io.MultiReader(strings.NewReader(body))))
		assert.Equal(t, want, recorder.Code)
	}
}

func TestSlowUploadsHoldOnlyWhatTheyHaveSent(t *testing.T) {
	const mib = 1 << 20
	s := start(t, Config{Models: models(t), Limits: Limits{Memory: 16 * mib, Stall: time.Hour}})
	large := pair + strings.Repeat(" ", 3*mib)
	for range 4 {
		s.upload(5*mib, "{")
	}
	await(t, "the uploads to begin", func() bool { return s.budget.used.Load() == 4*(overhead+chunk) })
	assert.Equal(t, http.StatusOK, s.infer("echo", large).status)

	stalled := s.upload(5*mib, large+large[:3*mib/2])
	await(t, "the upload to stall", func() bool { return s.budget.used.Load() > 5*mib })
	s.infer("echo", large).fails(t, http.StatusServiceUnavailable, "memory for requests is full")
	assert.Equal(t, http.StatusOK, s.infer("echo", pair).status)
	s.infer("echo", large+large+large).fails(t, http.StatusRequestEntityTooLarge, "the limit for one is 7 MiB")

	require.NoError(t, stalled.Close())
	await(t, "its memory to come back", func() bool { return s.budget.used.Load() < mib })
}

func TestSlowClientsAreDropped(t *testing.T) {
	s := start(t, Config{Models: models(t), Limits: Limits{Stall: 100 * time.Millisecond}})
	answerOn(t, s.upload(1000, "{")).fails(t, http.StatusRequestTimeout, "too slowly")

	drip := s.upload(1<<20, "{")
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			if _, err := io.WriteString(drip, " "); err != nil {
				return
			}
		}
	}()
	await(t, "the drip to be dropped", func() bool {
		return strings.Contains(s.ask("/metrics", "").body, `code="408",model="echo",route="infer"} 2`)
	})
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	var log bytes.Buffer
	s := start(t, Config{Models: models(t), Limits: Limits{Stall: 500 * time.Millisecond}, Log: slog.New(slog.NewJSONHandler(&log, nil))})
	head := `{"parameters":{"binary_data_output":true},"inputs":[{"name":"x","datatype":"FP32","shape":[4000000,2],"parameters":{"binary_data_size":32000000}}]}`
	s.upload(len(head)+32e6, head+string(make([]byte, 32e6)), fmt.Sprintf("%s: %d\r\n", headerLength, len(head)))
	require.NoError(t, s.Drain(t.Context()))
	assert.Regexp(t, `"status":200,.*"delivered":false`, log.String())
}

func TestDrainWaitsForWorkInProgress(t *testing.T) {
	s := start(t, Config{Models: models(t), Limits: Limits{Stall: time.Hour}})
	begun := s.upload(len(pair), pair[:5])
	await(t, "the request to begin", func() bool { return s.budget.used.Load() > 0 })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, s.Drain(ended), context.Canceled)

	for _, path := range []string{"/v2/health/ready", "/v2/models/echo/ready", "/health"} {
		assert.Equal(t, http.StatusServiceUnavailable, s.ask(path, "").status, path)
	}
	assert.Equal(t, http.StatusOK, s.ask("/v2/health/live", "").status)
	s.infer("echo", pair).fails(t, http.StatusServiceUnavailable, "shutting down")

	must(io.WriteString(begun, pair[5:]))
	assert.Contains(t, answerOn(t, begun).body, `"data":[1,2]`)
	require.NoError(t, s.Drain(t.Context()))
}

func TestToken(t *testing.T) {
	s := start(t, Config{Models: models(t), Token: "secret"})
	for _, given := range []string{"", "Bearer", "Bearer secre", "Bearer secrets", "Basic secret", "secret"} {
		s.infer("echo", pair, "Authorization", given).fails(t, http.StatusUnauthorized, "Bearer TOKEN")
	}
	assert.Equal(t, http.StatusOK, s.infer("echo", pair, "Authorization", "bearer  secret").status)
	for path, want := range map[string]int{
		"/v2/health/live": 200, "/v2/health/ready": 200, "/health": 200, "/metrics": 401, "/v2": 401, "/v2/models/absent": 401, "/ocr": 401,
	} {
		assert.Equal(t, want, s.ask(path, "").status, path)
	}
}

func TestLogsAndMetricsHoldNothingOfARequest(t *testing.T) {
	var log bytes.Buffer
	s := start(t, Config{Models: models(t), OCR: toyReader(t), Token: "secret", Log: slog.New(slog.NewJSONHandler(&log, nil))})
	for path, body := range map[string]string{
		"/v2/models/echo/infer": ofX("FP32", "[1,2]", `[1,"secret"]`), "/v2/models/secret/infer": pair, "/secret": "",
		"/v2/models/echo/versions/secret": "", "/ocr": `{"logId":"secret","file":"http://secret"}`, "/v1/ocr?file=secret": "secret",
	} {
		s.ask(path, body, "Authorization", "Bearer secret")
	}
	metrics := s.ask("/metrics", "", "Authorization", "Bearer secret").body
	s.Close()
	assert.NotContains(t, metrics+log.String(), "secret")
	assert.Contains(t, metrics, `thole_requests_total{code="400",model="echo",route="infer"} 1`)
	assert.Contains(t, metrics, `thole_requests_total{code="404",model="",route="infer"} 1`)
	assert.Contains(t, log.String(), `"error":"unknown image format"`)
}

func TestBadConfigs(t *testing.T) {
	echo := load(t, echoFiles)
	one := map[string]*thole.Model{"echo": echo}
	for want, config := range map[string]Config{
		"nothing to serve": {}, "is nil": {Models: map[string]*thole.Model{"a": nil}}, `got "a/b"`: {Models: map[string]*thole.Model{"a/b": echo}},
		"negative": {Models: one, Limits: Limits{Pages: -1}}, "the token": {Models: one, Token: "secret\n"},
	} {
		_, err := New(config)
		assert.ErrorContains(t, err, want)
	}
}
