package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/native"
	"github.com/tholepin/thole/tensor"
)

const (
	example     = "../../examples/digits"
	digitsModel = example + "/model"
	digitsInput = "x=" + example + "/digits.npy"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func invokeIn(ctx context.Context, args ...string) outcome {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0)) // --threads changes it.
	var stdout, stderr strings.Builder
	status := execute(ctx, args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed returns what a command prints.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := invokeIn(t.Context(), args...)
	require.Empty(t, got.stderr)
	require.Zero(t, got.status)
	return got.stdout
}

func succeedJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(succeed(t, append(args, "--json")...)), &value))
	return value
}

func fail(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	got := invokeIn(t.Context(), args...)
	assert.Equal(t, status, got.status, args)
	assert.Contains(t, got.stderr, message, args)
	assert.Equal(t, status == exitUsage, strings.Contains(got.stderr, "--help"), args)
	assert.Empty(t, got.stdout, args)
}

// edited returns a copy of the digits model with replacements made in its graph.
func edited(t *testing.T, oldAndNew ...string) string {
	folder := filepath.Join(t.TempDir(), "手写 digits")
	require.NoError(t, os.CopyFS(folder, os.DirFS(digitsModel)))
	path := filepath.Join(folder, "inference.json")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	changed := strings.NewReplacer(oldAndNew...).Replace(string(text))
	require.NotEqual(t, string(text), changed)
	require.NoError(t, os.WriteFile(path, []byte(changed), 0o666))
	return folder
}

// saved returns the path of a .npy file with the given elements.
func saved[T tensor.Element](t *testing.T, values []T, shape ...int) string {
	x, err := tensor.New(values, shape...)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "input.npy")
	require.NoError(t, tensor.SaveNPY(path, x))
	return path
}

func TestUsageErrors(t *testing.T) {
	for message, args := range map[string][]string{
		"no command given":                 nil,
		"Did you mean this?\n  run":        {"rnu"},
		"unknown flag: --fast":             {"run", digitsModel, "--fast"},
		"want one MODEL":                   {"run"},
		"but got 2 arguments":              {"inspect", "a", "b"},
		`unknown command "x" for "thole v`: {"version", "x"},
		"want NAME=FILE.npy":               {"run", digitsModel, "-i", "x.npy"},
		"the file's name is empty":         {"run", digitsModel, "-i", "x="},
		`"x" is given twice`:               {"run", digitsModel, "-i", digitsInput, "-i", digitsInput},
		`"three" is not a whole number`:    {"run", digitsModel, "--lod", "x=0,three"},
		"the name of the output is empty":  {"run", digitsModel, "-o", ""},
		"--threads cannot be negative":     {"run", digitsModel, "--threads", "-1"},
		`"-1" is not a whole number`:       {"bench", digitsModel, "--shape", "x=-1x1x8x8"},
		"--runs must be at least 1":        {"bench", digitsModel, "--runs", "0"},
		"both --shape and --input":         {"bench", digitsModel, "--shape", "x=1x1x8x8", "-i", digitsInput},
		"[json markdown]":                  {"ops", "--json", "--markdown"},
	} {
		fail(t, exitUsage, message, args...)
	}
}

func TestHelp(t *testing.T) {
	help := succeed(t, "--help")
	for _, name := range []string{"run", "inspect", "bench", "ops", "version"} {
		assert.Contains(t, help, "\n  "+name+" ")
		assert.Contains(t, succeed(t, name, "--help"), "thole "+name)
	}
}

func TestVersion(t *testing.T) {
	active, err := native.Active()
	require.NoError(t, err)
	printed := succeed(t, "version")
	assert.Regexp(t, `^thole +\S+\n`, printed)
	assert.Regexp(t, `\nbackend +`+active+`\navailable +`+strings.Join(native.Backends(), " ")+`\n`, printed)
}

func TestInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	folder := filepath.Join(t.TempDir(), "out")
	want := outcome{exitFailure, "", "thole: interrupted\n"}
	assert.Equal(t, want, invokeIn(ctx, "run", digitsModel, "-i", digitsInput, "-o", folder))
	assert.Equal(t, want, invokeIn(ctx, "bench", digitsModel))
	assert.NoDirExists(t, folder)
}

func TestInterruptionEndsWorkThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		assert.Zero(t, unlessStuck(ctx, func() int { time.Sleep(time.Hour); return 0 }))
		cancel()
		assert.Zero(t, unlessStuck(ctx, func() int { time.Sleep(grace / 2); return 0 }))
		assert.Equal(t, exitFailure, unlessStuck(ctx, func() int { <-t.Context().Done(); return 0 }))
	})
}

func TestResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	for _, args := range [][]string{
		{"version"}, {"ops"}, {"ops", "--json"}, {"ops", "--markdown"}, {"inspect", digitsModel},
		{"run", digitsModel, "-i", digitsInput}, {"bench", digitsModel, "--runs", "1"},
	} {
		assert.Equal(t, exitFailure, execute(t.Context(), args, closed, io.Discard), args)
	}
}

func TestNamesFromAModelAreEscaped(t *testing.T) {
	const controls = `\u001b[2J\n\t\u009b\u202e\u007f`
	renamed := edited(t, `"x"`, `"名`+controls+`"`, `"fetch_name_0"`, `"y`+controls+`"`)
	unsupported := edited(t, `"1.softmax"`, `"1.op`+controls+`"`)
	summary := succeedJSON[inspection](t, "inspect", renamed)
	name := summary.Inputs[0].Name
	require.Equal(t, "名\x1b[2J\n\t\u009b\u202e\x7f", name, "JSON keeps the name")

	for _, args := range [][]string{
		{"inspect", renamed}, {"inspect", unsupported}, {"run", renamed}, {"run", unsupported},
		{"run", renamed, "-i", name + digitsInput[1:]},
	} {
		got := invokeIn(t.Context(), args...)
		assert.Contains(t, got.stdout+got.stderr, `\x1b[2J\n\t\u009b\u202e\x7f`, args)
		assert.NotContains(t, got.stdout+got.stderr, "\x1b", args)
	}
	assert.NotContains(t, succeed(t, "bench", renamed, "--runs", "1", "--profile", "--shape", name+"=1x1x8x8"), "\x1b")
	isHidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	assert.False(t, strings.ContainsFunc(strings.TrimSpace(succeed(t, "inspect", renamed, "--json")), isHidden))
	assert.Equal(t, `名 "a"\xff`, escape("名 \"a\"\xff"))
}
