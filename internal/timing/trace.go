package timing

import (
	"context"
	"fmt"
	"time"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/tensor"
)

// Trace marshals as Chrome's trace-event JSON. Each run is a process, with a track for each thread.
type Trace struct {
	Events []Event `json:"traceEvents"`
	runs   int
}

// Event is a span, in microseconds, or the name of a process or a thread.
type Event struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	Start    float64           `json:"ts"`
	Duration float64           `json:"dur"`
	Args     map[string]string `json:"args"`
}

// Add runs the model once, and records the run under a title.
func (t *Trace) Add(ctx context.Context, title string, model *thole.Model, inputs map[string]*tensor.Tensor) error {
	var seats engine.Trace
	origin := time.Now()
	if _, err := model.Profile(engine.WithTrace(ctx, &seats), inputs); err != nil {
		return err
	}
	t.runs++
	// Viewers take thread ids to be unique across processes, and the first to be the process's own.
	process := t.runs * len(seats)
	name := func(kind string, thread int, name string) {
		t.Events = append(t.Events, Event{Name: kind, Phase: "M", Process: process, Thread: thread, Args: map[string]string{"name": name}})
	}
	name("process_name", process, title)
	name("thread_name", process, "caller")
	for seat, spans := range seats {
		if seat > 0 && len(spans) > 0 {
			name("thread_name", process+seat, fmt.Sprint("helper ", seat))
		}
		for _, span := range spans {
			t.Events = append(t.Events, Event{
				Name: span.Node.Name, Phase: "X", Process: process, Thread: process + seat,
				Start: microseconds(span.Start.Sub(origin)), Duration: microseconds(span.End.Sub(span.Start)),
				Args: map[string]string{"layer": span.Layer},
			})
		}
	}
	return nil
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
