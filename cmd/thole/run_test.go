package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

func TestRunWritesPaddlesAnswer(t *testing.T) {
	want, err := tensor.LoadNPY(example + "/testdata/paddle.npy")
	require.NoError(t, err)
	folder := filepath.Join(t.TempDir(), "new", "out")
	for _, args := range [][]string{
		{digitsModel},
		{digitsModel + "/inference.json", "--threads", "1"},
		{digitsModel, "--backend", "purego", "--no-passes", "--threads", "1000"},
	} {
		assert.Empty(t, succeed(t, append([]string{"run", "-i", digitsInput, "-o", folder}, args...)...))
		got, err := tensor.LoadNPY(filepath.Join(folder, "0.npy"))
		require.NoError(t, err)
		assert.NoError(t, fixture.Compare(fixture.Model, want, got), args)
		files, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Len(t, files, 1)
		require.NoError(t, os.WriteFile(filepath.Join(folder, "0.npy"), []byte("to be replaced"), 0o666))
	}
}

// digitsSummary is ten rows of probabilities, the first of which is for a 0.
const digitsSummary = `^output 0: fetch_name_0 float32\[10,10\]\n +range +\S+ to \S+ mean 0.1\n +values +\[0\.99\d+( \S+){9} \.\.\.\]\n$`

func TestRunPrintsASummary(t *testing.T) {
	assert.Regexp(t, digitsSummary, succeed(t, "run", digitsModel, "-i", digitsInput))
}

func TestElementsOfEachKind(t *testing.T) {
	assert.Equal(t, "true", formatElement(tensor.Bool, op.BoolNumber(true)))
	assert.Equal(t, "9007199254740993", formatElement(tensor.Int64, op.IntNumber(1<<53+1)))
	assert.Equal(t, "0.333333", formatElement(tensor.Float32, op.FloatNumber(1.0/3)))
	assert.Equal(t, "(1-2i)", formatElement(tensor.Complex64, op.ComplexNumber(1-2i)))
}

func TestRunFailures(t *testing.T) {
	file := saved(t, make([]float32, 64), 8, 8)
	for message, args := range map[string][]string{
		"no-such-model": {"no-such-model"},
		"give a float32[-1,1,8,8] as -i x=FILE.npy": {digitsModel},
		`no input "y"; its inputs are ["x"]`:        {digitsModel, "-i", "y=" + file},
		`no input "z"`:                              {digitsModel, "-i", digitsInput, "--lod", "z=0,10"},
		"absent.npy":                                {digitsModel, "-i", "x=absent.npy"},
		"main.go":                                   {digitsModel, "-i", "x=main.go"},
		"want rank 4":                               {digitsModel, "-i", "x=" + file},
		"float64":                                   {digitsModel, "-i", "x=" + saved(t, make([]float64, 64), 1, 1, 8, 8)},
		"operator conv2d":                           {digitsModel, "-i", "x=" + saved(t, make([]float32, 128), 1, 2, 8, 8)},
		"ends at 3, want 10":                        {digitsModel, "-i", digitsInput, "--lod", "x=0,3"},
		"choose from:":                              {digitsModel, "-i", digitsInput, "--backend", "gpu"},
		filepath.Base(file):                         {digitsModel, "-i", digitsInput, "-o", file},
		"unsupported operators: new_a, new_b":       {edited(t, `"1.softmax"`, `"1.new_b"`, `"1.relu"`, `"1.new_a"`)},
	} {
		fail(t, exitFailure, message, append([]string{"run"}, args...)...)
	}
}

func TestRunOnSequences(t *testing.T) {
	model := testenv.Shared(t, "models", "lac_seg")
	words := "words=" + saved(t, []int64{5, 90, 700, 31, 2000, 8, 64}, 7, 1)
	assert.Regexp(t, `\[7,1\]\n +lod +\[\[0 3 7\]\]\n`, succeed(t, "run", model, "-i", words, "--lod", "words=0,3,7"))
	fail(t, exitFailure, "add --lod words=0,7", "run", model, "-i", words)
}

func TestThreadsCapTheProcess(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for threads, want := range map[string]int{"0": 3, "1": 1, "8": 3} {
		assert.Equal(t, want, succeedJSON[benchReport](t, "bench", digitsModel, "--runs", "1", "--threads", threads).Threads)
	}
}
