package npystream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tholepin/thole/internal/format/npy"
	"github.com/tholepin/thole/tensor"
)

type (
	tensors = map[string]*tensor.Tensor
	model   = func(context.Context, tensors) ([]*tensor.Tensor, error)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// counting returns 0, 1, 2... in the given shape.
func counting(shape ...int) *tensor.Tensor {
	values := make([]int32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = int32(i)
	}
	return must(tensor.New(values, shape...))
}

func encoded(t *tensor.Tensor) []byte {
	var file bytes.Buffer
	must(0, tensor.WriteNPY(&file, t))
	return file.Bytes()
}

func stored(t *testing.T, name string, content []byte) File {
	path := filepath.Join(t.TempDir(), name+".npy")
	require.NoError(t, os.WriteFile(path, content, 0o666))
	return File{Name: name, Path: path}
}

func counted(t *testing.T, name string, shape ...int) File {
	return stored(t, name, encoded(counting(shape...)))
}

func of(compute func(tensors) []*tensor.Tensor) model {
	return func(_ context.Context, in tensors) ([]*tensor.Tensor, error) { return compute(in), nil }
}

var identity = of(func(in tensors) []*tensor.Tensor { return []*tensor.Tensor{in["x"]} })

// shaped is a model with one output, whose shape follows from the rows of x.
func shaped(shape func(rows int) []int) model {
	return of(func(in tensors) []*tensor.Tensor { return []*tensor.Tensor{counting(shape(in["x"].Shape()[0])...)} })
}

// joined runs a job into a new folder, and returns its files in order. After an error there are none.
func joined(t *testing.T, job Job, count int, files ...File) (contents [][]byte, err error) {
	folder := t.TempDir()
	defer func() { assert.Len(t, must(os.ReadDir(folder)), len(contents)) }()
	if job.Inputs, err = Open(files); err != nil {
		return nil, err
	}
	defer job.Inputs.Close()
	outputs := must(Create(folder, count, false))
	defer outputs.Close()
	err = job.Run(t.Context(), func(batch []*tensor.Tensor, _ int) error {
		assert.NoFileExists(t, OutputPath(folder, 0))
		return outputs.Append(batch)
	})
	if err != nil {
		return nil, err
	}
	require.NoError(t, outputs.Commit())
	for i := range count {
		contents = append(contents, must(os.ReadFile(OutputPath(folder, i))))
	}
	return contents, nil
}

func TestEveryOrderAndSizeOfBatch(t *testing.T) {
	defer func(usual int) { fortranBlockBytes = usual }(fortranBlockBytes)
	rapid.Check(t, func(r *rapid.T) {
		shape := append([]int{rapid.IntRange(0, 120).Draw(r, "rows")}, rapid.SliceOfN(rapid.IntRange(0, 3), 0, 3).Draw(r, "row")...)
		header := npy.Header{Descr: rapid.SampledFrom([]string{"<i4", ">i4"}).Draw(r, "type"), FortranOrder: rapid.Bool().Draw(r, "Fortran"), Shape: shape}
		fortranBlockBytes = rapid.IntRange(1, 500).Draw(r, "block")
		file := header.Bytes()
		for i := range tensor.Shape(shape).Len() {
			file = binary.LittleEndian.AppendUint32(file, uint32(i))
		}
		size := rapid.OneOf(rapid.IntRange(1, 20), rapid.Just(math.MaxInt)).Draw(r, "size")
		got, err := joined(t, Job{Model: identity, Size: size}, 1, stored(t, "x", file))
		require.NoError(r, err)
		require.Equal(r, encoded(must(tensor.ReadNPY(bytes.NewReader(file)))), got[0])
	})
}

func TestWhichInputsAreDivided(t *testing.T) {
	table := counted(t, "table", 7, 2)
	table.Whole = true
	files := []File{counted(t, "one", 1, 2), counted(t, "scalar"), table, counted(t, "x", 7, 3), counted(t, "y", 7)}
	got, err := joined(t, Job{Size: 3, Model: of(func(in tensors) []*tensor.Tensor {
		for name, want := range (tensors{"one": counting(1, 2), "scalar": counting(), "table": counting(7, 2)}) {
			assert.Equal(t, encoded(want), encoded(in[name]))
		}
		return []*tensor.Tensor{in["x"], in["y"]}
	})}, 2, files...)
	require.NoError(t, err)
	assert.Equal(t, [][]byte{encoded(counting(7, 3)), encoded(counting(7))}, got)

	_, err = Open(append(files, counted(t, "z", 5)))
	assert.ErrorContains(t, err, `"x" has 7 samples, but "z" has 5`)
	_, err = Open(files[1:3])
	assert.ErrorContains(t, err, "no input has an axis 0")
}

func TestBatchesHoldWholeSequences(t *testing.T) {
	x := counted(t, "x", 9, 2)
	x.LoD = tensor.LoD{{0, 2, 2, 3, 5, 6}, {0, 1, 3, 4, 4, 8, 9}}
	inputs := must(Open([]File{x, counted(t, "y", 5)}))
	defer inputs.Close()
	var lods []tensor.LoD
	for b := range inputs.batches(2) {
		lods = append(lods, b.tensors["x"].LoD())
	}
	assert.Equal(t, []tensor.LoD{{{0, 2, 2}, {0, 1, 3}}, {{0, 1, 3}, {0, 1, 1, 5}}, {{0, 1}, {0, 1}}}, lods)
	assert.Equal(t, encoded(counting(9, 2)), must(joined(t, Job{Model: identity, Size: 2}, 1, x))[0])

	x.LoD = tensor.LoD{{0, 4, 10}}
	_, err := Open([]File{x})
	assert.ErrorIs(t, err, tensor.ErrLoD)
}

func TestOutputsThatCannotBeJoined(t *testing.T) {
	x := counted(t, "x", 20, 2)
	for message, shape := range map[string]func(int) []int{
		"has rank 0": func(int) []int { return nil },
		"is int32[3] for samples 0 to 9: its axis 0":             func(int) []int { return []int{3} },
		"is int32[10] for sample 0: its axis 0":                  func(int) []int { return []int{10} },
		"is int32[10,10] for samples 0 to 9, but int32[1,1] for": func(n int) []int { return []int{n, n} },
	} {
		_, err := joined(t, Job{Model: shaped(shape), Size: 10}, 1, x)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, encoded(counting(shape(20)...)), must(joined(t, Job{Model: shaped(shape), Size: 20}, 1, x))[0], "one batch")
	}
	got := must(joined(t, Job{Model: shaped(func(n int) []int { return []int{3 * n} }), Size: 8, AnyRows: true}, 1, x))
	assert.Equal(t, tensor.Shape{60}, must(tensor.ReadNPY(bytes.NewReader(got[0]))).Shape())
	_, err := joined(t, Job{Model: shaped(func(n int) []int { return []int{n, n} }), Size: 8, AnyRows: true}, 1, x)
	assert.ErrorContains(t, err, "but int32[4,4] for samples 16 to 19")
}

func TestBoxesWithTheirCounts(t *testing.T) {
	// Sample i has i boxes, each of which holds i.
	detector := of(func(in tensors) []*tensor.Tensor {
		var boxes []int32
		for _, i := range must(tensor.Data[int32](in["x"])) {
			boxes = append(boxes, slices.Repeat([]int32{i}, int(i))...)
		}
		return []*tensor.Tensor{must(tensor.New(boxes, len(boxes), 1)), in["x"]}
	})
	got := must(joined(t, Job{Model: detector, Size: 2}, 2, counted(t, "x", 4)))
	assert.Equal(t, [][]byte{encoded(must(tensor.New([]int32{1, 2, 2, 3, 3, 3}, 6, 1))), encoded(counting(4))}, got)
}

func TestModelOfOneBatchSize(t *testing.T) {
	job := Job{Size: 4, Model: func(ctx context.Context, in tensors) ([]*tensor.Tensor, error) {
		if in["x"].Len() != 4 {
			return nil, errors.New("want 4")
		}
		return identity(ctx, in)
	}}
	assert.Equal(t, encoded(counting(8)), must(joined(t, job, 1, counted(t, "x", 8)))[0])
	_, err := joined(t, job, 1, counted(t, "x", 10))
	assert.EqualError(t, err, "samples 8 to 9: want 4")
}

func TestBadFilesFailBeforeAnyWork(t *testing.T) {
	whole := encoded(counting(100, 2))
	header := func(descr string, shape ...int) []byte { return npy.Header{Descr: descr, Shape: shape}.Bytes() }
	for message, content := range map[string][]byte{
		"ends before the 800 bytes of its int32[100,2]": whole[:len(whole)-1],
		"magic bytes":        []byte("text"),
		"astype":             header("<f2", 1),
		"no array has":       header("<f4", -1, 2),
		"negative dimension": header("<f4", 2, -1),
	} {
		_, err := Open([]File{stored(t, "x", content)})
		assert.ErrorContains(t, err, message)
		assert.ErrorContains(t, err, "x.npy")
	}
}

func TestPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path")
	}
	through := func(content []byte) ([][]byte, error) {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer r.Close()
		must(w.Write(content))
		require.NoError(t, w.Close())
		return joined(t, Job{Model: identity, Size: 3}, 1, File{Name: "x", Path: "/dev/fd/" + strconv.Itoa(int(r.Fd()))})
	}
	whole := encoded(counting(10, 2))
	assert.Equal(t, whole, must(through(whole))[0])
	_, err := through(whole[:len(whole)-1])
	assert.ErrorContains(t, err, "from row 9")
	_, err = through(bytes.Replace(whole, []byte("False"), []byte("True "), 1))
	assert.ErrorContains(t, err, "Fortran order")
}

func TestFewBatchesAreInFlightAndTheContextEndsThem(t *testing.T) {
	inputs := must(Open([]File{counted(t, "x", 1000)}))
	defer inputs.Close()
	var begun atomic.Int64
	job := Job{Inputs: inputs, Size: 1, Model: func(ctx context.Context, in tensors) ([]*tensor.Tensor, error) {
		begun.Add(1)
		return identity(ctx, in)
	}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.ErrorIs(t, job.Run(ctx, func(_ []*tensor.Tensor, done int) error {
		assert.LessOrEqual(t, int(begun.Load())-done, runtime.GOMAXPROCS(0)+2)
		if runtime.Gosched(); done == 500 {
			cancel()
		}
		return nil
	}), context.Canceled)
}

func TestOutputsAreNotOverwritten(t *testing.T) {
	folder := t.TempDir()
	old := OutputPath(folder, 1)
	first := must(Create(folder, 2, false))
	_, err := Create(folder, 2, true)
	assert.ErrorContains(t, err, "another run")
	require.NoError(t, first.Append([]*tensor.Tensor{counting(1), counting(2)}))
	require.NoError(t, os.WriteFile(old, []byte("old"), 0o666))
	assert.ErrorContains(t, first.Commit(), "--force")
	first.Close()
	_, err = Create(folder, 2, false)
	assert.ErrorContains(t, err, "1.npy exists")
	must(Create(folder, 2, true)).Close()
	assert.Equal(t, "old", string(must(os.ReadFile(old))), "a run that does not finish destroys nothing")

	require.NoError(t, os.WriteFile(filepath.Join(folder, ".0.npy.partial"), bytes.Repeat([]byte("killed"), 100), 0o666))
	last := must(Create(folder, 2, true))
	require.NoError(t, last.Append([]*tensor.Tensor{counting(1), counting(2)}))
	require.NoError(t, last.Commit())
	last.Close()
	assert.Len(t, must(os.ReadDir(folder)), 2)
	assert.Equal(t, encoded(counting(1)), must(os.ReadFile(OutputPath(folder, 0))))
	assert.Equal(t, encoded(counting(2)), must(os.ReadFile(old)))
}
