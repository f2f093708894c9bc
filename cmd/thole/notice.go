package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sys/cpu"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/native"
)

// machine is what decides whether a build misses out on the CPU's vector kernels.
type machine struct {
	system, arch string
	// vectors is set if a 64-bit build with cgo would have vector kernels on this CPU.
	vectors bool
	// best is the best backend that this build has on it.
	best string
}

// host is a variable so that tests do not depend on how they were built.
var host = machine{
	system: runtime.GOOS, arch: runtime.GOARCH,
	// A 32-bit program knows a 64-bit ARM core by CRC32, which came with ARMv8.
	vectors: kernel.HasAVX2() || runtime.GOARCH == "arm64" || cpu.ARM.HasCRC32,
	best:    native.Backends()[0],
}

// noteSlowPath tells the user of a command that computes, or of version, if purego is a fallback
// that another build would avoid.
func noteSlowPath(command *cobra.Command, _ []string) {
	flag := command.Flags().Lookup("backend")
	chosen := os.Getenv(kernel.BackendVariable) != "" || flag != nil && flag.Value.String() != ""
	if flag == nil && command.Name() != "version" || chosen || !host.vectors || host.best != "purego" {
		return
	}
	cause, remedy := "was built with the tag purego", "Build it without"
	if !slices.Contains([]string{"linux", "darwin", "windows"}, host.system) {
		cause, remedy = "was built for "+host.system+" without cgo, or with the tag purego", "Build it with CGO_ENABLED=1 and a C compiler"
	}
	if host.arch == "arm" || host.arch == "386" {
		cause, remedy = "is 32-bit", "Use a 64-bit one on a 64-bit system"
	}
	fmt.Fprintf(command.ErrOrStderr(),
		"thole: this binary %s, so it uses the slow purego backend on a CPU that has vector kernels. "+
			"%s (see docs/deploy.md), or set %s=purego to silence this.\n", cause, remedy, kernel.BackendVariable)
}
