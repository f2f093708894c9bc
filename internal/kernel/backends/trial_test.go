package backends_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// TestKernels runs, for each kernel, the method of trial whose name is Test and the kernel's.
func TestKernels(t *testing.T) {
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		for field, function := range reflect.ValueOf(table.Funcs).Fields() {
			t.Run(field.Name, func(t *testing.T) {
				require.False(t, function.IsNil(), "the backend lacks this kernel")
				suite, ok := reflect.TypeFor[*trial]().MethodByName("Test" + field.Name)
				require.True(t, ok, "this kernel has no test")
				atBothEdges(t, table, suite.Func.Interface().(func(*trial)))
			})
		}
	})
}

func onBackends(t *testing.T, test func(*testing.T, *kernel.Table)) {
	for _, table := range kernel.Usable() {
		t.Run(table.Name, func(t *testing.T) { test(t, table) })
	}
}

func atBothEdges(t *testing.T, table *kernel.Table, test func(*trial)) {
	for _, edge := range []memory.Edge{memory.End, memory.Start} {
		tr := &trial{Table: table, t: t, random: rand.New(rand.NewPCG(1, uint64(edge))), guard: memory.Guard{Edge: edge}}
		t.Cleanup(tr.guard.Free)
		test(tr)
	}
}

// trial draws a kernel's arguments. Each buffer is exactly as long as the kernel may use, and
// touches an unmapped page.
type trial struct {
	*kernel.Table
	t      *testing.T
	random *rand.Rand
	guard  memory.Guard
	slots  [][]byte // guarded memory that cases reuse, since mapping it is slower than most kernels
	cases  int

	// The rest describes the current case.
	used    int      // slots
	special bool     // whether its inputs hold NaN, infinities and zeros
	inputs  [][]byte // buffers that no call may change
	args    any      // of the latest call
	repeat  func()
}

// try runs one case, and for some checks that repeating its last call allocates nothing.
func (tr *trial) try(test func()) {
	tr.used, tr.special, tr.inputs = 0, false, nil
	test()
	if tr.cases%32 == 0 {
		require.Zero(tr.t, testing.AllocsPerRun(8, tr.repeat), "allocations in %v", tr)
	}
	tr.cases++
}

// grid tries every pair of sizes from 1 to the limits, and a third of them with -short.
func (tr *trial) grid(rows, cols int, test func(rows, cols int)) {
	for i := 1; i <= rows; i++ {
		for j := 1; j <= cols; j++ {
			if !testing.Short() || (i+j)%3 == int(tr.guard.Edge) {
				tr.try(func() { test(i, j) })
			}
		}
	}
}

// call runs a kernel and checks that it leaves its inputs alone.
func call[Args any](tr *trial, method func(Args), args Args) {
	tr.args, tr.repeat = args, func() { method(args) }
	before := bytes.Join(tr.inputs, nil)
	method(args)
	require.True(tr.t, bytes.Equal(before, bytes.Join(tr.inputs, nil)), "an input was changed by %v", tr)
}

// String describes the latest call, with lengths in place of data.
func (tr *trial) String() string { return describe(reflect.ValueOf(tr.args)) }

func describe(value reflect.Value) string {
	switch value.Kind() {
	case reflect.Slice:
		return fmt.Sprintf("[%d]", value.Len())
	case reflect.Struct:
		var parts []string
		for field, part := range value.Fields() {
			if !part.IsZero() {
				parts = append(parts, field.Name+":"+describe(part))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

func (tr *trial) between(low, high int) int { return low + tr.random.IntN(high-low+1) }

func (tr *trial) oneIn(n int) bool { return tr.random.IntN(n) == 0 }

func pick[T any](tr *trial, choices ...T) T { return choices[tr.random.IntN(len(choices))] }

// stride returns n, or a little more.
func (tr *trial) stride(n int) int { return n + pick(tr, 0, 0, 1, 5) }

// axis is a count of items that lie a stride apart.
type axis struct{ count, stride int }

// cells lists the offsets of a strided array's elements, the last axis changing fastest.
func cells(axes ...axis) []int {
	offsets := []int{0}
	for _, a := range axes {
		next := make([]int, 0, len(offsets)*a.count)
		for _, offset := range offsets {
			for i := range a.count {
				next = append(next, offset+i*a.stride)
			}
		}
		offsets = next
	}
	return offsets
}

func dense(n int) []int { return cells(axis{n, 1}) }

func matrix(rows, cols, row int) []int { return cells(axis{rows, row}, axis{cols, 1}) }

// guarded returns n elements with every bit set.
func guarded[T any](tr *trial, n int) []T {
	size := n * memory.SizeOf[T]()
	if tr.used == len(tr.slots) {
		tr.slots = append(tr.slots, nil)
	}
	if len(tr.slots[tr.used]) < size {
		tr.slots[tr.used] = tr.guard.New(memory.RoundUp(size, 64<<10))
	}
	data := tr.slots[tr.used]
	if tr.used++; tr.guard.Edge == memory.End {
		data = data[len(data)-size:]
	}
	for i := range size {
		data[i] = 0xff
	}
	return memory.As[T](data[:size])
}

// constant returns a guarded copy of data that no call may change.
func constant[T any](tr *trial, data []T) []T {
	buffer := guarded[T](tr, len(data))
	copy(buffer, data)
	tr.inputs = append(tr.inputs, memory.Bytes(buffer))
	return buffer
}

var (
	nan          = float32(math.NaN())
	inf          = float32(math.Inf(1))
	negativeZero = float32(math.Copysign(0, -1))
)

// input returns random values at the given offsets, and NaN between them.
func (tr *trial) input(offsets []int) []float32 {
	if len(offsets) == 0 {
		return nil
	}
	data := guarded[float32](tr, slices.Max(offsets)+1)
	tr.inputs = append(tr.inputs, memory.Bytes(data))
	return tr.randomise(data, offsets)
}

func (tr *trial) randomise(data []float32, offsets []int) []float32 {
	for _, offset := range offsets {
		data[offset] = 2*tr.random.Float32() - 1
	}
	if tr.special {
		for range len(offsets)/8 + 1 {
			data[pick(tr, offsets...)] = pick(tr, 0, negativeZero)
		}
		for range tr.between(0, 2) {
			data[pick(tr, offsets...)] = pick(tr, nan, inf, -inf)
		}
	}
	return data
}

func scaled(data []float32, factor float32) []float32 {
	for i := range data {
		data[i] *= factor
	}
	return data
}

// untouched fills outputs. Unlike a NaN, it does not survive being added to and stored again.
const untouched = 12345.5

func (tr *trial) output(offsets []int) []float32 {
	data := guarded[float32](tr, slices.Max(offsets)+1)
	for i := range data {
		data[i] = untouched
	}
	return data
}

// operands returns an output and an input with one layout, which at times are the same buffer.
func (tr *trial) operands(offsets []int) (dst, src []float32) {
	if dst = tr.output(offsets); tr.oneIn(3) {
		return dst, tr.randomise(dst, offsets)
	}
	return dst, tr.input(offsets)
}

// estimate is an exact result and the error allowed. With no slack, a zero's sign must agree too.
// With infinite slack the result is unspecified.
type estimate struct{ value, slack float64 }

func exactly(x float32) estimate { return estimate{value: float64(x)} }

// near allows the error of an elementary function.
func near(x float64) estimate { return estimate{x, 1e-6 + 1e-5*math.Abs(x)} }

func (e estimate) admits(x float32) bool {
	got, rounded := float64(x), float64(float32(e.value))
	switch {
	case math.IsInf(e.slack, 0) && !math.IsInf(e.value, 0):
		return true
	case math.IsNaN(e.value):
		return math.IsNaN(got)
	case e.slack == 0 || math.IsInf(rounded, 0):
		return math.Float64bits(got) == math.Float64bits(rounded)
	default:
		return math.Abs(got-e.value) <= e.slack
	}
}

// add includes a term in a sum, which may be off by 1e-5 of its terms' magnitudes.
func (e *estimate) add(term float64) {
	e.value += term
	e.slack += math.SmallestNonzeroFloat32
	if magnitude := math.Abs(term); magnitude <= math.MaxFloat32 {
		e.slack += 1e-5 * magnitude
	}
}

func (e estimate) times(factor float64) estimate {
	if math.IsInf(factor, 0) || math.IsNaN(factor) {
		return estimate{e.value * factor, e.slack}
	}
	return estimate{e.value * factor, e.slack * max(math.Abs(factor), math.SmallestNonzeroFloat32)}
}

// expect checks the element at each offset against its estimate, and that no other was written.
func (tr *trial) expect(got []float32, offsets []int, want []estimate) {
	tr.t.Helper()
	require.Len(tr.t, want, len(offsets))
	rest := slices.Clone(got)
	for i, offset := range offsets {
		if !want[i].admits(got[offset]) {
			tr.t.Fatalf("element %d, at offset %d, is %v, want %v within %.3g\n%v", i, offset, got[offset], want[i].value, want[i].slack, tr)
		}
		rest[offset] = untouched
	}
	if offset := slices.IndexFunc(rest, func(x float32) bool { return x != untouched }); offset >= 0 {
		tr.t.Fatalf("%v was written in a gap, at offset %d\n%v", rest[offset], offset, tr)
	}
}

// expectSame checks that a problem that was cut into calls gave the bits of the whole.
func (tr *trial) expectSame(whole, pieces []float32) {
	tr.t.Helper()
	for i, x := range whole {
		if !exactly(x).admits(pieces[i]) {
			tr.t.Fatalf("offset %d is %v from one call and %v from several, the last being\n%v", i, x, pieces[i], tr)
		}
	}
}

// cut calls piece on random ranges that together cover [0, n).
func (tr *trial) cut(n int, piece func(lo, hi int)) {
	for lo := 0; lo < n; {
		hi := tr.between(lo+1, n)
		piece(lo, hi)
		lo = hi
	}
}
