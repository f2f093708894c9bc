//go:build unix

package memory_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
)

func TestWithMapped(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "file"), bytes.Repeat([]byte("0123456789"), 1<<15)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()

	mapped, err := memory.WithMapped(file, len(content), func(data []byte) error {
		assert.Equal(t, content, data)
		return assert.AnError
	})
	assert.True(t, mapped)
	require.ErrorIs(t, err, assert.AnError)

	assert.PanicsWithValue(t, "its own", func() {
		_, _ = memory.WithMapped(file, len(content), func([]byte) error { panic("its own") })
	})

	mapped, err = memory.WithMapped(file, len(content), func(data []byte) error {
		require.NoError(t, os.Truncate(path, 0))
		assert.Zero(t, data[len(data)-1])
		return nil
	})
	assert.True(t, mapped)
	assert.ErrorContains(t, err, "changed or became unreadable")
}
