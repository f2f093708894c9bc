// Package kernel defines the arithmetic that backends provide: each kernel's arguments and meaning,
// and the bounds checks that stand between Go and C.
//
// A kernel computes the output it is given, on the calling thread. It keeps nothing, allocates
// nothing, and touches no memory outside the elements that its arguments describe. An element's
// result does not depend on how a larger problem was cut into calls. Strides count elements. An
// output overlaps no input unless the kernel says that it may.
package kernel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

//go:generate go run ./generate

// Table is one backend. Its methods check their arguments, and panic on a fault of the caller's.
type Table struct {
	Name string
	// Form tells users how the kernels were built into the program.
	Form string
	// Priority orders the backends: the highest that is usable is the default.
	Priority int
	// Usable reports whether this CPU and system can run the kernels.
	Usable bool
	// A packed matrix is a row of panels, each PanelVectors vectors of Lanes columns wide. The last
	// takes what is left, in whole vectors, and is no wider than MaxPanelVectors.
	Lanes, PanelVectors, MaxPanelVectors int
	// Pairs is set if PairedGemm is faster than Gemm.
	Pairs bool
	// Dots lists those that this build and this CPU have, and FastDot is the best of them if it beats float32.
	Dots    []Dot
	FastDot Dot
	// Dot is the one that weights are prepared for. Only WithIntegers sets it.
	Dot Dot
	// Funcs holds the unchecked kernels, which are given no empty problem.
	Funcs Funcs
}

var tables []*Table

// Register adds a backend. It is called only from init functions.
func Register(table *Table) {
	tables = append(tables, table)
	slices.SortFunc(tables, func(a, b *Table) int { return cmp.Compare(b.Priority, a.Priority) })
}

// Tables returns the backends in this build, usable or not, best first.
func Tables() []*Table { return tables }

// Usable returns the backends that this CPU can run, best first.
func Usable() []*Table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return !t.Usable })
}

// axis is a count of items that lie a stride apart.
type axis struct{ count, stride int }

// need panics unless a buffer of the given length holds a run of elements at every combination of
// positions along the axes. No count is 0.
func need(what string, length, run int, axes ...axis) {
	const limit = 1 << 31
	room := int64(length) - int64(run)
	ok := run >= 0 && room >= 0
	for _, a := range axes {
		steps, stride := int64(a.count)-1, int64(a.stride)
		ok = ok && steps >= 0 && stride >= 0
		if ok && (steps >= limit || stride >= limit) {
			ok = stride == 0 || steps <= room/stride
		}
		room -= steps * stride
		ok = ok && room >= 0
	}
	if !ok {
		panic(fmt.Sprintf("kernel: %s has %d elements, too few for runs of %d at %v", what, length, run, slices.Clone(axes)))
	}
}

// needOptional is need for a vector that may be absent.
func needOptional(what string, vector []float32, n int) {
	if len(vector) > 0 {
		need(what, len(vector), n)
	}
}

// greatest returns the greatest of the offsets, or 0 if there are none. None may be negative.
func greatest(offsets []int32) int {
	var most uint32
	for _, offset := range offsets {
		most = max(most, uint32(offset))
	}
	require(most < math.MaxInt32, "an offset is negative")
	return int(most)
}

func require(ok bool, what string) {
	if !ok {
		panic("kernel: " + what)
	}
}
