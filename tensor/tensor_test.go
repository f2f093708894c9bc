package tensor_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func TestDTypes(t *testing.T) {
	names := []string{"bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "float32", "float64", "complex64", "complex128"}
	sizes := []int{1, 1, 1, 2, 2, 4, 8, 4, 8, 8, 16}
	for i, x := range oneOfEachType() {
		require.Equal(t, names[i], x.DType().String())
		require.Equal(t, sizes[i], x.DType().Size())
		require.Equal(t, x.DType(), must(tensor.ParseDType(names[i])))
	}
	for _, name := range []string{"", "float16", "DType(0)"} {
		require.ErrorIs(t, failure(tensor.ParseDType(name)), tensor.ErrDType)
	}
	require.Equal(t, "DType(200)", tensor.DType(200).String())
	require.Zero(t, tensor.DType(0).Size())
}

func TestDTypesInJSON(t *testing.T) {
	const text = `["float32","","bool"]`
	want, got := []tensor.DType{tensor.Float32, 0, tensor.Bool}, []tensor.DType{tensor.Int8, tensor.Int8}
	require.JSONEq(t, text, string(must(json.Marshal(want))))
	require.NoError(t, json.Unmarshal([]byte(text), &got))
	require.Equal(t, want, got)
	require.ErrorIs(t, json.Unmarshal([]byte(`["float16"]`), &got), tensor.ErrDType)
	require.ErrorIs(t, failure(json.Marshal(tensor.DType(200))), tensor.ErrDType)
}

func TestShape(t *testing.T) {
	for _, test := range []struct {
		shape  tensor.Shape
		text   string
		length int
	}{{nil, "[]", 1}, {tensor.Shape{2, 3}, "[2,3]", 6}, {tensor.Shape{4, 0}, "[4,0]", 0}} {
		require.Equal(t, test.text, test.shape.String())
		require.Equal(t, test.length, test.shape.Len())
		require.Equal(t, 8*test.length, must(test.shape.ByteLen(tensor.Int64)))
	}
	require.True(t, tensor.Shape{}.Equal(nil))
	require.False(t, tensor.Shape{1}.Equal(nil))
}

func TestShapesThatCannotBeAllocated(t *testing.T) {
	for _, shape := range []tensor.Shape{{-1}, {0, -1}, {math.MaxInt}, {1 << 30, 1 << 30, 16}, {0, math.MaxInt, 2}} {
		require.ErrorIs(t, failure(tensor.Zeros(tensor.Float32, shape...)), tensor.ErrShape, shape)
	}
	require.ErrorIs(t, failure(tensor.Zeros(0, 1)), tensor.ErrDType)
}

func TestNewSharesElementsAndCopiesTheShape(t *testing.T) {
	data, shape := []int32{1, 2, 3, 4, 5}, []int{2, 2}
	x := must(tensor.New(data[:4], shape...))
	data[0], shape[0] = 9, 9
	got := must(tensor.Data[int32](x))
	require.Equal(t, []int32{9, 2, 3, 4}, got)
	require.Equal(t, 4, cap(got), "appending must not reach the caller's other elements")
	require.Equal(t, tensor.Shape{2, 2}, x.Shape())
	require.Equal(t, 4, x.Len())
}

func TestRankZeroAndEmptyTensors(t *testing.T) {
	require.Equal(t, "float64[]", must(tensor.New([]float64{1})).String())
	require.Empty(t, must(tensor.Data[bool](must(tensor.New[bool](nil, 0, 3)))))
	require.Equal(t, []complex128{0}, must(tensor.Data[complex128](must(tensor.Zeros(tensor.Complex128)))))
}

func TestDataThatDoesNotFit(t *testing.T) {
	x := must(tensor.Zeros(tensor.Float32, 4))
	require.ErrorIs(t, failure(tensor.New([]int8{1, 2, 3}, 2, 2)), tensor.ErrShape)
	require.ErrorIs(t, failure(tensor.New([]int8{})), tensor.ErrShape)
	require.ErrorContains(t, failure(tensor.New([]int8{1, 2, 3})), "no shape is given for the 3 elements")
	require.ErrorIs(t, failure(x.Reshape(-1, 2)), tensor.ErrShape)
	require.ErrorContains(t, failure(tensor.FromBytes(tensor.Float32, x.Bytes()[:5], 1)), "whole number")
	require.ErrorContains(t, failure(tensor.FromBytes(tensor.Float32, x.Bytes()[1:5], 1)), "not aligned")
	require.NoError(t, failure(tensor.FromBytes(tensor.Complex64, x.Bytes()[4:12], 1)))
	require.ErrorIs(t, failure(tensor.Data[int32](x)), tensor.ErrDType)
	require.ErrorIs(t, failure(tensor.Data[int32](nil)), tensor.ErrDType)
}

func TestViewsAndClones(t *testing.T) {
	data, lod := []uint8{1, 2, 3, 4}, tensor.LoD{{0, 1, 4}}
	plain := must(tensor.New(data, 4))
	ragged := must(plain.WithLoD(lod))
	square, clone := must(ragged.Reshape(2, 2)), ragged.Clone()
	data[0], lod[0][1] = 9, 2

	require.Nil(t, plain.LoD())
	require.Nil(t, square.LoD())
	require.Nil(t, must(ragged.WithLoD(nil)).LoD())
	require.True(t, clone.LoD().Equal(tensor.LoD{{0, 1, 4}}))
	require.False(t, ragged.LoD().Equal(lod))
	require.Equal(t, data, ragged.Bytes())
	require.Equal(t, data, square.Bytes())
	require.Equal(t, []uint8{1, 2, 3, 4}, clone.Bytes())
}

func TestLoDMustDivideTheRows(t *testing.T) {
	x := must(tensor.Zeros(tensor.Int64, 7, 1))
	for _, lod := range []tensor.LoD{{{0, 7}}, {{0, 0, 7, 7}}, {{0, 2, 3}, {0, 1, 3, 7}}} {
		require.Equal(t, lod, must(x.WithLoD(lod)).LoD())
	}
	for _, lod := range []tensor.LoD{{{}}, {{1, 7}}, {{0, 5, 3, 7}}, {{0, 6}}, {{0, 7}, {0, 3, 7}}} {
		require.ErrorIs(t, failure(x.WithLoD(lod)), tensor.ErrLoD, lod)
	}
	require.ErrorIs(t, failure(must(tensor.Zeros(tensor.Int64)).WithLoD(tensor.LoD{{0, 1}})), tensor.ErrLoD)
}

func TestOneSizeFollowsFromTheOthers(t *testing.T) {
	x, err := tensor.New(make([]float32, 12), 2, -1, 3)
	require.NoError(t, err)
	require.Equal(t, tensor.Shape{2, 2, 3}, x.Shape())
	x, err = tensor.New([]int64{}, -1, 3)
	require.NoError(t, err)
	require.Equal(t, tensor.Shape{0, 3}, x.Shape())
	for _, shape := range []tensor.Shape{{-1, -1}, {-1, 5}, {0, -1}, {-1, -2}, {-2, 6}} {
		_, err = tensor.New(make([]float32, 12), shape...)
		require.ErrorIs(t, err, tensor.ErrShape, shape)
		require.ErrorContains(t, err, shape.String())
	}
}
