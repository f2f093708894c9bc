package serve

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/ocr"
)

var (
	// sumFiles gives x+y, and x.
	sumFiles = pir.Files(pir.Input("x", 1), pir.Input("y", 2), pir.Op("add", 3, 1, 2), pir.Fetch("sum", 0, 3), pir.Fetch("same", 1, 1))
	// echoFiles gives x as y.
	echoFiles = pir.Files(pir.Input("x", 1), pir.Fetch("y", 0, 1))
	// countdownFiles subtracts 1 from x until it is 0, so a negative x keeps it running.
	countdownFiles = pir.OnX(pir.Full(3, "[1]", 1), pir.Loop(2, 1, 1, pir.Op("subtract", 4, -2, 3), pir.Yield(4, 4)))
)

func load(t testing.TB, files fs.FS, oldAndNew ...string) *thole.Model {
	if oldAndNew != nil {
		graph := must(fs.ReadFile(files, "inference.json"))
		files = fstest.MapFS{"inference.json": {Data: []byte(strings.NewReplacer(oldAndNew...).Replace(string(graph)))}}
	}
	model, err := thole.LoadFS(files, ".", thole.WithLimits(thole.Limits{LoopTrips: 1 << 30}))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	return model
}

func models(t testing.TB) map[string]*thole.Model {
	ints := []string{"t_f32", "t_i64", "float32", "int64"}
	return map[string]*thole.Model{
		"sum": load(t, sumFiles), "echo": load(t, echoFiles), "ids": load(t, echoFiles, ints...),
		"quotient": load(t, pir.OnX(pir.Op("floor_divide", 2, 1, 1)), ints...), "countdown": load(t, countdownFiles),
	}
}

// toyReader reads the digits of the pictures in ocr/testdata.
func toyReader(t testing.TB) *ocr.Reader {
	reader, err := ocr.New(t.Context(), ocr.Config{Det: ocr.Source{Path: "../ocr/testdata/det"}, Rec: ocr.Source{Path: "../ocr/testdata/rec"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, reader.Close()) })
	return reader
}

func sample(name string) []byte { return must(os.ReadFile("../ocr/testdata/" + name)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type service struct {
	*Handler
	*httptest.Server
	t *testing.T
}

// start serves until the test ends, and then checks that every request has given back what it held.
func start(t *testing.T, config Config) *service {
	handler, err := New(config)
	require.NoError(t, err)
	s := &service{handler, httptest.NewServer(handler), t}
	s.Client().Transport.(*http.Transport).DisableCompression = true
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
		assert.Zero(t, s.budget.used.Load())
		assert.Zero(t, s.working)
		for _, model := range s.models {
			assert.Zero(t, model.lanes.Running()+model.lanes.Waiting())
		}
		if s.pages != nil {
			assert.Zero(t, s.pages.lanes.Running()+s.pages.lanes.Waiting())
		}
	})
	return s
}

type response struct {
	status int
	header http.Header
	body   string
}

// ask posts a body, or without one gets the path. Headers come as names and values.
func (s *service) ask(path, body string, headers ...string) response {
	s.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := s.Client().Do(request)
	require.NoError(s.t, err)
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, string(must(io.ReadAll(answer.Body)))}
}

func (s *service) infer(model, body string, headers ...string) response {
	s.t.Helper()
	return s.ask("/v2/models/"+model+"/infer", body, headers...)
}

func (r response) fails(t *testing.T, status int, message string) {
	t.Helper()
	assert.Equal(t, status, r.status, r.body)
	assert.Equal(t, "application/json", r.header.Get("Content-Type"))
	failure := parse[struct{ Error, ErrorMsg string }](t, r.body)
	assert.Contains(t, failure.Error+failure.ErrorMsg, message)
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// await blocks until the condition holds. Its deadline only turns a hang into a failure.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond, what)
}

func packed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	packer := newWriter(&out)
	must(io.WriteString(packer, text))
	must(0, packer.Close())
	return out.String()
}
