package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImageCommandsPrintTheirStages(t *testing.T) {
	args := []string{"classify", digitsModel, filepath.Join(digitsModel, "..", "pictures")}
	plain, timed := invokeIn(t.Context(), args...), invokeIn(t.Context(), append(args, "--profile")...)
	assert.Zero(t, timed.status, timed.stderr)
	assert.Equal(t, plain.stdout, timed.stdout)
	assert.NotContains(t, plain.stderr, "STAGE")
	assert.Regexp(t, `\nSTAGE .*\ndecode .*%\nmodel .*%\nwrite .*%\n$`, timed.stderr)
}
