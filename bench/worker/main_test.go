package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

func TestProtocol(t *testing.T) {
	const example = "../../examples/digits/"
	folder := t.TempDir()
	job := `{"kind": "model", "model": "` + example + `model", "feeds": [{"x": "` + example + `digits.npy"}], "callers": 2}`
	commands := fmt.Sprintf(`{"samples": 3, "calls": 2} {"save": %q} {"flops": true}`, folder)
	var printed strings.Builder
	require.NoError(t, serve([]string{job}, json.NewDecoder(strings.NewReader(commands)), json.NewEncoder(&printed)))

	var replies struct {
		Startup, FLOPs float64
		Seconds        []float64
	}
	require.Equal(t, 4, strings.Count(printed.String(), "\n"))
	for line := range strings.Lines(printed.String()) {
		require.NoError(t, json.Unmarshal([]byte(line), &replies))
	}
	assert.Positive(t, replies.Startup)
	assert.Len(t, replies.Seconds, 2*3)
	// Ten pictures through two 3x3 convolutions and a matrix product.
	assert.Equal(t, 10*2.0*(64*9*(16+16*32)+512*10), replies.FLOPs)

	want, err := tensor.LoadNPY(example + "testdata/paddle.npy")
	require.NoError(t, err)
	got, err := tensor.LoadNPY(filepath.Join(folder, "0.npy"))
	require.NoError(t, err)
	assert.NoError(t, fixture.Compare(fixture.Model, want, got))
}
