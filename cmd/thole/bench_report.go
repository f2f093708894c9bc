package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/tholepin/thole/tensor"
)

// benchReport is what bench prints for one number of threads, and its JSON form.
type benchReport struct {
	Backend     string       `json:"backend"`
	Precision   string       `json:"precision"`
	Threads     int          `json:"threads"`
	Runs        int          `json:"runs"`
	LoadMS      float64      `json:"load_ms"`
	FirstMS     float64      `json:"first_ms"`
	MinMS       float64      `json:"min_ms"`
	MedianMS    float64      `json:"median_ms"`
	P95MS       float64      `json:"p95_ms"`
	PerSecond   float64      `json:"per_second"`
	Concurrency int          `json:"concurrency"`
	PeakGFLOPs  float64      `json:"peak_gflops,omitempty"`
	Profile     []stepReport `json:"profile,omitempty"`
}

func (r *benchReport) print(w io.Writer) error {
	var t table
	if len(r.Profile) > 0 {
		r.addProfile(&t)
		t.row()
	}
	t.row("backend", r.Backend)
	t.row("precision", r.Precision)
	t.row("threads", r.Threads)
	t.row("load", fmt.Sprintf("%.4g ms", r.LoadMS))
	t.row("first run", fmt.Sprintf("%.4g ms", r.FirstMS))
	t.row("minimum", fmt.Sprintf("%.4g ms", r.MinMS))
	t.row("median", fmt.Sprintf("%.4g ms of %d runs", r.MedianMS, r.Runs*r.Concurrency))
	t.row("p95", fmt.Sprintf("%.4g ms", r.P95MS))
	t.row("rate", fmt.Sprintf("%.2f a second", r.PerSecond))
	if r.Concurrency > 1 {
		t.row("callers", r.Concurrency)
	}
	return t.print(w)
}

// printSweep prints all that a bug report needs: the machine, the build, the work, and a row for each number of threads.
func printSweep(w io.Writer, model string, inputs map[string]*tensor.Tensor, cores int, reports []*benchReport) error {
	var t table
	first := reports[0]
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	t.row("thole", version())
	t.row("go", runtime.Version())
	t.row("system", runtime.GOOS+"/"+runtime.GOARCH)
	t.row("cpu", cpuName(string(cpuinfo)))
	t.row("cores", fmt.Sprintf("%d, of which %d may be used", runtime.NumCPU(), cores))
	t.row("backend", first.Backend)
	t.row("precision", first.Precision)
	t.row("model", model)
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		t.row("input", fmt.Sprintf("%s %v%v", name, inputs[name].DType(), inputs[name].Shape()))
	}
	t.row("runs", fmt.Sprintf("%d, by %s", first.Runs*first.Concurrency, counted(first.Concurrency, "caller")))
	t.row()
	t.row("THREADS", "  LOAD MS", " FIRST MS", "   MIN MS", "MEDIAN MS", "   P95 MS", "PER SECOND", "SPEED-UP")
	ms := func(value float64) string { return fmt.Sprintf("%9.3f", value) }
	for _, r := range reports {
		t.row(fmt.Sprintf("%7d", r.Threads), ms(r.LoadMS), ms(r.FirstMS), ms(r.MinMS), ms(r.MedianMS), ms(r.P95MS),
			fmt.Sprintf("%10.2f", r.PerSecond), fmt.Sprintf("%8.2f", r.PerSecond/first.PerSecond))
	}
	for _, r := range reports {
		if len(r.Profile) > 0 {
			t.row()
			t.row("With " + counted(r.Threads, "thread") + ":")
			r.addProfile(&t)
		}
	}
	return t.print(w)
}

// cpuName describes the processor from the text of /proc/cpuinfo. On ARM that has no name for it, only
// the board's, and the part number of each kind of core.
func cpuName(cpuinfo string) string {
	var facts []string
	for line := range strings.Lines(cpuinfo) {
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); strings.TrimSpace(key) {
		case "model name", "Model", "Hardware":
		case "CPU implementer":
			value = "implementer " + value
		case "CPU part":
			value = "part " + value
		default:
			continue
		}
		if !slices.Contains(facts, value) {
			facts = append(facts, value)
		}
	}
	return cmp.Or(strings.Join(facts, ", "), cpuid.CPU.BrandName, "unknown")
}
