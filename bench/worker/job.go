package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/bench/internal/work"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/tensor"
)

// job is the Job of bench/peers/job.py. GOMAXPROCS gives it its threads.
type job struct {
	Kind, Option, Model, Precision string
	Feeds                          []map[string]string
	Axis, Callers                  int

	inputs  []work.Inputs
	model   *thole.Model
	callers []*caller
}

// caller is one goroutine's call, and how many times it has been made.
type caller struct {
	work.Call
	made int
}

func (c *caller) next(inputs []work.Inputs) error {
	c.made++
	return c.Run(inputs[(c.made-1)%len(inputs)])
}

// start reads the inputs, and then times the load and the first call.
func (j *job) start() (_ reply, err error) {
	for _, files := range j.Feeds {
		in := work.Inputs{}
		for name, path := range files {
			if in[name], err = tensor.LoadNPY(path); err != nil {
				return nil, err
			}
		}
		j.inputs = append(j.inputs, in)
	}
	start := time.Now()
	if j.Kind == "model" {
		if j.model, err = thole.Load(j.Model, thole.WithBackend(j.Option), thole.WithPrecision(j.Precision)); err != nil {
			return nil, err
		}
	}
	for range j.Callers {
		c := &caller{}
		if j.model != nil {
			c.Call = work.Model(j.model)
		} else if c.Call, err = work.Operator(j.Kind, j.inputs[0], j.Axis); err != nil {
			return nil, err
		}
		j.callers = append(j.callers, c)
	}
	err = j.callers[0].next(j.inputs)
	return reply{"startup": time.Since(start).Seconds()}, err
}

func (j *job) time(samples, calls int) (reply, error) {
	seconds := make([][]float64, len(j.callers))
	errs := make([]error, len(j.callers))
	var allocations uint64
	var running sync.WaitGroup
	for i, c := range j.callers {
		seconds[i] = make([]float64, samples)
		running.Go(func() {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			errs[i] = c.time(j.inputs, seconds[i], calls)
			if i == 0 {
				runtime.ReadMemStats(&after)
				// As in testing.AllocsPerRun, rounding down hides the runtime's own.
				allocations = (after.Mallocs - before.Mallocs) / uint64(samples*calls)
			}
		})
	}
	running.Wait()
	return reply{"seconds": slices.Concat(seconds...), "allocations": allocations}, errors.Join(errs...)
}

func (c *caller) time(inputs []work.Inputs, seconds []float64, calls int) error {
	for sample := range seconds {
		start := time.Now()
		for range calls {
			if err := c.next(inputs); err != nil {
				return err
			}
		}
		seconds[sample] = time.Since(start).Seconds() / float64(calls)
	}
	return nil
}

func (j *job) save(folder string) error {
	for i, output := range j.callers[0].Outputs {
		if err := tensor.SaveNPY(filepath.Join(folder, fmt.Sprintf("%d.npy", i)), output); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) flops() (reply, error) {
	var flops float64
	var err error
	switch j.Kind {
	case "model":
		flops, err = timing.FLOPs(context.Background(), j.model, j.inputs[0])
	case "sgemm":
		flops = work.ProductFLOPs(j.inputs[0])
	}
	return reply{"flops": flops}, err
}
