package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/tensor"
)

// The widths of the columns of text keep a profile within 100 columns.
const (
	layerWidth, operatorWidth, shapeWidth = 21, 20, 16
	mostStepsShown                        = 20
)

type stepReport struct {
	Name   string  `json:"name"`
	Layer  string  `json:"layer"`
	Shape  []int   `json:"shape"`
	MS     float64 `json:"ms"`
	GFLOPs float64 `json:"gflops"` // per second
	GBs    float64 `json:"gb_per_second"`
}

// operatorTotal is the sum of the steps of one operator.
type operatorTotal struct {
	name                  string
	steps                 int
	ms, mflops, megabytes float64
}

func totalsByOperator(steps []stepReport) (totals []operatorTotal) {
	for _, step := range steps {
		name := engine.MainOperator(step.Name)
		i := slices.IndexFunc(totals, func(t operatorTotal) bool { return t.name == name })
		if i < 0 {
			i, totals = len(totals), append(totals, operatorTotal{name: name})
		}
		total := &totals[i]
		total.steps++
		total.ms += step.MS
		total.mflops += step.GFLOPs * step.MS
		total.megabytes += step.GBs * step.MS
	}
	slices.SortStableFunc(totals, func(a, b operatorTotal) int { return cmp.Compare(b.ms, a.ms) })
	return totals
}

// addProfile adds the totals by operator, and then the costliest steps.
func (r *benchReport) addProfile(t *table) {
	whole := 0.0
	for _, step := range r.Profile {
		whole += step.MS
	}
	const heading = "      MS  SHARE GFLOP/S   GB/S  PEAK"
	figures := func(ms, gflops, gbs float64) string {
		rate, share := "", ""
		if gflops > 0 {
			rate, share = fmt.Sprintf("%.1f", gflops), fmt.Sprintf("%.0f%%", 100*gflops/r.PeakGFLOPs)
		}
		return strings.TrimRight(fmt.Sprintf("%8.3f %5.1f%% %7s %6.1f %5s", ms, 100*ms/cmp.Or(whole, 1), rate, gbs, share), " ")
	}
	t.row("OPERATOR", "STEPS", heading)
	for _, total := range totalsByOperator(r.Profile) {
		ms := cmp.Or(total.ms, 1)
		t.row(shorten(total.name, layerWidth+operatorWidth), fmt.Sprintf("%5d", total.steps), figures(total.ms, total.mflops/ms, total.megabytes/ms))
	}
	t.row()
	steps := slices.SortedStableFunc(slices.Values(r.Profile), func(a, b stepReport) int { return cmp.Compare(b.MS, a.MS) })
	shown := steps[:min(len(steps), mostStepsShown)]
	t.row("LAYER", "STEP", "OUTPUT", heading)
	for _, step := range shown {
		t.row(shorten(step.Layer, layerWidth), shortName(step.Name), shorten(tensor.Shape(step.Shape).String(), shapeWidth),
			figures(step.MS, step.GFLOPs, step.GBs))
	}
	t.row()
	if len(shown) < len(steps) {
		t.row(fmt.Sprintf("These are the costliest %d of %d steps. --json has them all, with their names in full.", len(shown), len(steps)))
	}
	t.row(fmt.Sprintf("PEAK is the share of %.1f GFLOP/s, measured here. Winograd skips arithmetic, so can exceed 100%%.", r.PeakGFLOPs))
}

// shortName only counts the operators that are fused with the main one, if there is no room to name them.
func shortName(name string) string {
	if operator := engine.MainOperator(name); len(name) > operatorWidth && operator != name {
		name = fmt.Sprintf("%s+%d", operator, strings.Count(name, "+"))
	}
	return shorten(name, operatorWidth)
}

// shorten escapes text and cuts out its middle, since names differ at either end.
func shorten(text string, width int) string {
	runes := []rune(escape(text))
	if len(runes) <= width {
		return string(runes)
	}
	tail := (width - 2) / 2
	return string(runes[:width-2-tail]) + ".." + string(runes[len(runes)-tail:])
}
