package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedFilesAreFresh(t *testing.T) {
	files, err := generate("..")
	require.NoError(t, err)
	require.Len(t, files, len(outputs))
	for path, want := range files {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "%s is stale: run go generate ./internal/kernel", path)
	}
}

func TestAFieldThatCHasNoTypeForIsRefused(t *testing.T) {
	folder := t.TempDir()
	const source = "package kernel\ntype Sort struct{ Keys []string }\nfunc (t *Table) Sort(s Sort) {}"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "sort.go"), []byte(source), 0o666))
	_, err := generate(folder)
	assert.EqualError(t, err, "Sort.Keys: a list of string has no counterpart in C")
}
