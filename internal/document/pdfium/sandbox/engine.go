//go:build !nopdf

package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	_ "unsafe" // for go:linkname

	_ "github.com/klippa-app/go-pdfium/webassembly" // links the module
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/document/pdfium/meter"
)

// pdfiumModule is the WebAssembly that go-pdfium embeds. It exports no way to the bytes, which must be metered.
// With a version that keeps them elsewhere this is empty, and [Prepare] fails.
//
//go:linkname pdfiumModule github.com/klippa-app/go-pdfium/internal/pdfium_wasm.Module
var pdfiumModule []byte

// engine is the compiled module, which the process keeps.
type engine struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

var shared struct {
	start sync.Once
	ready chan struct{}
	engine
	err error
}

// Prepare compiles PDFium or loads it from the cache, once. If ctx ends first, that goes on for the next caller.
func Prepare(ctx context.Context) error {
	shared.start.Do(func() {
		shared.ready = make(chan struct{})
		go func() {
			defer close(shared.ready)
			module, err := meter.Insert(pdfiumModule, refuelImport)
			if err == nil {
				shared.engine, err = load(module, cacheFolder())
			}
			if err != nil {
				shared.err = fmt.Errorf("starting the PDF engine, which needs the version of go-pdfium in Thole's go.mod: %w", err)
			}
		}()
	})
	select {
	case <-shared.ready:
		return shared.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// cacheFolder is beside the hub's, or empty if there is no place for one.
func cacheFolder() string {
	if root := os.Getenv("THOLE_CACHE"); root != "" {
		return filepath.Join(root, "pdfium")
	}
	if user, err := os.UserCacheDir(); err == nil {
		return filepath.Join(user, "thole", "pdfium")
	}
	return ""
}

// load needs no cache: the folder may be empty, unwritable, full or damaged.
func load(module []byte, folder string) (engine, error) {
	if folder == "" {
		return compile(module, nil)
	}
	cache, err := wazero.NewCompilationCacheWithDir(folder)
	if err != nil {
		return compile(module, nil)
	}
	if e, err := compile(module, cache); err == nil {
		return e, nil
	}
	// If the entry was damaged this writes it again. If it could not be written, the cache has it in memory.
	entries, _ := filepath.Glob(filepath.Join(folder, "wazero-*", "*"))
	for _, entry := range entries {
		_ = os.Remove(entry)
	}
	if e, err := compile(module, cache); err == nil {
		return e, nil
	}
	return compile(module, nil)
}

func compile(module []byte, cache wazero.CompilationCache) (e engine, err error) {
	defer func() {
		if cause := recover(); cause != nil { // wazero trusts the lengths in its cache.
			err = fmt.Errorf("%v", cause)
		}
	}()
	ctx := experimental.WithCompilationWorkers(context.Background(), workers.Size())
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	e.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if e.module, err = e.runtime.CompileModule(ctx, module); err != nil {
		return e, err
	}
	debug.FreeOSMemory() // The compiler's garbage would otherwise set the size of the heap for the run.
	return e, e.provideImports(ctx)
}

type wazeroMachine struct {
	module api.Module
	// functions saves wazero a new stack for each call.
	functions map[string]api.Function
}

func instantiate(ctx context.Context, memory *linearMemory) (machine, error) {
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(
		func(_, _ uint64) experimental.LinearMemory { return memory }))
	config := wazero.NewModuleConfig().WithName("").WithFSConfig(wazero.NewFSConfig()).
		WithStartFunctions("_initialize", "FPDF_InitLibrary")
	module, err := shared.runtime.InstantiateModule(ctx, shared.module, config)
	return &wazeroMachine{module, map[string]api.Function{}}, err
}

func (m *wazeroMachine) call(ctx context.Context, function string, stack []uint64) error {
	f := m.functions[function]
	if f == nil {
		if f = m.module.ExportedFunction(function); f == nil {
			panic("PDFium does not export " + function)
		}
		m.functions[function] = f
	}
	return f.CallWithStack(ctx, stack)
}

func (m *wazeroMachine) close() { _ = m.module.Close(context.Background()) }
