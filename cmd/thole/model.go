package main

import (
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
)

// modelFlags are the flags of every command that computes.
type modelFlags struct {
	threads   int
	backend   string
	precision string
	noPasses  bool
	limits    limitFlag
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	flags.IntVar(&f.threads, "threads", 0, "use at most `N` threads (default: every core)")
	flags.StringVar(&f.backend, "backend", "", "force the kernels `NAME`: avx512, avx2, neon or purego (default: the best)")
	flags.StringVar(&f.precision, "precision", "float32", "multiply by weights in `TYPE`: float32, or int8 where this CPU gains by it")
	flags.BoolVar(&f.noPasses, "no-passes", false, "run each operator as it stands in the file, with no folding or fusing")
	f.limits.register(flags)
}

// apply limits the threads of the whole process, its garbage collector's included, and returns the
// options that models are loaded with.
func (f *modelFlags) apply() ([]thole.Option, error) {
	if f.threads < 0 {
		return nil, usageErrorf("--threads cannot be negative, got %d", f.threads)
	}
	if f.precision != "float32" && f.precision != "int8" {
		return nil, usageErrorf("--precision must be float32 or int8, got %q", f.precision)
	}
	if 0 < f.threads && f.threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(f.threads)
	}
	options := []thole.Option{thole.WithThreads(f.threads), thole.WithBackend(f.backend), thole.WithPrecision(f.precision), f.limits.option()}
	if f.noPasses {
		options = append(options, thole.WithoutPasses())
	}
	return options, nil
}

// lowPrecision is --precision as a batch's setting, which is empty for what every release has done.
func (f *modelFlags) lowPrecision() string {
	if f.precision == "float32" {
		return ""
	}
	return f.precision
}

// load applies the flags, and loads the model that a MODEL argument stands for.
func (f *modelFlags) load(command *cobra.Command, model string) (*thole.Model, error) {
	options, err := f.apply()
	if err != nil {
		return nil, err
	}
	path, err := locate(command, model)
	if err != nil {
		return nil, err
	}
	loaded, err := thole.Load(path, options...)
	if err == nil {
		modeldir.NoteIgnored(loaded, model, notifier(command))
	}
	return loaded, err
}

// notifier returns the function that prints a notice.
func notifier(command *cobra.Command) func(message string) {
	return func(message string) { command.PrintErrln("thole:", escape(message)) }
}

// locate returns the path that a MODEL argument stands for. It downloads a named model that is not
// in the cache. Anything but a name, "" included, is returned as it is.
func locate(command *cobra.Command, model string) (string, error) {
	if !hub.IsName(model) {
		return model, nil
	}
	return download(command, model, hub.Options{})
}

// describe formats what a model declares about a tensor, as "float32[-1,3,32,32]".
func describe(info thole.TensorInfo) string {
	text := "unknown"
	if info.DType != 0 {
		text = info.DType.String()
	}
	if info.Shape != nil {
		text += info.Shape.String()
	}
	if info.LoDLevels > 0 {
		text += " with LoD"
	}
	return text
}
