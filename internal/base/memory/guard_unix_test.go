//go:build unix

package memory

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestGuardFaultsJustPastItsEdge(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const size = 100
	for edge, outside := range map[Edge]int{End: size, Start: -1} {
		guard := Guard{Edge: edge}
		data := guard.New(size)
		data[0], data[size-1] = 1, 1
		require.Panics(t, func() { *(*byte)(unsafe.Add(unsafe.Pointer(&data[0]), outside)) = 1 })
		guard.Free()
	}
}
