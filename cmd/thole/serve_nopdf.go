//go:build nopdf

package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Answer requests over HTTP (not in this build)", DisableFlagParsing: true,
		RunE: work(func(*cobra.Command, []string) error {
			return errors.New("a build with the tag nopdf has no server: use the full one")
		}),
	}
}
