//go:build cgo && (amd64 || arm64)

package csrc

/*
#cgo CFLAGS: -O2 -std=c11
#include "call.h"
*/
import "C"

import (
	"unsafe"

	"github.com/tholepin/thole/internal/kernel"
)

// backend is an index into the list in call.h, which is in order of preference, the best last.
type backend C.int

func (b backend) register(name string, usable bool) {
	table := C.backend_at(C.int(b))
	kernel.Register(&kernel.Table{
		Name: name, Priority: 1 + int(b), Usable: usable,
		Lanes: int(table.lanes), PanelVectors: int(table.panel_vectors), MaxPanelVectors: int(table.max_panel_vectors),
		Funcs: b.funcs(),
	})
}

// first returns the address of data's first element as a C type, or nil if data is empty.
func first[To, From any](data []From) *To {
	if len(data) == 0 {
		return nil
	}
	return (*To)(unsafe.Pointer(&data[0]))
}
