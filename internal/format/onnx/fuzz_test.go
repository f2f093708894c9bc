package onnx_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/format/onnx"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// survive inspects, loads and runs a file. Any error is right but an internal one.
func survive(t *testing.T, file []byte) {
	t.Helper()
	files := fstest.MapFS{"model.onnx": {Data: file}, "data": {Data: externalData}}
	limits := thole.WithLimits(thole.Limits{Memory: 16 << 20, Operators: 1000, LoopTrips: 100})
	_, err := thole.InspectFS(files, ".", limits)
	require.NotErrorIs(t, err, compute.ErrInternal)
	loaded, err := thole.LoadFS(files, ".", limits)
	if require.NotErrorIs(t, err, compute.ErrInternal); err != nil {
		return
	}
	defer loaded.Close()
	inputs := map[string]*tensor.Tensor{}
	for _, declared := range loaded.Inputs() {
		shape := slices.Clone(declared.Shape)
		for i, size := range shape {
			if size < 0 || size > 4 {
				shape[i] = 3
			}
		}
		inputs[declared.Name], _ = tensor.Zeros(declared.DType, shape...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	results, err := loaded.Run(ctx, inputs)
	require.NotErrorIs(t, err, compute.ErrInternal)
	for i, result := range results {
		if declared := loaded.Outputs()[i]; declared.DType != 0 {
			require.Equal(t, declared.DType, result.DType(), "the type that was worked out")
		}
	}
}

func FuzzONNX(f *testing.F) {
	f.Add(classifier())
	f.Add(reading("data"))
	for _, examples := range []map[string]example{operatorExamples(), controlExamples()} {
		for _, e := range examples {
			f.Add(e.file)
		}
	}
	f.Fuzz(survive)
}

// FuzzNodes reaches the lowerings, which edits of bytes seldom do, with well-formed nonsense.
func FuzzNodes(f *testing.F) {
	for i := range onnx.Operators() {
		f.Add(uint(i), uint64(i))
	}
	f.Fuzz(func(t *testing.T, operator uint, seed uint64) {
		operators := onnx.Operators()
		r := rand.New(rand.NewPCG(seed, 0))
		for range 8 {
			survive(t, randomNode(r, operators[operator%uint(len(operators))].Name))
		}
	})
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomInts(r *rand.Rand, count int) []int {
	values := make([]int, count)
	for i := range values {
		values[i] = pick(r, 0, 1, 1, 1, 1, 2, 2, 2, 3, -1, -1, -2, pick(r, math.MaxInt, math.MinInt, 1<<30, 1000))
	}
	return values
}

// randomNode starts with attributes of many operators, and drops those that the reader refuses by name.
func randomNode(r *rand.Rand, operator string) []byte {
	var parts [][]byte
	var names []string
	for i := range pick(r, 1, 1, 2, 2, 3, 3, r.IntN(10)) {
		name, shape := "x"+strconv.Itoa(i), make(tensor.Shape, pick(r, 0, 1, 1, 2, 3, 4, 4, 5))
		for axis := range shape {
			shape[axis] = pick(r, 0, 1, 1, 2, 2, 2, 2, 2, 3, 4)
		}
		switch element := pick(r, f32, f32, f32, i64, pick(r, u8, i32, boolean, f64, 0)); r.IntN(8) {
		case 0:
			name = "-"
		case 1:
			parts = append(parts, info(11, name, element, nil))
		case 2:
			parts = append(parts, ints(name, randomInts(r, pick(r, 0, 1, 1, 2, 4, 8))...))
		case 3:
			parts = append(parts, initializer(name, f32, shape, floats(4, slices.Repeat([]float32{pick[float32](r, 0, 1, 2, nan)}, shape.Len())...)))
		default:
			parts = append(parts, input(name, element, shape...))
		}
		names = append(names, name)
	}
	attributes := randomAttributes(r)
	results, opset := pick(r, "y", "y", "y", "y z", "y z w"), onnx.FirstOpset+r.IntN(onnx.LastOpset-onnx.FirstOpset+1)
	for {
		var fields [][]byte
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			fields = append(fields, attr(name, attributes[name]))
		}
		file := model(opset, append(parts, node(operator, strings.Join(names, " "), results, fields...), outputs(results))...)
		_, err := thole.LoadFS(folder(file), ".", thole.WithoutPasses())
		refusal, ok := errors.AsType[*thole.UnsupportedError](err)
		if !ok {
			return file
		}
		_, name, _ := strings.Cut(strings.TrimSuffix(refusal.Operators[0], ")"), "(attribute ")
		if attributes[name] == nil {
			return file
		}
		delete(attributes, name)
	}
}

func randomAttributes(r *rand.Rand) map[string]any {
	attributes, sides := map[string]any{}, pick(r, 1, 2, 2, 3, 4)
	add := func(names string, value func() any) {
		for name := range strings.FieldsSeq(names) {
			if r.IntN(3) == 0 {
				attributes[name] = value()
			}
		}
	}
	add("axis group batch_dims blocksize k p size hidden_size num_groups start end to output_height", func() any { return randomInts(r, 1)[0] })
	add("keepdims ceil_mode allowzero antialias count_include_pad noop_with_empty_axes transA layout", func() any { return r.IntN(2) })
	add("axes perm strides dilations output_shape output_padding starts ends split", func() any { return randomInts(r, sides) })
	add("pads", func() any { return randomInts(r, 2*sides) })
	add("auto_pad", func() any { return pick(r, "SAME_UPPER", "SAME_LOWER", "VALID") })
	add("mode", func() any { return pick(r, "linear", "cubic", "reflect", "wrap") })
	add("equation", func() any { return pick(r, "ij,jk", "...i->...", "ii", "i,...", "") })
	if r.IntN(8) > 0 {
		attributes["kernel_shape"] = randomInts(r, sides)
	}
	return attributes
}
