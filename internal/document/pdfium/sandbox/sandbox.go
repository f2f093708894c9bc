// Package sandbox runs the PDFium of go-pdfium as WebAssembly. An instance sees one file and no file system,
// has a cap on its memory, and stops when its context ends. The build tag nopdf leaves the engine out.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
)

// MaxMemory is the cap on an instance's memory, in bytes.
const MaxMemory = 1 << 30

// ErrMemory is work that needed more than [MaxMemory].
var ErrMemory = fmt.Errorf("it needs more than %d MiB of memory", MaxMemory>>20)

// ErrCrashed is work in which PDFium trapped.
var ErrCrashed = errors.New("the PDF engine crashed")

// machine is an instantiated module.
type machine interface {
	call(ctx context.Context, function string, stack []uint64) error
	close()
}

// Instance is one copy of PDFium, for one goroutine at a time. Its methods are for the work that [Instance.Do]
// runs, which they end at the first fault.
type Instance struct {
	// File is what PDFium reads, and Output what it saves to.
	File   io.ReaderAt
	Output io.Writer
	// OnRead, if set, is told of each read.
	OnRead func(offset int64, size int)

	machine machine
	memory  linearMemory
	ctx     context.Context
	stack   [16]uint64
	// stopped is why a call failed.
	stopped error
}

// fault is the panic that ends work.
type fault struct{ error }

type instanceKey struct{}

// New returns an instance. [Prepare] must have succeeded.
func New(ctx context.Context, file io.ReaderAt) (*Instance, error) {
	in := &Instance{File: file}
	var err error
	in.machine, err = instantiate(context.WithValue(context.WithoutCancel(ctx), instanceKey{}, in), &in.memory)
	if err != nil {
		in.memory.Free()
		return nil, fmt.Errorf("starting the PDF engine: %w", err)
	}
	return in, nil
}

// Do runs work. After an error the instance is fit only to be closed.
func (in *Instance) Do(ctx context.Context, work func() error) (err error) {
	in.ctx = context.WithValue(ctx, instanceKey{}, in)
	defer func() {
		in.ctx = nil
		if value := recover(); value != nil {
			f, ok := value.(fault)
			if !ok {
				panic(value)
			}
			err = f.error
		}
		if in.memory.refused { // PDFium may go on without a picture for which it got no memory.
			err = ErrMemory
		}
	}()
	return work()
}

// Call calls an exported function whose arguments are integers or pointers, and returns its result's bits.
func (in *Instance) Call(function string, args ...int) int {
	if in.stopped != nil { // A deferred call must not enter a module that has failed.
		return 0
	}
	for i, arg := range args {
		in.stack[i] = uint64(uint32(arg))
	}
	if err := in.machine.call(in.ctx, function, in.stack[:]); err != nil {
		in.stopped = cmp.Or(in.stopped, fmt.Errorf("%w in %s", ErrCrashed, function))
		panic(fault{in.stopped})
	}
	return int(int32(in.stack[0]))
}

// Allocate returns the address of new memory, for "free".
func (in *Instance) Allocate(size int) int {
	if size < MaxMemory {
		if address := in.Call("malloc", max(size, 1)); address != 0 {
			return address
		}
	}
	panic(fault{ErrMemory})
}

// Bytes returns a view of the instance's memory, which the next call may spoil.
func (in *Instance) Bytes(address, size int) []byte {
	if address < 0 || size < 0 || size > len(in.memory.bytes)-address {
		panic(fault{ErrCrashed})
	}
	return in.memory.bytes[address:][:size:size]
}

// Size returns the bytes of memory that the instance has, which never shrinks.
func (in *Instance) Size() int { return len(in.memory.bytes) }

// Close frees the instance.
func (in *Instance) Close() {
	in.machine.close()
	in.memory.Free()
}
