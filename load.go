package thole

import (
	"context"
	"io/fs"
	"os"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/format"
	_ "github.com/tholepin/thole/internal/format/readers" // registers the readers
	"github.com/tholepin/thole/internal/kernel"
	_ "github.com/tholepin/thole/internal/kernel/backends" // registers the backends
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators" // registers the operators
	"github.com/tholepin/thole/internal/passes"
)

// guardVariable, set to 1, makes models that are loaded afterwards run between guard pages.
const guardVariable = "THOLE_GUARD"

// Load reads a model and prepares it to run. The path is a model's folder or its graph file:
// a .pdmodel, a __model__, Paddle 3's .json, an .onnx file, or Paddle Lite's .nb. The extension may be
// left out, as in the prefix that paddle.jit.save takes.
func Load(path string, options ...Option) (*Model, error) {
	return load(format.FromOS(path), path, options)
}

// LoadFS is [Load] from a file system, such as an [embed.FS].
func LoadFS(fsys fs.FS, path string, options ...Option) (*Model, error) {
	return load(format.FromFS(fsys, path), path, options)
}

func load(source format.Source, path string, options []Option) (_ *Model, err error) {
	model := new(Model)
	defer func() {
		if err != nil {
			model.slab.Free()
		}
	}()
	defer compute.RecoverInto(&err)
	chosen, err := settingsOf(options)
	if err != nil {
		return nil, err
	}
	model.threads = chosen.threads
	if model.kernels, err = kernel.Choose(chosen.backend); err != nil {
		return nil, err
	}
	if chosen.precision == "int8" && !chosen.noPasses {
		model.kernels = model.kernels.WithIntegers()
	}
	g, err := source.Within(chosen.limits).Into(&model.slab).Read()
	if err != nil {
		return nil, err
	}
	model.origin = access.Origin{Format: string(g.Format), Operators: g.OperatorCounts(), WeightBytes: g.WeightBytes, Ignored: op.Ignored(g)}
	program, err := op.Bind(g.Main)
	if err != nil {
		return nil, err
	}
	model.inputs, model.outputs = signature(g)
	model.metadata = g.Metadata
	layers := engine.LayersOf(program)
	if !chosen.noPasses {
		if err := model.optimize(program, chosen.limits.LoadMemory(g.WeightBytes)); err != nil {
			return nil, err
		}
		if chosen.classes != nil {
			*chosen.classes = passes.KeepBestClass(program)
		}
	}
	model.engine = engine.New(program, engine.Options{
		Reorder: !chosen.noPasses, Guard: os.Getenv(guardVariable) == "1", Limits: chosen.limits,
		Label: chosen.labelFor(path), Layers: layers,
	})
	return model, nil
}

func (m *Model) optimize(program *op.Program, memory int64) error {
	c, err := compute.Borrow(context.Background(), m.kernels, m.threads)
	if err != nil {
		return err
	}
	defer c.Return()
	c.LimitMemory(memory)
	c.KeepIn(&m.slab)
	passes.Run(c, program)
	return nil
}
