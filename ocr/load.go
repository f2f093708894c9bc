package ocr

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
)

// load readies the models side by side. Of several faults, it returns that of the earliest stage.
func (r *Reader) load(ctx context.Context, config *Config) error {
	// A picture's lines are read at once, so under a cap each has one thread.
	lineThreads := min(r.threads, 1)
	var stages []stage
	if !config.NoDetect {
		stages = append(stages, stage{source: config.Det, job: detecting, threads: r.threads, ready: func(n *network) (err error) {
			r.detector, err = newDetector(ctx, n, config)
			return err
		}})
	}
	if given(config.Cls) {
		stages = append(stages, stage{source: config.Cls, job: orienting, threads: lineThreads, ready: func(n *network) (err error) {
			r.orienter, err = newOrienter(ctx, n)
			return err
		}})
	}
	stages = append(stages, stage{source: config.Rec, job: recognizing, threads: lineThreads, ready: func(n *network) (err error) {
		r.recognizer, err = newRecognizer(ctx, n, config)
		return err
	}})

	var others sync.WaitGroup
	for i := range stages {
		s := &stages[i]
		// The caller's own code, which is a callback or a file system, runs on the caller's goroutine.
		if s.job != recognizing && s.source.FS == nil && !hub.IsName(s.source.Path) {
			others.Go(func() { s.err = s.load(ctx, config) })
		} else if s.err = s.load(ctx, config); s.err != nil {
			break
		}
	}
	others.Wait()
	var first error
	for _, s := range stages {
		if s.dir != nil {
			r.dirs = append(r.dirs, s.dir)
		}
		first = cmp.Or(first, s.err)
	}
	return first
}

// stage is one model on its way into a reader.
type stage struct {
	source  Source
	job     job
	threads int
	ready   func(*network) error

	dir *modeldir.Dir
	err error
}

func (s *stage) load(ctx context.Context, config *Config) (err error) {
	options := append([]thole.Option{thole.WithThreads(s.threads)}, config.Options...)
	classes := 0
	if s.job == recognizing {
		options = append(options, access.WithBestClass(&classes).(thole.Option))
	} else {
		// In int8, a detector moves about one box in twenty.
		options = append(options, thole.WithPrecision("float32"))
	}
	s.dir, err = modeldir.Open(ctx, modeldir.Source(s.source), modeldir.Options{Hub: config.Hub, Load: options, Notify: config.notify})
	if err != nil {
		return fmt.Errorf("the %s: %w", s.job.name, err)
	}
	n, err := newNetwork(s.dir, s.source.Path, s.job, s.threads, classes)
	if err != nil {
		return err
	}
	return s.ready(n)
}
