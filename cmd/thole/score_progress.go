package main

import (
	"fmt"
	"io"
	"time"

	"github.com/tholepin/thole/internal/batch/score"
)

// rowProgress is a [batchProgress] for rows. It draws as blocks are written, and needs no goroutine.
type rowProgress struct {
	batchProgress
	stderr io.Writer
	// first is the report from which the rate counts, since passing over an earlier run's rows is not work.
	first          score.Summary
	firstAt, drawn time.Time
}

func startRowProgress(stderr io.Writer) *rowProgress {
	return &rowProgress{batchProgress: batchProgress{terminal: asTerminal(stderr), started: time.Now(), cancel: func() {}}, stderr: stderr}
}

func (p *rowProgress) notify(message string) { p.print("thole: " + escape(message)) }

func (p *rowProgress) print(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.stderr, line)
}

func (p *rowProgress) draw(s score.Summary) {
	if p.firstAt.IsZero() {
		p.first, p.firstAt, p.drawn = s, time.Now(), time.Now()
	}
	if p.terminal == nil || time.Since(p.drawn) < redrawEvery {
		return
	}
	p.drawn = time.Now()
	line := rowProgressText(p.first, s, time.Since(p.firstAt))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprint(p.terminal, line)
	p.shown = len(line)
}

func rowProgressText(first, s score.Summary, elapsed time.Duration) string {
	text := counted(int(s.Done+s.Failed), "row")
	if s.Failed > 0 {
		text += fmt.Sprintf(", %d failed", s.Failed)
	}
	text += ", " + rateText(float64(s.Done+s.Failed-first.Done-first.Failed)/elapsed.Seconds(), "rows")
	if gained := s.Share - first.Share; gained > 0 {
		left := time.Duration(float64(elapsed) * (1 - s.Share) / gained)
		text += fmt.Sprintf(", %d%%, %v left", int(100*s.Share), left.Round(time.Second))
	}
	return text
}

func rowSummaryText(s score.Summary, elapsed time.Duration) string {
	text := fmt.Sprintf("%s in %v", counted(int(s.Done), "row"), elapsed.Round(time.Millisecond))
	if s.Done > 1 {
		text += ", " + rateText(float64(s.Done)/elapsed.Seconds(), "rows")
	}
	if s.Failed > 0 {
		text += fmt.Sprintf("; %d failed", s.Failed)
	}
	if s.Kept > 0 {
		text += fmt.Sprintf("; %d done earlier", s.Kept)
	}
	if s.KeptFailed > 0 {
		text += fmt.Sprintf(", of which %d failed", s.KeptFailed)
	}
	return text
}
