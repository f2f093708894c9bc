package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/timing"
)

func TestBenchSweeps(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var threads []int
	for line := range strings.Lines(succeed(t, "bench", digitsModel, "--threads", "1, 2,3,0", "--concurrency", "3", "--runs", "2", "--json")) {
		var report benchReport
		require.NoError(t, json.Unmarshal([]byte(line), &report))
		threads = append(threads, report.Threads)
		assert.Equal(t, 3, report.Concurrency)
		assert.GreaterOrEqual(t, report.P95MS, report.MedianMS)
		assert.Positive(t, report.PerSecond)
	}
	assert.Equal(t, []int{1, 2, 3}, threads)
	assert.Contains(t, invokeIn(t.Context(), "bench", digitsModel, "--threads", "1,8").stderr, "has 3 cores")
	fail(t, exitUsage, "not a whole number", "bench", digitsModel, "--threads", "1,,2")
	fail(t, exitUsage, "cannot be negative", "bench", digitsModel, "--threads", "1,-2")
	fail(t, exitUsage, "--concurrency must be", "bench", digitsModel, "--concurrency", "0")
}

func TestBenchNeedsNoModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	text := succeed(t, "bench", "--runs", "1", "--shape", "x=1x3x32x32")
	assert.Regexp(t, `(?s)\ncpu +\S.*\nmodel +built-in.*\nTHREADS[^\n]*\n +1 [^\n]*\n +2 [^\n]*\n$`, text)
}

func TestCPUNameOfABoard(t *testing.T) {
	const core = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd08\n\n"
	assert.Equal(t, "implementer 0x41, part 0xd08, Some Board", cpuName(core+core+"Model\t\t: Some Board\n"))
}

func TestProfileFitsAndSums(t *testing.T) {
	long := strings.Repeat("long", 40)
	report := benchReport{PeakGFLOPs: 10, Profile: []stepReport{
		{long, long, []int{1000, 1000, 1000, 1000, 1000}, 9996, 1234, 1234},
		{"elementwise_mul+conv2d+relu", "a", nil, 1, 2, 4},
		{"conv2d", "b", nil, 3, 6, 8},
	}}
	var text strings.Builder
	require.NoError(t, report.print(&text))
	for line := range strings.SplitSeq(text.String(), "\n") {
		assert.LessOrEqual(t, len(line), 100, line)
	}
	assert.Regexp(t, `\nconv2d +2 +4.000 +0.0% +5.0 +7.0 +50%\n`, text.String())
	assert.Regexp(t, `\na +conv2d\+2 `, text.String())
}

func TestProfileNamesLayersByTheirWeights(t *testing.T) {
	assert.Regexp(t, `\nconv2d_0%\d+ +conv2d`, succeed(t, "bench", digitsModel, "--runs", "1", "--profile"))
}

func TestBenchTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	succeed(t, "bench", digitsModel, "--shape", "x=64x1x8x8", "--runs", "1", "--threads", "1,2", "--trace", path)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var trace timing.Trace
	require.NoError(t, json.Unmarshal(data, &trace))
	ends, spans := map[int]float64{}, 0
	for _, event := range trace.Events {
		if event.Phase == "M" {
			ends[event.Thread] = 0
			continue
		}
		require.Contains(t, ends, event.Thread, "the track has a name")
		assert.GreaterOrEqual(t, event.Start, ends[event.Thread]-1e-6, "spans on a track do not overlap")
		ends[event.Thread] = event.Start + event.Duration
		spans++
	}
	assert.Greater(t, spans, 4)
}
