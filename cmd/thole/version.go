package main

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/native"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, the active backend and the available ones",
		Args:  cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			active, err := kernel.Choose("")
			if err != nil {
				return err
			}
			var t table
			t.row("thole", version())
			t.row("go", runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH)
			t.row("backend", active.Name)
			t.row("available", strings.Join(native.Backends(), " "))
			t.row("kernels", active.Form)
			return t.print(command.OutOrStdout())
		}),
	}
}

// version is the tag or the commit that the go command stamped into the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
