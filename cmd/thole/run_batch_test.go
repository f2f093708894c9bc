package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/hubtest"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

// firstOutput runs a model into a new folder.
func firstOutput(t *testing.T, args ...string) *tensor.Tensor {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "new", "out")
	got := invokeIn(t.Context(), append([]string{"run", "-o", folder}, args...)...)
	require.Zero(t, got.status, got.stderr)
	assert.Empty(t, got.stdout)
	output, err := tensor.LoadNPY(filepath.Join(folder, "0.npy"))
	require.NoError(t, err)
	return output
}

func TestBatchesGivePaddlesAnswer(t *testing.T) {
	want, err := tensor.LoadNPY(example + "/testdata/paddle.npy")
	require.NoError(t, err)
	for _, size := range []string{"1", "3", "5", "10", "1000"} {
		assert.NoError(t, fixture.Compare(fixture.Model, want, firstOutput(t, digitsModel, "-i", digitsInput, "--batch", size)), size)
	}
}

func TestBatchesOfNoRows(t *testing.T) {
	none := "x=" + saved(t, []float32{}, 0, 1, 8, 8)
	assert.Equal(t, tensor.Shape{0, 10}, firstOutput(t, digitsModel, "-i", none, "--batch", "4").Shape())
}

func TestBatchesOfSequences(t *testing.T) {
	args := []string{testenv.Shared(t, "models", "lac_seg"), "-i", "words=" + saved(t, []int64{5, 90, 700, 31, 2000, 8, 64}, 7, 1)}
	fail(t, exitFailure, `divide "words" into sequences`, append([]string{"run", "--batch", "2"}, args...)...)
	args = append(args, "--lod", "words=0,3,5,7")
	assert.Equal(t, firstOutput(t, args...).Bytes(), firstOutput(t, append(args, "--batch", "2")...).Bytes())
}

func TestBatchesPrintOneSummary(t *testing.T) {
	got := invokeIn(t.Context(), "run", digitsModel, "-i", digitsInput, "--batch", "3")
	assert.Regexp(t, digitsSummary, got.stdout)
	assert.Regexp(t, `^10 samples in \S+, \S+ samples/s\n$`, got.stderr)
}

func TestBatchesOverwriteOnlyByForce(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "0.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
	args := []string{"run", digitsModel, "-i", digitsInput, "--batch", "3", "-o", folder}
	fail(t, exitFailure, "add --force", args...)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	args = append(args, "--force")
	assert.Equal(t, outcome{exitFailure, "", "thole: interrupted\n"}, invokeIn(ctx, args...))
	assert.Equal(t, hubtest.Files{"0.npy": "old"}, hubtest.Folder(t, folder))

	require.Zero(t, invokeIn(t.Context(), args...).status)
	_, err := tensor.LoadNPY(path)
	assert.NoError(t, err)
}

func TestBatchFailures(t *testing.T) {
	fail(t, exitUsage, "--batch must be at least 1", "run", digitsModel, "--batch", "0")
	fail(t, exitUsage, "need --batch", "run", digitsModel, "--whole", "x")
	for message, args := range map[string][]string{
		"as -i x=FILE.npy":        nil,
		`no input "y"`:            {"-i", digitsInput, "--whole", "y"},
		"no input has an axis 0":  {"-i", digitsInput, "--whole", "x"},
		"absent.npy":              {"-i", "x=absent.npy"},
		"samples 0 to 1: bad inp": {"-i", "x=" + saved(t, make([]float32, 64), 8, 8)},
	} {
		fail(t, exitFailure, message, append([]string{"run", digitsModel, "--batch", "2"}, args...)...)
	}
}
