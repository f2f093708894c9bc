//go:build !nopdf

package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"

	"github.com/tholepin/thole/internal/document/pdfium/meter"
)

func section(id byte, content string) string { return string([]byte{id, byte(len(content))}) + content }

// countdown exports f, from i32 to i32, which loops that often and then returns 7.
var countdown = []byte("\x00asm\x01\x00\x00\x00" +
	section(1, "\x01\x60\x01\x7f\x01\x7f") +
	section(2, "\x01\x03env\x1d"+refuelImport+"\x00\x00") +
	section(3, "\x01\x00") + section(6, "\x00") + section(7, "\x01\x01f\x00\x01") +
	section(10, "\x01\x10\x00\x03\x40\x20\x00\x41\x01\x6b\x22\x00\x0d\x00\x0b\x41\x07\x0b"))

// countingContext counts the module's visits to its host.
type countingContext struct {
	context.Context
	visits *int
}

func (c countingContext) Err() error {
	*c.visits++
	return nil
}

func TestAMeteredModuleRunsWhateverTheCacheIsLike(t *testing.T) {
	module, err := meter.Insert(countdown, refuelImport)
	require.NoError(t, err)
	run := func(folder string) {
		e, err := load(module, folder)
		require.NoError(t, err)
		defer e.runtime.Close(t.Context())
		instance, err := e.runtime.InstantiateModule(t.Context(), e.module, wazero.NewModuleConfig())
		require.NoError(t, err)
		visits := 0
		ctx := countingContext{context.WithValue(t.Context(), instanceKey{}, new(Instance)), &visits}
		results, err := instance.ExportedFunction("f").Call(ctx, 3*fuel)
		require.NoError(t, err)
		assert.Equal(t, []uint64{7}, results)
		assert.Equal(t, 3, visits)
	}
	folder := t.TempDir()
	run("")
	run(filepath.Join(os.DevNull, "cache"))
	run(folder)
	entries, _ := filepath.Glob(filepath.Join(folder, "*", "*"))
	if len(entries) == 0 {
		t.Skip("wazero interprets on this machine, and caches nothing")
	}
	whole, err := os.ReadFile(entries[0])
	require.NoError(t, err)
	for _, size := range []int{0, len(whole) / 2} {
		require.NoError(t, os.Truncate(entries[0], int64(size)))
		run(folder)
		mended, _ := os.ReadFile(entries[0])
		assert.Len(t, mended, len(whole))
	}
	require.NoError(t, os.Remove(entries[0]))
	require.NoError(t, os.MkdirAll(filepath.Join(entries[0], "in the way"), 0o700))
	run(folder)
}

func TestPDFiumCanBeMetered(t *testing.T) {
	metered, err := meter.Insert(pdfiumModule, refuelImport)
	require.NoError(t, err)
	assert.Greater(t, len(metered), len(pdfiumModule))
	_, err = meter.Insert(countdown, "another")
	assert.ErrorContains(t, err, "does not import another")
}
