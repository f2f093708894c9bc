package serve

import (
	"bytes"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/tholepin/thole/internal/pipeline"
)

// metrics has a registry of its own, so that a program may have several handlers.
type metrics struct {
	registry         *prometheus.Registry
	requests         *prometheus.CounterVec
	durations, waits *prometheus.HistogramVec
	pages            prometheus.Counter
}

func newMetrics(h *Handler) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 25, 60}
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"route", "model"})
	}
	m.requests = with.NewCounterVec(prometheus.CounterOpts{Name: "thole_requests_total", Help: "Requests that have had an answer, or whose client left."},
		[]string{"route", "model", "code"})
	m.durations = histogram("thole_request_duration_seconds", "Time from a request's headers until its answer is ready.")
	m.waits = histogram("thole_queue_wait_seconds", "Time that a request waited for its first place.")
	m.pages = with.NewCounter(prometheus.CounterOpts{Name: "thole_pages_total", Help: "Pages that OCR has read."})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "thole_request_memory_bytes", Help: "Memory held by bodies, tensors and answers."},
		func() float64 { return float64(h.budget.used.Load()) })

	gauges := func(route, model string, lanes *pipeline.Lanes) {
		labels := prometheus.Labels{"route": route, "model": model}
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "thole_requests_waiting", Help: "Runs or pages that wait for a place.", ConstLabels: labels},
			func() float64 { return float64(lanes.Waiting()) })
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "thole_requests_running", Help: "Runs or pages that have a place.", ConstLabels: labels},
			func() float64 { return float64(lanes.Running()) })
	}
	for name, model := range h.models {
		gauges("infer", name, model.lanes)
	}
	if h.pages != nil {
		gauges("ocr", "", h.pages.lanes)
	}
	return m
}

// observe comes before the answer is sent, so that a client which has its answer finds it counted.
func (m *metrics) observe(x *exchange, elapsed time.Duration) {
	m.requests.WithLabelValues(x.route.name, x.model, strconv.Itoa(x.status)).Inc()
	m.durations.WithLabelValues(x.route.name, x.model).Observe(elapsed.Seconds())
	if x.waited > 0 {
		m.waits.WithLabelValues(x.route.name, x.model).Observe(x.waited.Seconds())
	}
}

func (m *metrics) scrape(x *exchange) error {
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	x.writer.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	x.answer = [][]byte{text.Bytes()}
	return nil
}
