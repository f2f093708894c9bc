// Command thole runs, inspects and times PaddlePaddle models. docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// grace is how long cancelled work may take to stop. Every output survives a kill, so none is harmed after it.
const grace = 5 * time.Second

// drainTime is what a server adds to the grace, in nanoseconds.
var drainTime atomic.Int64

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	os.Exit(unlessStuck(ctx, func() int { return execute(ctx, os.Args[1:], os.Stdout, os.Stderr) }))
}

// unlessStuck returns run's exit status, or gives up on it once ctx has ended and the grace has
// passed: opening, reading or writing a pipe cannot be cancelled. It prints nothing, as standard
// error may be that pipe.
func unlessStuck(ctx context.Context, run func() int) int {
	status := make(chan int, 2)
	go func() { status <- run() }()
	context.AfterFunc(ctx, func() { time.AfterFunc(grace+time.Duration(drainTime.Load()), func() { status <- exitFailure }) })
	return <-status
}

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "thole",
		Short:         "Run PaddlePaddle models",
		Long:          "Thole runs PaddlePaddle and ONNX models on the CPU.\n\nMODEL is a model's folder, its graph file in either form,\nor hf:OWNER/NAME[/PATH][@REVISION] for one that is downloaded from huggingface.co.",
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return errors.New("no command given") },
	}
	root.AddCommand(ocrCommand(), classifyCommand(), detectCommand(), segmentCommand(), serveCommand())
	root.AddCommand(scoreCommand())
	root.AddCommand(runCommand(), inspectCommand(), benchCommand(), opsCommand(), pullCommand(), versionCommand())
	root.PersistentPreRun = noteSlowPath
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "thole: interrupted")
		return exitFailure
	case errors.As(err, new(failure)):
		fmt.Fprintln(stderr, "thole:", escape(err.Error()))
		return exitFailure
	default:
		fmt.Fprintf(stderr, "thole: %s\nRun '%s --help' for usage.\n", escapeLines(err.Error()), command.CommandPath())
		return exitUsage
	}
}

// failure marks an error from a command's work. Any other comes from its command line.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// usageError is a fault in the command line that shows only once the work has begun.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errEmptyOutput keeps an unset variable in a script from costing a run its results.
var errEmptyOutput = errors.New("the name of the output is empty")

// work makes a command's RunE, which tells failures from usage errors.
func work(do func(command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := do(command, args)
		if err == nil || errors.As(err, new(usageError)) {
			return err
		}
		return failure{err}
	}
}

func oneModel(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one MODEL, a folder, a graph file or hf:OWNER/NAME, but got %d arguments", len(args))
	}
	return nil
}
