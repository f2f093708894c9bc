//go:build !cgo && !purego && (amd64 || arm64) && (linux || darwin || windows) && !android && !ios

package assembly

import (
	"unsafe"

	"github.com/tholepin/thole/internal/kernel"
)

// stackBytes is the stack that a kernel is given. The generated files fail to compile if one could need more.
const stackBytes = 24 << 10

// The assembly of call has this size of frame as a literal, which is the only form that go vet reads.
const _ uint = 24640 - 64 - stackBytes

// call runs the C function at code with one argument. Its frame is the function's stack, so Go's own prologue
// makes room for that.
//
//go:noescape
func call(code uintptr, args unsafe.Pointer)

// runOnStack moves the stack pointer to top for the length of the call.
//
//go:noescape
func runOnStack(code uintptr, args, top unsafe.Pointer) //nolint:unused // See runOutsideGo.

// The runtime keeps these two for packages that link to them: see go.dev/issue/67401.

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// runOutsideGo tells the scheduler that the goroutine has left Go, as cgo does. So the collector does not wait for
// a kernel, however long it runs, and neither moves the stack nor reads its C frames.
//
//go:nosplit
//go:norace
func runOutsideGo(code uintptr, args, top unsafe.Pointer) { //nolint:unused // The assembly of call calls it.
	entersyscall()
	runOnStack(code, args, top)
	exitsyscall()
}

// backend is laid out by the generated assembly.
type backend struct {
	lanes, panelVectors, maxPanelVectors, dots int
	code                                       [kernels]uintptr
}

func (b *backend) register(name string) {
	kernel.RegisterVectors(&kernel.Table{
		Name: name, Form: "generated assembly", Funcs: b.funcs(),
		Lanes: b.lanes, PanelVectors: b.panelVectors, MaxPanelVectors: b.maxPanelVectors,
	}, b.dots)
}

// first returns the address of data's first element, or nil if data is empty.
func first[T any](data []T) *T {
	if len(data) == 0 {
		return nil
	}
	return &data[0]
}
