package modeltest

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/native"
	"github.com/tholepin/thole/tensor"
)

// forEachSetup runs test on the model on every backend, with the passes on and off.
// -short keeps the default backend.
func forEachSetup(t *testing.T, name string, test func(*testing.T, *thole.Model)) {
	backends := native.Backends()
	if testing.Short() {
		active, err := native.Active()
		require.NoError(t, err)
		backends = []string{active}
	}
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) { test(t, load(t, name, thole.WithBackend(backend))) })
		t.Run(backend+",no-passes", func(t *testing.T) { test(t, load(t, name, thole.WithBackend(backend), thole.WithoutPasses())) })
	}
}

func TestAgreesWithPaddle(t *testing.T) {
	forEachSubject(t, func(t *testing.T, name string, inputs []*tensor.Tensor) {
		answers := loadAnswers(t, name, inputs)
		forEachSetup(t, name, func(t *testing.T, model *thole.Model) {
			for i, x := range inputs {
				before := x.Clone()
				assert.NoError(t, answers[i].check(run(t, model, x)), "input %d, %v", i, x)
				require.True(t, slices.Equal(before.Bytes(), x.Bytes()), "input %d was written", i)
			}
		})
	})
}

// An answer proves little if another input would also give it, or if it is saturated throughout.
func TestAnswersAreTelling(t *testing.T) {
	if testing.Short() {
		t.Skip("checks the test data, which is the same everywhere")
	}
	forEachSubject(t, func(t *testing.T, name string, inputs []*tensor.Tensor) {
		model := load(t, name)
		for i, a := range loadAnswers(t, name, inputs) {
			assert.Error(t, a.check(run(t, model, reversed(inputs[i]))), "input %d backwards gives the same answer", i)
			if values, err := tensor.Data[float32](a.samples); err == nil && len(values) > 1 {
				top := max(slices.Max(values), -slices.Min(values))
				between := func(v float32) bool { return 0.02*top < v && v < 0.98*top }
				assert.True(t, slices.ContainsFunc(values, between), "the answer to input %d is saturated", i)
			}
		}
	})
}

func reversed(x *tensor.Tensor) *tensor.Tensor {
	y := x.Clone()
	from, to := op.Of(x), op.Of(y)
	for i := range x.Len() {
		to.Store(i, from.At(x.Len()-1-i))
	}
	return y
}

func TestEveryModelIsASubject(t *testing.T) {
	folders, err := os.ReadDir(testenv.Shared(t, "models"))
	require.NoError(t, err)
	for _, folder := range folders {
		if !slices.ContainsFunc(subjects, func(s subject) bool { return s.name == folder.Name() }) {
			assert.Equal(t, publishedLite, folder.Name())
		}
	}
}

// The golden outputs are OpenVINO's, and so independent of Paddle.
func TestAgreesWithGolden(t *testing.T) {
	const suffix = ".out0.npy"
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "golden"), "*", "*"+suffix))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		name, stem := filepath.Base(filepath.Dir(path)), strings.TrimSuffix(path, suffix)
		t.Run(name+"/"+filepath.Base(stem), func(t *testing.T) {
			want, err := tensor.LoadNPY(path)
			require.NoError(t, err)
			x := goldenInput(t, stem)
			if testing.Short() && x.Len() > 20000 {
				t.Skip("left out by -short")
			}
			forEachSetup(t, name, func(t *testing.T, model *thole.Model) {
				assert.NoError(t, fixture.Compare(fixture.Model, want, run(t, model, x)))
			})
		})
	}
}

// goldenInput reads a case's input. One without a file is named after its shape.
func goldenInput(t *testing.T, stem string) *tensor.Tensor {
	x, err := tensor.LoadNPY(stem + ".in.npy")
	if err == nil {
		return x
	}
	require.ErrorIs(t, err, os.ErrNotExist)
	var shape []int
	for field := range strings.SplitSeq(filepath.Base(stem), "x") {
		size, err := strconv.Atoi(field)
		require.NoError(t, err)
		shape = append(shape, size)
	}
	return pattern(shape...)(t)
}

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	counts := []int{1, 2, 5}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(slices.Max(counts)))
	forEachSubject(t, func(t *testing.T, name string, inputs []*tensor.Tensor) {
		serial := make([][]byte, len(inputs))
		for _, threads := range counts {
			model := load(t, name, thole.WithThreads(threads))
			for i, x := range inputs {
				got := run(t, model, x).Bytes()
				if threads == 1 {
					serial[i] = got
				}
				assert.True(t, slices.Equal(serial[i], got), "input %d on %d threads", i, threads)
			}
		}
	})
}
