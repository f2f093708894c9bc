package seeded

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWeightsAreThoseThatPaddleGot(t *testing.T) {
	require.NotEmpty(t, Graphs())
	for _, graph := range Graphs() {
		_, err := weights(graph)
		require.NoError(t, err)
		if testing.Short() {
			break
		}
	}
}

func TestGraphWithoutRecipe(t *testing.T) {
	_, err := weights("absent.json")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
