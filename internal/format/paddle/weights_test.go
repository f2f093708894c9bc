package paddle

import (
	"encoding/binary"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4692937\n"

// addends returns the parameters that an adder adds.
func addends(t *testing.T, source format.Source) []*graph.Value {
	t.Helper()
	g, err := source.Read()
	require.NoError(t, err)
	return g.Main.Nodes[0].Inputs["X"][1:]
}

func elements[T tensor.Element](t *testing.T, value *graph.Value) []T {
	t.Helper()
	data, err := tensor.Data[T](value.Const)
	require.NoError(t, err)
	return data
}

func combined(graphFile []byte, records ...[]byte) format.Source {
	return files{"m.pdmodel": graphFile, "m.pdiparams": slices.Concat(records...)}.source(".")
}

func TestCombinedWeightsAreInBytewiseOrder(t *testing.T) {
	notStored := message(3, text(1, "feed"), message(2, varints(1, kindFeedMinibatch)), varints(3, 1))
	parameters := addends(t, combined(
		adder("w_2,w_10", notStored, encodeParameter("w_2", codeFloat32, 1), encodeParameter("unread", codeFloat32, 1),
			encodeParameter("w_10", codeFloat32, 1), encodeParameter("w_2", codeFloat32, 1)),
		floatRecord(0), floatRecord(10), floatRecord(2),
	))
	require.Equal(t, []float32{2}, elements[float32](t, parameters[0]))
	require.Equal(t, []float32{10}, elements[float32](t, parameters[1]))
}

func TestPIRWeightsAreInBytewiseOrder(t *testing.T) {
	pair := func(value float32) []byte { return encodeRecord(codeFloat32, []int64{1, 2}, []float32{value, value}) }
	g, err := combined(jsonProgram(jsonParameter("2", "b"), jsonParameter("3", "a"), jsonFetch("2")), pair(1), pair(2)).Read()
	require.NoError(t, err)
	require.Equal(t, []float32{2, 2}, elements[float32](t, g.Main.Results[0]))
	require.Equal(t, tensor.Shape{1, 2}, g.Main.Results[0].Shape)
}

func TestStoredTypes(t *testing.T) {
	read := func(declared, stored int64, data any) *graph.Value {
		return addends(t, combined(adder("w", encodeParameter("w", declared, 2)), encodeRecord(stored, []int64{2}, data)))[0]
	}
	require.Equal(t, []float32{1, -2}, elements[float32](t, read(graph.CodeFloat16, graph.CodeFloat16, []uint16{0x3c00, 0xc000})))
	require.Equal(t, []float32{1, -2}, elements[float32](t, read(codeFloat32, graph.CodeBFloat16, []uint16{0x3f80, 0xc000})))
	require.Equal(t, []byte{0, 1}, read(codeBool, codeBool, []uint8{0, 7}).Const.Bytes())
	quantised := read(codeFloat32, codeInt8, []int8{-127, 3})
	require.Equal(t, tensor.Int8, quantised.DType)
	require.Equal(t, []int8{-127, 3}, elements[int8](t, quantised))
}

func TestEveryFloat16IsWidenedExactly(t *testing.T) {
	halves := make([]uint16, 1<<16)
	for i := range halves {
		halves[i] = uint16(i)
	}
	parameter := addends(t, combined(adder("w", encodeParameter("w", graph.CodeFloat16)),
		encodeRecord(graph.CodeFloat16, []int64{1 << 16}, halves)))[0]
	require.True(t, memory.Aligned(parameter.Const.Bytes(), memory.CacheLine))
	for bits, got := range elements[float32](t, parameter) {
		exponent, fraction := bits>>10&31, float64(bits&1023)/1024
		want := math.Ldexp(1+fraction, exponent-15)
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -14)
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			require.True(t, math.IsNaN(float64(got)), "%#x", bits)
			continue
		}
		want = math.Copysign(want, float64(-(bits >> 15)))
		require.Equal(t, math.Float32bits(float32(want)), math.Float32bits(got), "%#x", bits)
	}
}

func TestScalarsAndEmptyWeights(t *testing.T) {
	parameters := addends(t, combined(
		adder("a,b", encodeParameter("a", codeFloat32, 1), encodeParameter("b", codeFloat32, 0)),
		encodeRecord(codeFloat32, nil, float32(3)), floatRecord(),
	))
	require.Equal(t, tensor.Shape{}, parameters[0].Shape)
	require.Equal(t, []float32{3}, elements[float32](t, parameters[0]))
	require.Zero(t, parameters[1].Const.Len())
}

// withLoD gives a record one level, whose length in bytes comes first in words.
func withLoD(record []byte, words ...uint64) []byte {
	data := binary.LittleEndian.AppendUint64(make([]byte, 4), 1)
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return append(data, record[12:]...)
}

func TestWeightsKeepTheirLoD(t *testing.T) {
	source := combined(adder("w", encodeParameter("w", codeFloat32, 2)), withLoD(floatRecord(1, 2), 24, 0, 1, 2))
	require.Equal(t, tensor.LoD{{0, 1, 2}}, addends(t, source)[0].Const.LoD())
}

func TestBadWeights(t *testing.T) {
	graphFile := adder("a,b", encodeParameter("a", codeFloat32, 2), encodeParameter("b", codeFloat32))
	a, none := floatRecord(1, 2), []byte{}
	for cause, records := range map[string][][]byte{
		"the file is empty":                   {},
		"Git LFS pointer":                     {[]byte(lfsPointer)},
		`"a": not a Paddle tensor record`:     {[]byte("\x80\x04\x95 a pickle, as paddle.save writes")},
		`"b": the file is cut short`:          {a},
		"float32[3] where the graph declares": {floatRecord(1, 2, 3), a},
		"int64[2] where the graph declares":   {encodeRecord(codeInt64, []int64{2}, []int64{1, 2}), a},
		"follow the graph's last parameter":   {a, a, a},
		"type code 37 is not supported":       {a, encodeRecord(codeUint32, nil, uint32(1))},
		"negative dimension":                  {a, encodeRecord(codeFloat32, []int64{-5}, none)},
		"too large to address":                {a, encodeRecord(codeFloat32, []int64{1 << 32, 1 << 32}, none)},
		"1073741824 bytes are needed":         {a, encodeRecord(codeFloat32, []int64{1 << 28}, none)},
		"level 0 ends at 5":                   {withLoD(a, 16, 0, 5), a},
		`"a": the file is cut short`:          {withLoD(a, 1<<60)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := combined(graphFile, records...).Read()
		runtime.ReadMemStats(&after)
		requireFault(t, err, "m.pdiparams", cause)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), cause)
	}
}

func TestWeightsCutShortAnywhere(t *testing.T) {
	graphFile := adder("a,b", encodeParameter("a", codeFloat32, 2), encodeParameter("b", codeFloat32, 1))
	weights := slices.Concat(floatRecord(1, 2), floatRecord(3))
	for length := 1; length < len(weights); length++ {
		_, err := combined(graphFile, weights[:length]).Read()
		requireFault(t, err, "m.pdiparams", "cut short")
	}
}

func TestWeightsAreNotHeldTwice(t *testing.T) {
	const length = 1 << 20
	source := combined(adder("w", encodeParameter("w", codeFloat32, length)), floatRecord(make([]float32, length)...))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	addends(t, source)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*length*11/10))
}

func TestFilePerParameter(t *testing.T) {
	folder := files{
		"m/__model__":  adder("params,scope/b@0", encodeParameter("params", codeFloat32, 1), encodeParameter("scope/b@0", codeFloat32, 1)),
		"m/params":     floatRecord(1),
		"m/scope/b@0":  floatRecord(2),
		"m/readme.txt": nil,
	}
	parameters := addends(t, folder.source("m"))
	require.Equal(t, []float32{1}, elements[float32](t, parameters[0]))
	require.Equal(t, []float32{2}, elements[float32](t, parameters[1]))

	folder["m/params"] = []byte(lfsPointer)
	_, err := folder.source("m").Read()
	requireFault(t, err, "m/params", "Git LFS pointer")

	delete(folder, "m/params")
	_, err = folder.source("m").Read()
	requireFault(t, err, "m/params", "not exist")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestParameterNamesStayInTheFolder(t *testing.T) {
	for _, name := range []string{"../outside", "a/../../outside", "/outside"} {
		root := writeFolder(t, files{"m/__model__": adder(name, encodeParameter(name, codeFloat32, 1)), "outside": floatRecord(1)})
		_, err := format.FromOS(root + "/m").Read()
		require.ErrorContains(t, err, "outside the model's folder")
	}
}
