package thole_test

import (
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// pirLoop writes a loop that carries one value, which its body knows as -result.
func pirLoop(result, condition, carried int, body ...string) string {
	return strings.TrimSuffix(pirOp("1.while", result, []int{condition, carried}), "}") +
		fmt.Sprintf(`,"regions":[{"#":"r","blocks":[{"#":"b","args":[{"#":%d,"TT":%s}],"ops":[%s]}]}]}`,
			-result, pirMatrix, strings.Join(body, ","))
}

func pirYield(values ...int) string { return pirOp("2.yield", 0, values) }

func pirFull(result int, shape string, value float64) string {
	return pirOp("1.full", result, nil, `{"N":"shape","AT":{"#":"1.a_intarray","D":`+shape+`}}`,
		fmt.Sprintf(`{"N":"value","AT":{"#":"0.a_f64","D":%v}}`, value))
}

// onX returns the model that has the input x as value 1, and value 2 as its output.
func onX(ops ...string) fs.FS {
	return pirFiles(pirOp("1.data", 1, nil, named("x")), strings.Join(ops, ","), fetch("y", 0, 2))
}

// countdown subtracts 1 from x until it is 0.
var countdown = onX(pirFull(3, "[1]", 1), pirLoop(2, 1, 1, pirOp("1.subtract", 4, []int{-2, 3}), pirYield(4, 4)))

func single(value float32) inputs {
	x, _ := tensor.New([]float32{value}, 1, 1)
	return inputs{"x": x}
}

func TestLoopTripsAreLimited(t *testing.T) {
	model := load(t, countdown, thole.WithLimits(thole.Limits{LoopTrips: 100}))
	for range 2 {
		_, err := model.Run(t.Context(), single(101))
		require.ErrorIs(t, err, thole.ErrLimit)
		require.ErrorContains(t, err, "more than 100 trips")
		outputs, err := model.Run(t.Context(), single(100))
		require.NoError(t, err)
		require.Equal(t, []float32{0}, elements(t, outputs[0]))
	}
	_, err := load(t, countdown).Run(t.Context(), single(-1))
	require.ErrorContains(t, err, "more than 250000 trips")
}

func TestNestedLoopsShareTheirTrips(t *testing.T) {
	inner := pirLoop(5, 1, 1, pirOp("1.subtract", 6, []int{-5, 3}), pirYield(6, 6))
	files := onX(pirFull(3, "[1]", 1), pirLoop(2, 1, 1,
		inner, pirOp("1.subtract", 4, []int{-2, 3}), pirOp("1.add", 7, []int{4, 5}), pirYield(7, 7)))
	model := load(t, files, thole.WithLimits(thole.Limits{LoopTrips: 110}))
	_, err := model.Run(t.Context(), single(10))
	require.NoError(t, err)
	_, err = model.Run(t.Context(), single(11))
	require.ErrorIs(t, err, thole.ErrLimit)
}

func TestALoopWhoseConditionCannotChangeIsRefusedAtOnce(t *testing.T) {
	for want, files := range map[string]fs.FS{
		"trip 1 changed": onX(pirLoop(2, 1, 1, pirOp("1.add", 3, []int{-2, 1}), pirYield(1, 3))),
		// The value goes from 1 to -1, -3, -5 and then stays.
		"trip 5 changed": onX(pirFull(3, "[1]", 2), pirFull(4, "[1]", -5), pirLoop(2, 1, 1,
			pirOp("1.subtract", 5, []int{-2, 3}), pirOp("1.maximum", 6, []int{5, 4}), pirYield(6, 6))),
	} {
		_, err := load(t, files).Run(t.Context(), single(1))
		require.ErrorIs(t, err, thole.ErrLimit)
		require.ErrorContains(t, err, want)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryIsRefusedBeforeItIsAllocated(t *testing.T) {
	const most = 1 << 20
	// Value 4 has 400 KB, so that only several such tensors are above the limit.
	wide := pirFull(3, "[100000]", 1) + "," + pirOp("1.add", 4, []int{1, 3})
	pair := `{"#":"0.combine","I":[{"%":-2},{"%":-2}],"O":[{"%":3,"TT":{"#":"0.t_vec","D":[` + pirMatrix + "," + pirMatrix + "]}}]}"
	var terms []string
	for id := 10; id < 40; id += 2 {
		terms = append(terms, pirOp("1.sin", id+1, []int{id}), pirOp("1.multiply", id+2, []int{id + 1, id + 1}))
	}
	for name, files := range map[string]fs.FS{
		"one tensor": onX(pirFull(3, "[1000,100000]", 1), pirOp("1.add", 2, []int{1, 3})),
		"the arena": onX(wide, pirOp("1.sin", 5, []int{4}), pirOp("1.cos", 6, []int{4}), pirOp("1.add", 7, []int{5, 6}),
			pirOp("1.add", 8, []int{7, 4}), pirOp("1.max", 2, []int{8, 0})),
		"the outputs":       onX(wide, pirOp("1.sin", 2, []int{4}), fetch("a", 1, 2), fetch("b", 2, 2)),
		"scratch memory":    onX(wide, pirOp("1.argsort", 2, []int{4})),
		"shapes from data":  onX(wide, pirOp("1.nonzero", 2, []int{4})),
		"a loop that grows": onX(pirLoop(2, 1, 1, pair, pirOp("1.concat", 4, []int{3, 0}), pirOp("1.max", 5, []int{4, 0}), pirYield(5, 4))),
	} {
		for _, passes := range [][]thole.Option{nil, {thole.WithoutPasses()}} {
			var err error
			allocated := allocatedBy(func() {
				_, err = load(t, files, append(passes, thole.WithLimits(thole.Limits{Memory: most}))...).Run(t.Context(), single(1))
			})
			assert.ErrorIs(t, err, thole.ErrLimit, name)
			assert.ErrorContains(t, err, "the limit is 1 MiB", name)
			assert.Less(t, allocated, uint64(5*most), name)
		}
	}
	_, err := load(t, onX(wide, pirOp("1.sin", 10, []int{4}), strings.Join(terms, ","), pirOp("1.sin", 2, []int{40})),
		thole.WithLimits(thole.Limits{Memory: 2 * most})).Run(t.Context(), single(1))
	assert.NoError(t, err, "memory that is reused counts once")
	_, err = load(t, onX(pirFull(3, "[10000,10000]", 1), pirFull(4, "[100,1,1]", 1), pirOp("1.add", 2, []int{3, 4}))).Run(t.Context(), single(1))
	assert.ErrorContains(t, err, "[100,10000,10000]", "by default")
}

func TestALoadFoldsOnlyWithinTheLimit(t *testing.T) {
	ops, sum := []string{}, 1
	for id := 10; id < 210; id += 2 {
		ops, sum = append(ops, pirFull(id, "[250000]", 1), pirOp("1.add", id+1, []int{sum, id})), id+1
	}
	files := onX(strings.Join(ops, ","), pirOp("1.relu", 2, []int{sum}))
	assert.Less(t, allocatedBy(func() { load(t, files, thole.WithLimits(thole.Limits{Memory: 8 << 20})) }), uint64(12<<20))
}

func TestGraphsAreLimited(t *testing.T) {
	nested := onX(pirLoop(2, 1, 1, pirLoop(3, 1, -2, pirYield(1, -3)), pirYield(1, 3)))
	// One block of three operators that have nothing but the type "a".
	legacy := fstest.MapFS{"__model__": {Data: []byte("\x0a\x13\x08\x00\x10\x00" + strings.Repeat("\x22\x03\x1a\x01a", 3))}}
	for _, c := range []struct {
		files  fs.FS
		limits thole.Limits
		want   string
	}{
		{sumFiles, thole.Limits{GraphBytes: 100}, "the limit is 100 bytes"},
		{sumFiles, thole.Limits{Operators: 5}, "more than 5 operators"},
		{legacy, thole.Limits{Operators: 2}, "more than 2 operators"},
		{nested, thole.Limits{Nesting: 1}, "nested more than 1 deep"},
	} {
		_, loading := thole.LoadFS(c.files, ".", thole.WithLimits(c.limits))
		_, inspecting := thole.InspectFS(c.files, ".", thole.WithLimits(c.limits))
		for _, err := range []error{loading, inspecting} {
			assert.ErrorIs(t, err, thole.ErrLimit)
			assert.ErrorAs(t, err, new(*thole.FileError))
			assert.ErrorContains(t, err, c.want)
		}
	}
	load(t, sumFiles, thole.WithLimits(thole.Limits{Operators: 6}))
	load(t, nested, thole.WithLimits(thole.Limits{Nesting: 2}))
	load(t, nested, thole.WithLimits(thole.Limits{Memory: math.MaxInt64, GraphBytes: math.MaxInt64, Operators: math.MaxInt, Nesting: math.MaxInt}))
	_, err := thole.LoadFS(sumFiles, ".", thole.WithLimits(thole.Limits{Memory: -1}))
	assert.ErrorContains(t, err, "negative")
}

func TestRankIsLimited(t *testing.T) {
	for shape, rank := range map[string]int{"[1]": 1, "[1,1,1]": 2, "[1,1,1,1,1,1,1,1,1,1]": 100} {
		files := onX(pirFull(3, shape, 1), pirOp("1.add", 2, []int{1, 3}))
		_, err := load(t, files, thole.WithLimits(thole.Limits{Rank: rank})).Run(t.Context(), single(1))
		assert.ErrorIs(t, err, thole.ErrLimit, shape)
		assert.ErrorContains(t, err, fmt.Sprint("above the limit of ", min(rank, 9)))
	}
}
