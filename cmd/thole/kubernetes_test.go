package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestKubernetesJobFitsTheCommand(t *testing.T) {
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	text, err := os.ReadFile("../../examples/kubernetes/job.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &job))
	line := strings.Join(job.Spec.Template.Spec.Containers[0].Args, " ")
	assert.Contains(t, line, "--shard=$(JOB_COMPLETION_INDEX)/"+strconv.Itoa(job.Spec.Completions)+" ")

	// With no models in its place, a well-formed command line fails only at loading them.
	t.Chdir(t.TempDir())
	line = strings.NewReplacer("$(JOB_COMPLETION_INDEX)", "0", "=/", "=", " /", " ").Replace(line)
	fail(t, exitFailure, "models", strings.Fields(line)...)
}
