package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

type inspection struct {
	Format          string
	Inputs, Outputs []tensorJSON
	Operators       map[string]int
	Unsupported     []string
}

func TestInspect(t *testing.T) {
	got := succeedJSON[inspection](t, "inspect", digitsModel)
	assert.Equal(t, "pir", got.Format)
	assert.Equal(t, []tensorJSON{{"x", tensor.Float32, []int{-1, 1, 8, 8}, 0}}, got.Inputs)
	assert.Equal(t, []tensorJSON{{"fetch_name_0", tensor.Float32, []int{-1, 10}, 0}}, got.Outputs)
	assert.Equal(t, 2, got.Operators["conv2d"])
	assert.Equal(t, []string{}, got.Unsupported)

	assert.Regexp(t, `(?s)^format: pir\ninputs:\n  x  float32\[-1,1,8,8\]\n.*  conv2d +2\n.*unsupported: none\n$`, succeed(t, "inspect", digitsModel))
}

func TestInspectNeedsNeitherWeightsNorSupport(t *testing.T) {
	model := edited(t, `"1.softmax"`, `"1.novelty"`)
	require.NoError(t, os.Remove(filepath.Join(model, "inference.pdiparams")))
	assert.Equal(t, []string{"novelty"}, succeedJSON[inspection](t, "inspect", model).Unsupported)
	assert.Contains(t, succeed(t, "inspect", model), "unsupported: 1\n  novelty\n")
}

func TestInspectLegacySequences(t *testing.T) {
	got := succeedJSON[inspection](t, "inspect", testenv.Shared(t, "models", "rumor_lstm"))
	assert.Equal(t, "legacy", got.Format)
	assert.Equal(t, []tensorJSON{{"words", tensor.Int64, []int{-1, 1}, 1}}, got.Inputs)
}

func TestInspectFailures(t *testing.T) {
	fail(t, exitFailure, "no-such-model", "inspect", "no-such-model")
	fail(t, exitFailure, "inference.json", "inspect", edited(t, `"regions"`, `regions`))
}
