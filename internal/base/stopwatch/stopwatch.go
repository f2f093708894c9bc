// Package stopwatch adds up the time that pictures spend in each stage of their way. The totals travel in
// a context, and without them nothing is timed or allocated.
package stopwatch

import (
	"context"
	"sync/atomic"
	"time"
)

// Stage is a part of the work. No stage runs inside another.
type Stage int

// The stages, in order. Model is all that a classifier, an object detector or a segmenter does to a picture.
const (
	Decode Stage = iota
	Detect
	Crop
	Orient
	Recognise
	Model
	Write
)

var names = [...]string{"decode", "detect", "crop", "orient", "recognise", "model", "write"}

func (s Stage) String() string { return names[s] }

// Times has the totals of any number of goroutines. A nil one records nothing.
type Times [len(names)]struct{ calls, elapsed atomic.Int64 }

type key struct{}

// With returns a context that carries t.
func With(ctx context.Context, t *Times) context.Context { return context.WithValue(ctx, key{}, t) }

// From returns the context's Times, or nil.
func From(ctx context.Context) *Times {
	t, _ := ctx.Value(key{}).(*Times)
	return t
}

// Timer is a stage in progress.
type Timer struct {
	times   *Times
	stage   Stage
	started time.Time
}

// Start begins a stage.
func (t *Times) Start(s Stage) Timer {
	if t == nil {
		return Timer{}
	}
	return Timer{t, s, time.Now()}
}

// Stop adds the stage to its total.
func (t Timer) Stop() {
	if t.times != nil {
		t.times[t.stage].calls.Add(1)
		t.times[t.stage].elapsed.Add(int64(time.Since(t.started)))
	}
}

// Total is what a stage has taken.
type Total struct {
	Stage   Stage
	Calls   int64
	Elapsed time.Duration
}

// Totals returns those of the stages that have run, in order.
func (t *Times) Totals() (totals []Total) {
	for i := range t {
		if calls := t[i].calls.Load(); calls > 0 {
			totals = append(totals, Total{Stage(i), calls, time.Duration(t[i].elapsed.Load())})
		}
	}
	return totals
}
