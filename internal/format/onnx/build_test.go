package onnx_test

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// This file writes ONNX's messages. The numbers are those of onnx.proto.

const (
	f32, u8, i32, i64, boolean, f16, f64, u64, bf16 = 1, 2, 6, 7, 9, 10, 11, 13, 16
)

func nested(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, value string) []byte { return nested(number, []byte(value)) }

func varints(number protowire.Number, values ...int) (fields []byte) {
	for _, v := range values {
		fields = protowire.AppendVarint(protowire.AppendTag(fields, number, protowire.VarintType), uint64(v))
	}
	return fields
}

func floats(number protowire.Number, values ...float32) (fields []byte) {
	for _, v := range values {
		fields = protowire.AppendFixed32(protowire.AppendTag(fields, number, protowire.Fixed32Type), math.Float32bits(v))
	}
	return fields
}

func raw(elements any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, elements)
	if err != nil {
		panic(err)
	}
	return data
}

func model(opset int, parts ...[]byte) []byte {
	return slices.Concat(varints(1, 8), nested(7, parts...), nested(8, varints(2, opset)))
}

// node takes names between spaces, with "-" for an absent one.
func node(operator, inputs, outputs string, attributes ...[]byte) []byte {
	parts := [][]byte{text(4, operator)}
	for number, names := range []string{1: inputs, 2: outputs} {
		for name := range strings.FieldsSeq(names) {
			parts = append(parts, text(protowire.Number(number), strings.Trim(name, "-")))
		}
	}
	return nested(1, append(parts, attributes...)...)
}

// subgraph and stored are the fields of a graph and of a tensor that an attribute holds.
type (
	subgraph [][]byte
	stored   []byte
)

func attr(name string, value any) []byte {
	var kind int
	var fields []byte
	switch v := value.(type) {
	case float64:
		kind, fields = 1, floats(2, float32(v))
	case int:
		kind, fields = 2, varints(3, v)
	case string:
		kind, fields = 3, text(4, v)
	case stored:
		kind, fields = 4, nested(5, v)
	case subgraph:
		kind, fields = 5, nested(6, v...)
	case []int:
		kind, fields = 7, varints(8, v...)
	}
	return nested(5, text(1, name), varints(20, kind), fields)
}

func info(number protowire.Number, name string, element int, shape []int) []byte {
	declared := varints(1, element)
	if shape != nil {
		var dims [][]byte
		for _, size := range shape {
			dims = append(dims, nested(1, varints(1, size)))
		}
		declared = append(declared, nested(2, dims...)...)
	}
	return nested(number, text(1, name), nested(2, nested(1, declared)))
}

func input(name string, element int, shape ...int) []byte {
	return info(11, name, element, append([]int{}, shape...))
}

func outputs(names string) (fields []byte) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, nested(12, text(1, name))...)
	}
	return fields
}

// initializer takes the fields that hold or locate the elements.
func initializer(name string, element int, shape []int, data ...[]byte) []byte {
	return nested(5, text(8, name), varints(2, element), varints(1, shape...), slices.Concat(data...))
}

func weights(name string, elements []float32, shape ...int) []byte {
	return initializer(name, f32, shape, nested(9, raw(elements)))
}

func ints(name string, values ...int) []byte {
	return initializer(name, i64, []int{len(values)}, varints(7, values...))
}

func scalar(name string, value int) []byte { return initializer(name, i64, nil, varints(7, value)) }

func folder(file []byte) fstest.MapFS { return fstest.MapFS{"model.onnx": {Data: file}} }

func of[T tensor.Element](elements []T, shape ...int) *tensor.Tensor {
	t, err := tensor.New(elements, len(elements))
	if err == nil {
		t, err = t.Reshape(shape...)
	}
	if err != nil {
		panic(err)
	}
	return t
}

func vector[T tensor.Element](elements ...T) *tensor.Tensor { return of(elements, len(elements)) }

func one[T tensor.Element](element T) *tensor.Tensor { return of([]T{element}) }

// run gives a loaded model its inputs in order, and closes it.
func run(t *testing.T, loaded *thole.Model, inputs ...*tensor.Tensor) []*tensor.Tensor {
	t.Helper()
	defer loaded.Close()
	require.Len(t, loaded.Inputs(), len(inputs))
	named := map[string]*tensor.Tensor{}
	for i, declared := range loaded.Inputs() {
		named[declared.Name] = inputs[i]
	}
	results, err := loaded.Run(t.Context(), named)
	require.NoError(t, err)
	return results
}

// expect runs a file with and without the passes, and compares all its outputs.
func expect(t *testing.T, file []byte, inputs []*tensor.Tensor, want ...*tensor.Tensor) {
	t.Helper()
	for _, options := range [][]thole.Option{nil, {thole.WithoutPasses()}} {
		loaded, err := thole.LoadFS(folder(file), ".", options...)
		require.NoError(t, err)
		results := run(t, loaded, inputs...)
		require.Len(t, results, len(want))
		for i, got := range results {
			require.Equal(t, want[i].DType().String()+want[i].Shape().String(), got.DType().String()+got.Shape().String())
			if got.DType() != tensor.Float32 {
				require.Equal(t, append([]byte{}, want[i].Bytes()...), append([]byte{}, got.Bytes()...), "output %d", i)
				continue
			}
			have, _ := tensor.Data[float32](got)
			wanted, _ := tensor.Data[float32](want[i])
			require.True(t, slices.EqualFunc(have, wanted, near), "output %d is %v, want %v", i, have, wanted)
		}
	}
}

func near(a, b float32) bool {
	x, y := float64(a), float64(b)
	return x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(y, 0) && math.Abs(x-y) <= 1e-5*math.Abs(y)
}

func given(inputs ...*tensor.Tensor) []*tensor.Tensor { return inputs }
