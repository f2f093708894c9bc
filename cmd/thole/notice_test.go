package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/native"
)

// The other tests expect nothing on standard error, with or without cgo.
func init() { host.vectors = false }

func TestTheSlowPathIsNotedOnlyWhenAnotherBuildWouldAvoidIt(t *testing.T) {
	defer func(actual machine) { host = actual }(host)
	_, _ = native.Active() // The default backend is settled before the environment changes.
	run := []string{"run", digitsModel, "-i", digitsInput}
	crossBuilt := machine{"openbsd", "arm64", true, "purego"}
	for name, c := range map[string]struct {
		host           machine
		variable, want string
		args           []string
	}{
		"without cgo":          {host: crossBuilt, args: run, want: "CGO_ENABLED=1"},
		"with the tag":         {host: machine{"linux", "arm64", true, "purego"}, args: run, want: "tag purego"},
		"32 bits":              {host: machine{"linux", "arm", true, "purego"}, args: run, want: "64-bit"},
		"version":              {host: crossBuilt, args: []string{"version"}, want: "without cgo"},
		"computing nothing":    {host: crossBuilt, args: []string{"inspect", digitsModel}},
		"chosen by a flag":     {host: crossBuilt, args: append([]string{"--backend=purego"}, run...)},
		"chosen by a variable": {host: crossBuilt, args: run, variable: "purego"},
		"an old CPU":           {host: machine{"linux", "amd64", false, "purego"}, args: run},
		"with vector kernels":  {host: machine{"linux", "arm64", true, "neon"}, args: run},
	} {
		t.Run(name, func(t *testing.T) {
			host = c.host
			t.Setenv(kernel.BackendVariable, c.variable)
			got := invokeIn(t.Context(), c.args...)
			assert.Zero(t, got.status)
			assert.Contains(t, got.stderr, c.want)
			assert.Equal(t, min(len(c.want), 1), strings.Count(got.stderr, "\n"), got.stderr)
		})
	}
}
