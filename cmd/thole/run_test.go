package main

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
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
		"complex64":                                 {digitsModel, "-i", "x=" + saved(t, make([]complex64, 64), 1, 1, 8, 8)},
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

func TestRunConvertsFloat64(t *testing.T) {
	digits, err := tensor.LoadNPY(example + "/digits.npy")
	require.NoError(t, err)
	narrow, err := tensor.Data[float32](digits)
	require.NoError(t, err)
	wide := make([]float64, len(narrow))
	for i, value := range narrow {
		wide[i] = float64(value)
	}
	for _, batch := range [][]string{nil, {"--batch", "3"}} {
		got := invokeIn(t.Context(), append([]string{"run", digitsModel, "-i", "x=" + saved(t, wide, digits.Shape()...)}, batch...)...)
		assert.Regexp(t, digitsSummary, got.stdout)
		assert.Equal(t, 1, strings.Count(got.stderr, `input "x" is converted from float64 to float32`), got.stderr)
	}
	wide[70] = 1e300
	fail(t, exitFailure, "cannot hold its value 1e+300", "run", digitsModel, "-i", "x="+saved(t, wide, digits.Shape()...))
}

func TestConversionLosesNoInteger(t *testing.T) {
	convert := func(path string, dtype tensor.DType) (*tensor.Tensor, error) {
		x, err := tensor.LoadNPY(path)
		require.NoError(t, err)
		return converted(x, dtype)
	}
	for _, path := range []string{saved(t, []int32{-7, 3}, 2), saved(t, []float64{-7, 3}, 2)} {
		ids, err := convert(path, tensor.Int64)
		require.NoError(t, err)
		values, _ := tensor.Data[int64](ids)
		assert.Equal(t, []int64{-7, 3}, values)
	}
	for _, value := range []float64{0.5, math.NaN(), 1 << 63} {
		_, err := convert(saved(t, []float64{value}), tensor.Int64)
		assert.Error(t, err, value)
	}
	_, err := convert(saved(t, []int64{1 << 31}), tensor.Int32)
	assert.Error(t, err)
}

func TestThreadsCapTheProcess(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for threads, want := range map[string]int{"0": 3, "1": 1, "8": 3} {
		assert.Equal(t, want, succeedJSON[benchReport](t, "bench", digitsModel, "--runs", "1", "--threads", threads).Threads)
	}
}
