//go:build cgo && !purego && (amd64 || arm64)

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

// backend is an index into the list in call.h.
type backend C.int

func (b backend) register(name string) {
	table := C.backend_at(C.int(b))
	kernel.RegisterVectors(&kernel.Table{
		Name: name, Form: "C through cgo", Funcs: b.funcs(),
		Lanes: int(table.lanes), PanelVectors: int(table.panel_vectors), MaxPanelVectors: int(table.max_panel_vectors),
	}, int(table.dots))
}

// first returns the address of data's first element as a C type, or nil if data is empty.
func first[To, From any](data []From) *To {
	if len(data) == 0 {
		return nil
	}
	return (*To)(unsafe.Pointer(&data[0]))
}
