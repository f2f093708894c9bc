package thole_test

import (
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/tensor"
)

// countdown subtracts 1 from x until it is 0.
var countdown = pir.OnX(pir.Full(3, "[1]", 1), pir.Loop(2, 1, 1, pir.Op("subtract", 4, -2, 3), pir.Yield(4, 4)))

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
	inner := pir.Loop(5, 1, 1, pir.Op("subtract", 6, -5, 3), pir.Yield(6, 6))
	files := pir.OnX(pir.Full(3, "[1]", 1), pir.Loop(2, 1, 1,
		inner, pir.Op("subtract", 4, -2, 3), pir.Op("add", 7, 4, 5), pir.Yield(7, 7)))
	model := load(t, files, thole.WithLimits(thole.Limits{LoopTrips: 110}))
	_, err := model.Run(t.Context(), single(10))
	require.NoError(t, err)
	_, err = model.Run(t.Context(), single(11))
	require.ErrorIs(t, err, thole.ErrLimit)
}

func TestALoopWhoseConditionCannotChangeIsRefusedAtOnce(t *testing.T) {
	for want, files := range map[string]fs.FS{
		"trip 1 changed": pir.OnX(pir.Loop(2, 1, 1, pir.Op("add", 3, -2, 1), pir.Yield(1, 3))),
		// The value goes from 1 to -1, -3, -5 and then stays.
		"trip 5 changed": pir.OnX(pir.Full(3, "[1]", 2), pir.Full(4, "[1]", -5), pir.Loop(2, 1, 1,
			pir.Op("subtract", 5, -2, 3), pir.Op("maximum", 6, 5, 4), pir.Yield(6, 6))),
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
	wide := pir.Full(3, "[100000]", 1) + "," + pir.Op("add", 4, 1, 3)
	var terms []string
	for id := 10; id < 40; id += 2 {
		terms = append(terms, pir.Op("sin", id+1, id), pir.Op("multiply", id+2, id+1, id+1))
	}
	for name, files := range map[string]fs.FS{
		"one tensor": pir.OnX(pir.Full(3, "[1000,100000]", 1), pir.Op("add", 2, 1, 3)),
		"the arena": pir.OnX(wide, pir.Op("sin", 5, 4), pir.Op("cos", 6, 4), pir.Op("add", 7, 5, 6),
			pir.Op("add", 8, 7, 4), pir.Op("max", 2, 8, 0)),
		"the outputs":       pir.OnX(wide, pir.Op("sin", 2, 4), pir.Fetch("a", 1, 2), pir.Fetch("b", 2, 2)),
		"scratch memory":    pir.OnX(wide, pir.Op("argsort", 2, 4)),
		"shapes from data":  pir.OnX(wide, pir.Op("nonzero", 2, 4)),
		"a loop that grows": pir.OnX(pir.Loop(2, 1, 1, pir.List(3, -2, -2), pir.Op("concat", 4, 3, 0), pir.Op("max", 5, 4, 0), pir.Yield(5, 4))),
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
	_, err := load(t, pir.OnX(wide, pir.Op("sin", 10, 4), strings.Join(terms, ","), pir.Op("sin", 2, 40)),
		thole.WithLimits(thole.Limits{Memory: 2 * most})).Run(t.Context(), single(1))
	assert.NoError(t, err, "memory that is reused counts once")
	_, err = load(t, pir.OnX(pir.Full(3, "[10000,10000]", 1), pir.Full(4, "[100,1,1]", 1), pir.Op("add", 2, 3, 4))).Run(t.Context(), single(1))
	assert.ErrorContains(t, err, "[100,10000,10000]", "by default")
}

func TestWhatPlansComputeCountsInEveryRun(t *testing.T) {
	// Each stretch computes 400 KB while it is planned, and the cached plans keep them all.
	stretch := func(to, from int) string {
		return strings.Join([]string{pir.Full(to+1, "[50000]", 1), pir.Op("sin", to+2, to+1), pir.Op("max", to+3, to+2, 0), pir.Op("multiply", to, from, to+3)}, ",")
	}
	for name, link := range map[string]func(to, from int) string{
		"after stops": func(to, from int) string {
			return pir.Loop(to+4, 3, from, pir.Yield(3, -to-4)) + "," + stretch(to, to+4)
		},
		"in bodies": func(to, from int) string { return pir.Loop(to, 1, from, stretch(to+4, -to), pir.Yield(3, to+4)) },
	} {
		ops, from := []string{pir.Full(3, "[1]", 0)}, 1
		for to := 10; to <= 60; from, to = to, to+10 {
			ops = append(ops, link(to, from))
		}
		files := pir.OnX(append(ops, pir.Op("relu", 2, from))...)
		tight := load(t, files, thole.WithoutPasses(), thole.WithLimits(thole.Limits{Memory: 1 << 20}))
		ample := load(t, files, thole.WithoutPasses(), thole.WithLimits(thole.Limits{Memory: 3 << 20}))
		for range 4 {
			_, err := tight.Run(t.Context(), single(1))
			assert.ErrorIs(t, err, thole.ErrLimit, name)
			_, err = ample.Run(t.Context(), single(1))
			assert.NoError(t, err, name)
		}
	}
}

func TestManySmallArenasTakeLittleMoreThanTheyCountAs(t *testing.T) {
	const stops, arena = 200, 280_000
	ops, from := []string{pir.Full(3, "[1]", 0), pir.Full(4, "[70000,1]", 1)}, 1
	for to := 10; to <= 10*stops; from, to = to, to+10 {
		ops = append(ops, pir.Op("add", to+1, from, 4), pir.Op("max", to+2, to+1, 0), pir.Loop(to, 3, to+2, pir.Yield(3, -to)))
	}
	model := load(t, pir.OnX(append(ops, pir.Op("relu", 2, from))...))
	before := memory.InUse()
	outputs, err := model.Run(t.Context(), single(0))
	require.NoError(t, err)
	assert.Equal(t, []float32{stops}, elements(t, outputs[0]))
	assert.Less(t, memory.InUse()-before, int64(4*stops*arena))
}

func TestALoadFoldsOnlyWithinTheLimit(t *testing.T) {
	ops, sum := []string{}, 1
	for id := 10; id < 210; id += 2 {
		ops, sum = append(ops, pir.Full(id, "[250000]", 1), pir.Op("add", id+1, sum, id)), id+1
	}
	files := pir.OnX(strings.Join(ops, ","), pir.Op("relu", 2, sum))
	assert.Less(t, allocatedBy(func() { load(t, files, thole.WithLimits(thole.Limits{Memory: 8 << 20})) }), uint64(12<<20))
}

func TestGraphsAreLimited(t *testing.T) {
	nested := pir.OnX(pir.Loop(2, 1, 1, pir.Loop(3, 1, -2, pir.Yield(1, -3)), pir.Yield(1, 3)))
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

// Planning must not compare each of so many inputs with all the others.
func TestAnOperatorWithVeryManyInputs(t *testing.T) {
	const terms = 100_000
	files := pir.OnX(pir.Op("relu", 3, 1), pir.List(4, slices.Repeat([]int{3}, terms)...), pir.Op("add_n", 5, 4), pir.Op("relu", 2, 5))
	outputs, err := load(t, files).Run(t.Context(), inputs{"x": matrix(t, 1, -2, 3, 4)})
	require.NoError(t, err)
	assert.Equal(t, []float32{terms, 0, 3 * terms, 4 * terms}, elements(t, outputs[0]))
}

func TestRankIsLimited(t *testing.T) {
	for shape, rank := range map[string]int{"[1]": 1, "[1,1,1]": 2, "[1,1,1,1,1,1,1,1,1,1]": 100} {
		files := pir.OnX(pir.Full(3, shape, 1), pir.Op("add", 2, 1, 3))
		_, err := load(t, files, thole.WithLimits(thole.Limits{Rank: rank})).Run(t.Context(), single(1))
		assert.ErrorIs(t, err, thole.ErrLimit, shape)
		assert.ErrorContains(t, err, fmt.Sprint("above the limit of ", min(rank, 9)))
	}
}
