// Package native tells which kernels Thole computes with, and lends its matrix product to gonum.
//
// A backend is a full set of kernels: avx512, avx2 and neon are written in C, and purego runs
// everywhere. With cgo the C is compiled; without it, amd64 and arm64 get the same kernels as
// generated assembly, on Linux, macOS and Windows. The build tag purego leaves them out.
//
// The default is the best that the CPU and the system support, unless the environment
// variable THOLE_BACKEND names another.
package native

import (
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // It registers the backends that are in C.
)

// Backends returns the names of the backends that this build can run on this CPU, best first.
func Backends() []string {
	var names []string
	for _, table := range kernel.Usable() {
		names = append(names, table.Name)
	}
	return names
}

// Active returns the name of the default backend. It fails if THOLE_BACKEND names one that is not
// among Backends.
func Active() (string, error) {
	table, err := kernel.Choose("")
	if err != nil {
		return "", err
	}
	return table.Name, nil
}
