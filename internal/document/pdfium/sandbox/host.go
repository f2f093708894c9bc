//go:build !nopdf

package sandbox

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/klippa-app/go-pdfium/webassembly/imports"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/emscripten"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/tholepin/thole/internal/base/workers"
)

const (
	// refuelImport is free for the meter, since PDFium itself calls it only in progressive rendering.
	refuelImport = "IFSDK_PAUSE_NeedToPauseNow_CB"
	// fuel is the turns of a loop between two visits to Go, at which the collector and the scheduler can step in.
	fuel = 1 << 16
)

// provideImports gives the module the host functions of go-pdfium, with three replaced.
func (e engine) provideImports(ctx context.Context) error {
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, e.runtime); err != nil {
		return err
	}
	exporter, err := emscripten.NewFunctionExporterForModule(e.module)
	if err != nil {
		return err
	}
	env := e.runtime.NewHostModuleBuilder("env")
	exporter.ExportFunctions(env)
	imports.NewFunctionExporter().ExportFunctions(env)

	// An error of do ends the whole call into the module.
	replace := func(name string, params int, result uint64, do func(context.Context, *Instance, []uint64) error) {
		integer := []api.ValueType{api.ValueTypeI32}
		env.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			in := ctx.Value(instanceKey{}).(*Instance)
			if in.stopped = do(ctx, in, stack); in.stopped != nil {
				panic(in.stopped)
			}
			stack[0] = result
		}), slices.Repeat(integer, params), integer).Export(name)
	}
	replace(refuelImport, 1, fuel, checkContext)
	replace("FPDF_FILEACCESS_CB", 4, 1, readBlock)
	replace("FPDF_FILEWRITE_CB", 3, 1, writeBlock)
	_, err = env.Instantiate(ctx)
	return err
}

func checkContext(ctx context.Context, in *Instance, _ []uint64) error {
	if in.memory.refused {
		return ErrMemory
	}
	workers.GiveWay(ctx)
	return ctx.Err()
}

func readBlock(_ context.Context, in *Instance, args []uint64) error {
	offset, block := int64(uint32(args[1])), in.Bytes(int(int32(args[2])), int(int32(args[3])))
	if in.OnRead != nil {
		in.OnRead(offset, len(block))
	}
	n, err := in.File.ReadAt(block, offset)
	switch {
	case n == len(block):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("the file became shorter while it was being read")
	}
	return err
}

func writeBlock(_ context.Context, in *Instance, args []uint64) error {
	_, err := in.Output.Write(in.Bytes(int(int32(args[1])), int(int32(args[2]))))
	return err
}
