package main

import (
	"fmt"
	"io"
	"time"

	"github.com/tholepin/thole/internal/base/stopwatch"
)

// printStages prints the table of --profile for an image command.
func printStages(w io.Writer, totals []stopwatch.Total) error {
	var whole time.Duration
	for _, total := range totals {
		whole += total.Elapsed
	}
	var t table
	t.row("STAGE", "  CALLS", "        MS", " SHARE")
	for _, total := range totals {
		t.row(total.Stage, fmt.Sprintf("%7d", total.Calls), fmt.Sprintf("%10.1f", milliseconds(total.Elapsed)),
			fmt.Sprintf("%5.1f%%", 100*float64(total.Elapsed)/float64(max(whole, 1))))
	}
	return t.print(w)
}
