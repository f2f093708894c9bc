package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/tholepin/thole/internal/batch"
)

const redrawEvery = 200 * time.Millisecond

// batchProgress times a run and, on a terminal, keeps a line about it below all other output.
type batchProgress struct {
	terminal *os.File // or nil
	cancel   context.CancelFunc
	drawing  sync.WaitGroup
	started  time.Time

	mu       sync.Mutex
	summary  batch.Summary
	lastKept time.Time // The rate counts from here: passing over an earlier run's files is not work.
	base     int       // the files processed by then
	total    int       // 0 while unknown
	shown    int       // the columns that the line takes now
}

func startProgress(ctx context.Context, stderr io.Writer, job *batch.Job) *batchProgress {
	p := &batchProgress{started: time.Now(), lastKept: time.Now(), terminal: asTerminal(stderr)}
	ctx, p.cancel = context.WithCancel(ctx)
	if p.terminal == nil {
		return p
	}
	go func() { // Nothing waits for the count, which can take long.
		if total, known := job.Count(ctx); known {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.total = total
		}
	}()
	p.drawing.Go(func() {
		for ticks := time.Tick(redrawEvery); ; {
			select {
			case <-ticks:
				p.draw()
			case <-ctx.Done():
				return
			}
		}
	})
	return p
}

func asTerminal(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func (p *batchProgress) update(summary batch.Summary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if summary.Kept > p.summary.Kept {
		p.lastKept, p.base = time.Now(), summary.Done+summary.Failed
	}
	p.summary = summary
}

func (p *batchProgress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	rate := float64(p.summary.Done+p.summary.Failed-p.base) / time.Since(p.lastKept).Seconds()
	line := fmt.Sprintf("%-*s", p.shown, progressText(p.summary, p.total, rate))
	if columns, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && columns > 0 {
		line = line[:min(len(line), columns-1)] // A line that wraps cannot be drawn over.
	}
	fmt.Fprint(p.terminal, "\r"+line)
	p.shown = len(line)
}

// erase needs mu.
func (p *batchProgress) erase() {
	if p.shown > 0 {
		fmt.Fprintf(p.terminal, "\r%*s\r", p.shown, "")
		p.shown = 0
	}
}

// above returns a writer that first erases the line, if w is a terminal too.
func (p *batchProgress) above(w io.Writer) io.Writer {
	if asTerminal(w) == nil {
		return w
	}
	return aboveProgress{p, w}
}

type aboveProgress struct {
	*batchProgress
	w io.Writer
}

func (a aboveProgress) Write(text []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.erase()
	return a.w.Write(text)
}

// stop erases the line for good, and returns how long the run took.
func (p *batchProgress) stop() time.Duration {
	p.cancel()
	p.drawing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return time.Since(p.started)
}

func progressText(s batch.Summary, total int, rate float64) string {
	files := s.Done + s.Failed + s.Kept
	parts := []string{counted(files, "file")}
	known := total > 0 && total >= files // Files may be added during the run.
	if known {
		parts[0] = fmt.Sprintf("%d of %s (%d%%)", files, counted(total, "file"), 100*int64(files)/int64(total))
	}
	if s.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", s.Failed))
	}
	if rate > 0 {
		parts = append(parts, rateText(rate, "files"))
	}
	if rate > 0 && known {
		left := time.Duration(float64(total-files)/rate) * time.Second
		parts = append(parts, left.String()+" left")
	}
	return strings.Join(parts, ", ")
}

func summaryText(s batch.Summary, elapsed time.Duration) string {
	text := fmt.Sprintf("%s (%s) in %v", counted(s.Done, "file"), counted(s.Pages, "page"), elapsed.Round(time.Millisecond))
	if s.Pages > 1 {
		text += ", " + rateText(float64(s.Pages)/elapsed.Seconds(), "pages")
	}
	for _, part := range []struct {
		count int
		what  string
	}{
		{s.Failed, "failed"},
		{s.Skipped, "skipped (" + kindsText(s) + ")"},
		{s.Kept, "done earlier"},
		{s.Strays, "kept but no longer among the inputs"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf("; %d %s", part.count, part.what)
		}
	}
	return text
}

// kindsText names the commonest kinds of skipped file.
func kindsText(s batch.Summary) string {
	const most = 8
	kinds := slices.SortedFunc(maps.Keys(s.Kinds), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Kinds[b], s.Kinds[a]), cmp.Compare(a, b))
	})
	var parts []string
	others := s.Skipped
	for _, kind := range kinds[:min(len(kinds), most)] {
		parts = append(parts, fmt.Sprintf("%d %s", s.Kinds[kind], escape(kind)))
		others -= s.Kinds[kind]
	}
	if others > 0 {
		parts = append(parts, counted(others, "other"))
	}
	return strings.Join(parts, ", ")
}

func rateText(perSecond float64, things string) string {
	if perSecond < 1 {
		return fmt.Sprintf("%.2g %s/s", perSecond, things)
	}
	return fmt.Sprintf("%.1f %s/s", perSecond, things)
}

func counted(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
