package operators_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture/replay"
)

func familyFiles(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join("testdata", "*.fixtures"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestFixtures(t *testing.T) {
	for _, path := range familyFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".fixtures"), func(t *testing.T) { replay.File(t, path) })
	}
}
