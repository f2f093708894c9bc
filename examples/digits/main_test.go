package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

func load(t *testing.T, path string) (*tensor.Tensor, []float32) {
	loaded, err := tensor.LoadNPY(path)
	require.NoError(t, err)
	values, err := tensor.Data[float32](loaded)
	require.NoError(t, err)
	return loaded, values
}

func TestScoresAreThoseOfPaddle(t *testing.T) {
	ink, err := readPictures()
	require.NoError(t, err)
	_, given := load(t, "digits.npy")
	require.Equal(t, given, ink, "the pictures must be what Paddle was given")

	scores, err := classify(t.Context(), ink)
	require.NoError(t, err)
	want, _ := load(t, "testdata/paddle.npy")
	got, err := tensor.New(scores, want.Shape()...)
	require.NoError(t, err)
	require.NoError(t, fixture.Compare(fixture.Softmax, want, got))
}

func TestPrintsEachDigit(t *testing.T) {
	var printed strings.Builder
	require.NoError(t, run(t.Context(), &printed))
	lines := strings.Split(printed.String(), "\n")
	require.Equal(t, strings.Split("0123456789", ""), strings.Fields(lines[side+1]))
}
