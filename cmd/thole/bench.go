package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/tensor"
)

// mostCallers bounds --concurrency, since each caller holds a set of outputs.
const mostCallers = 1024

type benchFlags struct {
	loader        modelFlags
	given         inputFlags
	shapes        namedFlag[[]int]
	threads       threadsFlag
	runs, callers int
	profile, json bool
	tracePath     string
	trace         timing.Trace
}

func benchCommand() *cobra.Command {
	f := benchFlags{shapes: namedFlag[[]int]{form: "NAME=1x3x640x640", parse: parseCounts("x")}}
	command := &cobra.Command{
		Use:   "bench [MODEL] --shape NAME=1x3x640x640...",
		Short: "Time a model, or this machine on a built-in one",
		Example: "  thole bench\n  thole bench models/det --shape x=1x3x640x640 --threads 1,2,4\n" +
			"  thole bench models/det --shape x=1x3x640x640 --threads 1 --profile",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return oneModel(command, args)
		},
		PreRunE: f.check,
		RunE:    work(f.run),
	}
	flags := command.Flags()
	flags.Var(&f.shapes, "shape", "make up an input of this shape (default: the declared one, with a batch of 1)")
	f.given.register(flags)
	flags.IntVar(&f.runs, "runs", 20, "time `N` runs for each caller, after one to warm up")
	flags.IntVar(&f.callers, "concurrency", 1, "run the model from `N` callers at once")
	flags.BoolVar(&f.profile, "profile", false, "also give the time of each operator, and of the costliest steps")
	flags.StringVar(&f.tracePath, "trace", "", "write one run's steps, thread by thread, to `FILE` for Perfetto")
	flags.BoolVar(&f.json, "json", false, "print JSON, a line for each number of threads")
	f.loader.register(flags)
	threads := flags.Lookup("threads")
	threads.Value, threads.DefValue = &f.threads, ""
	threads.Usage = "use at most `N` threads, or each number of a list such as 1,2,4 (default: every core)"
	return command
}

func (f *benchFlags) check(command *cobra.Command, _ []string) error {
	switch {
	case f.runs < 1:
		return fmt.Errorf("--runs must be at least 1, got %d", f.runs)
	case f.callers < 1 || f.callers > mostCallers:
		return fmt.Errorf("--concurrency must be from 1 to %d, got %d", mostCallers, f.callers)
	case len(f.threads) > 0 && slices.Min(f.threads) < 0:
		return fmt.Errorf("--threads cannot be negative, got %d", slices.Min(f.threads))
	case command.Flags().Changed("trace") && f.tracePath == "":
		return errors.New("the name of the trace is empty")
	}
	for _, shape := range f.shapes.uses {
		if len(f.given.files.values(shape.name)) > 0 {
			return fmt.Errorf("%q is given by both --shape and --input", shape.name)
		}
	}
	return nil
}

func (f *benchFlags) run(command *cobra.Command, args []string) error {
	name := timing.BuiltInName
	var load func() (*thole.Model, error)
	if len(args) == 0 {
		load = f.builtIn()
	} else {
		path, err := locate(command, args[0]) // A download is no part of the time to load.
		if err != nil {
			return err
		}
		name, load = args[0], func() (*thole.Model, error) { return f.loader.load(command, path) }
	}
	cores := runtime.GOMAXPROCS(0)
	if len(args) == 0 && f.threads == nil {
		f.threads = doublings(cores)
	}
	sweep := len(args) == 0 || len(f.threads) > 1
	if sweep && slices.Max(f.threads) > cores {
		notifier(command)(fmt.Sprintf("this process has %s, so no more threads than that are timed", counted(cores, "core")))
	}
	var reports []*benchReport
	var inputs map[string]*tensor.Tensor
	for _, f.loader.threads = range f.threads.within(cores) {
		if f.loader.threads != runtime.GOMAXPROCS(0) {
			workers.Resize(f.loader.threads)
		}
		report, err := f.measure(command, load, &inputs)
		if err != nil {
			return err
		}
		reports = append(reports, report)
	}
	if reports[0].Precision != f.loader.precision {
		notifier(command)(fmt.Sprintf("int8 would be no faster with %s on this CPU, or passes are off, so float32 was timed", reports[0].Backend))
	}
	var err error
	switch out := command.OutOrStdout(); {
	case f.json:
		for _, report := range reports {
			err = errors.Join(err, printJSON(out, report))
		}
	case sweep:
		err = printSweep(out, name, inputs, cores, reports)
	default:
		err = reports[0].print(out)
	}
	return errors.Join(err, f.saveTrace())
}

// builtIn returns the function that loads the built-in model.
func (f *benchFlags) builtIn() func() (*thole.Model, error) {
	files := timing.BuiltIn()
	return func() (*thole.Model, error) {
		options, err := f.loader.apply()
		if err != nil {
			return nil, err
		}
		return thole.LoadFS(files, ".", options...)
	}
}

// measure loads the model and times it. The first call sets the inputs, which may come from a pipe.
func (f *benchFlags) measure(command *cobra.Command, load func() (*thole.Model, error), inputs *map[string]*tensor.Tensor) (*benchReport, error) {
	ctx, start := command.Context(), time.Now()
	model, err := load()
	if err != nil {
		return nil, err
	}
	defer model.Close()
	report := &benchReport{
		Backend: model.Backend(), Precision: model.Precision(),
		Threads: runtime.GOMAXPROCS(0), Runs: f.runs, Concurrency: f.callers, LoadMS: milliseconds(time.Since(start)),
	}
	if err := f.shapes.checkNames(model.Inputs()); err != nil {
		return nil, err
	}
	if *inputs == nil {
		if *inputs, err = f.given.gather(command, model, f.makeUp); err != nil {
			return nil, err
		}
	}
	times, err := timing.Runs(ctx, model, *inputs, f.runs, f.callers)
	if err != nil {
		return nil, explainLoD(err, model, *inputs)
	}
	report.FirstMS, report.MinMS, report.MedianMS = milliseconds(times.First), milliseconds(times.Min), milliseconds(times.Median)
	report.P95MS, report.PerSecond = milliseconds(times.P95), times.PerSecond
	if f.tracePath != "" {
		if err := f.trace.Add(ctx, counted(report.Threads, "thread"), model, *inputs); err != nil {
			return nil, err
		}
	}
	if !f.profile {
		return report, nil
	}
	steps, err := timing.Steps(ctx, model, *inputs, f.runs)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		nanoseconds := float64(max(step.Time, 1))
		report.Profile = append(report.Profile, stepReport{
			step.Name, step.Layer, orEmpty(step.Shape), milliseconds(step.Time), step.FLOPs / nanoseconds, step.Bytes / nanoseconds,
		})
	}
	peak, err := timing.Peak(report.Backend, report.Threads)
	report.PeakGFLOPs = peak / 1e9
	return report, err
}

func (f *benchFlags) saveTrace() error {
	if f.tracePath == "" {
		return nil
	}
	var content bytes.Buffer
	if err := printJSON(&content, f.trace); err != nil {
		return err
	}
	return os.WriteFile(f.tracePath, content.Bytes(), 0o666)
}

// makeUp returns an input of the shape that --shape gives, or else of the declared one.
func (f *benchFlags) makeUp(info thole.TensorInfo) (*tensor.Tensor, error) {
	if shapes := f.shapes.values(info.Name); len(shapes) > 0 {
		return timing.Input(info, shapes[0])
	}
	shape := slices.Clone(info.Shape)
	if len(shape) > 0 && shape[0] < 0 && info.LoDLevels == 0 {
		shape[0] = 1
	}
	if shape == nil || slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		return nil, fmt.Errorf("the model leaves the size of this %s open: give --shape %s=DIMxDIM... or -i %[2]s=FILE.npy", describe(info), info.Name)
	}
	return timing.Input(info, shape)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
