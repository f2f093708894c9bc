package ops_test

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
)

// twins is a typed function, its Into form, and the call by name that must agree with them.
type twins struct {
	name   string
	x      *tensor.Tensor
	result func(x *tensor.Tensor) (*tensor.Tensor, error)
	into   func(dst, x *tensor.Tensor) error
	inputs ops.Slots
	attrs  ops.Attrs
}

func softmaxTwins(x *tensor.Tensor, axis int) twins {
	return twins{
		"softmax", x,
		func(x *tensor.Tensor) (*tensor.Tensor, error) { return ops.Softmax(x, axis) },
		func(dst, x *tensor.Tensor) error { return ops.SoftmaxInto(dst, x, axis) },
		ops.Slots{"X": {x}}, ops.Attrs{"axis": axis},
	}
}

func argTwins(name string, x *tensor.Tensor, o ops.ArgOptions) twins {
	result, into := ops.ArgMin, ops.ArgMinInto
	if name == "arg_max" {
		result, into = ops.ArgMax, ops.ArgMaxInto
	}
	return twins{
		name, x,
		func(x *tensor.Tensor) (*tensor.Tensor, error) { return result(x, o) },
		func(dst, x *tensor.Tensor) error { return into(dst, x, o) },
		ops.Slots{"X": {x}}, ops.Attrs{"axis": o.Axis, "keepdims": o.KeepDims, "flatten": o.Flatten, "dtype": o.DType},
	}
}

func matMulTwins(x, y *tensor.Tensor, o ops.MatMulOptions) twins {
	return twins{
		"matmul_v2", x,
		func(x *tensor.Tensor) (*tensor.Tensor, error) { return ops.MatMul(x, y, o) },
		func(dst, x *tensor.Tensor) error { return ops.MatMulInto(dst, x, y, o) },
		ops.Slots{"X": {x}, "Y": {y}}, ops.Attrs{"trans_x": o.TransposeX, "trans_y": o.TransposeY},
	}
}

func allTwins() []twins {
	ragged := must(wave(3, 5).WithLoD(tensor.LoD{{0, 1, 3}}))
	complexes, doubles := of([]complex64{1 + 2i, 3 - 4i}, 2), of([]float64{1, 5, 2, 0}, 2, 2)
	fill := ops.FillOptions{OutputDim: 1, DType: tensor.Int64}
	return []twins{
		softmaxTwins(ragged, -1),
		softmaxTwins(wave(4, 70, 90), 1),
		softmaxTwins(doubles, 0),
		argTwins("arg_min", wave(64, 100), ops.ArgOptions{Axis: -1}),
		argTwins("arg_min", of([]int64{1 << 60, 1<<60 - 1}, 2, 1), ops.ArgOptions{}),
		argTwins("arg_max", wave(3, 4, 5), ops.ArgOptions{Axis: 1, KeepDims: true, DType: tensor.Int32}),
		argTwins("arg_max", wave(2, 70_000), ops.ArgOptions{Flatten: true}),
		matMulTwins(wave(2, 40, 30), wave(30, 50), ops.MatMulOptions{}),
		matMulTwins(wave(7, 3), wave(5, 7), ops.MatMulOptions{TransposeX: true, TransposeY: true}),
		matMulTwins(doubles, doubles, ops.MatMulOptions{TransposeY: true}),
		{"conj", complexes, ops.Conj, ops.ConjInto, ops.Slots{"X": {complexes}}, nil},
		{"conj", ragged, ops.Conj, ops.ConjInto, ops.Slots{"X": {ragged}}, nil},
		{
			"fill_constant_batch_size_like", ragged,
			func(x *tensor.Tensor) (*tensor.Tensor, error) {
				return ops.FillBatchSizeLike(x, []int{4, -1}, int64(1<<60+1), fill)
			},
			func(dst, x *tensor.Tensor) error {
				return ops.FillBatchSizeLikeInto(dst, x, []int{4, -1}, int64(1<<60+1), fill)
			},
			ops.Slots{"Input": {ragged}},
			ops.Attrs{"shape": []int{4, -1}, "output_dim_idx": 1, "dtype": "int64", "value": int64(1<<60 + 1)},
		},
	}
}

func forEachTwins(t *testing.T, test func(t *testing.T, f twins, want *tensor.Tensor)) {
	for _, f := range allTwins() {
		t.Run(f.name+"/"+f.x.String(), func(t *testing.T) {
			outputs, err := ops.Call(t.Context(), f.name, f.inputs, f.attrs)
			require.NoError(t, err)
			test(t, f, outputs["Out"][0])
		})
	}
}

func TestTypedFunctionsAgreeWithCall(t *testing.T) {
	forEachTwins(t, func(t *testing.T, f twins, want *tensor.Tensor) {
		before := f.x.Clone()
		got, err := f.result(f.x)
		require.NoError(t, err)
		assert.NoError(t, fixture.Compare(fixture.Exact, want, got))
		assert.False(t, memory.Overlap(got.Bytes(), f.x.Bytes()))

		dst := zeros(want.DType(), want.Shape()...)
		require.NoError(t, ops.Fill(dst, 77))
		require.NoError(t, f.into(dst, f.x))
		assert.Equal(t, want.Bytes(), dst.Bytes())
		assert.Equal(t, before.Bytes(), f.x.Bytes())
	})
}

func TestADestinationMeansNoAllocation(t *testing.T) {
	forEachTwins(t, func(t *testing.T, f twins, want *tensor.Tensor) {
		assert.Zero(t, testing.AllocsPerRun(50, func() { _ = f.into(want, f.x) }))
		assert.Zero(t, testing.AllocsPerRun(50, func() { _ = ops.Fill(want, 1000.5) }))
	})
}

func TestBadTensorsAreRefused(t *testing.T) {
	forEachTwins(t, func(t *testing.T, f twins, want *tensor.Tensor) {
		for _, missing := range []*tensor.Tensor{nil, {}} {
			_, err := f.result(missing)
			assert.ErrorIs(t, err, ops.ErrNilTensor)
			assert.ErrorIs(t, f.into(want, missing), ops.ErrNilTensor)
			assert.ErrorIs(t, f.into(missing, f.x), ops.ErrNilTensor)
			assert.ErrorIs(t, ops.Fill(missing, 1), ops.ErrNilTensor)
		}
		assert.ErrorIs(t, f.into(zeros(tensor.Int16, want.Shape()...), f.x), tensor.ErrDType)
		err := f.into(zeros(want.DType(), append(want.Shape(), 1)...), f.x)
		assert.ErrorIs(t, err, tensor.ErrShape)
		assert.ErrorContains(t, err, "want "+want.String())
		var fault *ops.OperatorError
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, f.name, fault.Operator)
	})
}

func TestOverlap(t *testing.T) {
	shared := data[float32](wave(6))
	x, shifted := of(shared[:4], 2, 2), of(shared[2:], 2, 2)
	assert.ErrorIs(t, ops.SoftmaxInto(shifted, x, 0), ops.ErrOverlap)
	assert.ErrorIs(t, ops.ConjInto(x, shifted), ops.ErrOverlap)
	assert.ErrorIs(t, ops.MatMulInto(x, x, wave(2, 2), ops.MatMulOptions{}), ops.ErrOverlap)
	assert.ErrorIs(t, ops.MatMulInto(x, wave(2, 2), x, ops.MatMulOptions{}), ops.ErrOverlap)
	column := of([]int64{1, 2}, 2, 1)
	assert.ErrorIs(t, ops.ArgMinInto(column, column, ops.ArgOptions{Axis: 1, KeepDims: true}), ops.ErrOverlap)
	assert.Equal(t, data[float32](wave(6)), shared)

	want := must(ops.Softmax(x, 0))
	require.NoError(t, ops.SoftmaxInto(x, x, 0))
	assert.Equal(t, want.Bytes(), x.Bytes())
	z := of([]complex128{1 + 2i}, 1)
	require.NoError(t, ops.ConjInto(z, z))
	assert.Equal(t, []complex128{1 - 2i}, data[complex128](z))
	require.NoError(t, ops.FillBatchSizeLikeInto(shifted, x, []int{-1, 2}, 3, ops.FillOptions{}))
	assert.Equal(t, []float32{3, 3, 3, 3}, shared[2:])
}

func TestBadOptionsAreRefused(t *testing.T) {
	x := wave(2, 3)
	_, err := ops.ArgMax(x, ops.ArgOptions{DType: tensor.Float32})
	assert.ErrorIs(t, err, ops.ErrAttribute)
	_, err = ops.Softmax(x, math.MinInt)
	assert.ErrorIs(t, err, tensor.ErrShape)
	_, err = ops.FillBatchSizeLike(x, nil, 1, ops.FillOptions{})
	assert.ErrorIs(t, err, ops.ErrAttribute)
	_, err = ops.FillBatchSizeLike(x, make([]int, 12), 1, ops.FillOptions{})
	assert.ErrorIs(t, err, tensor.ErrShape)
	_, err = ops.FillBatchSizeLike(x, []int{-1, math.MaxInt}, 1, ops.FillOptions{})
	assert.ErrorIs(t, err, tensor.ErrShape)
	_, err = ops.FillBatchSizeLike(x, []int{-1}, 1, ops.FillOptions{DType: 99})
	assert.ErrorIs(t, err, tensor.ErrDType)
}

func TestFillConvertsItsValue(t *testing.T) {
	bytes, longs, flags := zeros(tensor.Uint8, 2), zeros(tensor.Int64, 1), zeros(tensor.Bool, 1)
	require.NoError(t, ops.Fill(bytes, 255.9))
	require.NoError(t, ops.Fill(longs, int64(math.MaxInt64)))
	require.NoError(t, ops.Fill(flags, 0.5))
	for _, err := range []error{
		ops.Fill(bytes, 256), ops.Fill(bytes, int8(-1)), ops.Fill(longs, math.NaN()), ops.Fill(longs, 1e19),
		ops.Fill(wave(1), 1i),
	} {
		assert.ErrorIs(t, err, ops.ErrAttribute)
	}
	assert.Equal(t, []uint8{255, 255}, data[uint8](bytes))
	assert.Equal(t, []int64{math.MaxInt64}, data[int64](longs))
	assert.Equal(t, []bool{true}, data[bool](flags))

	z := zeros(tensor.Complex64, 3)
	require.NoError(t, ops.Fill(z, 1-2i))
	assert.Equal(t, []complex64{1 - 2i, 1 - 2i, 1 - 2i}, data[complex64](z))
	assert.NoError(t, ops.Fill(wave(0, 3), true))
}

func TestFlattensAreViews(t *testing.T) {
	lod := tensor.LoD{{0, 1, 3}}
	x := must(wave(3, 4, 5).WithLoD(lod))
	second, xShape, err := ops.Flatten2(x, 2)
	require.NoError(t, err)
	assert.Equal(t, tensor.Shape{0, 3, 4, 5}, xShape.Shape())
	for _, test := range []struct {
		view  *tensor.Tensor
		shape tensor.Shape
		lod   tensor.LoD
	}{
		{must(ops.Flatten(x, 0)), tensor.Shape{1, 60}, lod},
		{second, tensor.Shape{12, 5}, lod},
		{must(ops.FlattenContiguousRange(x, 1, -1)), tensor.Shape{3, 20}, lod},
		{must(ops.FlattenContiguousRange(x, 0, 1)), tensor.Shape{12, 5}, nil},
	} {
		assert.Equal(t, test.shape, test.view.Shape())
		assert.Equal(t, test.lod, test.view.LoD())
		assert.Same(t, &x.Bytes()[0], &test.view.Bytes()[0])
	}
	_, err = ops.Flatten(x, -1)
	assert.ErrorIs(t, err, tensor.ErrShape)
	_, _, err = ops.Flatten2(nil, 1)
	assert.ErrorIs(t, err, ops.ErrNilTensor)
}

func TestConcurrentCallsKeepTheirOwnResults(t *testing.T) {
	var group sync.WaitGroup
	for _, f := range allTwins() {
		want := must(f.result(f.x))
		group.Go(func() {
			for range 20 {
				assert.NoError(t, fixture.Compare(fixture.Exact, want, must(f.result(f.x))))
			}
		})
	}
	group.Wait()
}

// BenchmarkOverhead times calls that have almost nothing to compute.
func BenchmarkOverhead(b *testing.B) {
	x, y, index := wave(1, 4), wave(1, 4), zeros(tensor.Int64, 1)
	for _, benchmark := range []struct {
		name string
		call func() error
	}{
		{"ArgMinInto", func() error { return ops.ArgMinInto(index, x, ops.ArgOptions{Axis: 1}) }},
		{"SoftmaxInto", func() error { return ops.SoftmaxInto(y, x, 1) }},
		{"Fill", func() error { return ops.Fill(y, 1) }},
	} {
		b.Run(benchmark.name, func(b *testing.B) {
			for b.Loop() {
				if err := benchmark.call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
