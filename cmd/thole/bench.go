package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/tensor"
)

// benchReport is what bench prints, and its JSON form.
type benchReport struct {
	Backend  string       `json:"backend"`
	Threads  int          `json:"threads"`
	Runs     int          `json:"runs"`
	LoadMS   float64      `json:"load_ms"`
	FirstMS  float64      `json:"first_ms"`
	MinMS    float64      `json:"min_ms"`
	MedianMS float64      `json:"median_ms"`
	Profile  []stepReport `json:"profile,omitempty"`
}

type stepReport struct {
	Name   string  `json:"name"`
	Shape  []int   `json:"shape"`
	MS     float64 `json:"ms"`
	GFLOPs float64 `json:"gflops"` // per second
}

type benchFlags struct {
	loader  modelFlags
	given   inputFlags
	shapes  namedFlag[[]int]
	runs    int
	profile bool
}

func benchCommand() *cobra.Command {
	f := benchFlags{shapes: namedFlag[[]int]{form: "NAME=1x3x640x640", parse: parseCounts("x")}}
	var asJSON bool
	command := &cobra.Command{
		Use:     "bench MODEL --shape NAME=1x3x640x640...",
		Short:   "Time a model",
		Example: "  thole bench models/det --shape x=1x3x640x640 --threads 1 --profile",
		Args:    oneModel,
		RunE: work(func(command *cobra.Command, args []string) error {
			report, err := f.measure(command, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(command.OutOrStdout(), report)
			}
			return report.print(command.OutOrStdout())
		}),
	}
	flags := command.Flags()
	flags.Var(&f.shapes, "shape", "make up an input of this shape (default: the declared one, with a batch of 1)")
	f.given.register(flags)
	flags.IntVar(&f.runs, "runs", 20, "time `N` runs, after one to warm up")
	flags.BoolVar(&f.profile, "profile", false, "also give each step's time and GFLOP/s")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	f.loader.register(flags)
	return command
}

func (f *benchFlags) measure(command *cobra.Command, name string) (*benchReport, error) {
	if f.runs < 1 {
		return nil, usageErrorf("--runs must be at least 1, got %d", f.runs)
	}
	for _, shape := range f.shapes.uses {
		if len(f.given.files.values(shape.name)) > 0 {
			return nil, usageErrorf("%q is given by both --shape and --input", shape.name)
		}
	}
	path, err := locate(command, name) // A download is no part of the time to load.
	if err != nil {
		return nil, err
	}
	start := time.Now()
	model, err := f.loader.load(command, path)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	report := &benchReport{Backend: model.Backend(), Threads: runtime.GOMAXPROCS(0), Runs: f.runs, LoadMS: milliseconds(time.Since(start))}

	if err := f.shapes.checkNames(model.Inputs()); err != nil {
		return nil, err
	}
	inputs, err := f.given.gather(command, model, f.makeUp)
	if err != nil {
		return nil, err
	}
	times, err := timing.Runs(command.Context(), model, inputs, f.runs)
	if err != nil {
		return nil, explainLoD(err, model, inputs)
	}
	report.FirstMS, report.MinMS, report.MedianMS = milliseconds(times.First), milliseconds(times.Min), milliseconds(times.Median)
	if !f.profile {
		return report, nil
	}
	steps, err := timing.Steps(command.Context(), model, inputs, f.runs)
	for _, step := range steps {
		report.Profile = append(report.Profile, stepReport{step.Name, orEmpty(step.Shape), milliseconds(step.Time), step.FLOPs / float64(max(step.Time, 1))})
	}
	return report, err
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

func (r *benchReport) print(w io.Writer) error {
	var t table
	if len(r.Profile) > 0 {
		total := 0.0
		for _, step := range r.Profile {
			total += step.MS
		}
		t.row("STEP", "OUTPUT", "      MS", " SHARE", "GFLOP/S")
		for _, step := range r.Profile {
			rate := ""
			if step.GFLOPs > 0 {
				rate = fmt.Sprintf("%7.1f", step.GFLOPs)
			}
			t.row(step.Name, tensor.Shape(step.Shape), fmt.Sprintf("%8.3f", step.MS), fmt.Sprintf("%5.1f%%", 100*step.MS/cmp.Or(total, 1)), rate)
		}
		t.row()
	}
	t.row("backend", r.Backend)
	t.row("threads", r.Threads)
	t.row("load", fmt.Sprintf("%.4g ms", r.LoadMS))
	t.row("first run", fmt.Sprintf("%.4g ms", r.FirstMS))
	t.row("minimum", fmt.Sprintf("%.4g ms", r.MinMS))
	t.row("median", fmt.Sprintf("%.4g ms of %d runs", r.MedianMS, r.Runs))
	return t.print(w)
}
