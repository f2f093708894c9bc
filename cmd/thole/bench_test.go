package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
)

func TestBenchJSON(t *testing.T) {
	got := succeedJSON[map[string]any](t, "bench", digitsModel, "--shape", "x=64x1x8x8", "--runs", "3", "--backend", "purego")
	assert.Equal(t, "purego", got["backend"])
	assert.Equal(t, 3.0, got["runs"])
	assert.Positive(t, got["min_ms"])
	assert.LessOrEqual(t, got["min_ms"], got["median_ms"])
	assert.NotContains(t, got, "profile")
}

func TestBenchProfile(t *testing.T) {
	profile := func(args ...string) []stepReport {
		return succeedJSON[benchReport](t, append([]string{"bench", digitsModel, "--runs", "2", "--profile"}, args...)...).Profile
	}
	plain := profile("--no-passes", "-i", digitsInput)
	first := slices.IndexFunc(plain, func(s stepReport) bool { return s.Name == "conv2d" })
	require.GreaterOrEqual(t, first, 0)
	assert.Equal(t, []int{10, 16, 8, 8}, plain[first].Shape)
	assert.InEpsilon(t, 2*9*10*16*8*8, plain[first].GFLOPs*plain[first].MS*1e6, 1e-6)

	fused := profile()
	assert.Less(t, len(fused), len(plain))
	assert.Equal(t, []int{1, 10}, fused[len(fused)-1].Shape, "the default batch is 1")

	text := succeed(t, "bench", digitsModel, "--runs", "2", "--profile")
	assert.True(t, strings.HasPrefix(text, "OPERATOR"))
	assert.Regexp(t, `\n\S+ +conv2d\S* +\[1,16,8,8\] +[\d.]+ +[\d.]+% +[\d.]+ +[\d.]+ +\d+%\n`, text)
	assert.Regexp(t, `\nmedian +\S+ ms of 2 runs\np95 +\S+ ms\nrate +\S+ a second\n$`, text)
}

func TestBenchFailures(t *testing.T) {
	fail(t, exitFailure, "no-such-model", "bench", "no-such-model")
	fail(t, exitFailure, `no input "y"`, "bench", digitsModel, "--shape", "y=1")
	fail(t, exitFailure, "operator conv2d", "bench", digitsModel, "--shape", "x=1x3x8x8")
	fail(t, exitFailure, "too large", "bench", digitsModel, "--shape", "x=1000000x1000000x1000000x8")
	fail(t, exitFailure, "give --shape x=", "bench", edited(t, "[-1,1,8,8]", "[-1,1,-1,-1]"))
}

func TestBenchMakesUpSequences(t *testing.T) {
	model := testenv.Shared(t, "models", "rumor_lstm")
	for want, lod := range map[int][]string{1: nil, 3: {"--lod", "words=0,2,5,12"}} {
		args := append([]string{"bench", model, "--shape", "words=12x1", "--runs", "1", "--profile"}, lod...)
		steps := succeedJSON[benchReport](t, args...).Profile
		assert.Equal(t, []int{want, 2}, steps[len(steps)-1].Shape)
	}
	fail(t, exitFailure, "give --shape words=", "bench", model)
}
