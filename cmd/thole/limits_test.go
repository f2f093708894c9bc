package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
)

func TestEachLimitCanBeSet(t *testing.T) {
	var flag limitFlag
	for _, text := range []string{"memory=2GiB", "graph-bytes=3mb", "operators=4", "nesting=5", "rank=6", "loop-trips=7"} {
		require.NoError(t, flag.Set(text))
	}
	assert.Equal(t, thole.Limits{Memory: 2 << 30, GraphBytes: 3e6, Operators: 4, Nesting: 5, Rank: 6, LoopTrips: 7}, flag.limits)

	fail(t, exitFailure, "the limit is 1 KiB", "run", digitsModel, "-i", digitsInput, "--limit", "memory=1KiB")
	fail(t, exitFailure, "more than 2 operators", "inspect", digitsModel, "--limit", "operators=2")
	fail(t, exitUsage, `"time" is not memory`, "run", digitsModel, "--limit", "time=1")
	for _, text := range []string{"memory", "memory=-1", "memory=1.5GiB", "memory=9999999TiB", "memory=GiB"} {
		fail(t, exitUsage, "want a whole number", "run", digitsModel, "--limit", text)
	}
}
