package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/ops"
)

func TestOps(t *testing.T) {
	list := succeedJSON[[]map[string]any](t, "ops")
	require.Len(t, list, len(ops.Names()))
	argMin := list[slices.Index(ops.Names(), "arg_min")]
	assert.Equal(t, "arg_min", argMin["name"])
	assert.Equal(t, []any{"argmin"}, argMin["pir_names"])
	assert.Contains(t, argMin["types"], "int64")

	assert.Regexp(t, `\nsoftmax +softmax +float32, float64\n`, succeed(t, "ops"))
}

func TestOperatorsPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/operators.md")
	require.NoError(t, err)
	require.Equal(t, succeed(t, "ops", "--markdown"), strings.ReplaceAll(string(page), "\r\n", "\n"), "run make docs")
}

func TestONNXPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/onnx.md")
	require.NoError(t, err)
	_, listed, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "writes it here.\n\n")
	require.Equal(t, succeed(t, "ops", "--onnx", "--markdown"), listed, "run make docs")
	require.Contains(t, succeed(t, "ops", "--onnx", "--json"), `"Conv"`)
	require.Contains(t, succeed(t, "ops", "--onnx"), "\nConv ")
}
