package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

func TestBenchSaysWhichPrecisionRan(t *testing.T) {
	for _, table := range kernel.Usable() {
		args := []string{"bench", digitsModel, "--runs=1", "--json", "--backend", table.Name}
		assert.Equal(t, "float32", succeedJSON[benchReport](t, args...).Precision)

		got := invokeIn(t.Context(), append(args, "--precision=int8")...)
		var report benchReport
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
		if table.FastDot == kernel.NoDot {
			assert.Equal(t, "float32", report.Precision)
			assert.Contains(t, got.stderr, "so float32 was timed")
		} else {
			assert.Equal(t, "int8", report.Precision)
			assert.Empty(t, got.stderr)
		}
	}
	fail(t, exitUsage, "float32 or int8", "bench", digitsModel, "--precision=fp16")
}

func TestABatchDoesNotResumeInAnotherPrecision(t *testing.T) {
	args := []string{"classify", digitsModel, example + "/pictures", "--resume", "-o", filepath.Join(t.TempDir(), "out.jsonl")}
	require.Zero(t, invokeIn(t.Context(), args...).status)
	require.Zero(t, invokeIn(t.Context(), append(args, "--precision=float32")...).status)
	fail(t, exitFailure, "--precision", append(args, "--precision=int8")...)
}
